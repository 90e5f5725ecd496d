package dev.keepwarm.core.load;

import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Stamp;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Claim;
import org.jspecify.annotations.Nullable;

/** How one key's trip through the pipeline ended. No lock is held any more. */
public sealed interface Loaded {
  /**
   * The origin answered.
   *
   * @param value null for "no such row"
   * @param asOf the clock's nanos before which no invalidation can have been missed
   * @param written null if Redis was unreachable or refused the command
   * @param stamp null unless the cache is followed
   */
  record Answered(
      @Nullable LoadedValue value,
      long asOf,
      long loadMs,
      CacheStore.@Nullable Written written,
      @Nullable Stamp stamp)
      implements Loaded {
    public Answered(
        @Nullable LoadedValue value, long asOf, long loadMs, CacheStore.@Nullable Written written) {
      this(value, asOf, loadMs, written, null);
    }
  }

  /**
   * The origin failed or timed out, its value is unusable, or the call was refused.
   *
   * @param loadMs null if the origin was not called
   * @param suspects how many keys may be the cause, this one included
   */
  record Failed(Throwable cause, @Nullable Long loadMs, int suspects) implements Loaded {}

  /** Redis had something else to say than "go ahead", when asked at the clock's nanos. */
  record Declined(Claim claim, long askedAt) implements Loaded {}

  /** The lock could not be asked for. */
  record Unreachable(Throwable cause) implements Loaded {}

  /** The source found that the key needs no load. */
  record Skipped() implements Loaded {}

  /** It was called off, which says nothing about the key or the origin. */
  record Cancelled() implements Loaded {}
}
