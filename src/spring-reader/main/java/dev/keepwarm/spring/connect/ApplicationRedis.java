package dev.keepwarm.spring.connect;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.store.RedisClients;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.ReadFrom;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import java.lang.reflect.Method;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.aop.scope.ScopedObject;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.context.Lifecycle;
import org.springframework.context.Phased;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * A Lettuce client for the application's Redis: its own, or one with the settings of its Jedis or
 * Redisson. It is asked for again on each reconnect, as Spring makes a new one when a context
 * restarts.
 */
public final class ApplicationRedis
    implements Supplier<AbstractRedisClient>, Lifecycle, Phased, DisposableBean {
  private static final Logger log = LoggerFactory.getLogger(ApplicationRedis.class);
  private static final String JEDIS =
      "org.springframework.data.redis.connection.jedis.JedisConnectionFactory";
  private static final String REDISSON =
      "org.redisson.spring.data.connection.RedissonConnectionFactory";

  private final RedisConnectionFactory factory;
  private final LettuceConnectionFactory lettuce;
  private final List<RedisURI> listedNodes;
  private final Throttle warnings = new Throttle();

  /** The latest client that was made on the application's threads. */
  private @Nullable Twin twin;

  private record Twin(RedisClient of, RedisURI address, RedisClient client) {}

  /**
   * Throws an {@link UnsupportedSetupException} unless it is clear which Redis the application
   * uses.
   */
  public ApplicationRedis(BeanFactory beans) {
    RedisConnectionFactory primary =
        beans.getBeanProvider(RedisConnectionFactory.class).getIfUnique();
    if (primary == null) {
      throw new UnsupportedSetupException("the application has no primary RedisConnectionFactory");
    }
    factory = primary;
    // A class with its own getConnection may choose a server or a database for each caller.
    String driver =
        factory instanceof ScopedObject
            ? ""
            : ClassUtils.getMethod(ClassUtils.getUserClass(factory), "getConnection")
                .getDeclaringClass()
                .getName();
    if (driver.equals(LettuceConnectionFactory.class.getName())) {
      lettuce = (LettuceConnectionFactory) factory;
    } else if (driver.equals(JEDIS) || driver.equals(REDISSON)) {
      lettuce =
          driver.equals(JEDIS)
              ? OtherDrivers.ofJedis(factory, beans)
              : OtherDrivers.ofRedisson(factory, beans);
      lettuce.afterPropertiesSet();
    } else {
      throw new UnsupportedSetupException(
          "Keepwarm cannot tell which Redis is behind "
              + ClassUtils.getUserClass(factory).getName());
    }
    listedNodes =
        PrivateFields.find(lettuce, "configuration", RedisStaticMasterReplicaConfiguration.class)
                == null
            ? List.of()
            : PrivateFields.require(
                    lettuce, "configuration", RedisStaticMasterReplicaConfiguration.class)
                .getNodes()
                .stream()
                .map(this::address)
                .toList();
  }

  private RedisURI address(RedisStandaloneConfiguration node) {
    Method method =
        ReflectionUtils.findMethod(
            LettuceConnectionFactory.class,
            "createRedisURIAndApplySettings",
            String.class,
            int.class);
    if (method == null) {
      throw new UnsupportedSetupException(
          "this version of Spring Data Redis does not give the address of a listed node");
    }
    ReflectionUtils.makeAccessible(method);
    return (RedisURI)
        requireNonNull(
            ReflectionUtils.invokeMethod(method, lettuce, node.getHostName(), node.getPort()));
  }

  public RedisConnectionFactory factory() {
    return factory;
  }

  /**
   * Whether the client is the application's own, so that what fails for Keepwarm fails for it too.
   */
  public boolean isBorrowed() {
    return factory instanceof LettuceConnectionFactory;
  }

  public boolean readsFromReplicas() {
    return lettuce
        .getClientConfiguration()
        .getReadFrom()
        .filter(from -> !from.equals(ReadFrom.UPSTREAM))
        .isPresent();
  }

  @Override
  public AbstractRedisClient get() {
    AbstractRedisClient client;
    try {
      client = lettuce.getRequiredNativeClient();
    } catch (IllegalStateException e) {
      throw new RedisConnectionException("the application's connection factory is not running", e);
    }
    if (!(client instanceof RedisClient shared)) {
      return client;
    }
    RedisURI address =
        listedNodes.isEmpty()
            ? PrivateFields.find(shared, "redisURI", RedisURI.class)
            : master(shared);
    return address == null ? shared : twinOf(shared, address);
  }

  private synchronized RedisClient twinOf(RedisClient shared, RedisURI address) {
    if (twin == null || !twin.of().equals(shared) || !twin.address().equals(address)) {
      stop();
      twin = new Twin(shared, address, RedisClients.beside(shared, address));
    }
    return twin.client();
  }

  /** With a list of nodes, Spring's client has no address. */
  private RedisURI master(RedisClient shared) {
    return listedNodes.stream()
        .filter(uri -> isMaster(shared, uri))
        .findFirst()
        .orElse(listedNodes.get(0));
  }

  private boolean isMaster(RedisClient client, RedisURI uri) {
    try (StatefulRedisConnection<String, String> node = client.connect(uri)) {
      return node.sync().role().get(0).equals("master");
    } catch (RedisException e) {
      if (warnings.allow()) {
        log.warn(
            "Redis at {}:{} does not say its role: {}", uri.getHost(), uri.getPort(), Text.of(e));
      }
      return false;
    }
  }

  @Override
  public void start() {}

  /**
   * Its connections close with the application's own. If their threads have ended, nothing else
   * would end the wait.
   */
  @Override
  public synchronized void stop() {
    if (twin != null) {
      twin.client()
          .shutdownAsync(0, 2, SECONDS)
          .exceptionally(error -> null)
          .completeOnTimeout(null, 3, SECONDS)
          .join();
      var unused = twin.client().getResources().shutdown(0, 2, SECONDS);
      twin = null;
    }
  }

  @Override
  public synchronized boolean isRunning() {
    return twin != null;
  }

  /** It stops just before the factory, which may take the threads with it. */
  @Override
  public int getPhase() {
    return lettuce.getPhase() + 1;
  }

  @Override
  public void destroy() {
    stop();
    if (!isBorrowed()) {
      lettuce.destroy();
    }
  }
}
