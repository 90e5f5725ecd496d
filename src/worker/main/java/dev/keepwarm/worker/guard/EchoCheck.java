package dev.keepwarm.worker.guard;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.store.Authors;
import dev.keepwarm.worker.records.KeyId;
import java.util.Map;
import java.util.function.IntSupplier;

/**
 * Keeps an origin that reads the cache from handing each old value back for ever.
 *
 * <p>An origin is cleared for a while by an answer that changes a value of the fleet's, or by a
 * call during which nobody read the key. Otherwise a key whose answers only repeat its value is
 * probed every few TTLs, so that the service refreshes it. That bounds its age, whatever the origin
 * does.
 *
 * <p>It is blamed once its answers have changed only with the refills that probes called forth, or
 * keys that were long unread have been read just during its calls.
 */
final class EchoCheck {
  private static final int TTLS = 4;
  private static final long MIN_MEMORY_MS = 15_000;
  private static final int STRIKES = 4;
  private static final int MAX_REMEMBERED = 1_000;

  /** Redis dates a use by whole seconds, on a clock that it sets ten times a second. */
  private static final long DOUBT_MS = 1_250;

  private final long ttlMs;
  private final Clock clock;

  /** The hash of each probed key's last answer from before its refill. */
  private final Map<String, Integer> repeated =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumSize(MAX_REMEMBERED)
          .<String, Integer>build()
          .asMap();

  @GuardedBy("this")
  private long clearedAt;

  @GuardedBy("this")
  private int strikes;

  /** How many such refills in a row have changed its answer. */
  @GuardedBy("this")
  private int followed;

  @GuardedBy("this")
  private long struckAt;

  EchoCheck(long ttlMs, Clock clock) {
    this.ttlMs = ttlMs;
    this.clock = clock;
  }

  synchronized boolean wantsEvidence() {
    return clock.millis() - clearedAt > ttlMs;
  }

  /** Takes a key's use before and after a call, and the least life that its value was given. */
  void called(Authors.Held before, Authors.Held after, long lifeMs) {
    // A key that has not been read since it was written may be read on a replica.
    if (before.expiresAt() != after.expiresAt()
        || after.usedAt() == 0
        || before.usedAt() <= before.expiresAt() - lifeMs) {
      return;
    }
    if (after.usedAt() + DOUBT_MS < before.at()) {
      clear();
    } else if (before.at() - before.usedAt() > 2 * DOUBT_MS + 10 * (after.at() - before.at())) {
      strike(1);
    }
  }

  /** Takes an answer to a value of the fleet's, and returns whether the key is to be probed now. */
  synchronized boolean replacedOwn(
      String key, boolean changed, IntSupplier answer, boolean probed) {
    if (changed) {
      clear();
    }
    boolean due =
        !probed
            && clock.millis() - clearedAt > TTLS * ttlMs
            && Math.floorMod(KeyId.hash(key) + clock.millis() / ttlMs, TTLS) == 0;
    if (due || probed) {
      repeated.put(key, answer.getAsInt());
    }
    return due;
  }

  /**
   * Takes the first answer since the service has filled a key. A service that deletes a key when
   * its row changes does so mostly outside probes.
   */
  synchronized void refilled(String key, IntSupplier answer, boolean probed) {
    Integer before = repeated.remove(key);
    if (!probed) {
      followed = 0;
    } else if (before != null && before != answer.getAsInt() && ++followed >= STRIKES) {
      strike(STRIKES);
    }
  }

  private synchronized void clear() {
    clearedAt = clock.millis();
    strikes = 0;
    followed = 0;
    repeated.clear();
  }

  private synchronized void strike(int weight) {
    strikes += weight;
    struckAt = clock.millis();
  }

  /** The blame lapses, so that a mended origin gets its chance. */
  synchronized boolean isProven() {
    return strikes >= STRIKES && clock.millis() - struckAt < Math.max(MIN_MEMORY_MS, TTLS * ttlMs);
  }
}
