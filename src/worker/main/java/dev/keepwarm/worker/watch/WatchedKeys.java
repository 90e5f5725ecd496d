package dev.keepwarm.worker.watch;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.events.AccessEvent;
import dev.keepwarm.internal.model.KeyRules;
import dev.keepwarm.internal.model.Settings;
import dev.keepwarm.internal.store.KeyNames;
import dev.keepwarm.internal.store.UsagePage;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.policy.Demand;
import dev.keepwarm.worker.records.KeyId;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Turns what sweeps see into access events. It holds what this worker remembers of each key. Any
 * thread may call it.
 */
final class WatchedKeys {
  private final WorkerConfig config;
  private final Function<AccessEvent, CompletableFuture<?>> events;
  private final MeterRegistry meters;

  /** By a hash, so that its size does not depend on the keys'. */
  private final Map<Long, KeyUse> uses;

  WatchedKeys(
      WorkerConfig config,
      Function<AccessEvent, CompletableFuture<?>> events,
      MeterRegistry meters) {
    this.config = config;
    this.events = events;
    this.meters = meters;
    uses =
        Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumSize(config.watch().get(Settings.MAX_WATCHED_KEYS))
            .expireAfterAccess(
                Duration.ofMillis(
                    config.watchedCaches().stream()
                        .mapToLong(cache -> Demand.of(cache).memory())
                        .max()
                        .orElseThrow()))
            .<Long, KeyUse>build()
            .asMap();
    meters.gauge("keepwarm.watch.keys", uses, Map::size);
    config.watchedCaches().forEach(this::reads);
  }

  /**
   * Reports the reads of those of a page's keys that are these caches'. Completes when Kafka has
   * the events.
   */
  CompletableFuture<?> see(UsagePage page, List<CacheConfig> caches, int lfuDecayMinutes) {
    List<CompletableFuture<?>> sent = new ArrayList<>();
    for (CacheConfig cache : caches) {
      KeyUse.Rules rules = new KeyUse.Rules(Demand.of(cache), lfuDecayMinutes);
      for (UsagePage.Key key : page.keys()) {
        if (isOwn(cache, key.name())) {
          String name = key.name().substring(cache.keys().prefix().length());
          KeyUse use =
              uses.computeIfAbsent(new KeyId(cache.name(), name).hash(), unused -> new KeyUse());
          int reads = use.see(rules, page.at(), page.lfu(), key);
          if (reads > 0) {
            reads(cache).increment(reads);
            sent.add(
                events.apply(
                    new AccessEvent(
                        cache.name(),
                        name,
                        AccessEvent.Type.ACCESSED,
                        reads,
                        Math.max(0, key.expiresAt() - page.at()),
                        null,
                        null)));
          }
        }
      }
    }
    return Futures.all(sent);
  }

  private boolean isOwn(CacheConfig cache, String redisKey) {
    KeyRules rules = cache.keys();
    return redisKey.startsWith(rules.prefix())
        && !KeyNames.isSideKey(redisKey)
        && !config.namespace().owns(redisKey)
        && rules.accepts(redisKey.substring(rules.prefix().length()))
        && config.caches().values().stream()
            .noneMatch(other -> other.keys().outranks(rules) && other.keys().claims(redisKey));
  }

  private Counter reads(CacheConfig cache) {
    return meters.counter("keepwarm.watch.reads", "cache", cache.name());
  }

  boolean isFull() {
    return uses.size() >= config.watch().get(Settings.MAX_WATCHED_KEYS);
  }
}
