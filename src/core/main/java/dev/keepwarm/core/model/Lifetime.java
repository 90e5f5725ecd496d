package dev.keepwarm.core.model;

import java.time.Duration;
import java.util.random.RandomGenerator;

/**
 * How long a cache's values live, in milliseconds.
 *
 * @param grace for how long an invalidated value may live on
 * @param perValue whether each value has a TTL of its own, up to {@code ttl}
 */
public record Lifetime(
    long ttl,
    long jitter,
    long staleWhileRevalidate,
    long staleIfError,
    long absentTtl,
    long grace,
    boolean perValue) {
  public Lifetime(
      long ttl, long jitter, long staleWhileRevalidate, long staleIfError, long absentTtl) {
    this(ttl, jitter, staleWhileRevalidate, staleIfError, absentTtl, 0, false);
  }

  public static Lifetime of(SettingValues values) {
    return new Lifetime(
        values.millis(Settings.TTL),
        values.millis(Settings.JITTER),
        values.millis(Settings.STALE_WHILE_REVALIDATE),
        values.millis(Settings.STALE_IF_ERROR),
        values.millis(Settings.ABSENT_TTL),
        values.millis(Settings.INVALIDATION_GRACE),
        false);
  }

  /** The defaults that go with this TTL. */
  public static Lifetime of(Duration ttl) {
    return of(SettingValues.DEFAULTS.with(Settings.TTL, ttl));
  }

  public long staleWindow() {
    return Math.max(staleWhileRevalidate, staleIfError);
  }

  /** The end of a value's life in Redis, in which it is served only if loads fail. */
  public long unservedMs() {
    return staleWindow() - staleWhileRevalidate;
  }

  /** The same with a TTL of at most this, and jitter in proportion. */
  public Lifetime cappedAt(long most) {
    return most >= ttl
        ? this
        : new Lifetime(
            most,
            (long) ((double) jitter * (double) most / (double) ttl),
            staleWhileRevalidate,
            staleIfError,
            Math.min(absentTtl, most),
            grace,
            perValue);
  }

  /** The same with its jitter, up to half of the TTL, taken off and not added. */
  Lifetime endingByTtl() {
    long spread = Math.min(jitter, ttl / 2);
    return new Lifetime(
        ttl - spread, spread, staleWhileRevalidate, staleIfError, absentTtl, grace, perValue);
  }

  /** The TTL to give Redis for a new value. */
  public long drawTtl(RandomGenerator random) {
    return ttl + random.nextLong(jitter + 1) + staleWindow();
  }

  /**
   * The same for a value with a TTL of its own. It loses the share of it that jitter is of {@code
   * ttl}, up to half.
   */
  public long drawOwnTtl(long own, RandomGenerator random) {
    long life = Math.min(own, ttl);
    long spread = (long) ((double) life * Math.min(0.5, (double) jitter / (double) ttl));
    return life - random.nextLong(spread + 1) + staleWindow();
  }

  Lifetime withPerValue(boolean own) {
    return new Lifetime(ttl, jitter, staleWhileRevalidate, staleIfError, absentTtl, grace, own);
  }

  /** The TTL to give Redis for "no such row", with 10% jitter. */
  public long drawAbsentTtl(RandomGenerator random) {
    return absentTtl + random.nextLong(absentTtl / 10 + 1);
  }

  /** The longest TTL that a value is ever given. */
  public long longest() {
    return ttl + jitter + staleWindow();
  }

  public long longestAbsent() {
    return absentTtl + absentTtl / 10;
  }
}
