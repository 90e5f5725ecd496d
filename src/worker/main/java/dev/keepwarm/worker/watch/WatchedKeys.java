package dev.keepwarm.worker.watch;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.Authors;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.guard.Guards;
import dev.keepwarm.worker.guard.Service;
import dev.keepwarm.worker.policy.Demand;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.Tally;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.ServerRuntime;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/**
 * Turns what sweeps see into access events. It holds what this worker remembers of each key. Any
 * thread may call it.
 */
final class WatchedKeys {
  private final Registry registry;
  private final ServerRuntime server;
  private final int maxKeys;
  private final com.github.benmanes.caffeine.cache.Policy.FixedExpiration<Long, KeyUse> expiry;
  private final Function<AccessEvent, CompletableFuture<?>> events;
  private final MeterRegistry meters;
  private final Guards guards;
  private final RedisBackend redis;

  private final Counter hits;
  private final Counter misses;

  private final Map<CacheRuntime, Adoptions> adoptionsOf = new ConcurrentHashMap<>();

  /** By a hash, so that its size does not depend on the keys'. */
  private final Map<Long, KeyUse> uses;

  WatchedKeys(
      Registry registry,
      ServerRuntime server,
      Guards guards,
      Function<AccessEvent, CompletableFuture<?>> events) {
    this.registry = registry;
    this.server = server;
    this.events = events;
    this.guards = guards;
    meters = registry.meters;
    redis = server.redis();
    maxKeys = server.share().watch().get(WorkerSettings.MAX_WATCHED_KEYS);
    var table =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumSize(maxKeys)
            .expireAfterAccess(Limits.MAX_TTL)
            .<Long, KeyUse>build();
    uses = table.asMap();
    expiry = table.policy().expireAfterAccess().orElseThrow();
    meters.gauge("keepwarm.watch.keys", server.tags, uses, Map::size);
    hits = Counter.builder("keepwarm.watch.keyspace.hits").tags(server.tags).register(meters);
    misses = Counter.builder("keepwarm.watch.keyspace.misses").tags(server.tags).register(meters);
  }

  /** The server's watched caches. A key is remembered for as long as any of them needs. */
  List<CacheRuntime> caches() {
    List<CacheRuntime> watched =
        registry.caches.all().stream()
            .filter(cache -> cache.server.equals(server) && cache.config.isWatched())
            .toList();
    watched.forEach(cache -> reads(cache.config));
    adoptionsOf.keySet().retainAll(watched);
    expiry.setExpiresAfter(
        Duration.ofMillis(
            watched.stream().mapToLong(cache -> Demand.of(cache.config).memory()).max().orElse(0)));
    return watched;
  }

  Service serviceOf(CacheRuntime cache) {
    return guards.of(cache).service();
  }

  /**
   * Begins one cache's part in a pass over a master. {@code lastBeganAt} is when the last whole one
   * began, or zero.
   */
  Pass pass(CacheRuntime cache, long lastBeganAt) {
    return new Pass(cache, lastBeganAt);
  }

  /**
   * One cache's part in one pass. The sweep's thread calls it, and Redis's replies finish its work.
   */
  final class Pass {
    /** So many of the service's values tell its TTL closely. */
    private static final int TTL_SAMPLES = 32;

    private static final int FORM_SAMPLES = 2;

    final CacheRuntime runtime;
    private final CacheConfig cache;
    private final Service service;
    private final Adoptions adoptions;
    private final long lastBeganAt;
    private final AtomicInteger ttlSamples = new AtomicInteger();
    private final AtomicInteger formSamples = new AtomicInteger();

    /**
     * Of the keys that seemed to be read, those whose idle time is not their own, and the others.
     */
    final AtomicInteger shared = new AtomicInteger();

    final AtomicInteger unshared = new AtomicInteger();
    boolean matched;

    private Pass(CacheRuntime runtime, long lastBeganAt) {
      this.runtime = runtime;
      cache = runtime.config;
      this.lastBeganAt = lastBeganAt;
      service = serviceOf(runtime);
      adoptions =
          adoptionsOf.computeIfAbsent(runtime, first -> new Adoptions(cache.lifetime().ttl()));
    }

