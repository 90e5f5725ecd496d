package dev.keepwarm.feed;

import static java.time.Duration.ofMinutes;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.store.PostedHash;
import dev.keepwarm.core.store.RedisLink;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a feed's reader says of one cache.
 *
 * @param epoch names a time in which every change has reached the cache. A value that was loaded in
 *     it is right until it is invalidated. It is null if there is an obstacle.
 * @param at the changes before this time, on the fleet's clock, have been applied
 */
public record FeedProof(
    String cache,
    @Nullable String epoch,
    long at,
    @Nullable String obstacle,
    List<TableReport> tables) {
  public FeedProof {
    requireNonNull(cache);
    requireNonNull(tables);
  }

  /** By each cache's {@link Follower#version}. */
  public static PostedHash<FeedProof> board(RedisLink link, Namespace namespace) {
    return new PostedHash<>(link, namespace.proofsKey(), FeedProof.class, ofMinutes(1));
  }

  /** How often a renewed cache with this TTL needs a new one. */
  public static long periodMs(long ttlMs) {
    return Math.max(Reader.SHORTEST_BEAT_MS, Math.min(Reader.LONGEST_BEAT_MS, ttlMs / 20));
  }
}
