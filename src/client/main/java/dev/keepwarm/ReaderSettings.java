package dev.keepwarm;

import dev.keepwarm.internal.Lifetime;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.GuardedLoad;
import dev.keepwarm.internal.redis.Invalidator;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A built cache's settings. {@code source} loads one key; {@code bulkSource} several at once. */
record ReaderSettings(
    CacheStore.Settings store,
    GuardedLoad.@Nullable Source source,
    GuardedLoad.@Nullable Source bulkSource,
    Duration readTimeout,
    Duration failureBackoff,
    int maxConcurrentLoads,
    Invalidator.Replicas replicas,
    Duration secondInvalidation) {

  String name() {
    return store.name();
  }

  Lifetime lifetime() {
    return store.lifetime();
  }
}
