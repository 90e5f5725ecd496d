package dev.keepwarm;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.events.KafkaReporter;
import dev.keepwarm.core.events.Reporter;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.MemoryBackend;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.core.store.RedisClients;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.feed.jdbc.FollowedDatabase;
import dev.keepwarm.internal.reader.ClientRuntime;
import dev.keepwarm.internal.reader.FollowedDataSource;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import java.time.Duration;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.jspecify.annotations.Nullable;

/**
 * The connections that a service's caches share. Thread-safe; build one and close it at shutdown.
 *
 * <pre>{@code
 * Keepwarm keepwarm = Keepwarm.builder().redis("redis://localhost:6379").kafka("localhost:9092").build();
 * WarmCache<Product> products = keepwarm.cache("product", Codec.json(Product.class))
 *     .ttl(Duration.ofMinutes(10))
 *     .loader(database::findProduct)
 *     .build();
 * }</pre>
 */
public final class Keepwarm implements AutoCloseable {
  private final ClientRuntime runtime;

  private Keepwarm(ClientRuntime runtime) {
    this.runtime = runtime;
  }

  public static Builder builder() {
    return new Builder();
  }

  /**
   * A client for unit tests, whose caches are in this process's memory. It needs no server. TTLs
   * have no jitter, and nothing is rebuilt ahead of its expiry.
   */
  public static Keepwarm inMemory() {
    return inMemory(InstantSource.system());
  }

  /** As {@link #inMemory()}, with values that expire by this time. */
  public static Keepwarm inMemory(InstantSource time) {
    return new Keepwarm(
        new ClientRuntime(new MemoryBackend(requireNonNull(time, "time")), Reporter.NONE, () -> 1));
  }

  /**
   * Invalidates every value that has this tag, in every cache of the namespace, and voids the loads
   * in flight that turn out to have it. Its time grows with the tag's keys alone.
   *
   * @throws WriteUnconfirmedException if it did not finish
   */
  public void invalidateTag(String tag) {
    runtime.invalidateTag(requireNonNull(tag, "tag"));
  }

  /** Starts to describe a cache. Its name is the one in the workers' configuration. */
  public <V> CacheBuilder<V> cache(String name, Codec<V> codec) {
    return new CacheBuilder<>(
        runtime, Limits.checkName("the cache's name", name), requireNonNull(codec, "codec"));
  }

  /**
   * Follows a PostgreSQL, MySQL or MariaDB database. Use the source that it returns for loads and
   * for writes, and pass it to {@link CacheBuilder#follow}. The feed is read with this source's
   * address and login.
   *
   * @param application the same in all instances that share these caches
   * @throws IllegalArgumentException with the remedy, if the database is not set up for a feed. One
   *     that is down is no error.
   */
  public DataSource follow(String application, DataSource source) {
    return follow(application, source, source);
  }

  /** The same, where the feed is read with the address and the login of another source. */
  public DataSource follow(String application, DataSource source, DataSource feed) {
    return new FollowedDataSource(
            requireNonNull(source, "source"),
            runtime.follow(
                source,
                new FollowedDatabase.Access(
                    requireNonNull(application, "application"),
                    requireNonNull(feed, "feed"),
                    null,
                    null,
                    null)))
        .asProxy();
  }

  /** Whether the connection to Redis is open. While it is not, reads go to their loaders. */
  public boolean isRedisUp() {
    return runtime.isRedisUp();
  }

  /** Whether Kafka is configured and the last report, if there was one, reached it. */
  public boolean isReporting() {
    return runtime.isReporting();
  }

  /** For integrations such as the Spring starter: the implementation, which is not API. */
  public <T> T unwrap(Class<T> type) {
    return type.cast(runtime);
  }

  /**
   * Gives running loads half a second to land, fails the reads that still wait, sends the last
   * reports, and frees connections and threads. A borrowed client stays open.
   */
  @Override
  public void close() {
    runtime.close();
  }

  /** Where Redis and Kafka are. Only Redis is required. */
  public static final class Builder {
    private @Nullable Supplier<RedisClients.Connector> redis;
    private SslOptions tls = SslOptions.create();
    private SettingValues settings = SettingValues.DEFAULTS;
    private boolean hashTags;
    private Clock clock = Clock.SYSTEM;
    private DoubleSupplier uniform = () -> 1 - ThreadLocalRandom.current().nextDouble();
    private final Map<String, Object> kafka = new HashMap<>();
    private Namespace namespace = Namespace.DEFAULT;

