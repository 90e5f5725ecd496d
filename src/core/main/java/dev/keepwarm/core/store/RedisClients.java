package dev.keepwarm.core.store;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.SslOptions;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.ClusterTopologyRefreshOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.event.DefaultEventPublisherOptions;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.Delay;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes Lettuce clients that fail fast and recover fast, which Lettuce's defaults do not. */
public final class RedisClients {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);
  private static final int MAX_QUEUED_COMMANDS = 500_000;

  private RedisClients() {}

  /**
   * A way to open connections, and to free what is behind them.
   *
   * @param findMasters asks a Cluster which node serves which slot
   * @param hashTags whether a key's lock and markers are named so as to share its slot
   */
  public record Connector(
      Supplier<StatefulConnection<byte[], byte[]>> open,
      Supplier<CompletionStage<Void>> findMasters,
      boolean cluster,
      boolean hashTags,
      Runnable shutdown) {
    /** Cluster always has them. A proxy in front of shards needs them too. */
    public Connector withHashTags(boolean wanted) {
      return new Connector(open, findMasters, cluster, cluster || wanted, shutdown);
    }

    Connector withShutdown(Runnable other) {
      return new Connector(open, findMasters, cluster, hashTags, other);
    }

    public static Connector borrowing(RedisClient client, @Nullable RedisURI uri) {
      return new Connector(
          () ->
              uri == null
                  ? client.connect(ByteArrayCodec.INSTANCE)
                  : client.connect(ByteArrayCodec.INSTANCE, uri),
          () -> completedFuture(null),
          false,
          false,
          () -> {});
    }

    /** Asks for the client each time that it connects or looks for masters. */
    public static Connector borrowing(Supplier<? extends AbstractRedisClient> clients) {
      Supplier<Connector> current =
          () -> {
            AbstractRedisClient client = clients.get();
            return client instanceof RedisClusterClient nodes
                ? borrowing(nodes)
                : borrowing((RedisClient) client, null);
          };
      boolean cluster = current.get().cluster();
      return new Connector(
          () -> current.get().open().get(),
          () -> current.get().findMasters().get(),
          cluster,
          cluster,
          () -> {});
    }

    public static Connector borrowing(RedisClusterClient client) {
      return new Connector(
          () -> {
            client.refreshPartitions();
            return client.connect(ByteArrayCodec.INSTANCE);
          },
          client::refreshPartitionsAsync,
          true,
          true,
          () -> {});
    }
  }

  /** Parses a URL. A refusal does not repeat it, as it may hold a password. */
  public static RedisURI parse(String url) {
    try {
      return RedisURI.create(url);
    } catch (RuntimeException e) {
      throw new IllegalArgumentException(
          "expected a URL such as redis://host:6379, rediss://user:password@host:6380 or redis-sentinel://host:26379#master, with special characters percent-encoded");
    }
  }

  /** A connector with a client of its own. Outside Cluster there is exactly one address. */
  public static Connector create(List<RedisURI> addresses, boolean cluster, SslOptions tls) {
    return create(addresses, cluster, tls, addresses);
  }

  /**
   * The same for servers that were found through others, whose names their certificates may have.
   */
  public static Connector create(
      List<RedisURI> addresses, boolean cluster, SslOptions tls, List<RedisURI> foundThrough) {
    for (RedisURI uri : addresses) {
      uri.setTimeout(CONNECT_TIMEOUT);
      uri.getSentinels().forEach(sentinel -> sentinel.setTimeout(Duration.ofSeconds(2)));
    }
    ClientResources resources =
        ClientResources.builder()
            .nettyCustomizer(new SharedFlushes(TlsNames.of(foundThrough)))
            .reconnectDelay(
                Delay.exponential(Duration.ofMillis(10), Duration.ofMillis(500), 2, MILLISECONDS))
            .build();
    ClientOptions options =
        ClientOptions.builder()
            .disconnectedBehavior(ClientOptions.DisconnectedBehavior.REJECT_COMMANDS)
            .requestQueueSize(MAX_QUEUED_COMMANDS)
            // RedisLink times every command itself.
            .timeoutOptions(TimeoutOptions.builder().timeoutCommands(false).build())
            .socketOptions(
                SocketOptions.builder()
                    .connectTimeout(Duration.ofSeconds(2))
                    .keepAlive(true)
                    .build())
            .sslOptions(tls)
            .build();
    if (!cluster) {
      RedisClient client = RedisClient.create(resources, addresses.get(0));
      client.setOptions(options);
      return owning(Connector.borrowing(client, null), client, resources);
    }
    RedisClusterClient client = RedisClusterClient.create(resources, addresses);
    client.setOptions(
        ClusterClientOptions.builder(options)
            .topologyRefreshOptions(
                ClusterTopologyRefreshOptions.builder()
                    .enablePeriodicRefresh(Duration.ofSeconds(10))
                    .adaptiveRefreshTriggersTimeout(Duration.ofSeconds(1))
                    .refreshTriggersReconnectAttempts(2)
                    .build())
            .build());
    return owning(Connector.borrowing(client), client, resources);
  }

  /**
   * A client with the threads and the options of another, whose commands share their writes. The
   * caller shuts it down, and its resources too.
   */
  public static RedisClient beside(RedisClient other, RedisURI address) {
    ClientResources resources = other.getResources();
    RedisClient client =
        RedisClient.create(
            resources
                .mutate()
                // What is given to the builder is not shut down with its result.
                .eventLoopGroupProvider(resources.eventLoopGroupProvider())
                .eventExecutorGroup(resources.eventExecutorGroup())
                .timer(resources.timer())
                .commandLatencyRecorder(resources.commandLatencyRecorder())
                .commandLatencyPublisherOptions(DefaultEventPublisherOptions.disabled())
                .nettyCustomizer(new SharedFlushes(resources.nettyCustomizer()))
                .build(),
            address);
    client.setOptions(other.getOptions());
    return client;
  }

  private static Connector owning(
      Connector connector, AbstractRedisClient client, ClientResources resources) {
    return connector.withShutdown(
        () -> {
          client.shutdown(0, 2, SECONDS);
          resources.shutdown(0, 2, SECONDS).awaitUninterruptibly(3, SECONDS);
        });
  }
}
