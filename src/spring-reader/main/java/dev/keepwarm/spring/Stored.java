package dev.keepwarm.spring;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A value's bytes.
 *
 * @param usual its object, if it is about to be stored or has been read as its cache's usual type
 * @param ttl the life that the application's {@code RedisCacheManager} gives it
 */
record Stored(byte[] bytes, @Nullable Object usual, @Nullable Duration ttl) {
  Stored(byte[] bytes, @Nullable Object usual) {
    this(bytes, usual, null);
  }
}
