package dev.keepwarm.internal.redis;

import org.jspecify.annotations.Nullable;

/** How one key's load ended. */
public sealed interface Loaded {

  /**
   * The origin answered.
   *
   * @param value null for "no such row"
   * @param asOf the {@link System#nanoTime} before which no invalidation can have been missed
   * @param ttl the {@code PTTL} of what Redis holds now, which is another's value if not stored
   */
  record Answered(
      byte @Nullable [] value, Write write, long asOf, long loadMs, long ttl, long expiresAt)
      implements Loaded {}

  /** The origin failed or timed out, or its value is unusable. The lock is free. */
  record Failed(Throwable cause, long loadMs) implements Loaded {}

  /** The loading thread was interrupted, which says nothing of the origin. The lock is free. */
  record Interrupted() implements Loaded {}

  /** What became of the origin's answer. */
  enum Write {
    STORED,
    /** The key was invalidated or replaced, or the lock was lost. */
    REFUSED,
    /** Redis was unreachable or refused the command. */
    FAILED
  }
}
