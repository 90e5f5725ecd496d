package dev.keepwarm.worker.gateway;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.PublishedCache;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.Backend;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.OriginSlots;
import dev.keepwarm.core.store.TaggedKey;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.registry.ServerRuntime;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Lends a worker's connection to the gateway's client. */
record WorkersBackend(ServerRuntime server) implements Backend {
  @Override
  public Scheduler scheduler() {
    return server.redis().scheduler();
  }

  @Override
  public CacheStore cache(CacheDefinition definition) {
    return server.redis().cache(definition);
  }

  @Override
  public CompletableFuture<?> invalidateTag(
      String tag,
      @Nullable Set<String> only,
      Function<List<TaggedKey>, CompletableFuture<?>> page) {
    return server.redis().invalidateTag(tag, only, page);
  }

  @Override
  public CompletableFuture<Map<String, PublishedCache>> publishedCaches() {
    return completedFuture(published(server.share().caches().keySet()));
  }

  @Override
  public CompletableFuture<Optional<Map<String, PublishedCache>>> publishedCaches(
      Set<String> names) {
    return completedFuture(Optional.of(published(names)));
  }

  private Map<String, PublishedCache> published(Set<String> names) {
    return names.stream()
        .map(server.share().caches()::get)
        .filter(Objects::nonNull)
        .collect(toMap(CacheConfig::name, cache -> cache.published(0, hashTags(), false)));
  }

  @Override
  public OriginSlots slots(String name) {
    return server.redis().slots(name);
  }

  @Override
  public boolean hashTags() {
    return server.redis().hashTags();
  }

  @Override
  public boolean isUp() {
    return server.redis().isUp();
  }

  /** The worker closes its own connection. */
  @Override
  public void close() {}
}
