package dev.keepwarm.spring.stock;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.Codec;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.load.ValueEncoder;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.HostRules;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.ValueRules;
import dev.keepwarm.spring.guard.KeyAccess;
import dev.keepwarm.spring.guard.Rebuilder;
import dev.keepwarm.spring.guard.Route;
import dev.keepwarm.spring.guard.Shelf;
import dev.keepwarm.spring.guard.Shelves;
import dev.keepwarm.spring.guard.Stored;
import dev.keepwarm.spring.guard.ValueExpressions;
import dev.keepwarm.spring.properties.CacheSetup;
import dev.keepwarm.spring.properties.JsonOnly;
import dev.keepwarm.spring.properties.KeepwarmProperties;
import dev.keepwarm.spring.rebuild.Rebuilders;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cache.support.NullValue;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.serializer.RedisSerializer;

/**
 * One cache of the application's {@code RedisCacheManager}, under Keepwarm's lock. The
 * application's {@code RedisCache} still makes every key, value and TTL. Keys under the prefix that
 * it has at start-up are on one shelf. Any others, such as a tenant's, are on a second, whole.
 */
public final class StockCache implements Codec<Stored> {
  private static final Logger log = LoggerFactory.getLogger(StockCache.class);
  private static final byte[] NULL_VALUE =
      requireNonNull(RedisSerializer.java().serialize(NullValue.INSTANCE));

  /** Null if the cache has no prefix that can be known without a caller. */
  final @Nullable Shelf home;

  private final RedisCache redis;
  private final CacheSetup setup;
  private final Route route;
  private final Shelves all;
  private final Rebuilders rebuilders;
  private final @Nullable Duration fixedTtl;
  private final @Nullable Duration jitter;
  private final Throttle warnings = new Throttle();
  private volatile List<Shelf> shelves = List.of();
  private volatile @Nullable Shelf scoped;

  StockCache(RedisCache redis, CacheSetup setup, Route route, Shelves all, Rebuilders rebuilders) {
    this.redis = redis;
    this.setup = setup;
    this.route = route;
    this.all = all;
    this.rebuilders = rebuilders;
    fixedTtl = fixedTtl(redis.getCacheConfiguration());
    jitter = setup.get(KeepwarmProperties.CacheSettings::jitter);
    if (fixedTtl != null && setup.get(KeepwarmProperties.CacheSettings::ttl) != null) {
      throw JsonOnly.refusal("ttl");
    }
    boolean isTagged = setup.get(KeepwarmProperties.CacheSettings::tagsFrom) != null;
    if ((redis.getCacheConfiguration().isTimeToIdleEnabled() || route.isOpaque())
        && (isTagged
            || setup.get(KeepwarmProperties.CacheSettings::nearCache) != null
            || setup.get(KeepwarmProperties.CacheSettings::invalidationGrace) != null)) {
      throw new IllegalArgumentException(
          "near-cache, tags-from and invalidation-grace cannot be used with "
              + (route.isOpaque()
                  ? "a RedisCacheWriter of the application's own, which does every read and write"
                  : "time-to-idle, where each read extends the value's life in Redis"));
    }
    String prefix = usualPrefix();
    home = prefix.isEmpty() ? null : shelve(setup, prefix, rebuilders.of(setup, redis, obstacle()));
    // A worker learns of its caches only at start-up.
    if (home == null
        || (setup.wantsRebuilds() && obstacle() == null && rebuilders.hasContextBeans())) {
      scoped();
    }
  }

  /** Zero for none, and null if it depends on the key or the value. */
  public static @Nullable Duration fixedTtl(RedisCacheConfiguration config) {
    RedisCacheWriter.TtlFunction ttls = config.getTtlFunction();
    return ttls.getClass() == RedisCacheWriter.TtlFunction.persistent().getClass()
        ? ttls.getTimeToLive("", null)
        : null;
  }

  private String usualPrefix() {
    RedisCacheConfiguration config = redis.getCacheConfiguration();
    try {
      return config.usePrefix() ? config.getKeyPrefixFor(redis.getName()) : "";
    } catch (RuntimeException e) {
      log.debug("The prefix of cache {} needs a caller", redis.getName(), e);
      return "";
    }
  }

  private @Nullable String obstacle() {
    RedisCacheConfiguration config = redis.getCacheConfiguration();
    return !config.usePrefix()
        ? "its keys have no prefix"
        : config.isTimeToIdleEnabled()
            ? "reads keep its values alive"
            : fixedTtl == null && setup.get(KeepwarmProperties.CacheSettings::ttl) == null
                ? "it has a TtlFunction, so its ttl property must say what is typical"
                : fixedTtl != null && fixedTtl.compareTo(Limits.MIN_TTL) < 0
                    ? "it has no TTL, so its values never expire. Set spring.cache.redis.time-to-live, or the manager's entryTtl"
                    : null;
  }

