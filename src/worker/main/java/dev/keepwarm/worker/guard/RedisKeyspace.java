package dev.keepwarm.worker.guard;

import static java.time.Duration.ofMillis;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.store.Authors;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Claim;
import dev.keepwarm.core.store.Due;
import dev.keepwarm.core.store.PostedHash;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.registry.CacheRuntime;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** One cache's keys in the real Redis. */
final class RedisKeyspace implements Keyspace {
  private static final Duration KEPT = Duration.ofDays(7);
  private static final int MAX_PAGES = 100;
  private static final String FIELD = "notes";

  private final CacheRuntime runtime;
  private final CacheConfig cache;
  private final RedisBackend redis;
  private final CacheStore store;
  private final PostedHash<Notes> notes;

  RedisKeyspace(CacheRuntime runtime) {
    this.runtime = runtime;
    cache = runtime.config;
    redis = runtime.redis();
    store = redis.cache(cache.definition());
    notes =
        new PostedHash<>(
            redis.link(),
            runtime.server.share().namespace().serviceKey(cache.name()),
            Notes.class,
            KEPT);
  }

  @Override
  public CompletableFuture<Authors.Held> peek(String key, Authors.Reading reading) {
    return redis.authors().peek(cache.keys().prefix() + key, reading);
  }

  @Override
  public CompletableFuture<Long> hide(String key, long hiddenMs, long lifeMs) {
    return redis
        .authors()
        .hide(
            cache.keys().prefix() + key,
            hiddenMs == 0
                ? Runnable::run
                : step -> redis.scheduler().after(ofMillis(hiddenMs), step),
            lifeMs);
  }

  @Override
  public CompletableFuture<Boolean> drop(String key) {
    return redis.authors().drop(cache.keys().prefix() + key);
  }

  @Override
  public CompletableFuture<?> dropAll() {
    return store.scanValues(
        page -> Futures.all(page.stream().filter(this::isOwn).map(this::drop).toList()));
  }

  private boolean isOwn(String key) {
    return runtime.server.share().owns(cache, cache.keys().prefix() + key);
  }

  @Override
  public CompletableFuture<List<String>> someKeys(int count) {
    return store.someKeys(this::isOwn, count, MAX_PAGES);
  }

  @Override
  public CompletableFuture<Optional<Notes>> readNotes() {
    return notes.read().thenApply(fields -> Optional.ofNullable(fields.get(FIELD)));
  }

  @Override
  public CompletableFuture<?> postNotes(Notes latest) {
    return notes.post(FIELD, latest);
  }

  @Override
  public CompletableFuture<Optional<Runnable>> lock(String key) {
    return store
        .claim(key, new Due(Due.Role.REBUILDER, 2 * Limits.MAX_TTL.toMillis(), 0))
        .thenApply(
            claim ->
                claim instanceof Claim.Acquired lock
                    ? Optional.of(() -> Futures.detach(store.release(lock, null)))
                    : Optional.empty());
  }

  @Override
  public CompletableFuture<Duration> pace() {
    return runtime.origin.countingRedis().pace(cache.origin().limits());
  }
}
