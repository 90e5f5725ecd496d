package dev.keepwarm.spring;

import java.lang.reflect.Type;
import org.jspecify.annotations.Nullable;

/**
 * A cache for a method that returns a publisher. It may never be subscribed to, so no lock can wait
 * for its value, and its put must not block an event loop.
 */
final class ReactiveCache extends KeepwarmCache {
  ReactiveCache(SharedCache cache, Type type) {
    super(cache, type);
  }

  @Override
  public void put(Object key, @Nullable Object value) {
    fill(key, value);
  }
}
