package dev.keepwarm.spring.rebuild;

import org.jspecify.annotations.Nullable;

/**
 * Whether repeats of one method's calls give their callers' values, and which misses to repeat. A
 * row can change between the two, so a method that has differed is tried again, less and less
 * often.
 */
final class Trust {
  /** The first so many misses are repeated, and then one in so many. */
  private static final int SAMPLE = 16;

  private static final int AGREEMENTS_TO_RECOVER = 2;
  private static final int MAX_DOUBLINGS = 8;

  private long misses;
  private long sampledAt;
  private int agreements;
  private int differences;
  private @Nullable String obstacle;

  /**
   * A key that misses again, and whose call has not been repeated, is worth a sample of its own.
   */
  synchronized boolean samples(boolean missedAgain) {
    misses++;
    boolean due =
        obstacle == null
            ? missedAgain || misses <= SAMPLE || misses - sampledAt >= SAMPLE
            : misses - sampledAt >= 1L << Math.min(MAX_DOUBLINGS, differences - 1);
    sampledAt = due ? misses : sampledAt;
    return due;
  }

  synchronized void agreed() {
    if (++agreements >= AGREEMENTS_TO_RECOVER) {
      obstacle = null;
      differences = 0;
    }
  }

  synchronized void failed(String reason) {
    obstacle = reason;
    agreements = 0;
    differences++;
  }

  /** Null unless a repeat has lately differed. */
  synchronized @Nullable String obstacle() {
    return obstacle;
  }
}
