package dev.keepwarm.worker.invalidation;

import static java.time.Duration.ofMillis;

import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import java.util.Set;

/**
 * Applies a feed's batches, and repeats them for the caches that ask for that. It outlives each
 * slot.
 */
final class FeedSink {

  private final Invalidations worker;
  private final Deletions deletions;

  private Targets targets;

  /** The batch that it waits for, and the heartbeat that had come through by then. */
  private long awaited;

  private long awaitedBeat;
  private volatile long appliedUntil;

  FeedSink(Invalidations worker) {
    this.worker = worker;
    deletions = new Deletions(worker.invalidators, worker.scheduler, worker.registry.meters);
    targets = new Targets(worker.registry.config(), 0, worker.follows.tables);
    appliedUntil = worker.scheduler.nanos();
    awaitedBeat = appliedUntil;
  }

  Targets targets() {
    targets = targets.under(worker.registry.config());
    return targets;
  }

  boolean isFull() {
    return deletions.areFull();
  }

  /**
   * Every change committed before this time, in {@link Clock#nanos}, has been applied or was lost
   * in a gap. Any thread may ask.
   */
  long appliedUntil() {
    return appliedUntil;
  }

  /** With this batch, it has every change up to that heartbeat. */
  void accept(Set<Targets.Target> batch, long beat) {
    long number = deletions.add(batch);
    if (deletions.isConfirmed(awaited)) {
      appliedUntil = awaitedBeat;
      awaited = number;
      awaitedBeat = beat;
    }
    if (!batch.isEmpty()) {
      WorkerConfig config = worker.registry.config();
      config.invalidationDelays().stream()
          .filter(delay -> delay > 0)
          .forEach(
              delay ->
                  deletions.addLater(
                      batch.stream().filter(target -> isRepeated(target, delay, config)).toList(),
                      ofMillis(delay)));
    }
  }

  private static boolean isRepeated(Targets.Target target, long delayMs, WorkerConfig config) {
    if (target instanceof Targets.InCache named) {
      CacheConfig cache = config.caches().get(named.cache());
      return cache != null && cache.isInvalidatedAfter(delayMs);
    }
    return true;
  }
}
