package dev.keepwarm.worker.invalidation;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.invalidate.Invalidator;
import dev.keepwarm.core.invalidate.TagInvalidator;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Invalidation;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.ServerRuntime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Invalidates keys and tags wherever the configuration that is in force has them.
 *
 * @param servers gives a connection by its server's name, or null for one that has been removed
 */
public record Invalidators(
    Supplier<WorkerConfig> config,
    Function<String, @Nullable RedisBackend> servers,
    Consumer<AccessEvent> announce)
    implements Deletions.Means {
  public Invalidators(Registry registry, Consumer<AccessEvent> announce) {
    this(
        registry::config,
        name ->
            Optional.ofNullable(registry.servers.named(name))
                .map(ServerRuntime::redis)
                .orElse(null),
        announce);
  }

  @Override
  public @Nullable Invalidator of(String name) {
    CacheConfig cache = config.get().caches().get(name);
    RedisBackend redis = cache == null ? null : servers.apply(cache.redis().name());
    return cache == null || redis == null ? null : of(cache, redis);
  }

  public Invalidator of(CacheConfig cache, RedisBackend redis) {
    return new Invalidator(
        redis.cache(withoutNeedlessRechecks(cache)),
        () ->
            redis
                .publishedCaches()
                .thenApply(
                    published -> {
                      Map<String, KeyRules> known = new HashMap<>();
                      published.forEach((name, other) -> known.put(name, other.keys()));
                      config
                          .get()
                          .on(cache.redis())
                          .caches()
                          .forEach((name, other) -> known.put(name, other.keys()));
                      known.put(cache.name(), cache.keys());
                      return known;
                    }),
        announce,
        Invalidator.Listener.NONE);
  }

  /** A feed has already waited for the replica that a query reads. */
  private static CacheDefinition withoutNeedlessRechecks(CacheConfig cache) {
    CacheDefinition own = cache.definition();
    return cache.fetch().mayReadTheCache()
            || cache.follow().stream().allMatch(follow -> follow.origin() == null)
        ? own
        : new CacheDefinition(
            own.name(),
            own.keys(),
            own.settings()
                .with(Settings.SECOND_INVALIDATION, own.get(Settings.SECOND_INVALIDATION)),
            own.lifetime(),
            own.host(),
            own.values(),
            own.prover());
  }

  public TagInvalidator tagsOf(String server, RedisBackend redis) {
    return new TagInvalidator(
        redis,
        () -> taggedOn(server).map(cache -> of(cache, redis)).toList(),
        announce,
        prefix -> Invalidator.Listener.NONE);
  }

  private Stream<CacheConfig> taggedOn(String server) {
    return config.get().caches().values().stream()
        .filter(
            cache ->
                cache.isTagged() && !cache.isObserved() && cache.redis().name().equals(server));
  }

  @Override
  public List<String> taggedCaches(String server) {
    return taggedOn(server).map(CacheConfig::name).toList();
  }

  @Override
  public boolean spanServers() {
    return config.get().contents().servers().size() > 1;
  }

  @Override
  public CompletableFuture<Long> apply(Targets.Target target) {
    if (target instanceof Targets.Tag tag) {
      RedisBackend redis = servers.apply(tag.server());
      return redis == null
          ? completedFuture(0L)
          : tagsOf(tag.server(), redis).apply(tag.tag(), tag.caches());
    }
    Targets.InCache named = (Targets.InCache) target;
    String key = named.key();
    return requireNonNull(of(named.cache()))
        .apply(key == null ? Invalidation.ALL : new Invalidation.Keys(List.of(key)));
  }
}
