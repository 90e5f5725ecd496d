package dev.keepwarm.internal.reader;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.model.Clock;
import java.util.function.IntSupplier;

/**
 * How many of one cache's loads this process runs at once. An origin with too many calls answers
 * none in time, and so never fills the cache again. So while loads fail slowly, as they do by a
 * timeout, the limit halves.
 *
 * <p>It does not react to loads that are only slow, as callers wait for them, and one process
 * cannot tell its own part in that.
 */
final class LoadLimit implements IntSupplier {
  private static final int FLOOR = 2;
  private static final int WINDOW = 8;
  private static final long SLOW_NANOS = MILLISECONDS.toNanos(250);
  private static final long MEMORY_NANOS = SECONDS.toNanos(10);

  private final int ceiling;
  private final Clock clock;

  @GuardedBy("this")
  private int ended;

  @GuardedBy("this")
  private int failedSlowly;

  @GuardedBy("this")
  private long longestFailure;

  /**
   * Of a load that succeeds with no crowd. A failure that takes no longer is an answer too, such as
   * "not found".
   */
  @GuardedBy("this")
  private long usualNanos;

  /** It counts only until then. */
  private volatile int lowered;

  private volatile long loweredUntil;

  LoadLimit(int ceiling, Clock clock) {
    this.ceiling = ceiling;
    this.clock = clock;
    lowered = ceiling;
    loweredUntil = clock.nanos();
  }

  @Override
  public int getAsInt() {
    return isLowered() ? lowered : ceiling;
  }

  private boolean isLowered() {
    return clock.nanos() - loweredUntil < 0;
  }

  /** A load has ended, with so many running. */
  synchronized void onReturn(boolean failed, long nanos, int running) {
    if (!failed && (running <= FLOOR || usualNanos == 0 || nanos < usualNanos)) {
      usualNanos = usualNanos == 0 ? nanos : usualNanos + (nanos - usualNanos) / 8;
    }
    if (failed && nanos >= Math.max(SLOW_NANOS, 3 * usualNanos) && running > FLOOR) {
      failedSlowly++;
      longestFailure = Math.max(longestFailure, nanos);
    }
    boolean isOverloaded = 2 * failedSlowly >= WINDOW;
    if (++ended < WINDOW && !isOverloaded) {
      return;
    }
    if (isOverloaded) {
      lowered =
          Math.min(
              ceiling, Math.max(FLOOR, (isLowered() ? lowered : Math.min(ceiling, running)) / 2));
      loweredUntil = clock.nanos() + Math.max(MEMORY_NANOS, 3 * longestFailure);
    } else if (failedSlowly == 0 && 2 * running >= lowered) {
      lowered = Math.min(ceiling, lowered + 1);
    }
    ended = 0;
    failedSlowly = 0;
    longestFailure = 0;
  }
}
