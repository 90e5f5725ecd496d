package dev.keepwarm.worker.guard;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.worker.config.CacheConfig;

/**
 * The TTL that a watched cache's service gives its values. Redis shows only what is left of it, so
 * each value that a sweep finds gives two bounds: what it has left, and what it had left at the
 * sweep before, when it was not there yet.
 *
 * @param atLeast zero if no value has been seen
 * @param atMost {@link #UNBOUNDED} if no value was seen to appear
 * @param writes how many values were seen to appear
 * @param odd how many in a row have had another TTL, since {@code confirmedAt}
 * @param configured the cache's {@code ttl} at the last sighting
 */
record ServiceTtl(
    long atLeast,
    long atMost,
    int writes,
    int odd,
    long confirmedAt,
    long seenAt,
    long configured) {
  static final long UNBOUNDED = Long.MAX_VALUE;
  static final ServiceTtl UNKNOWN = new ServiceTtl(0, UNBOUNDED, 0, 0, 0, 0, 0);
  private static final int ENOUGH = 3;

  /** A value that appears between two sweeps has about three quarters of its TTL left, or more. */
  private static final double LEAST_LEFT = 0.7;

  /** Services add jitter of their own. */
  static final double TOLERANCE = 1.25;

  /** Whether a value with these bounds differs by more than a service's jitter explains. */
  boolean isFarFrom(long least, long most) {
    return TOLERANCE * (double) most < (double) atLeast
        || (double) least > TOLERANCE * (double) atMost;
  }

  /** One odd value may have been set by hand, so it takes several to replace what is known. */
  ServiceTtl with(long least, long most, Lifetime own, long now) {
    int counted = most == UNBOUNDED ? 0 : 1;
    boolean isFar = isFarFrom(least, most);
    boolean contradicts = isFar || (double) most < 0.95 * (double) atLeast;
    if (atLeast == 0
        || (contradicts
            && (isGuess(own) || (odd + 1 >= ENOUGH && now - confirmedAt > own.ttl())))) {
      int agreeing = isFar ? counted : Math.max(writes, counted);
      return new ServiceTtl(least, most, agreeing, 0, now, now, own.ttl());
    }
    if (contradicts) {
      return new ServiceTtl(
          atLeast, atMost, writes, Math.min(ENOUGH, odd + 1), confirmedAt, now, own.ttl());
    }
    long lower = Math.max(atLeast, least);
    return new ServiceTtl(
        lower,
        lower > atMost ? most : Math.max(lower, Math.min(atMost, most)),
        Math.min(ENOUGH, writes + counted),
        0,
        now,
        now,
        own.ttl());
  }

  /** Whether neither a write that was seen nor the cache's own {@code ttl} bears it out. */
  private boolean isGuess(Lifetime own) {
    return writes == 0 && (!isKnown(own) || (double) atLeast > TOLERANCE * (double) own.ttl());
  }

  /** Whether it is known well enough for the fleet to take a key over. */
  boolean isKnown(Lifetime own) {
    return writes > 0 || (double) atLeast >= LEAST_LEFT * (double) own.ttl();
  }

  /** The longest TTL that the fleet may give. */
  long cap(Lifetime own) {
    return atLeast == 0
        ? own.ttl()
        : Math.min(
            own.ttl(),
            Math.max(
                atLeast,
                isKnown(own) ? Limits.MIN_TTL.toMillis() : own.ttl() / CacheConfig.SWEEPS_PER_TTL));
  }

  boolean isShorterThan(Lifetime own) {
    return writes > 0 && TOLERANCE * (double) atMost < (double) own.ttl();
  }

  /** Whether enough has been seen, under this configuration, to say that the two differ. */
  boolean differsFrom(Lifetime own) {
    return configured == own.ttl() && writes >= ENOUGH && seemsOtherThan(own);
  }

  /** Whether they seem to, and more values must show it. */
  boolean isDoubtful(Lifetime own) {
    return writes < ENOUGH && seemsOtherThan(own);
  }

  private boolean seemsOtherThan(Lifetime own) {
    boolean longer =
        odd == 0 && (double) atLeast > TOLERANCE * (double) own.ttl() + (double) own.staleWindow();
    return !own.perValue() && (longer || isShorterThan(own));
  }

  String describe() {
    long unit = atLeast < 10_000 ? 100 : 1_000;
    return "about "
        + Text.ofMillis(Math.max(1, Math.round((double) atLeast / (double) unit)) * unit);
  }
}
