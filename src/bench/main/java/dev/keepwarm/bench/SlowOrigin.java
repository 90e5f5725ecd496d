package dev.keepwarm.bench;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.commons.lang3.StringUtils;

/**
 * An origin that takes a fixed time. Its values say when their load ended, and which of the key's
 * loads it was.
 */
final class SlowOrigin {
  private static final int VALUE_BYTES = 200;

  final AtomicLong loads = new AtomicLong();
  volatile long lastEndedAt;
  private final Map<String, Integer> perKey = new ConcurrentHashMap<>();
  private final Duration time;

  SlowOrigin(Duration time) {
    this.time = time;
  }

  String load(String key) {
    loads.incrementAndGet();
    int number = perKey.merge(key, 1, Integer::sum);
    long end = System.nanoTime() + time.toNanos();
    for (long left = time.toNanos(); left > 0; left = end - System.nanoTime()) {
      LockSupport.parkNanos(left);
    }
    lastEndedAt = System.nanoTime();
    return StringUtils.rightPad(lastEndedAt + "|" + number + "|", VALUE_BYTES, 'x');
  }

  int loadsOf(String key) {
    return perKey.getOrDefault(key, 0);
  }
}
