package dev.keepwarm.worker.guard;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.records.KeyId;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.function.IntSupplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Finds an origin that reads the cache, and so hands each old value back for ever.
 *
 * <p>Where answers only repeat the old value, one of the least read keys is removed and loaded
 * again at once. Another answer than a moment ago is proof. So is a value that appears in Redis
 * during the load, round after round, if readers did not put it there. They are ruled out where the
 * key stays missing through a longer pause, or where the load takes far longer without the value
 * than with it.
 *
 * <p>A load that leaves the key missing acquits the origin, as does an answer that changes a value
 * of the fleet's. Until then it is a suspect, and every key is probed. That renews each value, and
 * gives proof as soon as a row has changed.
 */
public final class EchoProbe {
  private static final int STRIKES = 6;
  private static final int MAX_ROUNDS = 16;
  private static final int REFILLS_IN_A_ROW = 3;

  /** A service answers from its cache sooner than this, and a miss costs its readers little. */
  private static final long QUICK_NANOS = MILLISECONDS.toNanos(100);

  private static final long NOISE_NANOS = MILLISECONDS.toNanos(10);
  private static final int FIRST_TTLS = 2;
  private static final int FIRST_TTLS_IF_SLOW = 8;
  private static final int FIRST_TTLS_IF_SUSPECT = 3;
  private static final int NEXT_TTLS = 6;
  private static final int MAX_TTLS = 48;
  private static final int MEMORY_TTLS = 4;
  private static final long MIN_MEMORY_MS = 15_000;
  private static final int MAX_PROBED = 10_000;

  /**
   * The next load of a key without its value.
   *
   * @param echoed the hash of the answer that repeated the old value; null if it did not
   * @param withNanos the quickest load with the value in Redis
   * @param withoutNanos the last one without it; zero before the first
   * @param brief whether it is the only round, unless its time tells something
   */
  public record Round(
      int number,
      @Nullable Integer echoed,
      long withNanos,
      long withoutNanos,
      int strikes,
      int refills,
      boolean brief) {
    private boolean isSlowerWithout() {
      return withNanos < QUICK_NANOS && withoutNanos > 2 * withNanos + NOISE_NANOS;
    }

    /**
     * For how long the key is left missing first, to see whether readers fill it. It varies, so
     * that no reader keeps in step.
     */
    Duration pause(RandomGenerator random) {
      return isSlowerWithout()
          ? Duration.ZERO
          : Duration.ofNanos((long) ((double) withoutNanos * random.nextDouble(3, 5)));
    }

    private Round after(Sighting seen) {
      if (seen.refilled()) {
        return new Round(
            number + 1,
            echoed,
            Math.min(withNanos, seen.nanos()),
            withoutNanos,
            strikes,
            refills + 1,
            false);
      }
      Round next = new Round(number + 1, echoed, withNanos, seen.nanos(), strikes, 0, false);
      // A round with no pause counts only by its time.
      return isSlowerWithout() && !next.isSlowerWithout()
          ? next
          : new Round(number + 1, echoed, withNanos, seen.nanos(), strikes + 1, 0, false);
    }

    /** Each refill is a reader's miss, so they are borne only where more rounds may tell. */
    private boolean isFutile() {
      return number > MAX_ROUNDS
          || refills
              >= (strikes > 1 || isSlowerWithout() || withoutNanos < NOISE_NANOS
                  ? REFILLS_IN_A_ROW
                  : REFILLS_IN_A_ROW - 1);
    }
  }

  /** What a round saw: whether the key was back after its pause, and after its load. */
  record Sighting(boolean refilled, boolean appeared, long nanos, @Nullable Integer answer) {}

  private final long ttlMs;
  private final Clock clock;

  /** Zero while no answer has repeated a value, since the last one that did not. */
  @GuardedBy("this")
  private long dueAt;

  /**
   * A watched cache is probed as the fleet takes it over, when its keys would have missed anyway.
   */
  @GuardedBy("this")
  private boolean untested;

  @GuardedBy("this")
  private boolean suspect;

  @GuardedBy("this")
  private boolean everAcquitted;

  /** Until when every key of a suspect is probed. */
  @GuardedBy("this")
  private long everyKeyUntil;

  /** The hashes of the keys that have had their turn, as a key can be rebuilt twice in a TTL. */
  @GuardedBy("this")
  private final Set<Long> probed = new HashSet<>();

