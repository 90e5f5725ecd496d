package dev.keepwarm.spring;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.Loader;
import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.load.LoadChain;
import dev.keepwarm.internal.load.ValueEncoder;
import dev.keepwarm.internal.model.CacheDefinition;
import dev.keepwarm.internal.reader.HostedCache;
import dev.keepwarm.internal.reader.Loaders;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What every view of one cache shares, in either format. */
final class SharedCache {
  private static final int MAX_UNCACHEABLE = 10_000;

  final CacheSetup setup;
  final CacheDefinition definition;
  final ValueEncoder<Stored> encoder;
  final HostedCache<Stored> warm;

  /** Null if the cache cannot be rebuilt. */
  final @Nullable Loader<Stored> rebuild;

  /**
   * Keys for which a caller has waited in vain, because the result was not cached. Waiting again
   * would only delay it.
   */
  final Map<String, Boolean> uncacheable =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumSize(MAX_UNCACHEABLE)
          .<String, Boolean>build()
          .asMap();

  /** The keys whose locks this instance's callers hold. */
  final Set<String> held = ConcurrentHashMap.newKeySet();

  private final Caches all;

  SharedCache(
      Caches all,
      CacheSetup setup,
      CacheDefinition definition,
      ValueEncoder<Stored> encoder,
      @Nullable Loader<Stored> rebuild) {
    this.all = all;
    this.setup = setup;
    this.definition = definition;
    this.encoder = encoder;
    this.rebuild = rebuild;
    warm = all.runtime().cache(definition, new Loaders<>(encoder, rebuild, null, Runnable::run));
  }

  /**
   * Whether this thread must not read the key: it is loading it, or the application has stopped.
   */
  boolean isOffLimits(String key) {
    LoadChain chain = LoadChain.current();
    return all.isStopped() || (chain != null && chain.isLoading(definition.keys().prefix(), key));
  }

  /**
   * Stores a result that was computed without the lock, in the background, unless there is a value.
   */
  void fill(String key, @Nullable Stored value) {
    if (!all.isStopped()) {
      Futures.detach(warm.getAsync(key, unused -> value));
    }
  }
}
