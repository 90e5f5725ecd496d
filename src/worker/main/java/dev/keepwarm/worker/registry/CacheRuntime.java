package dev.keepwarm.worker.registry;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.origin.Origin;
import java.util.Map;

/** One cache, with where its values are and where they come from. */
public final class CacheRuntime extends Running {
  public final CacheConfig config;
  public final ServerRuntime server;
  public final OriginRuntime origin;
  public final Origin.Fetcher fetcher;

  /** Its {@link CacheConfig#proofStamp}. */
  public final String proofStamp;

  CacheRuntime(CacheConfig config, ServerRuntime server, Map<String, OriginRuntime> origins) {
    super(config.stamp());
    this.config = config;
    this.server = server;
    origin = requireNonNull(origins.get(config.origin().name()));
    proofStamp = config.proofStamp();
    Origin.Fetcher own = origin.origin.fetcher(config);
    CacheConfig.Versions versions = config.versions();
    fetcher =
        (versions == null
                ? own
                : own.with(
                    requireNonNull(origins.get(versions.origin().name()))
                        .origin
                        .versions(config, own.source())))
            .storing(config.compression());
  }

  public String name() {
    return config.name();
  }

  public RedisBackend redis() {
    return server.redis();
  }
}
