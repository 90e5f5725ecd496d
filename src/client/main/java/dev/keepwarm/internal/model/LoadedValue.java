package dev.keepwarm.internal.model;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A value on its way to Redis.
 *
 * @param ttlMs the life that it asks for, or {@link #NO_OWN_TTL}
 */
public record LoadedValue(byte[] bytes, long ttlMs, List<String> tags) {
  public static final long NO_OWN_TTL = -1;

  public static LoadedValue of(byte[] bytes) {
    return new LoadedValue(bytes, NO_OWN_TTL, List.of());
  }

  /** A negative life counts as zero, and null as none of its own. */
  public static LoadedValue of(byte[] bytes, @Nullable Duration ttl, Collection<String> tags) {
    long ttlMs =
        ttl == null
            ? NO_OWN_TTL
            : ttl.isNegative()
                ? 0
                : ttl.toSeconds() > Long.MAX_VALUE / 4_000 ? Long.MAX_VALUE / 4 : ttl.toMillis();
    return new LoadedValue(
        bytes,
        ttlMs,
        tags.stream().map(tag -> requireNonNull(tag, "a tag is null")).distinct().toList());
  }

  public LoadedValue withBytes(byte[] other) {
    return new LoadedValue(other, ttlMs, tags);
  }
}
