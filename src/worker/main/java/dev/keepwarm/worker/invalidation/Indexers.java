package dev.keepwarm.worker.invalidation;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.feed.index.Following;
import dev.keepwarm.feed.index.Indexer;
import dev.keepwarm.feed.index.ReadIndex;
import dev.keepwarm.feed.index.RedisReadIndex;
import dev.keepwarm.worker.origin.jdbc.Postgres;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Registry;
import java.util.ArrayList;
import java.util.List;

/** What each followed cache does before it loads: it notes the rows that its values will read. */
public final class Indexers {
  /** One cache's. */
  public interface BeforeLoad {
    /** It blocks, and throws a {@code RedisException} if the keys must not be loaded. */
    Indexer.Footing prepare(List<String> keys);
  }

  private Indexers() {}

  public static BeforeLoad of(CacheRuntime cache, Registry registry) {
    List<Indexer> all = new ArrayList<>();
    for (String origin : cache.config.followedOrigins()) {
      Following following = FeedPlan.following(cache.config, origin);
      if (!following.queries().isEmpty()) {
        all.add(
            new Indexer(
                cache.name(),
                indexOf(cache, origin, registry.config().namespace()),
                Postgres.siteOf(
                    cache.origin.origin,
                    following,
                    registry.meters.counter("keepwarm.follow.statements", "cache", cache.name())),
                cache.redis().scheduler()));
      }
    }
    // Only a cache that follows one origin can be proven by it.
    return keys ->
        all.stream().map(each -> each.prepare(keys)).reduce(Indexer.Footing.NONE, (a, b) -> b);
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
