package dev.keepwarm.internal;

import java.time.Duration;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** How long a cache's values live, in milliseconds. */
public record Lifetime(
    long ttl, long jitter, long staleWhileRevalidate, long staleIfError, long absentTtl) {

  /** Fills in the defaults: 10% jitter, and "no such row" kept for 10 s or the TTL if shorter. */
  public static Lifetime of(
      Duration ttl,
      @Nullable Duration jitter,
      Duration staleWhileRevalidate,
      Duration staleIfError,
      @Nullable Duration absentTtl) {
    long ttlMs = ttl.toMillis();
    return new Lifetime(
        ttlMs,
        jitter == null ? ttlMs / 10 : jitter.toMillis(),
        staleWhileRevalidate.toMillis(),
        staleIfError.toMillis(),
        absentTtl == null ? Math.min(ttlMs, 10_000) : absentTtl.toMillis());
  }

  public long staleWindow() {
    return Math.max(staleWhileRevalidate, staleIfError);
  }

  /** The TTL to give Redis for a new value. */
  public long drawTtl(RandomGenerator random) {
    return ttl + random.nextLong(jitter + 1) + staleWindow();
  }

  /** The TTL to give Redis for "no such row", with 10% jitter. */
  public long drawAbsentTtl(RandomGenerator random) {
    return absentTtl + random.nextLong(absentTtl / 10 + 1);
  }
}
