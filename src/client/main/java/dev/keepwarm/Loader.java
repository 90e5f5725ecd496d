package dev.keepwarm;

import org.jspecify.annotations.Nullable;

/** Computes one key's value from its origin. Called concurrently for different keys. */
@FunctionalInterface
public interface Loader<V> {

  /** The value, or null if the origin has no such row. The thread is interrupted at the timeout. */
  @Nullable V load(String key) throws Exception;
}
