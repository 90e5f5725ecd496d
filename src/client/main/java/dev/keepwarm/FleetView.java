package dev.keepwarm;

import dev.keepwarm.internal.Namespace;
import dev.keepwarm.internal.OriginLimits;
import dev.keepwarm.internal.PublishedCache;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.FleetSettings;
import dev.keepwarm.internal.redis.OriginSlots;
import dev.keepwarm.internal.redis.RedisLink;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the workers last published about each cache. It outlives a flush of Redis. */
final class FleetView {
  static final long REFRESH_MS = 2_000;

  private static final Logger log = LoggerFactory.getLogger(FleetView.class);

  private final RedisLink link;
  private final ScheduledExecutorService timer;
  private final Namespace namespace;
  private final FleetSettings settings;
  private final Map<String, CacheStore.Settings> watched = new ConcurrentHashMap<>();
  private final Map<String, PublishedCache> published = new ConcurrentHashMap<>();
  private final Map<String, List<String>> warned = new ConcurrentHashMap<>();
  private final Map<String, OriginSlots> slots = new ConcurrentHashMap<>();

  FleetView(RedisLink link, ScheduledExecutorService timer, Namespace namespace) {
    this.link = link;
    this.timer = timer;
    this.namespace = namespace;
    settings = new FleetSettings(link, namespace);
  }

  /** Follows a cache, and waits for a first look so that its very first load knows the limits. */
  void watch(CacheStore.Settings own) {
    watched.put(own.name(), own);
    refresh().exceptionally(unreachable -> Map.of()).join();
  }

  CompletableFuture<Map<String, PublishedCache>> refresh() {
    return settings
        .read()
        .thenApply(
            caches -> {
              watched.forEach(
                  (name, own) -> {
                    PublishedCache cache = caches.get(name);
                    if (cache != null) {
                      published.put(name, cache);
                      List<String> differences = cache.differences(own.keyPrefix(), own.lifetime());
                      if (!differences.equals(warned.put(name, differences))
                          && !differences.isEmpty()) {
                        log.warn(
                            "Cache {} disagrees with the workers: {}",
                            name,
                            String.join("; ", differences));
                      }
                    }
                  });
              return caches;
            });
  }

  /** The workers' typical load time in milliseconds, or zero. */
  long loadMs(String cache) {
    PublishedCache known = published.get(cache);
    return known == null ? 0 : known.loadMs();
  }

  /** The limits that readers of this cache must keep, or null if they are exempt. */
  @Nullable OriginLimits readerLimits(String cache) {
    PublishedCache known = published.get(cache);
    return known != null && known.limits().includeReaders() ? known.limits() : null;
  }

  OriginSlots slots(String origin) {
    return slots.computeIfAbsent(origin, name -> new OriginSlots(link, timer, namespace, name));
  }
}
