package dev.keepwarm.worker.planner;

import org.jspecify.annotations.Nullable;

/**
 * A key's rate over about the last minute, for people to read. The policy does not use it.
 *
 * <p>A report covers the time since the one before. Its reads and that time are both summed with a
 * time constant of 30 s, so their ratio is right from a busy key's first seconds on. A few reads
 * may be close by chance, so they are spread over more of those 30 s. Once reports are overdue, the
 * rate fades to zero in a minute.
 *
 * <p>A key that is taken over has readers in the middle of their periods, so its first report
 * covers an unknown time. That report only starts the clock, and the rate is unknown until every
 * reader has had its turn.
 */
final class RecentRate {
  private static final double DECAY_MS = 30_000;
  private static final double FADE_MS = 60_000;

  /** Readers report a busy key this often. */
  private static final long REPORT_MS = 16_000;

  private static final long FIRST_REPORT_MS = 1_000;

  /** Just under the 15 s in which every reader has reported a busy key, decayed. */
  private static final double ROUND_MS = 11_500;

  private static final double ENOUGH_READS = 10;

  private RecentRate() {}

  /** Call it before the policy has counted these reads. */
  static void count(TrackedKey key, int reads, long at) {
    if (reads == 0) {
      return;
    }
    if (key.takenOver && key.recentMs == 0) {
      key.recentMs = Float.MIN_NORMAL;
      return;
    }
    long gap = key.lastReadAt() == 0 ? firstReportMs(key) : Math.max(0, at - key.lastReadAt());
    if (key.recentMs == 0) {
      gap = Math.max(FIRST_REPORT_MS, Math.min(gap, reportMs(key)));
    }
    double kept = Math.exp(-gap / DECAY_MS);
    double coveredMs = DECAY_MS * (1 - kept);
    key.recentReads =
        (float) (key.recentReads * kept + reads * (gap == 0 ? 1 : coveredMs / (double) gap));
    key.recentMs = (float) (key.recentMs * kept + coveredMs);
    key.takenOver &= key.recentMs < ROUND_MS;
  }

  /** Reads per second; null until it is measured. */
  static @Nullable Double of(TrackedKey key, long now) {
    if (key.recentMs == 0 || key.takenOver) {
      return key.lastReadAt() == 0
              || now - key.lastReadAt() > key.cache.config.lifetime().ttl() + FADE_MS
          ? Double.valueOf(0)
          : null;
    }
    long overdueMs = Math.max(0, now - key.lastReadAt() - reportMs(key));
    double overMs = Math.max(key.recentMs, DECAY_MS * (1 - key.recentReads / ENOUGH_READS));
    return 1_000 * key.recentReads / overMs * Math.max(0, 1 - overdueMs / FADE_MS);
  }

  /** Reads per second. Until it is measured, the policy's rate over several TTLs stands in. */
  static double orLongTerm(TrackedKey key, long now) {
    Double recent = of(key, now);
    return recent == null ? 1_000 * key.cache.policy.demand().rate(key, now) : recent;
  }

  private static long firstReportMs(TrackedKey key) {
    return key.cache.sweepMs == 0 ? FIRST_REPORT_MS : key.cache.sweepMs;
  }

  private static long reportMs(TrackedKey key) {
    return REPORT_MS + key.cache.sweepMs;
  }
}