  /**
   * A suspect's strikes from earlier probes, without those of their first rounds, which have no
   * pause.
   */
  @GuardedBy("this")
  private int strikes;

  @GuardedBy("this")
  private int gapTtls = NEXT_TTLS;

  @GuardedBy("this")
  private double leastRate = Double.MAX_VALUE;

  @GuardedBy("this")
  private long provenAt;

  @GuardedBy("this")
  private boolean differed;

  EchoProbe(CacheConfig cache, Clock clock) {
    this.clock = clock;
    ttlMs = cache.lifetime().ttl();
    untested = cache.isWatched();
  }

  /**
   * Takes a rebuild of a key that is read at this rate, and returns the first round of a probe if
   * one is due. {@code echoed} hashes its answer, if that repeated the old value.
   */
  synchronized @Nullable Round after(
      String key, double rate, @Nullable IntSupplier echoed, boolean changedOwn, long nanos) {
    long now = clock.millis();
    if (!untested && !isProven()) {
      if (changedOwn) {
        dueAt = 0;
        acquit();
      }
      if (echoed == null) {
        return null;
      }
      if (now < everyKeyUntil) {
        return probed.size() >= MAX_PROBED || probed.add(KeyId.hash(key))
            ? new Round(1, echoed.getAsInt(), nanos, 0, strikes, 0, strikes == 0)
            : null;
      }
      if (!isDue(now, rate, nanos)) {
        return null;
      }
    }
    if (suspect) {
      probeEveryKey();
      probed.add(KeyId.hash(key));
    }
    dueAt = now + ttlMs * (provenAt == 0 ? gapTtls : FIRST_TTLS);
    gapTtls = Math.min(MAX_TTLS, 2 * gapTtls);
    untested = false;
    leastRate = Double.MAX_VALUE;
    return new Round(
        1, echoed == null ? null : Integer.valueOf(echoed.getAsInt()), nanos, 0, strikes, 0, false);
  }

  private synchronized boolean isDue(long now, double rate, long nanos) {
    leastRate = Math.min(leastRate, rate);
    long wanted =
        now
            + ttlMs
                * (nanos < QUICK_NANOS
                    ? Math.max(FIRST_TTLS, gapTtls / 4)
                    : Math.max(FIRST_TTLS_IF_SLOW, gapTtls));
    // A worker's first loads are slow, whatever the origin.
    if (dueAt == 0 || (gapTtls == NEXT_TTLS && !suspect && wanted < dueAt)) {
      dueAt = wanted;
    }
    // The least read key may have left demand since.
    return now >= dueAt && (suspect || rate <= 1.5 * leastRate || now >= dueAt + 2 * ttlMs);
  }

  /** Returns the next round, or null if the probe has ended. */
  synchronized @Nullable Round after(Round last, Sighting seen) {
    if (!seen.refilled()
        && last.number() == 1
        && last.echoed() != null
        && !last.echoed().equals(seen.answer())) {
      // The row may have changed just then, but not twice in a row.
      if (seen.appeared() || differed) {
        return prove();
      }
      differed = true;
      dueAt = clock.millis();
      return null;
    }
    differed = false;
    if (!seen.appeared()) {
      provenAt = Math.min(provenAt, 1);
      acquit();
      return null;
    }
    Round next = last.after(seen);
    if (next.strikes() >= STRIKES) {
      return prove();
    }
    if (!suspect && !everAcquitted) {
      gapTtls = NEXT_TTLS;
      dueAt = Math.min(dueAt, clock.millis() + FIRST_TTLS_IF_SUSPECT * ttlMs);
    }
    suspect = true;
    if (!next.isFutile() && (!last.brief() || next.isSlowerWithout())) {
      return next;
    }
    if (next.strikes() - 1 > strikes) {
      strikes = next.strikes() - 1;
      probeEveryKey();
    }
    return null;
  }

  private synchronized void probeEveryKey() {
    everyKeyUntil = clock.millis() + ttlMs;
    probed.clear();
  }

  private synchronized void acquit() {
    suspect = false;
    everAcquitted = true;
    everyKeyUntil = 0;
    strikes = 0;
  }

  private synchronized @Nullable Round prove() {
    provenAt = clock.millis();
    dueAt = provenAt;
    strikes = 0;
    return null;
  }

  synchronized boolean isProven() {
    return clock.millis() - provenAt < Math.max(MIN_MEMORY_MS, MEMORY_TTLS * ttlMs);
  }
}