    private Builder() {}

    /** A {@code redis://}, {@code rediss://} or {@code redis-sentinel://} URL. */
    public Builder redis(String url) {
      return own(List.of(RedisClients.parse(url)), false);
    }

    /** The application's own client, created with an address. Keepwarm opens its own connection. */
    public Builder redis(RedisClient client) {
      return borrow(RedisClients.Connector.borrowing(client, null));
    }

    /** The application's own client, and the address to connect it to. */
    public Builder redis(RedisClient client, RedisURI uri) {
      return borrow(RedisClients.Connector.borrowing(client, uri));
    }

    /**
     * The application's own Cluster client. Its topology is refreshed when a node is unreachable.
     */
    public Builder redis(RedisClusterClient client) {
      return borrow(RedisClients.Connector.borrowing(client));
    }

    /** The application's own client of either kind, asked for again on each reconnect. */
    public Builder redis(Supplier<? extends AbstractRedisClient> client) {
      return borrow(RedisClients.Connector.borrowing(client));
    }

    /** The URLs of one or more nodes of a Redis Cluster. */
    public Builder redisCluster(String url, String... more) {
      return own(
          Stream.concat(Stream.of(url), Stream.of(more)).map(RedisClients::parse).toList(), true);
    }

    /** A private CA or a client certificate for {@code rediss://}. Not for a borrowed client. */
    public Builder redisTls(SslOptions options) {
      tls = requireNonNull(options, "options");
      return this;
    }

    /**
     * For a sharded Redis behind one endpoint, such as Redis Enterprise: names each key's lock and
     * markers so that they are on its shard. It must match the workers' {@code redis.hashTags}.
     */
    public Builder redisHashTags(boolean value) {
      hashTags = value;
      return this;
    }

    /** The limit for one Redis command; 1 s by default. */
    public Builder redisTimeout(Duration timeout) {
      settings = settings.with(Settings.REDIS_TIMEOUT, timeout);
      return this;
    }

    /** Reports reads to the fleet. Without this, the lock and the backstop work alone. */
    public Builder kafka(String bootstrapServers) {
      return kafkaProperties(Map.of(ProducerConfig.BOOTSTRAP_SERVERS_CONFIG, bootstrapServers));
    }

    /** Further producer properties, such as those for SASL and TLS. */
    public Builder kafkaProperties(Map<String, ?> properties) {
      kafka.putAll(properties);
      return this;
    }

    /** The workers' {@code namespace}; "keepwarm" by default. */
    public Builder namespace(String name) {
      namespace = new Namespace(name);
      return this;
    }

    /**
     * Connects. Succeeds even if Redis or Kafka is down: both are retried in the background.
     *
     * @throws KeepwarmException if Redis is older than version 7
     */
    public Keepwarm build() {
      if (redis == null) {
        throw new IllegalStateException("redis is not set: call redis(...) or redisCluster(...)");
      }
      RedisBackend backend =
          new RedisBackend(
                  redis.get().withHashTags(hashTags),
                  settings.get(Settings.REDIS_TIMEOUT),
                  namespace,
                  clock,
                  RedisLink.Logging.WARN)
              .requireSupported(why -> new KeepwarmException(why, null));
      Reporter reporter;
      try {
        reporter =
            kafka.isEmpty() ? Reporter.NONE : new KafkaReporter(kafka, namespace.accessEvents());
      } catch (RuntimeException e) {
        backend.close();
        throw e;
      }
      return new Keepwarm(new ClientRuntime(backend, reporter, uniform));
    }

    Builder clock(Clock value) {
      clock = value;
      return this;
    }

    Builder uniform(DoubleSupplier value) {
      uniform = value;
      return this;
    }

    private Builder own(List<RedisURI> addresses, boolean cluster) {
      redis = () -> RedisClients.create(addresses, cluster, tls);
      return this;
    }

    private Builder borrow(RedisClients.Connector connector) {
      redis = () -> connector;
      return this;
    }
  }
}
