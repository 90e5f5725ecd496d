package dev.keepwarm.worker.config;

import dev.keepwarm.core.model.KeyRules;

/** How one cache asks its origin, as far as the rest of a worker needs to know. */
public interface Fetch {
  /**
   * Whether one call can take several keys. The user's code says that itself, once it is loaded.
   */
  default boolean isBatch() {
    return false;
  }

  /** Whether the request itself can ask if a value has changed. */
  default boolean isConditional() {
    return false;
  }

  /** The queries, which a feed must be able to account for. */
  default String queries() {
    return "";
  }

  /** Whether it is the user's code, which gives each value's own TTL as of its return. */
  default boolean isCode() {
    return false;
  }

  /** Whether it is the very code that fills the cache on a miss, as a Spring method is. */
  default boolean isService() {
    return false;
  }

  /** Whether the origin could answer from the cache. */
  default boolean mayReadTheCache() {
    return true;
  }

  /** Whether "no such row" is told by a status, which a router could give too. */
  default boolean isAbsentByStatus() {
    return false;
  }

  /** Throws an {@link IllegalArgumentException} for a key that the origin cannot be asked for. */
  default void check(KeyRules keys, String key) {}
}