    /** Reports the reads of the cache's keys on a page. Completes when Kafka has the events. */
    CompletableFuture<?> see(UsagePage page, int lfuDecayMinutes) {
      Demand demand = Demand.of(cache);
      KeyUse.Rules rules =
          new KeyUse.Rules(
              new Demand(
                  cache.definition().cappedAt(service.ttlCapMs()).drawnLifetime(),
                  demand.minReadsPerTtl()),
              lfuDecayMinutes);
      List<CompletableFuture<?>> sent = new ArrayList<>();
      for (UsagePage.Key key : page.keys()) {
        if (server.share().owns(cache, key.name())) {
          matched = true;
          String name = key.name().substring(cache.keys().prefix().length());
          KeyUse use =
              uses.computeIfAbsent(new KeyId(cache.name(), name).hash(), unused -> new KeyUse());
          long since = use.replacedSince(key);
          long absentAt = since == KeyUse.UNSEEN ? lastBeganAt : since;
          if (since != 0) {
            use.leftAtFirst = (float) (key.expiresAt() - page.at());
          }
          float leftAtFirst = use.leftAtFirst;
          if (since != 0 && cache.get(Settings.FOLLOWED) && !cache.isObserved()) {
            sent.add(
                redis
                    .spellings()
                    .add(cache.definition(), name, Math.max(1, key.expiresAt() - page.at())));
          }
          boolean fillsAGap =
              cache.isRenewed() && use.fillsAGap(rules.demand().lifetime(), lastBeganAt, key);
          int reads = use.see(rules, page.at(), page.lfu(), page.saving(), key);
          if (reads > 0 && use.isAdopted) {
            use.isAdopted = false;
            adoptions.onRead();
          }
          boolean adopts = reads == 0 && fillsAGap && adoptions.take(page.at());
          use.isAdopted |= adopts;
          boolean isNew = since != 0 && ttlSamples.get() < TTL_SAMPLES;
          if (reads > 0 || isNew || adopts) {
            sent.add(
                redis
                    .authors()
                    .peek(key.name(), reads > 0 ? Authors.Reading.SHARING : Authors.Reading.NONE)
                    .thenCompose(
                        value -> {
                          // It has looked the value up, then its mark, and for a read its object.
                          hits.increment(1 + (value.own() ? 1 : 0) + (reads > 0 ? 1 : 0));
                          misses.increment(value.own() ? 0 : 1);
                          if (isNew && value.isServices() && value.expiresAt() == key.expiresAt()) {
                            ttlSamples.incrementAndGet();
                            service.found(key.expiresAt(), page.at(), absentAt);
                          }
                          // A key that the service gives less time than its others would get theirs
                          // from the fleet.
                          return (reads == 0 && !(adopts && value.isServices()))
                                  || (!value.own() && service.mayGiveLess(leftAtFirst))
                              ? completedFuture(true)
                              : report(name, Math.max(1, reads), page, key, value)
                                  .thenApply(done -> true);
                        }));
          }
        }
      }
      return Futures.all(sent);
    }

    private CompletableFuture<?> report(
        String name, int reads, UsagePage page, UsagePage.Key key, Authors.Held value) {
      (value.shared() ? shared : unshared).incrementAndGet();
      if (value.shared()) {
        return completedFuture(true);
      }
      // Reading a key that was read this very second changes nothing that the next sweep sees.
      if (value.isServices()
          && (page.lfu() ? !service.hasForms() : key.usage() == 0)
          && formSamples.incrementAndGet() <= FORM_SAMPLES) {
        Futures.detach(service.sample(name));
      }
      reads(cache).increment(reads);
      return events.apply(
          new AccessEvent(
              cache.name(),
              name,
              AccessEvent.Type.ACCESSED,
              reads,
              Math.max(0, key.expiresAt() - page.at()),
              null,
              null));
    }
  }

  /** Counts what a page has added to a server's {@code keyspace_hits}. */
  UsagePage counted(UsagePage page) {
    if (page.hits() >= 0) {
      hits.increment((double) page.hits());
    }
    return page;
  }

  private Counter reads(CacheConfig cache) {
    return meters.counter("keepwarm.watch.reads", "cache", cache.name());
  }

  Map<Tally, Long> tallies() {
    return Map.of(Tally.SWEEP_HITS, (long) hits.count(), Tally.SWEEP_MISSES, (long) misses.count());
  }

  boolean isFull() {
    return uses.size() >= maxKeys;
  }
}
