package dev.keepwarm.internal.redis;

import dev.keepwarm.internal.PublishedCache;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The Redis keys that a cache claims: its prefix, followed by a key that fits its pattern. */
public record KeySpace(String prefix, @Nullable Pattern pattern) {

  public static KeySpace of(PublishedCache cache) {
    return new KeySpace(
        cache.keyPrefix(), cache.keyPattern() == null ? null : Pattern.compile(cache.keyPattern()));
  }

  boolean contains(String redisKey) {
    return redisKey.length() > prefix.length()
        && redisKey.startsWith(prefix)
        && (pattern == null || pattern.matcher(redisKey.substring(prefix.length())).matches());
  }
}
