package dev.keepwarm.core.model;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A value on its way to Redis.
 *
 * @param ttlMs the life that it asks for, or {@link #NO_OWN_TTL}
 * @param firm whether it must never be served stale, and so gets no stale window
 * @param basis what can later prove it unchanged, such as its version; empty if nothing can, and
 *     null in a cache that is not renewed
 */
public record LoadedValue(
    byte[] bytes, long ttlMs, List<String> tags, boolean firm, @Nullable String basis) {
  public static final long NO_OWN_TTL = -1;

  /** Stands in a source's answer for one key that has nothing to cache, as a veto does for all. */
  public static final LoadedValue VETO =
      new LoadedValue(new byte[0], Long.MIN_VALUE, List.of(), false, null);

  public boolean isVeto() {
    return ttlMs == VETO.ttlMs;
  }

  public static LoadedValue of(byte[] bytes) {
    return new LoadedValue(bytes, NO_OWN_TTL, List.of(), false, null);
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
        tags.stream().map(tag -> requireNonNull(tag, "a tag is null")).distinct().toList(),
        false,
        null);
  }

  public LoadedValue withBytes(byte[] other) {
    return new LoadedValue(other, ttlMs, tags, firm, basis);
  }

  public LoadedValue basedOn(String proof) {
    return new LoadedValue(bytes, ttlMs, tags, firm, proof);
  }

  public LoadedValue asFirm() {
    return new LoadedValue(bytes, ttlMs, tags, true, basis);
  }

  /** The same, after so much of its own TTL has passed. */
  public LoadedValue olderBy(long millis) {
    return ttlMs == NO_OWN_TTL
        ? this
        : new LoadedValue(bytes, Math.max(0, ttlMs - millis), tags, firm, basis);
  }
}
