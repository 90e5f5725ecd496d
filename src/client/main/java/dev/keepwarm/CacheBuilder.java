package dev.keepwarm;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.internal.Lifetime;
import dev.keepwarm.internal.Limits;
import dev.keepwarm.internal.Sources;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.GuardedLoad;
import dev.keepwarm.internal.redis.Invalidator;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A cache's settings. Only {@link #ttl} is required. The prefix, the TTL and the stale windows must
 * match the workers'; the cache logs a warning if they do not.
 */
public final class CacheBuilder<V> {
  private static final Duration ONE_MS = Duration.ofMillis(1);

  private final Services services;
  private final String name;
  private final Codec<V> codec;
  private String keyPrefix;
  private @Nullable Duration ttl;
  private @Nullable Duration jitter;
  private @Nullable Duration absentTtl;
  private Duration staleWhileRevalidate = Duration.ZERO;
  private Duration staleIfError = Duration.ZERO;
  private @Nullable Loader<? extends V> loader;
  private @Nullable BulkLoader<? extends V> bulkLoader;
  private Duration loadTimeout = CacheStore.Settings.DEFAULT_LOAD_TIMEOUT;
  private @Nullable Duration readTimeout;
  private Duration lockLease = CacheStore.Settings.DEFAULT_LEASE;
  private Duration failureBackoff = Duration.ofSeconds(1);
  private int maxConcurrentLoads = 32;
  private int maxValueSize = Limits.DEFAULT_VALUE_BYTES;
  private int replicas;
  private Duration replicaTimeout = Duration.ZERO;
  private Duration secondInvalidation = Duration.ZERO;

  CacheBuilder(Services services, String name, Codec<V> codec) {
    this.services = services;
    this.name = name;
    this.codec = codec;
    keyPrefix = name + ":";
  }

  /** How long a value is fresh, before jitter: 100 ms to 366 days. */
  public CacheBuilder<V> ttl(Duration value) {
    ttl = Limits.checkRange("ttl", value, Limits.MIN_TTL, Limits.MAX_TTL);
    return this;
  }

  /** The most that is added at random to each TTL; a tenth of it by default. */
  public CacheBuilder<V> jitter(Duration value) {
    jitter = Limits.checkRange("jitter", value, Duration.ZERO, Limits.MAX_TTL);
    return this;
  }

  /** What precedes each key in Redis; the cache's name and a colon by default. */
  public CacheBuilder<V> keyPrefix(String value) {
    keyPrefix = requireNonNull(value, "keyPrefix");
    return this;
  }

  /** For how long past its freshness a value is served while it is rebuilt; zero by default. */
  public CacheBuilder<V> staleWhileRevalidate(Duration value) {
    staleWhileRevalidate =
        Limits.checkRange("staleWhileRevalidate", value, Duration.ZERO, Limits.MAX_TTL);
    return this;
  }

  /** For how long past its freshness a value is served if loads fail; zero by default. */
  public CacheBuilder<V> staleIfError(Duration value) {
    staleIfError = Limits.checkRange("staleIfError", value, Duration.ZERO, Limits.MAX_TTL);
    return this;
  }

  /** How long "no such row" is cached; 10 s by default, or the TTL if that is shorter. */
  public CacheBuilder<V> absentTtl(Duration value) {
    absentTtl = Limits.checkRange("absentTtl", value, Limits.MIN_TTL, Limits.MAX_TTL);
    return this;
  }

  /** Loads missing keys in this process. Without a loader, a miss waits for the fleet. */
  public CacheBuilder<V> loader(Loader<? extends V> value) {
    loader = requireNonNull(value, "loader");
    return this;
  }

  /** Loads the keys that one {@code getAll} misses, and single keys if there is no loader. */
  public CacheBuilder<V> bulkLoader(BulkLoader<? extends V> value) {
    bulkLoader = requireNonNull(value, "bulkLoader");
    return this;
  }

  /** The limit for one load; 10 s by default. */
  public CacheBuilder<V> loadTimeout(Duration value) {
    loadTimeout = Limits.checkRange("loadTimeout", value, ONE_MS, Limits.MAX_TIMEOUT);
    return this;
  }

  /** The limit for one read; by default the load timeout plus the lock's lease. */
  public CacheBuilder<V> readTimeout(Duration value) {
    readTimeout = Limits.checkRange("readTimeout", value, ONE_MS, Limits.MAX_TIMEOUT);
    return this;
  }

  /** How long a crashed holder's lock lives on; 5 s by default. A longer pause loses the lock. */
  public CacheBuilder<V> lockLease(Duration value) {
    lockLease = Limits.checkRange("lockLease", value, Limits.MIN_TTL, Limits.MAX_TIMEOUT);
    return this;
  }

  /** For how long after a failed load the key's readers fail without loading; 1 s by default. */
  public CacheBuilder<V> failureBackoff(Duration value) {
    failureBackoff = Limits.checkRange("failureBackoff", value, Duration.ZERO, Limits.MAX_TIMEOUT);
    return this;
  }

  /** How many loads of this cache this process runs at once; 32 by default. */
  public CacheBuilder<V> maxConcurrentLoads(int value) {
    maxConcurrentLoads = Limits.checkRange("maxConcurrentLoads", value, 1, 10_000);
    return this;
  }

  /** The largest value to store, in bytes; 8 MiB by default. */
  public CacheBuilder<V> maxValueSize(int bytes) {
    maxValueSize = Limits.checkRange("maxValueSize", bytes, 1, Limits.MAX_VALUE_BYTES);
    return this;
  }

  /** Makes an invalidation throw unless so many Redis replicas confirm it within the timeout. */
  public CacheBuilder<V> waitForReplicas(int count, Duration timeout) {
    replicas = Limits.checkRange("replicas", count, 1, 100);
    replicaTimeout =
        Limits.checkRange("the replica timeout", timeout, ONE_MS, Duration.ofMinutes(1));
    return this;
  }

  /**
   * Repeats each invalidation after this delay, to drop a value that was meanwhile loaded from a
   * lagging database replica. The timer lives in this process; closing the client fires it early.
   */
  public CacheBuilder<V> secondInvalidation(Duration delay) {
    secondInvalidation =
        Limits.checkRange("secondInvalidation", delay, Duration.ZERO, Limits.MAX_TIMEOUT);
    return this;
  }

  /** Builds the cache. Each name can be built once per {@link Keepwarm}. */
  public WarmCache<V> build() {
    if (ttl == null) {
      throw new IllegalStateException("ttl is not set for cache " + name);
    }
    GuardedLoad.Source bulk = bulkLoader == null ? null : Sources.ofBulk(bulkLoader, codec);
    ReaderSettings settings =
        new ReaderSettings(
            new CacheStore.Settings(
                name,
                keyPrefix,
                Lifetime.of(ttl, jitter, staleWhileRevalidate, staleIfError, absentTtl),
                lockLease,
                loadTimeout,
                maxValueSize),
            loader == null ? bulk : Sources.of(loader, codec),
            bulk,
            readTimeout == null ? loadTimeout.plus(lockLease) : readTimeout,
            failureBackoff,
            maxConcurrentLoads,
            new Invalidator.Replicas(replicas, replicaTimeout),
            secondInvalidation);
    return services.register(
        settings.store(), () -> new RedisWarmCache<>(services, settings, codec));
  }
}
