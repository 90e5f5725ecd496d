package dev.keepwarm.worker.gateway;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** Bounds what the requests in progress hold between them. */
final class Budget {
  private final long limit;
  private final String refusal;
  private final AtomicLong used = new AtomicLong();

  /** How many requests hold each shared array. */
  private final Map<byte[], Integer> holders = Collections.synchronizedMap(new IdentityHashMap<>());

  Budget(long limit, String refusal) {
    this.limit = limit;
    this.refusal = refusal;
  }

  /**
   * Takes so much, or refuses the request. One request alone always fits. The result gives it back.
   */
  Runnable take(long amount) {
    long before = used.getAndAdd(amount);
    if (before > 0 && before + amount > limit) {
      used.addAndGet(-amount);
      throw new RefusedException(503, refusal);
    }
    return () -> giveBack(amount);
  }

  void giveBack(long amount) {
    used.addAndGet(-amount);
  }

  /** The same for an array, which counts once however many requests hold it. */
  Runnable share(byte[] bytes) {
    holders.compute(
        bytes,
        (same, count) -> {
          if (count == null) {
            take(bytes.length);
          }
          return count == null ? 1 : count + 1;
        });
    return () -> {
      if (holders.compute(bytes, (same, count) -> count == null || count == 1 ? null : count - 1)
          == null) {
        used.addAndGet(-bytes.length);
      }
    };
  }

  long used() {
    return used.get();
  }
}
