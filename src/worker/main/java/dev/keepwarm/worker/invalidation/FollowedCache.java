package dev.keepwarm.worker.invalidation;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.InFlightLimiter;
import dev.keepwarm.core.invalidate.Invalidator;
import dev.keepwarm.core.model.Invalidation;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.RedisState;
import dev.keepwarm.feed.FeedProof;
import dev.keepwarm.feed.Follower;
import dev.keepwarm.feed.index.Following;
import dev.keepwarm.feed.index.ReadIndex;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.registry.CacheRuntime;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** One version of a worker's cache, as one origin's feed sees it. */
final class FollowedCache implements Follower {
  private static final int TAGS_AT_ONCE = 16;

  private final TableFeeds feeds;
  private final CacheRuntime runtime;
  private final CacheConfig cache;
  private final String version;
  private final Following following;
  private final ReadIndex index;
  private final Invalidator invalidator;
  private final InFlightLimiter tagsInFlight = new InFlightLimiter(TAGS_AT_ONCE);

  FollowedCache(TableFeeds feeds, CacheRuntime runtime, OriginConfig origin) {
    this.feeds = feeds;
    this.runtime = runtime;
    cache = runtime.config;
    version = cache.feedVersion(origin.name());
    following = FeedPlan.following(cache, origin);
    index = Indexers.indexOf(runtime, origin.name(), feeds.registry.config().namespace());
    invalidator = feeds.invalidators.of(cache, runtime.redis());
  }

  @Override
  public String name() {
    return cache.name();
  }

  @Override
  public String version() {
    return version;
  }

  @Override
  public Following following() {
    return following;
  }

  @Override
  public ReadIndex index() {
    return index;
  }

  @Override
  public long proofMs() {
    return cache.isRenewedByFeed() ? FeedProof.periodMs(cache.lifetime().ttl()) : 0;
  }

  @Override
  public long repeatMs() {
    return cache.get(Settings.SECOND_INVALIDATION).toMillis();
  }

  @Override
  public boolean hasRival() {
    CacheRuntime latest = feeds.registry.caches.named(cache.name());
    return feeds.peers.haveAnother(cache.name())
        || (latest != null && !latest.proofStamp.equals(runtime.proofStamp));
  }

  @Override
  public long loadMs() {
    return runtime.isRetired() ? 0 : feeds.loadMs.applyAsLong(runtime);
  }

  @Override
  public CompletableFuture<RedisState> redisState(long notBefore) {
    return feeds.stateOf(runtime.server, notBefore);
  }

  @Override
  public CompletableFuture<?> invalidate(Collection<String> keys) {
    return invalidator.apply(new Invalidation.Keys(keys)).thenApply(this::counted);
  }

  @Override
  public CompletableFuture<Long> invalidateTags(Collection<String> tags) {
    Targets targets = feeds.targets();
    return sum(tags.stream()
            .flatMap(tag -> targets.ofTag(cache, tag).stream())
            .map(target -> tagsInFlight.run(() -> feeds.invalidators.apply(target))))
        .thenApply(
            keys -> {
              feeds.registry.meters.counter("keepwarm.tag.invalidations").increment(tags.size());
              return keys;
            });
  }

  @Override
  public CompletableFuture<Long> clear(boolean gently) {
    return invalidator.apply(new Invalidation.All(gently)).thenApply(this::counted);
  }

  @Override
  public CompletableFuture<Long> clearTagged(boolean gently) {
    return sum(
        feeds
            .targets()
            .taggedInReachOf(cache)
            .filter(other -> !other.equals(cache.name()))
            .map(feeds.invalidators::of)
            .filter(Objects::nonNull)
            .map(other -> other.apply(new Invalidation.All(gently))));
  }

  @Override
  public CompletableFuture<?> post(FeedProof proof) {
    return feeds.proofs.post(version, proof);
  }

  /** A cache that is gone has no meters. */
  private long counted(long keys) {
    if (feeds.registry.caches.named(cache.name()) != null) {
      feeds
          .registry
          .meters
          .counter("keepwarm.invalidations", "cache", cache.name())
          .increment((double) keys);
    }
    return keys;
  }

  private static CompletableFuture<Long> sum(Stream<CompletableFuture<Long>> counts) {
    List<CompletableFuture<Long>> all = counts.toList();
    return Futures.all(all)
        .thenApply(done -> all.stream().mapToLong(CompletableFuture::join).sum());
  }
}
