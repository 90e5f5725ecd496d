package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.store.Authors;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Claim;
import dev.keepwarm.core.store.Due;
import dev.keepwarm.core.store.OriginSlots;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.core.store.ServerInfo;
import dev.keepwarm.core.store.Shard;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.status.RedisHealth;
import dev.keepwarm.worker.status.StatusBoard;
import dev.keepwarm.worker.status.Table;
import dev.keepwarm.worker.watch.UsagePage;
import dev.keepwarm.worker.watch.Watcher;
import io.lettuce.core.KeyScanArgs;
import io.lettuce.core.KeyScanCursor;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import io.lettuce.core.TrackingArgs;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/**
 * Tests one Redis as a configuration will use it. It writes only keys of its own, and deletes them.
 */
record RedisChecks(WorkerConfig config, RedisBackend redis, Checklist list) {
  private static final int PAGES_SAMPLED = 200;

  /** Returns whether Redis answers. */
  boolean run() {
    if (!list.step(
        config.redis().title(),
        () ->
            Futures.join(
                redis.link().call(commands -> commands.ping()).thenApply(pong -> "answers")))) {
      return false;
    }
    list.step(config.redis().title() + " commands", this::commands);
    if (!config.watchedCaches().isEmpty()) {
      list.step("watching" + where(), this::watching);
    }
    list.step("near caches" + where(), this::nearCaches);
    list.step(config.redis().title() + " eviction", this::eviction);
    list.step("clocks" + where(), this::clocks);
    list.step(config.redis().title() + " key types", this::keyTypes);
    return true;
  }

  private String commands() throws Checklist.Warning {
    String probe = "keepwarm-check-" + UUID.randomUUID();
    tryOut("the status board", () -> new StatusBoard(redis, config.namespace()).checkWritable());
    tryOut(
        "origin slots",
        () -> {
          OriginSlots slots = redis.slots(probe);
          Futures.join(
                  slots.take(
                      new OriginLimits(probe, 1, 1_000, false),
                      redis.scheduler().nanos() + config.redis().timeout().toNanos()))
              .close();
        });
    String fewReplicas = null;
    for (CacheConfig cache : config.caches().values()) {
      CacheStore store = redis.cache(cache.definition());
      String key = cache.keys().join(Collections.nCopies(cache.keys().partNames().size(), probe));
      Due due = new Due(Due.Role.REBUILDER, 0, 0);
      tryOut(
          "cache " + cache.name(),
          () -> {
            if (cache.marksItsValues()) {
              Futures.join(
                  redis.authors().peek(cache.keys().prefix() + probe, Authors.Reading.NONE));
            }
            if (Futures.join(cache.isObserved() ? store.look(key, due) : store.claim(key, due))
                instanceof Claim.Acquired lock) {
              Futures.join(
                  store
                      .renew(lock)
                      .thenCompose(renewed -> store.write(lock, null))
                      .thenCompose(written -> store.invalidate(key, 0)));
            }
          });
      try {
        Futures.join(store.awaitReplicas(cache.isObserved() ? List.of() : List.of(probe)));
      } catch (RedisCommandExecutionException e) {
        throw new RedisException(
            "waitForReplicas of cache " + cache.name() + " needs WAIT: " + Text.of(e));
      } catch (RedisException e) {
        fewReplicas =
            "invalidations of cache " + cache.name() + " will not be confirmed: " + Text.of(e);
      }
    }
    if (config.caches().values().stream()
        .anyMatch(cache -> cache.definition().values().isTagged() && !cache.isObserved())) {
      tryOut("tags", () -> Futures.join(redis.checkTags(probe)));
    }
    for (CacheConfig cache : config.watchedCaches()) {
      tryOut(
          "watching cache "
              + cache.name()
              + ", which needs OBJECT and scripts with no keys, and so cannot work on ElastiCache Serverless",
          () -> {
            byte[] name = (cache.keys().prefix() + probe).getBytes(UTF_8);
            Futures.join(redis.link().call(commands -> commands.type(name)));
            Futures.join(redis.link().call(commands -> commands.objectIdletime(name)));
            Futures.join(redis.link().call(commands -> commands.objectRefcount(name)));
            Futures.join(
                UsagePage.scan(
                    Shard.all(redis.link()).get(0).master(),
                    UsagePage.NO_CURSOR,
                    100,
                    List.of(cache.keys().prefix())));
          });
    }
    tryOut(
        "clearing a cache",
        () ->
            Futures.join(redis.link().call(commands -> commands.scan(ScanArgs.Builder.limit(1)))));
    Checklist.Warning.ifSet(fewReplicas);
    return "it runs each one that this configuration needs";
  }

  private void tryOut(String purpose, Runnable commands) {
    try {
      commands.run();
    } catch (RedisException e) {
      String error = Text.of(e);
      throw new RedisException(
          purpose
              + ": "
              + error
              + (error.matches("(?i).*unknown (Redis )?command.*")
                  ? "; this server does not have it"
                  : error.matches("(MOVED|CROSSSLOT).*")
                      ? "; set redis.cluster: true or, for shards behind one endpoint, redis.hashTags: true"
                      : ""));
    }
  }

