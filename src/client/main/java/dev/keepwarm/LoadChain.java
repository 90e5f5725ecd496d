package dev.keepwarm;

import dev.keepwarm.internal.redis.CacheStore;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The loads that a thread is in the middle of, innermost first. */
record LoadChain(CacheStore store, Set<String> keys, boolean holdsSlot, @Nullable LoadChain outer) {
  private static final ThreadLocal<@Nullable LoadChain> CURRENT = new ThreadLocal<>();

  static @Nullable LoadChain current() {
    return CURRENT.get();
  }

  /** Runs a load with this as the thread's chain. */
  <T extends @Nullable Object> T during(Supplier<T> load) {
    LoadChain before = CURRENT.get();
    CURRENT.set(this);
    try {
      return load.get();
    } finally {
      CURRENT.set(before);
    }
  }

  boolean isLoading(CacheStore cache, String key) {
    return (store == cache && keys.contains(key)) || (outer != null && outer.isLoading(cache, key));
  }

  boolean isLoading(CacheStore cache) {
    return store == cache || (outer != null && outer.isLoading(cache));
  }
}
