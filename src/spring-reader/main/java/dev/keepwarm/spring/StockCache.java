package dev.keepwarm.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.Codec;
import dev.keepwarm.Loader;
import dev.keepwarm.internal.Throttle;
import dev.keepwarm.internal.load.ValueEncoder;
import dev.keepwarm.internal.load.VetoException;
import dev.keepwarm.internal.model.CacheDefinition;
import dev.keepwarm.internal.model.HostRules;
import dev.keepwarm.internal.model.Limits;
import dev.keepwarm.internal.model.Settings;
import dev.keepwarm.internal.model.ValueRules;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cache.support.NullValue;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.serializer.RedisSerializer;

/**
 * One cache of the application's {@code RedisCacheManager}, under Keepwarm's lock. The
 * application's {@code RedisCache} still makes every key, value and TTL.
 */
final class StockCache implements Codec<Stored> {
  /** What the {@code RedisCache} is asked for in place of a put, to see what it would store. */
  static final ThreadLocal<@Nullable Consumer<Put>> REHEARSAL = new ThreadLocal<>();

  record Put(byte[] key, byte[] value, @Nullable Duration ttl) {}

  private static final Logger log = LoggerFactory.getLogger(KeepwarmCacheManager.class);

  private static final byte[] NULL_VALUE =
      requireNonNull(RedisSerializer.java().serialize(NullValue.INSTANCE));

  final SharedCache shared;
  final RedisCache redis;
  private final byte[] prefix;
  private final boolean hasFixedTtl;
  private final Throttle warnings = new Throttle();

  StockCache(RedisCache redis, CacheSetup setup, Caches all, Rebuilders rebuilders) {
    this.redis = redis;
    RedisCacheConfiguration config = redis.getCacheConfiguration();
    String prefixText = config.usePrefix() ? config.getKeyPrefixFor(redis.getName()) : "";
    prefix = prefixText.getBytes(UTF_8);
    Duration fixed = StockTtls.fixed(config);
    hasFixedTtl = fixed != null;
    if (config.isTimeToIdleEnabled()
        && (setup.get(KeepwarmProperties.CacheSettings::nearCache) != null
            || setup.get(KeepwarmProperties.CacheSettings::tagsFrom) != null
            || setup.get(KeepwarmProperties.CacheSettings::invalidationGrace) != null)) {
      throw new IllegalArgumentException(
          "near-cache, tags-from and invalidation-grace cannot be used with time-to-idle, where each read extends the value's life in Redis");
    }
    ValueEncoder<Stored> encoder =
        new ValueEncoder<>(
            this,
            (key, value) -> value.ttl(),
            new ValueExpressions(setup, this::deserialize).encoder(this).tagsFrom());
    CacheDefinition definition =
        setup
            .stockDefinition(prefixText, fixed)
            .with(new ValueRules(!hasFixedTtl, encoder.tagsFrom() != null, List.of()))
            .within(new HostRules(true, true, null));
    Loader<Stored> rebuild = null;
    if (requireNonNullElse(
        setup.get(KeepwarmProperties.CacheSettings::rebuild),
        rebuilders.loaderBeans().containsKey(redis.getName()))) {
      String obstacle =
          prefixText.isEmpty()
              ? "its keys have no prefix"
              : config.isTimeToIdleEnabled()
                  ? "reads keep its values alive"
                  : fixed == null && setup.get(KeepwarmProperties.CacheSettings::ttl) == null
                      ? "it has a TtlFunction, so its ttl property must say what is typical"
                      : fixed != null && fixed.compareTo(Limits.MIN_TTL) < 0
                          ? "it has no TTL"
                          : null;
      if (obstacle == null) {
        rebuild = rebuilders.of(redis.getName(), new StockKeys(), true, this::rehearse);
      } else {
        log.warn("Cache {} is not rebuilt: {}. It still has the lock", redis.getName(), obstacle);
      }
    }
    shared = all.add(new SharedCache(all, setup, definition, encoder, rebuild));
  }

  /** The key after its prefix; null if it is not one that Keepwarm can lock. */
  @Nullable String keyOf(byte[] name) {
    if (name.length >= prefix.length
        && Arrays.equals(name, 0, prefix.length, prefix, 0, prefix.length)) {
      String key = new String(name, prefix.length, name.length - prefix.length, UTF_8);
      if (key.indexOf('\uFFFD') < 0 && shared.definition.keys().accepts(key)) {
        return key;
      }
    }
    if (warnings.allow()) {
      log.warn(
          "Cache {} has a key that is empty, not text, over {} bytes or under a prefix that varies. Such keys are cached without the lock",
          redis.getName(),
          Limits.MAX_KEY_BYTES);
    }
    return null;
  }

  /** Jitter lengthens a fixed TTL. It shortens one from a function, which may be a deadline. */
  Stored toStored(byte[] value, @Nullable Duration ttl) {
    long millis = ttl == null || ttl.isNegative() || ttl.isZero() ? 0 : Math.max(1, ttl.toMillis());
    Duration given = shared.setup.get(KeepwarmProperties.CacheSettings::jitter);
    long most =
        millis == 0
            ? 0
            : given == null
                ? millis / 10
                : hasFixedTtl ? given.toMillis() : Math.min(given.toMillis(), millis / 2);
    long jitter = ThreadLocalRandom.current().nextLong(most + 1);
    return new Stored(value, null, ofMillis(hasFixedTtl ? millis + jitter : millis - jitter));
  }

  private @Nullable Object deserialize(Stored value) {
    return Arrays.equals(value.bytes(), NULL_VALUE)
        ? null
        : redis
            .getCacheConfiguration()
            .getValueSerializationPair()
            .read(ByteBuffer.wrap(value.bytes()));
  }

  boolean fits(byte[] value) {
    boolean fits = value.length <= shared.definition.get(Settings.MAX_VALUE_SIZE);
    if (!fits && warnings.allow("size")) {
      log.warn(
          "A value of {} bytes is over the max-value-size of cache {}, and is not cached",
          value.length,
          redis.getName());
    }
    return fits;
  }

  private Stored rehearse(String key, Rebuild.Result result) {
    List<Put> puts = new ArrayList<>();
    REHEARSAL.set(puts::add);
    try {
      if (result.value() != null || redis.isAllowNullValues()) {
        redis.put(result.key(), result.value());
      }
    } finally {
      REHEARSAL.remove();
    }
    if (puts.size() != 1 || !key.equals(keyOf(puts.get(0).key()))) {
      throw new VetoException("the application would not cache this result under this key");
    }
    return toStored(puts.get(0).value(), puts.get(0).ttl());
  }

  @Override
  public byte[] encode(Stored value) {
    return value.bytes();
  }

  @Override
  public Stored decode(byte[] bytes) {
    return new Stored(bytes, null);
  }
}
