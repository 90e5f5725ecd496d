package dev.keepwarm.worker.node;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Lifetime;
import dev.keepwarm.internal.OriginLimits;
import dev.keepwarm.internal.PublishedCache;
import dev.keepwarm.internal.redis.FleetSettings;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.status.Groups;
import dev.keepwarm.worker.status.StatusBoard;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps what a worker tells others through Redis up to date: the caches' settings for readers, and
 * its status for the fleet.
 */
final class Herald {
  private final Node.Shared shared;
  private final FleetSettings settings;
  private final StatusBoard board;
  private long statusDueAt;

  Herald(Node.Shared shared) {
    this.shared = shared;
    settings = new FleetSettings(shared.link(), shared.config().namespace());
    board = new StatusBoard(shared.link(), shared.config().namespace());
  }

  /** Repeated, so that a flush or a failover loses nothing for long. */
  void publishSettings(@Nullable Crew crew) {
    Futures.detach(
        settings
            .read()
            .thenCompose(
                known -> {
                  Map<String, PublishedCache> caches = new HashMap<>();
                  shared
                      .config()
                      .caches()
                      .forEach(
                          (name, cache) -> {
                            long own = crew == null ? 0 : crew.loadMs(cache);
                            PublishedCache before = known.get(name);
                            caches.put(
                                name,
                                describe(
                                    cache, own == 0 && before != null ? before.loadMs() : own));
                          });
                  return settings.publish(caches);
                }));
  }

  private static PublishedCache describe(CacheConfig cache, long loadMs) {
    Lifetime lifetime = cache.lifetime();
    Pattern pattern = cache.keys().pattern();
    OriginLimits limits = cache.origin().limits();
    return new PublishedCache(
        1,
        cache.keys().prefix(),
        pattern == null ? null : pattern.pattern(),
        lifetime.ttl(),
        lifetime.staleWhileRevalidate(),
        lifetime.staleIfError(),
        loadMs,
        new OriginLimits(
            limits.origin(),
            limits.maxConcurrency(),
            limits.maxLoadsPerSecond(),
            limits.includeReaders() && !cache.isObserved()));
  }

  /** Finding the hottest keys reads them all, so it is given a fiftieth of the time. */
  void publishStatus(Crew crew, List<Groups.Lag> lags) {
    long now = System.currentTimeMillis();
    if (now >= statusDueAt) {
      Futures.detach(board.publish(crew.status(shared.name(), lags)));
      statusDueAt =
          now + Math.min(StatusBoard.MAX_AGE_MS / 2, 50 * (System.currentTimeMillis() - now));
    }
  }

  void withdraw() {
    board.withdraw(shared.name()).exceptionally(down -> null).join();
  }
}
