package dev.keepwarm;

import dev.keepwarm.internal.reader.CacheCounters;

/** One cache's counters in this process, since it was built. A live view; each key counts once. */
public final class CacheStats {
  private final CacheCounters counters;

  CacheStats(CacheCounters counters) {
    this.counters = counters;
  }

  /** Reads answered by the near cache or by their first {@code GET}. */
  public long hits() {
    return counters.hits.sum() + nearHits();
  }

  /** The hits that the near cache answered. */
  public long nearHits() {
    return counters.nearHits.sum();
  }

  /** Reads that were not. */
  public long misses() {
    return counters.misses.sum();
  }

  /** Misses that waited for a load, here or elsewhere. A cached "no such row" does not. */
  public long waits() {
    return counters.waits.sum();
  }

  /** Reads answered from a stale window. */
  public long staleReads() {
    return counters.staleReads.sum();
  }

  /** Calls to this process's loader. */
  public long loads() {
    return counters.loads.sum();
  }

  /** Loads that threw or timed out. */
  public long loadFailures() {
    return counters.loadFailures.sum();
  }

  /** Loads that nobody waited for: the backstop's, and those of stale values. */
  public long backgroundLoads() {
    return counters.backgroundLoads.sum();
  }

  /** Reads whose {@code GET} failed or timed out. */
  public long redisErrors() {
    return counters.redisErrors.sum();
  }

  /** Reports that never reached Kafka. */
  public long droppedReports() {
    return counters.droppedReports.sum();
  }

  @Override
  public String toString() {
    return "hits=%d misses=%d waits=%d staleReads=%d loads=%d loadFailures=%d backgroundLoads=%d redisErrors=%d droppedReports=%d nearHits=%d"
        .formatted(
            hits(),
            misses(),
            waits(),
            staleReads(),
            loads(),
            loadFailures(),
            backgroundLoads(),
            redisErrors(),
            droppedReports(),
            nearHits());
  }
}
