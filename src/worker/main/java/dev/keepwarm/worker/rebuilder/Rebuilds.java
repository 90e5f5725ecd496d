package dev.keepwarm.worker.rebuilder;

import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.load.LoadPipeline;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.KnownValues;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.guard.Guards;
import dev.keepwarm.worker.guard.Probes;
import dev.keepwarm.worker.invalidation.Indexers;
import dev.keepwarm.worker.kafka.Component;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.limit.LimitBoard;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import dev.keepwarm.worker.records.Tally;
import dev.keepwarm.worker.records.WorkerStatus;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.OriginRuntime;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.Runtimes;
import dev.keepwarm.worker.renewal.CacheRenewal;
import dev.keepwarm.worker.renewal.Renewals;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * What a worker keeps for rebuilding each cache and each origin. {@link Rebuilder}s bring it the
 * requests.
 */
public final class Rebuilds {
  private static final Duration MAX_DRAIN = ofSeconds(15);

  private static final Duration OFFER_AGAIN = ofSeconds(5);
  private static final TopicPartition HERE = new TopicPartition("", 0);

  private record OfOrigin(OriginRuntime origin, Requests requests, LoadPipeline pipeline) {}

  private final Registry registry;
  private final Predicate<CacheConfig> paused;
  private final Runtimes<CacheRuntime>.Part<RebuiltCache> caches;
  private final Runtimes<OriginRuntime>.Part<OfOrigin> origins;

  /** They outlive a change of their origin, as its topic does. */
  private final Map<String, Offsets> offsets = new ConcurrentHashMap<>();

  /** The requests that did not come through Kafka, and so have no offset to commit. */
  private final Offsets ownOffsets = new Offsets();

  private final AtomicLong ownCount = new AtomicLong();
  private final Map<KeyId, CompletableFuture<Optional<String>>> own = new ConcurrentHashMap<>();

  public Rebuilds(
      Registry registry,
      Guards guards,
      Renewals renewals,
      LoadMemory memory,
      Function<RebuildResult, CompletableFuture<?>> results,
      Predicate<CacheConfig> paused) {
    this.registry = registry;
    this.paused = paused;
    Scheduler scheduler = registry.mainRedis().scheduler();

    caches =
        registry.caches.attach(
            cache -> {
              RebuiltCache rebuilt =
                  new RebuiltCache(
                      cache.config,
                      guards.storeOf(cache),
                      guards.of(cache),
                      renewals.of(cache),
                      Indexers.of(cache, registry),
                      memory,
                      registry.meters);
              cache.tallies.add(() -> Map.of(Tally.ORIGIN_CALLS, rebuilt.calls()));
              rebuilt.guard.probes.loadWith(loadsOf(cache, rebuilt));
              return rebuilt;
            });
    origins =
        registry.origins.attach(
            origin -> {
              String name = origin.config.name();
              LoadPipeline pipeline = new LoadPipeline(scheduler, Threads.onDemand("load-" + name));
              return new OfOrigin(
                  origin,
                  new Requests(
                      new Requests.Context(
                          scheduler,
                          pipeline,
                          result -> {
                            endOwn(result);
                            return results.apply(result);
                          },
                          paused,
                          registry.meters),
                      origin.config,
                      origin.slots(),
                      LimitBoard.inRedis(origin, registry.config().namespace()),
                      offsets.computeIfAbsent(name, first -> new Offsets()),
                      caches::named),
                  pipeline);
            },
            each -> {
              if (each.origin().isRetired()) {
                each.requests().retire();
              }
              each.pipeline()
                  .close(Collections.min(List.of(each.origin().config.timeout(), MAX_DRAIN)));
            });
    registry.onChange(() -> offsets.keySet().retainAll(registry.config().origins().keySet()));
  }

  /**
   * Asks for a key that a reader of this worker's waits for, with no trip through Kafka. It
   * completes when it is worth asking again, or with why the key cannot be loaded.
   */
  public CompletableFuture<Optional<String>> loadHere(CacheRuntime cache, String key) {
    KeyId id = new KeyId(cache.name(), key);
    CompletableFuture<Optional<String>> ended = new CompletableFuture<>();
    CompletableFuture<Optional<String>> earlier = own.putIfAbsent(id, ended);
    if (earlier != null) {
      return earlier;
    }
    Futures.whenDone(
        ended.completeOnTimeout(Optional.empty(), OFFER_AGAIN.toMillis(), MILLISECONDS),
        (obstacle, error) -> own.remove(id, ended));
    Requests requests = origins.of(cache.origin).requests();
    requests.accept(ownRequest(cache, key, 0), ownOffsets.open(HERE, ownCount.incrementAndGet()));
    requests.sweep();
    return ended;
  }

