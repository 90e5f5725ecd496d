package dev.keepwarm;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.load.ValueEncoder;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Prover;
import dev.keepwarm.core.model.Setting;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.internal.reader.ClientRuntime;
import dev.keepwarm.internal.reader.FollowedDataSource;
import dev.keepwarm.internal.reader.Loaders;
import java.time.Duration;
import java.util.Collection;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * A cache's settings. Only {@link #ttl} is required. The prefix, the TTL and the stale windows must
 * match the workers'; the cache logs a warning if they do not.
 */
public final class CacheBuilder<V> {
  private final ClientRuntime runtime;
  private final String name;
  private final Codec<V> codec;
  private String keyPrefix;
  private SettingValues settings = SettingValues.DEFAULTS;
  private @Nullable Loader<? extends V> loader;
  private @Nullable BulkLoader<? extends V> bulkLoader;
  private @Nullable BiFunction<String, ? super V, @Nullable Duration> ttlFrom;
  private @Nullable BiFunction<String, ? super V, ? extends @Nullable Collection<String>> tagsFrom;
  private Executor executor = Runnable::run;
  private @Nullable Prover prover;

  CacheBuilder(ClientRuntime runtime, String name, Codec<V> codec) {
    this.runtime = runtime;
    this.name = name;
    this.codec = codec;
    keyPrefix = KeyRules.defaultPrefix(name);
  }

  /** How long a value is fresh, before jitter: 100 ms to 366 days. */
  public CacheBuilder<V> ttl(Duration value) {
    return with(Settings.TTL, value);
  }

  /** The most that is added at random to each TTL; a tenth of it by default. */
  public CacheBuilder<V> jitter(Duration value) {
    return with(Settings.JITTER, value);
  }

  /** What precedes each key in Redis; the cache's name and a colon by default. */
  public CacheBuilder<V> keyPrefix(String value) {
    keyPrefix = requireNonNull(value, "keyPrefix");
    return this;
  }

  /** For how long past its freshness a value is served while it is rebuilt; zero by default. */
  public CacheBuilder<V> staleWhileRevalidate(Duration value) {
    return with(Settings.STALE_WHILE_REVALIDATE, value);
  }

  /** For how long past its freshness a value is served if loads fail; zero by default. */
  public CacheBuilder<V> staleIfError(Duration value) {
    return with(Settings.STALE_IF_ERROR, value);
  }

  /** How long "no such row" is cached; 10 s by default, or the TTL if that is shorter. */
  public CacheBuilder<V> absentTtl(Duration value) {
    return with(Settings.ABSENT_TTL, value);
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
    return with(Settings.LOAD_TIMEOUT, value);
  }

  /** The limit for one read; by default the load timeout plus the lock's lease. */
  public CacheBuilder<V> readTimeout(Duration value) {
    return with(Settings.READ_TIMEOUT, value);
  }

  /** How long a crashed holder's lock lives on; 5 s by default. A longer pause loses the lock. */
  public CacheBuilder<V> lockLease(Duration value) {
    return with(Settings.LOCK_LEASE, value);
  }

  /** For how long after a failed load the key's readers fail without loading; 1 s by default. */
  public CacheBuilder<V> failureBackoff(Duration value) {
    return with(Settings.FAILURE_BACKOFF, value);
  }

  /** How many loads of this cache this process runs at once; 32 by default. */
  public CacheBuilder<V> maxConcurrentLoads(int value) {
    return with(Settings.MAX_CONCURRENT_LOADS, value);
  }

  /** The largest value to store, in bytes; 8 MiB by default. */
  public CacheBuilder<V> maxValueSize(int bytes) {
    return with(Settings.MAX_VALUE_SIZE, bytes);
  }

  /** Makes an invalidation throw unless so many Redis replicas confirm it within the timeout. */
  public CacheBuilder<V> waitForReplicas(int count, Duration timeout) {
    return with(Settings.WAIT_FOR_REPLICAS, count).with(Settings.REPLICA_TIMEOUT, timeout);
  }

