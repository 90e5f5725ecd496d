package dev.keepwarm.dev;

import dev.keepwarm.worker.kafka.Broker;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/** A real Kafka broker, in this process or in a container. It creates no topics by itself. */
public final class LocalKafka implements AutoCloseable {
  private static final String IN_A_CONTAINER =
      "export LOG_DIR=$PWD/logs; /opt/kafka/bin/kafka-storage.sh format --ignore-formatted --config \"$0\" --cluster-id \"$1\" && exec /opt/kafka/bin/kafka-server-start.sh \"$0\"";

  private final int port;
  private final int ownPort = Local.freePort();
  private final String ownServers = Local.HOST + ":" + ownPort;
  private final Path folder = Local.folder("kafka");
  private final String id = Uuid.randomUuid().toString();
  private final Broker broker;
  private @Nullable ServerProcess container;

  public LocalKafka(int port) {
    this(port, Map.of());
  }

  /** Starts one. Clients use the listener named CLIENT; the broker talks to itself on another. */
  public LocalKafka(int port, Map<String, String> overrides) {
    this.port = port;
    int controller = Local.freePort();
    Map<String, String> settings = new HashMap<>();
    settings.put(
        "listeners",
        "CLIENT://"
            + servers()
            + ",BROKER://"
            + ownServers
            + ",CONTROLLER://"
            + Local.HOST
            + ":"
            + controller);
    settings.putAll(overrides);
    settings.computeIfPresent(
        "advertised.listeners", (name, clients) -> clients + ",BROKER://" + ownServers);
    broker = new Broker(folder, ownPort, controller, settings);
    AtExit.close(this);
    start();
  }

  public synchronized void start() {
    try {
      if (ServerProcess.areContainers()) {
        container =
            ServerProcess.start(
                "apache/kafka:4.1.0",
                List.of("sh", "-c", IN_A_CONTAINER, broker.writeSettings().toString(), id),
                folder,
                "Kafka Server started");
      } else {
        var unused = broker.format();
        broker.start();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public synchronized void stop() {
    Optional.ofNullable(container).ifPresent(ServerProcess::close);
    broker.stop();
  }

  /** The listener that the broker itself uses, which is never secured. */
  public String ownServers() {
    return ownServers;
  }

  public String servers() {
    return Local.HOST + ":" + port;
  }

  @Override
  public void close() {
    AtExit.forget(this);
    stop();
    Local.delete(folder);
  }

  /** Runs a broker on this port, for a process whose own Kafka libraries are of another version. */
  public static void main(String[] arguments) throws InterruptedException {
    System.out.println("Kafka is at " + new LocalKafka(Integer.parseInt(arguments[0])).servers());
    Thread.currentThread().join();
  }
}
