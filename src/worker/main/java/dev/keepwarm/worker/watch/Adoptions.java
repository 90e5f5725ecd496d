package dev.keepwarm.worker.watch;

/**
 * How many more of one renewed cache's keys may be kept on the strength of the service's write
 * alone. Such a write is most often a miss, but may be of a key that nobody will read. So each
 * takes a credit, and each that is then read earns ten. Unread keys thus cost a bounded number of
 * loads, and of values in Redis, however many the service writes.
 */
final class Adoptions {
  static final int AT_FIRST = 200;
  static final int PER_TTL = 10;
  private static final int PER_READ = 10;
  private static final int MOST = 10_000;

  private final long ttlMs;
  private double credits = AT_FIRST;
  private long at;

  Adoptions(long ttlMs) {
    this.ttlMs = ttlMs;
  }

  synchronized boolean take(long now) {
    // Time alone gives back no more than it had at first.
    credits =
        Math.max(
            credits,
            Math.min(
                AT_FIRST,
                credits + (double) PER_TTL * (double) Math.max(0, now - at) / (double) ttlMs));
    at = now;
    if (credits < 1) {
      return false;
    }
    credits--;
    return true;
  }

  synchronized void onRead() {
    credits = Math.min(MOST, credits + PER_READ);
  }
}
