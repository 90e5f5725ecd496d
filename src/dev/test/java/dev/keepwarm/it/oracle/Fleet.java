package dev.keepwarm.it.oracle;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.joining;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulRedisConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A worker with a cache for each query, as seen from outside: through Redis and Kafka alone. */
final class Fleet {
  /** One key of one cache, by their places in the lists. */
  record Slot(int cache, int key) {}

  /**
   * What Redis holds for a key.
   *
   * @param value null for "no such row"
   * @param expiresAt tells one load's value from another's
   */
  record Held(String value, long expiresAt, long ttlMs) {
    /** Whether it has been left only the time in which it is to be replaced. */
    boolean isOnItsWayOut() {
      return ttlMs >= 0 && ttlMs <= 30_000;
    }

    boolean isSameAs(Held other) {
      return other != null && expiresAt == other.expiresAt;
    }
  }

  /** With many more, the fleet sheds some, and they have to be reported again. */
  private static final int MISSES_AT_ONCE = 1_000;

  private static final String ABSENT = "keepwarm:absent:";

  /** For each key: its value or nil, and the expiry and TTL of that or of its absent marker. */
  private static final String READ =
      """
      local all = {}
      for _, key in ipairs(KEYS) do
        local value = redis.call('GET', key)
        local holder = value and key or ARGV[1] .. key
        all[#all + 1] = value
        all[#all + 1] = redis.call('PEXPIRETIME', holder)
        all[#all + 1] = redis.call('PTTL', holder)
      end
      return all""";

  private final TestEnvironment env;
  private final List<Query> queries;
  private final StatefulRedisConnection<String, String> redis;

  /**
   * Returns once every cache has a proof.
   *
   * @param listed whether each cache lists its tables, in place of {@code follow: auto}
   */
  Fleet(TestEnvironment env, String jdbcUrl, List<Query> queries, boolean listed)
      throws InterruptedException {
    this.env = env;
    this.queries = queries;
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    redis = env.own(TestServers.connect(env.redisUrl));
    String yaml =
        """
        namespace: %s
        kafka: {bootstrapServers: '%s'}
        redis: {url: '%s', timeout: 10s}
        admin: {port: 0}
        topics: {partitions: 3}
        origins:
          main: {jdbc: {url: '%s'}, maxConcurrency: 32, timeout: 30s}
        caches:
        %s"""
            .formatted(
                env.namespace.name(),
                env.kafkaServers(),
                env.redisUrl,
                jdbcUrl,
                queries.stream()
                    .map(query -> "  " + query.name() + ": " + settings(query, listed) + "\n")
                    .collect(joining()));
    env.own(Worker.builder().configText(yaml).start()).awaitReady(ofSeconds(60));
    awaitProofs(0);
  }

  private static ObjectNode settings(Query query, boolean listed) {
    ObjectNode cache =
        Answer.JSON
            .createObjectNode()
            .put("origin", "main")
            .put("ttl", "1h")
            .put("absentTtl", "1h")
            .put("renewFor", "1d")
            .put("formCheck", false)
            .put("batchWait", "20ms")
            .put("result", query.isList() ? "rows" : "column");
    if (query.batch() != null) {
      cache.put("batchQuery", query.batch().sql());
    }
    if (query.batch() == null || !query.batch().alone()) {
      cache.put("query", query.sql());
    }
    if (query.keys().parts().size() > 1) {
      cache.put("key", query.keys().parts().stream().collect(joining("}:{", "{", "}")));
    }
    if (query.keys().pattern() != null) {
      cache.put("keyPattern", query.keys().pattern());
    }
    if (listed) {
      ArrayNode follow = cache.putArray("follow");
      query.tables().forEach(table -> follow.addObject().put("table", table));
    } else {
      cache.put("follow", "auto");
    }
    return cache;
  }

  /**
   * Waits until all that was committed by now has been applied, and returns the proofs by cache.
   */
  Map<String, JsonNode> awaitProofs(long committedAt) {
    Map<String, JsonNode> proofs = new HashMap<>();
    await()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(ofMillis(150))
        .atMost(ofSeconds(90))
        .untilAsserted(
            () -> {
              redis
                  .sync()
                  .hgetall(env.namespace.name() + ":proofs")
                  .forEach(
                      (field, json) -> {
                        JsonNode proof = Answer.parse(json);
                        proofs.merge(
                            proof.path("cache").asText(), proof, (a, b) -> at(a) > at(b) ? a : b);
                      });
              List<String> behind =
                  queries.stream()
                      .map(Query::name)
                      .filter(name -> at(proofs.get(name)) <= committedAt)
                      .toList();
              if (!behind.isEmpty()) {
                throw new AssertionError(
                    "%d caches have no proof after %d, such as %s with %s"
                        .formatted(
                            behind.size(), committedAt, behind.get(0), proofs.get(behind.get(0))));
              }
            });
    return proofs;
  }

