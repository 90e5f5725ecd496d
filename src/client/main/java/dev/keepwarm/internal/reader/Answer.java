package dev.keepwarm.internal.reader;

import dev.keepwarm.core.model.Stamp;
import org.jspecify.annotations.Nullable;

/** How a flight ended, for everyone who joined it. */
sealed interface Answer {
  /** The flight gave up. Whoever has time left starts another. */
  Answer AGAIN = new Again();

  /**
   * A value, or null for "no such row".
   *
   * @param asOf only reads that began by this reading of the clock's nanos may have it: an
   *     invalidation could have come between it and a later one
   * @param waited whether it took a load
   * @param stamp null unless the cache is followed
   */
  record Value(byte @Nullable [] bytes, long asOf, boolean waited, @Nullable Stamp stamp)
      implements Answer {}

  record Failure(Throwable cause) implements Answer {}

  record Again() implements Answer {}
}
