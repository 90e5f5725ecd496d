package dev.keepwarm.worker.invalidation;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.feed.index.Following;
import dev.keepwarm.feed.index.Indexer;
import dev.keepwarm.feed.index.ReadIndex;
import dev.keepwarm.feed.index.RedisReadIndex;
import dev.keepwarm.worker.origin.jdbc.Feeds;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.OriginRuntime;
import dev.keepwarm.worker.registry.Registry;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** What each followed cache does before it loads: it notes the rows that its values will read. */
public final class Indexers {
  /** One cache's. */
  public interface BeforeLoad {
    /** It blocks, and throws a {@code RedisException} if the keys must not be loaded. */
    Indexer.Footing prepare(List<String> keys);
  }

  private Indexers() {}

  public static BeforeLoad of(CacheRuntime cache, Registry registry) {
    Map<String, Map.Entry<OriginRuntime, Optional<Indexer>>> byOrigin = new ConcurrentHashMap<>();
    return keys -> {
      Indexer.Footing footing = Indexer.Footing.NONE;
      for (String name : cache.config.followedOrigins()) {
        // A followed origin can change while the cache stays as it is.
        OriginRuntime followed = registry.origins.named(name);
        if (followed != null) {
          Optional<Indexer> indexer =
              byOrigin
                  .compute(
                      name,
                      (same, known) ->
                          known != null && known.getKey().equals(followed)
                              ? known
                              : Map.entry(followed, indexerOf(cache, followed, registry)))
                  .getValue();
          // Only a cache that follows one origin can be proven by it.
          footing = indexer.map(each -> each.prepare(keys)).orElse(footing);
        }
      }
      return footing;
    };
  }

  private static Optional<Indexer> indexerOf(
      CacheRuntime cache, OriginRuntime followed, Registry registry) {
    Following following = FeedPlan.following(cache.config, followed.config);
    return !following.isIndexed()
        ? Optional.empty()
        : Optional.of(
            new Indexer(
                cache.name(),
                indexOf(cache, followed.config.name(), registry.config().namespace()),
                Feeds.siteOf(
                    (following.queries().isEmpty() ? followed : cache.origin).origin,
                    following,
                    registry.meters.counter("keepwarm.follow.statements", "cache", cache.name())),
                cache.redis().scheduler()));
  }

  static ReadIndex indexOf(CacheRuntime cache, String origin, Namespace namespace) {
    return new RedisReadIndex(
        cache.redis().link(),
        namespace,
        cache.config.definition(),
        cache.config.feedVersion(origin),
        cache.config.longestRenewalMs());
  }
}
