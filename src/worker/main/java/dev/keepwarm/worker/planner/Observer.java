package dev.keepwarm.worker.planner;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.policy.ModelValue;
import dev.keepwarm.worker.policy.Policy;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import dev.keepwarm.worker.records.WorkerStatus;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;

/**
 * For a cache in {@code mode: observe}: plays each key's reads against three models of Redis: plain
 * cache-aside, a lock alone, and the fleet. It counts the waits and loads of each.
 */
final class Observer {
  /** One key in both models. */
  static final class Models {
    private final ModelValue lock = new ModelValue();
    private final ModelValue fleet = new ModelValue();
    private boolean begun;
  }

  private record Tally(Counter waits, Counter loads) {
    static Tally of(MeterRegistry meters, Tags tags) {
      return new Tally(
          Counter.builder("keepwarm.observed.waits").tags(tags).register(meters),
          Counter.builder("keepwarm.observed.loads").tags(tags).register(meters));
    }
  }

  private static final long MAX_REPORT_MS = 300_000;

  private final Policy policy;
  private final long meanTtl;
  private final long staleWindow;
  private final Tally cacheAside;
  private final Tally lock;
  private final Tally fleet;

  Observer(CacheConfig cache, Policy policy, MeterRegistry meters) {
    this.policy = policy;
    meanTtl = cache.lifetime().ttl() + cache.lifetime().jitter() / 2;
    staleWindow = cache.lifetime().staleWindow();
    cacheAside = Tally.of(meters, Tags.of("cache", cache.name(), "with", "cache-aside"));
    lock = Tally.of(meters, Tags.of("cache", cache.name(), "with", "lock"));
    fleet = Tally.of(meters, Tags.of("cache", cache.name(), "with", "keepwarm"));
  }

  /** Plays an event, and returns it without what it says of the real Redis. */
  AccessEvent play(TrackedKey key, AccessEvent event, long at) {
    Models models = requireNonNull(key.models);
    long loadMs = (long) policy.loadMs(key);
    if (!models.begun) {
      // A key's first load is the same with or without the fleet.
      models.begun = true;
      long firstReadAt = key.lastReadAt() == 0 ? at : key.lastReadAt();
      models.lock.load(firstReadAt, 0, meanTtl);
      models.fleet.load(firstReadAt, 0, meanTtl);
      at = Math.max(at, firstReadAt);
    }
    if (event.type() == AccessEvent.Type.INVALIDATED) {
      models.lock.invalidate();
      models.fleet.invalidate();
      return event;
    }
    if (event.count() > 0) {
      // A report of several reads covers the time since the one before.
      double duringALoad =
          Math.min(
              event.count() - 1.0,
              (double) event.count()
                  * (double) loadMs
                  / (double) Math.max(1, Math.min(MAX_REPORT_MS, at - key.lastReadAt())));
      // Cache-aside misses when the lock would, but then every read that waits also loads.
      double waits = read(models.lock, lock, at, loadMs, duringALoad);
      cacheAside.waits().increment(waits);
      cacheAside.loads().increment(waits);
      read(models.fleet, fleet, at, loadMs, duringALoad);
    }
    return new AccessEvent(
        event.cache(),
        event.key(),
        AccessEvent.Type.ACCESSED,
        event.count(),
        null,
        event.loadMs(),
        null);
  }

  /** Returns how many reads waited. */
  private double read(ModelValue value, Tally tally, long at, long loadMs, double duringALoad) {
    if (value.isFresh(at)) {
      return 0;
    }
    tally.loads().increment(value.load(at, loadMs, meanTtl) ? 1 : 0);
    tally.waits().increment(1 + duringALoad);
    return 1 + duringALoad;
  }

  /** The answer that a rebuilder would give. */
  RebuildResult answer(TrackedKey key, RebuildRequest request, long now) {
    RebuildResult result =
        requireNonNull(key.models).fleet.answer(request, now, (long) policy.loadMs(key), meanTtl);
    if (result.outcome() == Outcome.REBUILT) {
      fleet.loads().increment();
    }
    return result.outcome().isSettled()
        ? RebuildResult.settled(
            request,
            result.outcome(),
            result.at(),
            result.ttlMs() + staleWindow,
            result.expiresAt(),
            policy.hasLoadTime() ? result.loadMs() : null)
        : result;
  }

  WorkerStatus.Observed status() {
    return new WorkerStatus.Observed(
        Math.round(lock.waits().count() - fleet.waits().count()),
        Math.round(fleet.loads().count() - lock.loads().count()),
        Math.round(cacheAside.loads().count() - fleet.loads().count()),
        policy.hasLoadTime());
  }
}
