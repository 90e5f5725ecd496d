package dev.keepwarm.worker.registry;

import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.origin.Origin;

/** One cache, with where its values are and where they come from. */
public final class CacheRuntime extends Running {
  public final CacheConfig config;
  public final ServerRuntime server;
  public final OriginRuntime origin;
  public final Origin.Fetcher fetcher;

  /** Its {@link CacheConfig#proofStamp}. */
  public final String proofStamp;

  CacheRuntime(CacheConfig config, ServerRuntime server, OriginRuntime origin) {
    super(config.stamp());
    this.config = config;
    this.server = server;
    this.origin = origin;
    proofStamp = config.proofStamp();
    fetcher = origin.origin.fetcher(config).storing(config.compression());
  }

  public String name() {
    return config.name();
  }

  public RedisBackend redis() {
    return server.redis();
  }
}
