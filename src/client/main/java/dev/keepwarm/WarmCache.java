package dev.keepwarm;

import java.util.Collection;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A typed view of one cache in Redis. Thread-safe; build it once.
 *
 * <p>A key is 1 to 1,024 bytes of UTF-8, and a call takes at most 10,000. A read throws the
 * loader's unchecked exception, or a {@link LoadFailedException}, {@link ReadTimeoutException} or
 * {@link OverloadedException}. An interrupted read throws a {@link KeepwarmException} and leaves
 * the thread's flag set.
 */
public interface WarmCache<V> {

  String name();

  /** The value, loaded or waited for if it is missing; null if the origin has no such row. */
  @Nullable V get(String key);

  /**
   * As {@link #get(String)}, but a miss runs this loader, on the calling thread, so that it sees
   * the caller's transaction and other thread-local state. The backstop still uses only the loader
   * that the cache was built with.
   */
  @Nullable V get(String key, Loader<? extends V> loader);

  /** As {@link #get(String)}, without blocking. Never completes on one of Lettuce's threads. */
  CompletableFuture<@Nullable V> getAsync(String key);

  /** As {@link #getAsync(String)}, with this loader for a miss. It runs on the cache's threads. */
  CompletableFuture<@Nullable V> getAsync(String key, Loader<? extends V> loader);

  /**
   * The value if Redis has one to serve, or null. It counts as a read, but never waits for a load.
   */
  @Nullable V getIfPresent(String key);

  CompletableFuture<@Nullable V> getIfPresentAsync(String key);

  /**
   * The values in the order of their keys, without those that have no row. Hits take one round trip
   * per node. The missing keys that this call can lock go to the bulk loader in one call.
   */
  Map<String, V> getAll(Collection<String> keys);

  /** As {@link #getAll}, without blocking. */
  CompletableFuture<Map<String, V>> getAllAsync(Collection<String> keys);

  /**
   * Stores a value with a jittered TTL, and fences any load in flight.
   *
   * @throws WriteUnconfirmedException if the outcome is unknown
   */
  void put(String key, V value);

  /**
   * Deletes a value, or cuts its life to the cache's grace, and fences any load in flight. If the
   * key is in demand, the fleet rebuilds it.
   *
   * @throws WriteUnconfirmedException if the outcome is unknown
   */
  void invalidate(String key);

  /** As {@link #invalidate} for each key, pipelined. */
  void invalidateAll(Collection<String> keys);

  /**
   * Invalidates every key of this cache, found by scanning Redis. It spares the keys of other
   * caches that this client or the workers know.
   *
   * @throws WriteUnconfirmedException if it did not finish
   */
  void clear();

  CacheStats stats();
}
