package dev.keepwarm;

import java.util.concurrent.atomic.LongAdder;

/** One cache's counters in this process, since it was built. A live view; each key counts once. */
public final class CacheStats {
  final LongAdder hits = new LongAdder();
  final LongAdder misses = new LongAdder();
  final LongAdder waits = new LongAdder();
  final LongAdder staleReads = new LongAdder();
  final LongAdder loads = new LongAdder();
  final LongAdder loadFailures = new LongAdder();
  final LongAdder backgroundLoads = new LongAdder();
  final LongAdder redisErrors = new LongAdder();
  final LongAdder droppedReports = new LongAdder();

  CacheStats() {}

  /** Reads answered by their first {@code GET}. */
  public long hits() {
    return hits.sum();
  }

  /** Reads that were not. */
  public long misses() {
    return misses.sum();
  }

  /** Misses that waited for a load, here or elsewhere. A cached "no such row" does not. */
  public long waits() {
    return waits.sum();
  }

  /** Reads answered from a stale window. */
  public long staleReads() {
    return staleReads.sum();
  }

  /** Calls to this process's loader. */
  public long loads() {
    return loads.sum();
  }

  /** Loads that threw or timed out. */
  public long loadFailures() {
    return loadFailures.sum();
  }

  /** Loads that nobody waited for: the backstop's, and those of stale values. */
  public long backgroundLoads() {
    return backgroundLoads.sum();
  }

  /** Reads whose {@code GET} failed or timed out. */
  public long redisErrors() {
    return redisErrors.sum();
  }

  /** Reports that never reached Kafka. */
  public long droppedReports() {
    return droppedReports.sum();
  }

  @Override
  public String toString() {
    return "hits=%d misses=%d waits=%d staleReads=%d loads=%d loadFailures=%d backgroundLoads=%d redisErrors=%d droppedReports=%d"
        .formatted(
            hits(),
            misses(),
            waits(),
            staleReads(),
            loads(),
            loadFailures(),
            backgroundLoads(),
            redisErrors(),
            droppedReports());
  }
}
