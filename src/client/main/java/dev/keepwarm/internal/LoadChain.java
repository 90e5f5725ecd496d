package dev.keepwarm.internal;

import dev.keepwarm.internal.redis.CacheStore;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The loads that a thread is in the middle of, innermost first. Its own reads load within their
 * permit and slot, as waiting for another could deadlock.
 */
public record LoadChain(
    CacheStore store, Set<String> keys, boolean holdsSlot, @Nullable LoadChain outer) {
  private static final ThreadLocal<@Nullable LoadChain> CURRENT = new ThreadLocal<>();

  public static @Nullable LoadChain current() {
    return CURRENT.get();
  }

  /** For a thread that does a load's work on another's behalf. It must put the old chain back. */
  public static void adopt(@Nullable LoadChain chain) {
    CURRENT.set(chain);
  }

  /** Runs a load with this as the thread's chain. */
  public <T extends @Nullable Object> T during(Supplier<T> load) {
    LoadChain before = CURRENT.get();
    CURRENT.set(this);
    try {
      return load.get();
    } finally {
      CURRENT.set(before);
    }
  }

  public boolean isLoading(String keyPrefix, String key) {
    return (store.settings().keyPrefix().equals(keyPrefix) && keys.contains(key))
        || (outer != null && outer.isLoading(keyPrefix, key));
  }

  public boolean isLoading(CacheStore cache) {
    return store == cache || (outer != null && outer.isLoading(cache));
  }
}
