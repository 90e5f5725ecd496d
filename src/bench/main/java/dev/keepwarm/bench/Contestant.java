package dev.keepwarm.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.alicp.jetcache.CacheValueHolder;
import com.alicp.jetcache.RefreshPolicy;
import com.alicp.jetcache.redis.lettuce.RedisLettuceCacheBuilder;
import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.load.HandWritten;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.StatefulRedisConnection;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RMapCache;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;
import org.slf4j.LoggerFactory;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.serializer.RedisSerializationContext;
import org.springframework.data.redis.serializer.RedisSerializer;

/** The caches that are compared. Each stores text as it is, so that no serializer is measured. */
enum Contestant {
  RAW("Lettuce, cache-aside"),
  LOCK("SET NX lock"),
  XFETCH("XFetch with a lock"),
  JETCACHE("JetCache"),
  REDISSON("Redisson"),
  SPRING("Spring Data Redis"),
  SPRING_LOCKING("Spring Data Redis, locking writer"),
  NO_FLEET("Keepwarm, no fleet"),
  STARTER("Keepwarm, through @Cacheable"),
  KEEPWARM("Keepwarm");

  /** One cache, with the load time that a peer must be told in advance. */
  record Setup(
      Stage stage, String name, Duration ttl, Duration load, UnaryOperator<String> origin) {}

  final String title;

  Contestant(String title) {
    this.title = title;
  }

  String cacheName() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** A client with connections of its own. */
  Client client(Setup setup) {
    return switch (this) {
      case RAW -> byHand(setup, lettuce(setup).connect())::cacheAside;
      case LOCK -> byHand(setup, lettuce(setup).connect())::locked;
      case XFETCH -> xfetch(setup);
      case JETCACHE ->
          jetCache(
              setup, setup.ttl().minus(setup.load().multipliedBy(2)), setup.ttl().multipliedBy(3));
      case REDISSON -> redisson(setup);
      case SPRING -> spring(setup, RedisCacheWriter::nonLockingRedisCacheWriter);
      case SPRING_LOCKING -> spring(setup, RedisCacheWriter::lockingRedisCacheWriter);
      case NO_FLEET -> keepwarm(setup, null);
      case STARTER -> SpringService.withFleet(setup);
      case KEEPWARM -> keepwarm(setup, setup.stage().kafka.servers());
    };
  }

  static Client keepwarm(Setup setup, @Nullable String kafka) {
    Keepwarm.Builder builder = Keepwarm.builder().redis(setup.stage().redis.url());
    WarmCache<String> cache =
        AtExit.close((kafka == null ? builder : builder.kafka(kafka)).build())
            .cache(setup.name(), Codec.text())
            .ttl(setup.ttl())
            .loader(setup.origin()::apply)
            .build();
    return key -> requireNonNull(cache.get(key));
  }

  private static RedisClient lettuce(Setup setup) {
    return AtExit.close(RedisClient.create(setup.stage().redis.url()));
  }

  private static HandWritten byHand(
      Setup setup, StatefulRedisConnection<String, String> connection) {
    return new HandWritten(
        connection.sync(), setup.name() + ":", setup.ttl(), setup.origin()::apply);
  }

  /** The paper's rule with β = 1. The read that draws a rebuild does not wait for it. */
  private static Client xfetch(Setup setup) {
    StatefulRedisConnection<String, String> connection = lettuce(setup).connect();
    HandWritten cache = byHand(setup, connection);
    Set<String> rebuilding = ConcurrentHashMap.newKeySet();
    return key -> {
      CompletableFuture<Long> left =
          connection.async().pttl(setup.name() + ":" + key).toCompletableFuture();
      String value = cache.locked(key);
      if (left.join() > 0
          && left.join()
              <= -setup.load().toMillis() * Math.log(1 - ThreadLocalRandom.current().nextDouble())
          && rebuilding.add(key)) {
        Threads.start(
            "xfetch",
            () -> {
              cache.underLock(key, () -> cache.load(key));
              rebuilding.remove(key);
            });
      }
      return value;
    };
  }