  private @Nullable String obstacleToFollowing() {
    return route.isOpaque()
        ? "its manager has a RedisCacheWriter of the application's own, which does every read"
        : redis.getCacheConfiguration().isTimeToIdleEnabled()
            ? "it has a time to idle. Give it a fixed TTL"
            : fixedTtl == null || fixedTtl.compareTo(Limits.MIN_TTL) < 0
                ? "it has no fixed TTL. Set spring.cache.redis.time-to-live, or the manager's entryTtl"
                : null;
  }

  boolean isFollowed() {
    return shelves.get(0).isFollowed();
  }

  private synchronized Shelf scoped() {
    if (scoped == null) {
      scoped =
          shelve(
              home == null ? setup : setup.forOtherPrefixes(),
              "",
              rebuilders.ofVaryingPrefix(setup, obstacle()));
    }
    return scoped;
  }

  /** The application's own limits are its only ones. */
  private synchronized Shelf shelve(CacheSetup named, String prefix, Rebuilder rebuilder) {
    Duration typical =
        fixedTtl == null
            ? requireNonNullElse(
                setup.get(KeepwarmProperties.CacheSettings::ttl), CacheSetup.DEFAULT_TTL)
            : fixedTtl.compareTo(Limits.MIN_TTL) < 0 || fixedTtl.compareTo(Limits.MAX_TTL) > 0
                ? Limits.MAX_TTL
                : fixedTtl;
    ValueEncoder<Stored> encoder =
        new ValueEncoder<>(
            this::encode,
            (key, value) -> value.ttl(),
            new ValueExpressions(setup, this::deserialize).encoder(this).tagsFrom());
    CacheDefinition definition =
        named
            .definition(
                prefix,
                SettingValues.DEFAULTS
                    .with(Settings.TTL, typical)
                    .with(Settings.MAX_CONCURRENT_LOADS, 10_000)
                    .with(Settings.MAX_VALUE_SIZE, 512 << 20))
            .with(new ValueRules(fixedTtl == null, encoder.tagsFrom() != null, List.of()))
            .within(new HostRules(true, true, route.isOpaque(), null));
    Shelf shelf =
        new Shelf(
            all,
            named,
            all.following.apply(named, definition, obstacleToFollowing()),
            this,
            this::deserialize,
            encoder,
            route,
            rebuilder);
    shelves = Stream.concat(shelves.stream(), Stream.of(shelf)).toList();
    return shelf;
  }

  List<Shelf> shelves() {
    return shelves;
  }

  /** Null if it is not a key that Keepwarm can lock. */
  @Nullable KeyAccess access(String cache, byte[] name, @Nullable Duration idle) {
    String redisKey = new String(name, UTF_8);
    Shelf usual = home != null && redisKey.startsWith(home.prefix()) ? home : null;
    String key = usual == null ? redisKey : redisKey.substring(usual.prefix().length());
    if (key.indexOf('\uFFFD') < 0 && KeyRules.under("").accepts(key)) {
      Shelf other = scoped;
      return new KeyAccess(
          usual != null ? usual : other != null ? other : scoped(), key, cache, idle);
    }
    if (warnings.allow()) {
      log.warn(
          "Cache {} has a key that is empty, not text or over {} bytes. Such keys are {}",
          setup.springName(),
          Limits.MAX_KEY_BYTES,
          isFollowed() ? "not cached" : "cached without the lock");
    }
    return null;
  }

  /** Null if the value is too large. Jitter is taken off, as a TTL may be a deadline. */
  @Nullable Stored toStored(byte[] value, @Nullable Duration ttl) {
    if (value.length > shelves.get(0).definition.get(Settings.MAX_VALUE_SIZE)) {
      if (warnings.allow("size")) {
        log.warn(
            "A value of {} bytes is over the max-value-size of cache {}, and is not cached",
            value.length,
            setup.springName());
      }
      return null;
    }
    long millis = ttl == null || ttl.isNegative() || ttl.isZero() ? 0 : Math.max(1, ttl.toMillis());
    long most = jitter == null ? millis / 10 : Math.min(jitter.toMillis(), millis / 2);
    return new Stored(
        value, null, ofMillis(millis - ThreadLocalRandom.current().nextLong(most + 1)));
  }

  private @Nullable Object deserialize(Stored value) {
    return Arrays.equals(value.bytes(), NULL_VALUE)
        ? null
        : redis
            .getCacheConfiguration()
            .getValueSerializationPair()
            .read(ByteBuffer.wrap(value.bytes()));
  }

  @Override
  public byte[] encode(Stored value) {
    return value.bytes();
  }

  @Override
  public Stored decode(byte[] bytes) {
    return new Stored(bytes, null, null);
  }
}
