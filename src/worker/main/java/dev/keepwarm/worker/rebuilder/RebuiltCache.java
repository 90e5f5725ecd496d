package dev.keepwarm.worker.rebuilder;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.guard.CacheGuard;
import dev.keepwarm.worker.invalidation.Indexers;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import dev.keepwarm.worker.renewal.CacheRenewal;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** One cache as its rebuilder sees it. */
final class RebuiltCache {
  private static final Duration[] LOAD_BUCKETS =
      buckets(5, 25, 100, 250, 500, 1_000, 2_500, 10_000);
  private static final Duration[] LEFT_BUCKETS =
      buckets(1, 100, 500, 1_000, 5_000, 15_000, 30_000, 120_000);

  final CacheConfig config;
  final CacheStore store;
  final CacheGuard guard;
  final @Nullable CacheRenewal renewal;
  final Indexers.BeforeLoad index;
  final Counter foreign;
  final Counter vetoed;
  final RecentTrouble trouble;
  private final Map<Outcome, Counter> outcomes = new EnumMap<>(Outcome.class);
  private final Counter late;
  private final Timer loads;
  private final Timer timeLeft;
  private final LoadMemory memory;
  private volatile double typicalLoadMs;

  /** It rises at once and falls slowly. */
  private volatile long bytesPerKey;

  RebuiltCache(
      CacheConfig config,
      CacheStore store,
      CacheGuard guard,
      @Nullable CacheRenewal renewal,
      Indexers.BeforeLoad index,
      LoadMemory memory,
      MeterRegistry meters) {
    this.memory = memory;
    this.config = config;
    this.store = store;
    this.guard = guard;
    this.renewal = renewal;
    this.index = index;
    trouble = new RecentTrouble(config.name());
    Tags tags = Tags.of("cache", config.name());
    for (Outcome outcome : Outcome.values()) {
      outcomes.put(
          outcome,
          Counter.builder("keepwarm.rebuilds")
              .tags(tags.and("outcome", outcome.label()))
              .register(meters));
    }
    foreign = Counter.builder("keepwarm.rebuilds.wrong.type").tags(tags).register(meters);
    vetoed = Counter.builder("keepwarm.rebuilds.vetoed").tags(tags).register(meters);
    late = Counter.builder("keepwarm.rebuilds.late").tags(tags).register(meters);
    loads =
        Timer.builder("keepwarm.load")
            .tags(tags.and("origin", config.origin().name()))
            .serviceLevelObjectives(LOAD_BUCKETS)
            .register(meters);
    timeLeft =
        Timer.builder("keepwarm.rebuild.time.left")
            .tags(tags)
            .serviceLevelObjectives(LEFT_BUCKETS)
            .register(meters);
  }

  private static Duration[] buckets(long... millis) {
    return LongStream.of(millis).mapToObj(Duration::ofMillis).toArray(Duration[]::new);
  }

  /** A batch is kept to half of the largest answer, going by the values so far. */
  int batchSize() {
    return guard.fetcher.bulk()
        ? (int)
            Math.max(
                1,
                Math.min(
                    Math.min(config.get(WorkerSettings.BATCH_SIZE), guard.batchSize()),
                    Long.highestOneBit(memory.largestAnswer() / 2 / Math.max(1, bytesPerKey))))
        : 1;
  }

  LoadMemory.Reservation roomFor(int keys) {
    return memory.reservation(bytesPerKey * keys, config.origin().timeout().dividedBy(4));
  }

  void measured(long bytes, int keys) {
    long perKey = Math.max(1, bytes / keys);
    long before = bytesPerKey;
    bytesPerKey = Math.max(perKey, before - (before - perKey + 7) / 8);
  }

  void overflowed(int keys) {
    measured(memory.largestAnswer(), keys);
  }

  long typicalLoadMs() {
    return Math.round(typicalLoadMs);
  }

  long calls() {
    return loads.count() + guard.furtherCalls();
  }

  void called(long nanos, boolean answered) {
    loads.record(nanos, NANOSECONDS);
    if (answered) {
      double typical = typicalLoadMs;
      typicalLoadMs = typical == 0 ? nanos / 1e6 : typical + (nanos / 1e6 - typical) / 10;
    }
  }

  void answered(RebuildRequest request, RebuildResult result) {
    requireNonNull(outcomes.get(result.outcome())).increment();
    if (result.outcome() == Outcome.REBUILT && request.expiresAt() > 0) {
      // Both ends are on Redis's clock.
      long left =
          request.expiresAt()
              - config.lifetime().staleWindow()
              - (result.expiresAt() - result.ttlMs());
      timeLeft.record(Math.max(0, left), MILLISECONDS);
      if (left < 0) {
        late.increment();
      }
    }
  }
}
