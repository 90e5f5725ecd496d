package dev.keepwarm.core.store;

import dev.keepwarm.core.model.Stamp;
import org.jspecify.annotations.Nullable;

/** What Redis answers to "this key needs a value". Times are milliseconds on Redis's clock. */
public sealed interface Claim {
  /** A value that is not due. A rebuilder is not sent its bytes. */
  record Present(byte[] value, long ttl, long expiresAt, @Nullable Stamp stamp) implements Claim {
    public Present(byte[] value, long ttl, long expiresAt) {
      this(value, ttl, expiresAt, null);
    }
  }

  /** The origin recently had no such row. */
  record Absent(long ttl, long expiresAt, @Nullable Stamp stamp) implements Claim {
    public Absent(long ttl, long expiresAt) {
      this(ttl, expiresAt, null);
    }
  }

  /** The last load failed, and its back-off has not passed. */
  record Failed(String error) implements Claim {}

  /** The key's name, or its lock's, belongs to the application, which keeps another type there. */
  record Foreign() implements Claim {
    public static final String REASON =
        "the key or its lock is not a string in Redis, so it is the application's and is left alone";
  }

  /** Someone else is loading. */
  record Locked() implements Claim {}

  /** The key is due and unlocked, but the caller only looked. */
  record Vacant() implements Claim {}

  /**
   * The caller holds the lock, and must write or release.
   *
   * @param expiry with {@code digest}: identifies the value that was there when it was taken
   * @param tagTime in a cache with tags: from when on their invalidations void the load
   * @param clockOffsetMs added to this process's monotonic time, it gives Redis's or a little less
   * @param evictedAt in a hosted cache: the latest time, in the clock's nanos, of its last eviction
   */
  record Acquired(
      String key,
      String token,
      Due.Role role,
      long expiry,
      byte[] digest,
      long tagTime,
      long at,
      long clockOffsetMs,
      long evictedAt)
      implements Claim {
    Acquired evictedAt(long nanos) {
      return new Acquired(key, token, role, expiry, digest, tagTime, at, clockOffsetMs, nanos);
    }
  }
}
