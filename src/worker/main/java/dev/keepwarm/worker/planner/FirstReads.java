package dev.keepwarm.worker.planner;

import dev.keepwarm.worker.records.KeyId;

/**
 * Remembers when keys were read for the first time, in 12 bytes each and a fixed table. Most keys
 * are never read again, so they cost no state, and a flood of them pushes out only each other.
 */
final class FirstReads {
  static final long UNSEEN = -1;
  private static final int WAYS = 4;
  private static final int TICK_MS = 50;

  private final long[] hashes;
  private final int[] ticks;
  private final long epoch;

  FirstReads(int capacity, long now) {
    hashes = new long[capacity / WAYS * WAYS];
    ticks = new int[hashes.length];
    epoch = now;
  }

  /** Forgets the key, and returns the time of its first read or {@link #UNSEEN}. */
  long take(String id) {
    long hash = KeyId.hash(id);
    for (int first = set(hash), slot = first; slot < first + WAYS; slot++) {
      if (hashes[slot] == hash) {
        hashes[slot] = 0;
        return epoch + (long) ticks[slot] * TICK_MS;
      }
    }
    return UNSEEN;
  }

  /** Notes a first read, in a free place or in that of the oldest of its neighbours. */
  void put(String id, long at) {
    long hash = KeyId.hash(id);
    int first = set(hash);
    int oldest = first;
    for (int slot = first; slot < first + WAYS && hashes[oldest] != 0; slot++) {
      if (hashes[slot] == 0 || ticks[slot] < ticks[oldest]) {
        oldest = slot;
      }
    }
    hashes[oldest] = hash;
    ticks[oldest] = (int) Math.floorDiv(at - epoch, TICK_MS);
  }

  private int set(long hash) {
    // Mixed, because every key of a task has the same murmur2 hash modulo the partition count.
    return (int) (((hash * 0x9E3779B97F4A7C15L) >>> 33) % (hashes.length / WAYS)) * WAYS;
  }
}
