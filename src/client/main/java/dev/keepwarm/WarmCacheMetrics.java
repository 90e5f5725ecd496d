package dev.keepwarm;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/**
 * Publishes a cache's {@link CacheStats}: {@code new WarmCacheMetrics(cache).bindTo(registry)}.
 * Needs micrometer-core.
 */
public final class WarmCacheMetrics implements MeterBinder {
  private static final Map<String, ToDoubleFunction<CacheStats>> COUNTERS =
      Map.of(
          "hits",
          CacheStats::hits,
          "near.hits",
          CacheStats::nearHits,
          "misses",
          CacheStats::misses,
          "waits",
          CacheStats::waits,
          "stale.reads",
          CacheStats::staleReads,
          "loads",
          CacheStats::loads,
          "load.failures",
          CacheStats::loadFailures,
          "background.loads",
          CacheStats::backgroundLoads,
          "redis.errors",
          CacheStats::redisErrors,
          "dropped.reports",
          CacheStats::droppedReports);

  private final WarmCache<?> cache;

  public WarmCacheMetrics(WarmCache<?> cache) {
    this.cache = cache;
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    COUNTERS.forEach(
        (name, value) ->
            FunctionCounter.builder("keepwarm.client." + name, cache.stats(), value)
                .tag("cache", cache.name())
                .register(registry));
  }
}
