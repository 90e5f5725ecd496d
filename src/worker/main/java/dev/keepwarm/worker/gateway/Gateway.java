package dev.keepwarm.worker.gateway;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.guard.Guards;
import dev.keepwarm.worker.http.HttpPort;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.Outbox;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Peers;
import dev.keepwarm.worker.registry.Registry;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The gateway's port. */
public final class Gateway implements AutoCloseable {
  /**
   * What it borrows from its worker.
   *
   * @param loadHere has this worker's rebuilder load a key, and ends with the obstacle if it cannot
   * @param fleetIsUp whether a report is likely to lead to a load
   * @param outbox null while Kafka is known to be away
   */
  public record Context(
      Registry registry,
      Peers peers,
      KafkaClients kafka,
      Guards guards,
      BiFunction<CacheRuntime, String, CompletableFuture<Optional<String>>> loadHere,
      Predicate<CacheConfig> paused,
      BooleanSupplier fleetIsUp,
      Supplier<@Nullable Outbox> outbox) {}

  /** Past its limit it accepts so many more connections, to tell them that it is full. */
  private static final int SPARE_CONNECTIONS = 256;

  private final HttpPort server;
  private final ValueReader values;
  private final Routes routes;
  private final Duration drain;

  public Gateway(Context worker, WorkerConfig.Gateway config) {
    server =
        new HttpPort("gateway", config.host(), config.settings().get(WorkerSettings.GATEWAY_PORT));
    IntSupplier connections =
        server.limitConnections(
            config.settings().get(WorkerSettings.MAX_CONNECTIONS) + SPARE_CONNECTIONS);
    values = new ValueReader(worker);
    routes = new Routes(worker, config, values, connections, server::isLoopback);
    drain = config.settings().get(WorkerSettings.GATEWAY_DRAIN);
    try {
      server.serve(server.graceful(routes));
    } catch (KeepwarmException e) {
      values.close();
      throw e;
    }
  }

  /** Call it once Kafka has answered. */
  public void connect() {
    values.connect();
  }

  public int port() {
    return server.port();
  }

  /**
   * Goes on serving while load balancers learn that it is stopping, and asks its clients to connect
   * anew.
   */
  public void drain() {
    routes.drain();
    try {
      Thread.sleep(drain.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Gives the requests in progress three seconds. */
  @Override
  public void close() {
    server.close();
    values.close();
  }
}
