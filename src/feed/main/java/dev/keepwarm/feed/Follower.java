package dev.keepwarm.feed;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.store.RedisState;
import dev.keepwarm.feed.index.Following;
import dev.keepwarm.feed.index.ReadIndex;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;

/** A cache that a feed keeps right. No method may block. */
public interface Follower {
  String name();

  /** Changes with whatever a proof of its values rests on, and is the same in every process. */
  String version();

  Following following();

  ReadIndex index();

  /** How often it needs a proof; zero if it is not renewed. */
  long proofMs();

  /** The delay after which each invalidation is repeated; zero for none. */
  long repeatMs();

  /** How long a load of it takes; zero if that is not known. */
  long loadMs();

  /** Whether any process stores values in it under other settings. */
  boolean hasRival();

  /** Of its Redis, as of this reading of {@link Clock#nanos} or later. */
  CompletableFuture<RedisState> redisState(long notBefore);

  CompletableFuture<?> invalidate(Collection<String> keys);

  /** Completes with the number of keys, as the next two do. */
  CompletableFuture<Long> invalidateTags(Collection<String> tags);

  CompletableFuture<Long> clear(boolean gently);

  /** Clears the other caches that its tags reach. */
  CompletableFuture<Long> clearTagged(boolean gently);

  CompletableFuture<?> post(FeedProof proof);
}