  private String watching() throws Checklist.Warning {
    CacheConfig quickest =
        Collections.min(config.watchedCaches(), Comparator.comparingLong(CacheConfig::sweepMs));
    int database = config.redis().addresses().get(0).getDatabase();
    long most = 0;
    for (Shard shard : Shard.all(redis.link())) {
      String obstacle = Watcher.obstacleIn(Futures.join(ServerInfo.of(shard.master(), "memory")));
      if (obstacle != null) {
        throw new RedisException(shard.name() + " cannot be watched: " + obstacle);
      }
      ServerInfo keyspace = Futures.join(ServerInfo.of(shard.master(), "keyspace"));
      if (keyspace.lines().isEmpty()) {
        throw new Checklist.Warning("the number of Redis's keys is unknown, as it refuses INFO");
      }
      most = Math.max(most, keyspace.keys(database));
    }
    long needed = (long) Math.ceil(1_000.0 * (double) most / (double) quickest.sweepMs());
    int rate = config.watch().get(WorkerSettings.SWEEP_RATE);
    if (needed > rate) {
      throw new RedisException(
          "a sweep of "
              + Table.count(most, "key")
              + " cannot keep up with the ttl of cache "
              + quickest.name()
              + ". Raise watch.keysPerSecond from "
              + rate
              + " to "
              + 100 * ((11 * needed + 999) / 1_000)
              + ", which leaves a tenth to spare");
    }
    return "a sweep of " + Table.count(most, "key") + " keeps up";
  }

  /** A worker's user need not have the right, so only a server that lacks the command is named. */
  private String nearCaches() throws Checklist.Warning {
    try {
      Futures.join(
          redis
              .link()
              .call(commands -> commands.clientTracking(TrackingArgs.Builder.enabled(false))));
      return "it has CLIENT TRACKING";
    } catch (RedisCommandExecutionException e) {
      if (Text.of(e).startsWith("NOPERM")) {
        return "unknown, as this user may not run CLIENT TRACKING";
      }
      throw new Checklist.Warning(
          "a reader's near cache cannot work, as this server lacks CLIENT TRACKING, like ElastiCache Serverless");
    }
  }

  private String eviction() throws Checklist.Warning {
    try {
      String policy = RedisHealth.evictionPolicy(redis.link());
      Checklist.Warning.ifSet(RedisHealth.dangerOf(policy));
      return "maxmemory-policy is " + policy;
    } catch (RedisException e) {
      throw new Checklist.Warning("maxmemory-policy is unknown: " + Text.of(e));
    }
  }

  private String clocks() throws Checklist.Warning {
    Futures.join(redis.checkClock());
    long offset = redis.clockOffsetMs();
    if (offset != 0) {
      throw new Checklist.Warning(
          "this machine's clock is "
              + Text.ofMillis(Math.abs(offset))
              + (offset < 0 ? " ahead of" : " behind")
              + " Redis's. Keepwarm goes by Redis's, but other services that send events do not; check NTP");
    }
    return "this machine and Redis agree within a second";
  }

  private String keyTypes() throws Checklist.Warning {
    boolean whole = true;
    List<String> found = new ArrayList<>();
    for (String type : List.of("hash", "list", "set", "zset", "stream")) {
      Map<String, String> examples = new TreeMap<>();
      ScanCursor cursor = ScanCursor.INITIAL;
      for (int page = 0; page < PAGES_SAMPLED && !cursor.isFinished(); page++) {
        ScanCursor from = cursor;
        KeyScanCursor<byte[]> keys =
            Futures.join(
                redis
                    .link()
                    .call(
                        commands ->
                            commands.scan(from, KeyScanArgs.Builder.type(type).limit(1_000))));
        keys.getKeys().stream()
            .map(name -> new String(name, UTF_8))
            .filter(
                name ->
                    !name.startsWith(config.namespace().name() + ":")
                        && !name.startsWith("keepwarm:"))
            .forEach(
                name ->
                    config.caches().values().stream()
                        .filter(cache -> cache.keys().claims(name))
                        .forEach(cache -> examples.putIfAbsent(cache.name(), name)));
        cursor = keys;
      }
      whole &= cursor.isFinished();
      examples.forEach(
          (cache, name) ->
              found.add(
                  "the "
                      + type
                      + " "
                      + Text.quote(name)
                      + " is under the prefix of cache "
                      + cache));
    }
    if (!found.isEmpty()) {
      throw new Checklist.Warning(
          String.join("; ", found)
              + ". Keepwarm leaves those alone, but takes any string there for a value; narrow keyPrefix or keyPattern");
    }
    return "only strings are under the caches' prefixes"
        + (whole ? "" : ", in a sample of " + PAGES_SAMPLED + ",000 keys");
  }

  private String where() {
    return config.redis().isMain() ? "" : " of " + config.redis().title();
  }
}
