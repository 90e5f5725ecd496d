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
 * @param probed whether it is for a probe, and so is made even while the cache is held
 * @param step what its cache's renewal has chosen; null in a cache that has none
 */
record Job(
    RebuildRequest request,
    RebuiltCache cache,
    Offsets.Place place,
    long deadline,
    int batchSize,
    boolean suspect,
    boolean probed,
    CacheRenewal.@Nullable Step step) {
  /** Those that a reader or a probe waits for come first, and then the most read. */
  static final Comparator<Job> BY_PRIORITY =
      Comparator.<Job, Boolean>comparing(job -> !job.request.waiting() && !job.probed)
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
        false,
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
        false,
        step);
  }

  Job inBatchOf(int size) {
    return new Job(request, cache, place, deadline, size, suspect, probed, step);
  }

  Job taking(CacheRenewal.Step next) {
    return new Job(request, cache, place, deadline, batchSize, suspect, probed, next);
  }

  Job asProbe() {
    return new Job(request, cache, place, deadline, 1, false, true, step);
  }

  CheckedCall.Want want() {
    if (!request.waiting()) {
      return probed ? CheckedCall.Want.PROBED : CheckedCall.Want.AHEAD;
    }
    return request.expiresAt() > 0 ? CheckedCall.Want.UNUSABLE : CheckedCall.Want.WAITED_FOR;
  }

  Due due() {
    return new Due(Due.Role.REBUILDER, request.leadMs(), request.expiresAt());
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
        probed,
        other.request.waiting() ? null : step);
  }
}
