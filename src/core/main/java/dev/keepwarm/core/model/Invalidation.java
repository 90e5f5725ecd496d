package dev.keepwarm.core.model;

import java.util.Collection;

/** What to remove from one cache. */
public sealed interface Invalidation {
  Invalidation ALL = new All(false);

  /** What becomes of a value in a cache that has an {@code invalidationGrace}. */
  enum Manner {
    /** It gets the grace, and is rebuilt if it has been read lately. */
    NAMED,
    /** It is one of many: it gets the grace, and is rebuilt if it is in demand. */
    SWEPT,
    /** It should never have been served, and gets no grace. */
    AT_ONCE
  }

  record Keys(Collection<String> keys, Manner manner) implements Invalidation {
    public Keys(Collection<String> keys) {
      this(keys, Manner.NAMED);
    }
  }

  /**
   * Every key of the cache, and none of another's.
   *
   * @param gently whether each value gets from 10 to 25 s more, in which it is loaded again if it
   *     is in demand
   */
  record All(boolean gently) implements Invalidation {}
}
