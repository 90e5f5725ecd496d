package dev.keepwarm.dev.load;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SynchronizedHistogram;

/** The times that reads took, from their scheduled arrival. */
public final class Latencies {
  private final Histogram micros = new SynchronizedHistogram(3);
  private final AtomicLong failures = new AtomicLong();

  public void time(long scheduledAt, Runnable read) {
    try {
      read.run();
    } catch (RuntimeException e) {
      failures.incrementAndGet();
    }
    micros.recordValue(NANOSECONDS.toMicros(System.nanoTime() - scheduledAt));
  }

  public long count() {
    return micros.getTotalCount();
  }

  public long failures() {
    return failures.get();
  }

  public long slowerThan(Duration limit) {
    return count() - micros.getCountBetweenValues(0, limit.toNanos() / 1_000);
  }

  public double millisAt(double percentile) {
    return micros.getValueAtPercentile(percentile) / 1_000.0;
  }
}
