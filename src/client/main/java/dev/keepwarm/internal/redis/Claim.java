package dev.keepwarm.internal.redis;

/** What Redis answers to "this key needs a value". Times are milliseconds on Redis's clock. */
public sealed interface Claim {
  /** A value that is not due. A rebuilder is not sent its bytes. */
  record Present(byte[] value, long ttl, long expiresAt) implements Claim {}

  /** The origin recently had no such row. */
  record Absent(long ttl, long expiresAt) implements Claim {}

  /** The last load failed, and its back-off has not passed. */
  record Failed(String error) implements Claim {}

  /** Someone else is loading. */
  record Locked() implements Claim {}

  /** The key is due and unlocked, but the caller only looked. */
  record Vacant() implements Claim {}

  /** The caller holds the lock, and must end the lease. */
  record Acquired(Lease lease) implements Claim {}
}