  /**
   * Repeats each invalidation after this delay, to drop a value that was meanwhile loaded from a
   * lagging database replica. By default, what is loaded within 2 s of an invalidation is loaded
   * once more, while it is served; any delay, also zero, replaces that. The timer lives in this
   * process; closing the client fires it early.
   */
  public CacheBuilder<V> secondInvalidation(Duration delay) {
    return with(Settings.SECOND_INVALIDATION, delay);
  }

  /**
   * Has an invalidation cut a value's life to this instead of deleting it. Readers get the old
   * value until it is rebuilt, which is at once, and never for longer than this.
   */
  public CacheBuilder<V> invalidationGrace(Duration value) {
    return with(Settings.INVALIDATION_GRACE, value);
  }

  /**
   * Gives each value its own TTL, up to {@link #ttl}, which null also stands for. Jitter is taken
   * off it. A value with zero or less is returned, but not stored.
   */
  public CacheBuilder<V> ttlFrom(
      BiFunction<String, ? super V, @Nullable Duration> ttlOfKeyAndValue) {
    ttlFrom = requireNonNull(ttlOfKeyAndValue, "ttlFrom");
    return this;
  }

  /**
   * Gives each value up to 1,000 tags, for {@link Keepwarm#invalidateTag}. A tag has a key's
   * limits.
   */
  public CacheBuilder<V> tagsFrom(
      BiFunction<String, ? super V, ? extends @Nullable Collection<String>> tagsOfKeyAndValue) {
    tagsFrom = requireNonNull(tagsOfKeyAndValue, "tagsFrom");
    return this;
  }

  /**
   * Keeps up to this many bytes of values on the heap. This process sees its own writes at once,
   * and any other's within a second. Callers share the decoded value, so they must not change it.
   */
  public CacheBuilder<V> nearCache(long maxBytes) {
    return with(Settings.NEAR_CACHE, maxBytes);
  }

  /**
   * While Redis is down, lets the near cache serve a value that it holds or loads for up to this
   * long, within the value's TTL. Other processes' invalidations do not reach it meanwhile.
   */
  public CacheBuilder<V> serveWhileRedisIsDown(Duration value) {
    return with(Settings.SERVE_WHILE_REDIS_IS_DOWN, value);
  }

  /**
   * Runs the loaders here instead of on the cache's threads. Time in its queue counts towards the
   * load timeout.
   */
  public CacheBuilder<V> executor(Executor value) {
    executor = requireNonNull(value, "executor");
    return this;
  }

  /**
   * Invalidates each value when a row changes that its loader read through this source, which
   * {@link Keepwarm#follow} gave. A {@code put} then only invalidates.
   */
  public CacheBuilder<V> follow(DataSource source) {
    prover = FollowedDataSource.databaseOf(requireNonNull(source, "source"));
    if (prover == null) {
      throw new IllegalArgumentException(
          "follow takes the DataSource that Keepwarm.follow returns, and the loader must use that one");
    }
    return this;
  }

  /**
   * Keeps a value for this long after its last read, with no further load, while its rows have not
   * changed. It needs {@link #follow} and a loader.
   */
  public CacheBuilder<V> renewFor(Duration value) {
    return with(Settings.READERS_RENEW_FOR, value);
  }

  /** Builds the cache. Each name can be built once per {@link Keepwarm}. */
  public WarmCache<V> build() {
    if (!settings.get(Settings.READERS_RENEW_FOR).isZero()
        && (prover == null || (loader == null && bulkLoader == null) || ttlFrom != null)) {
      throw new IllegalArgumentException(
          "renewFor of cache "
              + name
              + " needs follow and a loader, and cannot be used with ttlFrom");
    }
    ValueEncoder<V> encoder = new ValueEncoder<>(codec::encode, ttlFrom, tagsFrom);
    return runtime.cache(
        CacheDefinition.of(name, KeyRules.under(keyPrefix), settings)
            .with(encoder.rules())
            .provenBy(prover),
        new Loaders<>(codec, encoder, loader, bulkLoader, executor));
  }

  private <T extends Comparable<T>> CacheBuilder<V> with(Setting<T> setting, T value) {
    settings = settings.with(setting, value);
    return this;
  }
}
