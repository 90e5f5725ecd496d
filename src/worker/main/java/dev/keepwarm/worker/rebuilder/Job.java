package dev.keepwarm.worker.rebuilder;

import dev.keepwarm.core.store.Due;
import dev.keepwarm.worker.guard.CheckedCall;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.renewal.CacheRenewal;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/**
 * A request that is being worked on.
 *
 * @param batchSize the most keys to load it with
 * @param suspect whether a load of this key has failed
 * @param probe set if the key is to be loaded without its value
 * @param step what its cache's renewal has chosen; null in a cache that has none
 */
record Job(
    RebuildRequest request,
    RebuiltCache cache,
    Offsets.Place place,
    long deadline,
    int batchSize,
    boolean suspect,
    CheckedCall.@Nullable Probe probe,
    CacheRenewal.@Nullable Step step) {
  /** Those that a reader waits for come first, and then the most read. */
  static final Comparator<Job> BY_PRIORITY =
      Comparator.<Job, Boolean>comparing(job -> !job.request.waiting())
          .thenComparingDouble(job -> -job.request.rate())
          .thenComparingLong(job -> job.request.at())
          .thenComparing(job -> job.request.key())
          .thenComparing(job -> job.request.cache());

  static Job of(RebuildRequest request, RebuiltCache cache, Offsets.Place place) {
    return new Job(
        request,
        cache,
        place,
        request.deadline(),
        request.suspect() ? 1 : cache.batchSize(),
        request.suspect(),
        null,
        null);
  }

  /** Another try after its batch of so many failed, in a quarter of it, to find the bad key. */
  Job split(int failedBatch, long now) {
    return new Job(
        request,
        cache,
        place,
        Math.max(deadline, now + cache.config.origin().timeout().toMillis()),
        (failedBatch + 3) / 4,
        true,
        null,
        step);
  }

  Job inBatchOf(int size) {
    return new Job(request, cache, place, deadline, size, suspect, probe, step);
  }

  Job taking(CacheRenewal.Step next) {
    return new Job(request, cache, place, deadline, batchSize, suspect, probe, next);
  }

  Job probing(CheckedCall.Probe next, long now) {
    return new Job(
        request,
        cache,
        place,
        now + cache.config.origin().timeout().toMillis(),
        1,
        false,
        next,
        null);
  }

  CheckedCall.Want want() {
    return probe != null || !request.waiting()
        ? CheckedCall.Want.AHEAD
        : request.expiresAt() > 0 ? CheckedCall.Want.UNUSABLE : CheckedCall.Want.WAITED_FOR;
  }

  Due due() {
    return probe == null
        ? new Due(Due.Role.REBUILDER, request.leadMs(), request.expiresAt())
        : new Due(Due.Role.REBUILDER, 0, probe.expiresAt(), true, false);
  }

  Job asUrgentAs(Job other) {
    RebuildRequest own = request;
    return new Job(
        new RebuildRequest(
            own.v(),
            own.cache(),
            own.key(),
            own.at(),
            own.deadline(),
            Math.max(own.rate(), other.request.rate()),
            own.expiresAt(),
            own.leadMs(),
            own.waiting() || other.request.waiting(),
            own.suspect(),
            own.backoffMs(),
            other.request.idleMs() == null ? null : own.idleMs()),
        cache,
        place,
        deadline,
        batchSize,
        suspect,
        probe,
        other.request.waiting() ? null : step);
  }
}