  private static long at(JsonNode proof) {
    return proof == null ? -1 : proof.path("at").asLong();
  }

  List<Slot> slots() {
    List<Slot> slots = new ArrayList<>();
    for (int cache = 0; cache < queries.size(); cache++) {
      for (int key = 0; key < queries.get(cache).size(); key++) {
        slots.add(new Slot(cache, key));
      }
    }
    return slots;
  }

  /** Those of the keys that are cached. Reading them is no demand. */
  Map<Slot, Held> read(List<Slot> slots) {
    int chunk = 200;
    List<RedisFuture<List<Object>>> replies = new ArrayList<>();
    for (int from = 0; from < slots.size(); from += chunk) {
      String[] names =
          slots.subList(from, Math.min(slots.size(), from + chunk)).stream()
              .map(this::name)
              .toArray(String[]::new);
      replies.add(redis.async().eval(READ, ScriptOutputType.MULTI, names, ABSENT));
    }
    Map<Slot, Held> held = new HashMap<>();
    for (int i = 0; i < slots.size(); i++) {
      List<Object> reply = replies.get(i / chunk).toCompletableFuture().join();
      int at = 3 * (i % chunk);
      long expiresAt = (Long) reply.get(at + 1);
      if (expiresAt != -2) {
        held.put(
            slots.get(i), new Held((String) reply.get(at), expiresAt, (Long) reply.get(at + 2)));
      }
    }
    return held;
  }

  /** Removes values as their expiry would, with no word to the fleet. */
  void drop(List<Slot> slots) {
    if (!slots.isEmpty()) {
      redis
          .sync()
          .del(
              IntStream.range(0, 2 * slots.size())
                  .mapToObj(i -> (i % 2 == 0 ? "" : ABSENT) + name(slots.get(i / 2)))
                  .toArray(String[]::new));
    }
  }

  /** Reports a miss of each key, as a reader with no loader does. */
  void ask(List<Slot> slots) {
    for (Slot slot : slots) {
      Query query = queries.get(slot.cache());
      env.kafka()
          .send(
              env.namespace.accessEvents(),
              Answer.JSON
                  .createObjectNode()
                  .put("cache", query.name())
                  .put("key", query.key(slot.key()))
                  .put("type", "missed")
                  .toString());
    }
    env.kafka().producer.flush();
  }

  /** Has the fleet load these keys, and returns their values. It fails if the loads stall. */
  Map<Slot, Held> fill(List<Slot> slots) throws InterruptedException {
    Map<Slot, Held> held = new HashMap<>();
    List<Slot> missing = new ArrayList<>();
    long progressAt = System.nanoTime();
    long askedAt = progressAt;
    int next = 0;
    while (next < slots.size() || !missing.isEmpty()) {
      List<Slot> more =
          slots.subList(next, Math.min(slots.size(), next + MISSES_AT_ONCE - missing.size()));
      next += more.size();
      ask(more);
      missing.addAll(more);
      Thread.sleep(20 + missing.size() / 10);
      Map<Slot, Held> arrived = read(missing);
      held.putAll(arrived);
      missing.removeIf(arrived::containsKey);
      long now = System.nanoTime();
      if (!arrived.isEmpty()) {
        progressAt = now;
      } else if (now - progressAt > ofSeconds(45).toNanos()) {
        Query query = queries.get(missing.get(0).cache());
        throw new AssertionError(
            "%d keys are not loaded, such as %s, with %s%s"
                .formatted(
                    missing.size(),
                    name(missing.get(0)),
                    redis.sync().hgetall("keepwarm:failed:" + name(missing.get(0))),
                    query.describe()));
      } else if (now - Math.max(askedAt, progressAt) > ofMillis(500).toNanos()) {
        ask(missing);
        askedAt = now;
      }
    }
    return held;
  }

  private String name(Slot slot) {
    Query query = queries.get(slot.cache());
    return query.name() + ":" + query.key(slot.key());
  }
}