  /** For the value with this expiry, or with zero for a reader who waits. */
  private static RebuildRequest ownRequest(CacheRuntime cache, String key, long expiresAt) {
    long now = cache.redis().scheduler().millis();
    return new RebuildRequest(
        RebuildRequest.VERSION,
        cache.name(),
        key,
        now,
        now + 2 * OFFER_AGAIN.toMillis(),
        0,
        expiresAt,
        0,
        expiresAt == 0,
        false,
        cache.config.get(Settings.FAILURE_BACKOFF).toMillis());
  }

  private Probes.Loads loadsOf(CacheRuntime cache, RebuiltCache rebuilt) {
    return new Probes.Loads() {
      @Override
      public void replace(String key, long expiresAt) {
        replace(key, expiresAt, null);
      }

      @Override
      public CompletableFuture<LongConsumer> replacerOf(String key) {
        // A hidden value comes back with no proof, and its load is to test the one that it had.
        CompletableFuture<Optional<KnownValues.Known>> proven =
            rebuilt.renewal == null
                ? completedFuture(Optional.empty())
                : rebuilt.renewal.proven(key);
        return proven.thenApply(value -> expiresAt -> replace(key, expiresAt, value.orElse(null)));
      }

      private void replace(String key, long expiresAt, KnownValues.@Nullable Known proven) {
        if (isAllowed()) {
          Job job =
              Job.of(
                  ownRequest(cache, key, expiresAt),
                  rebuilt,
                  ownOffsets.open(HERE, ownCount.incrementAndGet()));
          origins
              .of(cache.origin)
              .requests()
              .acceptProbe(
                  proven == null
                      ? job
                      : job.taking(
                          new CacheRenewal.Audit(
                              new KnownValues.Known(key, expiresAt, proven.ttl(), proven.note()))));
        }
      }

      @Override
      public boolean isAllowed() {
        return !cache.isRetired() && !paused.test(cache.config);
      }

      @Override
      public long typicalMs() {
        return rebuilt.typicalLoadMs();
      }
    };
  }

  private void endOwn(RebuildResult result) {
    CompletableFuture<Optional<String>> ended = own.isEmpty() ? null : own.get(result.id());
    if (ended != null) {
      ended.complete(
          Optional.ofNullable(result.error())
              .filter(
                  error -> result.outcome() == Outcome.SHED && !error.equals(Requests.NO_ROOM)));
    }
  }

  /** A consumer for those of a group's origins whose topics it can use. */
  public Component consumer(KafkaClients kafka, String group, Predicate<OriginConfig> hasTopic) {
    return new Rebuilder(
        kafka,
        group,
        registry.mainRedis().scheduler(),
        () -> {
          WorkerConfig config = registry.config();
          return origins.all().stream()
              .filter(
                  each ->
                      config.rebuilderGroup(each.origin().config).equals(group)
                          && hasTopic.test(each.origin().config))
              .collect(
                  toMap(
                      each -> config.namespace().rebuildRequests(each.origin().config.name()),
                      OfOrigin::requests));
        });
  }

  /** Starts no further calls. */
  public void stop() {
    origins.all().forEach(each -> each.requests().stop());
  }

  /** A cache's typical load time in milliseconds, or zero if this worker has not loaded it. */
  public long loadMs(CacheRuntime cache) {
    return caches.of(cache).typicalLoadMs();
  }

  public List<WorkerStatus.OriginStatus> origins() {
    return origins.all().stream().map(each -> each.requests().status()).toList();
  }

  public List<Problem> problems() {
    return registry.caches.all().stream()
        .collect(groupingBy(cache -> cache.origin))
        .entrySet()
        .stream()
        .flatMap(
            each ->
                origins
                    .of(each.getKey())
                    .requests()
                    .problems(each.getValue().stream().map(caches::of).toList())
                    .stream())
        .toList();
  }
}