  static RedisLettuceCacheBuilder.RedisLettuceCacheBuilderImpl jetCacheOnRedis(Setup setup) {
    return RedisLettuceCacheBuilder.createRedisLettuceCacheBuilder()
        .redisClient(lettuce(setup))
        .keyPrefix(setup.name() + ":")
        .valueEncoder(Contestant::encodeHolder)
        .valueDecoder(Contestant::decodeHolder)
        .expireAfterWrite(setup.ttl().toMillis(), MILLISECONDS);
  }

  /** The two times that JetCache keeps with a value, then the text. */
  private static byte[] encodeHolder(Object value) {
    CacheValueHolder<?> holder = (CacheValueHolder<?>) value;
    byte[] text = holder.getValue().toString().getBytes(UTF_8);
    return ByteBuffer.allocate(2 * Long.BYTES + text.length)
        .putLong(holder.getExpireTime())
        .putLong(holder.getAccessTime())
        .put(text)
        .array();
  }

  private static Object decodeHolder(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    CacheValueHolder<String> holder = new CacheValueHolder<>();
    holder.setExpireTime(in.getLong());
    holder.setAccessTime(in.getLong());
    holder.setValue(new String(bytes, in.position(), in.remaining(), UTF_8));
    return holder;
  }

  static RedissonClient redissonClient(Setup setup) {
    Config config = new Config();
    config.useSingleServer().setAddress(setup.stage().redis.url());
    RedissonClient client = Redisson.create(config);
    AtExit.<AutoCloseable>close(client::shutdown);
    return client;
  }

  /** A loader, penetration protection and automatic refresh. */
  static Client jetCache(Setup setup, Duration refresh, Duration idleStop) {
    com.alicp.jetcache.Cache<String, String> cache =
        AtExit.close(
            jetCacheOnRedis(setup)
                .cachePenetrateProtect(true)
                .<String, String>loader(setup.origin()::apply)
                .refreshPolicy(
                    RefreshPolicy.newPolicy(refresh.toMillis(), MILLISECONDS)
                        .stopRefreshAfterLastAccess(idleStop.toMillis(), MILLISECONDS))
                .buildCache());
    // Its refreshes that are under way when the benchmark ends would each log an error.
    AtExit.<AutoCloseable>close(Contestant::silenceJetCache);
    return cache::get;
  }

  static void silenceJetCache() {
    ((ch.qos.logback.classic.Logger) LoggerFactory.getLogger("com.alicp"))
        .setLevel(ch.qos.logback.classic.Level.OFF);
  }

  /** A map with a TTL per entry, and that key's lock on a miss. */
  private static Client redisson(Setup setup) {
    RMapCache<String, String> map =
        redissonClient(setup).getMapCache(setup.name(), StringCodec.INSTANCE);
    return key -> {
      String value = map.get(key);
      if (value != null) {
        return value;
      }
      RLock lock = map.getLock(key);
      lock.lock();
      try {
        value = map.get(key);
        if (value == null) {
          value = setup.origin().apply(key);
          map.fastPut(key, value, setup.ttl().toMillis(), MILLISECONDS);
        }
        return value;
      } finally {
        lock.unlock();
      }
    };
  }

  /** What {@code @Cacheable(sync = true)} calls on a cache manager with this writer. */
  private static Client spring(
      Setup setup, Function<LettuceConnectionFactory, RedisCacheWriter> writer) {
    LettuceConnectionFactory connections =
        new LettuceConnectionFactory(Local.HOST, setup.stage().redis.port());
    connections.afterPropertiesSet();
    AtExit.<AutoCloseable>close(connections::destroy);
    org.springframework.cache.Cache cache =
        requireNonNull(
            RedisCacheManager.builder(writer.apply(connections))
                .cacheDefaults(
                    RedisCacheConfiguration.defaultCacheConfig()
                        .entryTtl(setup.ttl())
                        .serializeValuesWith(
                            RedisSerializationContext.SerializationPair.fromSerializer(
                                RedisSerializer.string())))
                .build()
                .getCache(setup.name()));
    return key -> requireNonNull(cache.get(key, () -> setup.origin().apply(key)));
  }
}
