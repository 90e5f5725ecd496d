package dev.keepwarm.worker.invalidation;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.internal.AccessEvent;
import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.FleetSettings;
import dev.keepwarm.internal.redis.Invalidator;
import dev.keepwarm.internal.redis.KeySpace;
import dev.keepwarm.internal.redis.KeySweep;
import dev.keepwarm.internal.redis.RedisClients;
import dev.keepwarm.internal.redis.RedisLink;
import dev.keepwarm.worker.config.WorkerConfig;
import io.lettuce.core.RedisException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Deletes keys, then tells the planner, which has those in demand rebuilt. */
public final class Purge implements AutoCloseable {
  private final WorkerConfig config;
  private final RedisLink link;
  private final Invalidator invalidator;
  private final Consumer<AccessEvent> announce;
  private final Map<String, CacheStore> stores = new HashMap<>();

  public Purge(
      WorkerConfig config,
      RedisClients.Connector connector,
      RedisLink link,
      ScheduledExecutorService timer,
      Consumer<AccessEvent> announce) {
    this.config = config;
    this.link = link;
    this.announce = announce;
    invalidator = new Invalidator(connector, config.redis().timeout());
    config
        .caches()
        .forEach((name, cache) -> stores.put(name, new CacheStore(link, timer, cache.store())));
  }

  /**
   * Throws a {@link RedisException} unless Redis, and the replicas that the cache waits for,
   * confirm every key.
   */
  public void keys(String cache, Collection<String> keys) {
    invalidator.invalidate(store(cache), keys, config.cache(cache).invalidation().replicas());
    keys.forEach(key -> announce.accept(AccessEvent.invalidated(cache, key)));
  }

  /** Deletes keys without waiting for replicas, and returns why any of them is not confirmed. */
  Map<String, Throwable> delete(String cache, Collection<String> keys) {
    Map<String, Throwable> failures = new ConcurrentHashMap<>();
    Futures.all(
            keys.stream()
                .map(
                    key ->
                        store(cache)
                            .invalidate(key)
                            .exceptionally(
                                error -> {
                                  failures.put(key, error);
                                  return null;
                                }))
                .toList())
        .join();
    keys.stream()
        .filter(key -> !failures.containsKey(key))
        .forEach(key -> announce.accept(AccessEvent.invalidated(cache, key)));
    return failures;
  }

  void awaitReplicas(String cache, Collection<String> keys) {
    invalidator.awaitReplicas(store(cache), keys, config.cache(cache).invalidation().replicas());
  }

  /** Invalidates every key of the cache and none of another's, and returns how many were found. */
  public long all(String cache) {
    Map<String, KeySpace> spaces = new HashMap<>();
    Futures.join(new FleetSettings(link, config.namespace()).read())
        .forEach((name, published) -> spaces.put(name, KeySpace.of(published)));
    config.caches().forEach((name, own) -> spaces.put(name, own.keys().space()));
    AtomicLong count = new AtomicLong();
    // A page comes from one node, so these name every node that was written to.
    List<String> oneOfEachPage = new ArrayList<>();
    new KeySweep(store(cache), spaces)
        .run(
            page -> {
              delete(cache, page).values().stream()
                  .findAny()
                  .ifPresent(
                      error -> {
                        throw new RedisException(Text.of(error));
                      });
              oneOfEachPage.add(page.get(0));
              count.addAndGet(page.size());
            });
    awaitReplicas(cache, oneOfEachPage);
    return count.get();
  }

  private CacheStore store(String cache) {
    return requireNonNull(stores.get(cache));
  }

  @Override
  public void close() {
    invalidator.close();
  }
}
