package dev.keepwarm.worker.node;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.Throttle;
import dev.keepwarm.internal.redis.RedisClients;
import dev.keepwarm.internal.redis.RedisLink;
import dev.keepwarm.worker.admin.AdminServer;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.TopicPlan;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.status.FleetStatus;
import dev.keepwarm.worker.status.LagMonitor;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.io.FileUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One running worker. */
public final class Node implements AutoCloseable {
  /** What its parts share. Nothing slow may run on the timer, which renews locks. */
  record Shared(
      String name,
      WorkerConfig config,
      KafkaClients kafka,
      RedisClients.Connector connector,
      RedisLink link,
      ScheduledExecutorService timer,
      MeterRegistry meters,
      Path stateDir) {}

  private static final Logger log = LoggerFactory.getLogger(Node.class);
  private static final long PUBLISH_MS = 1_000;
  private static final AtomicInteger NODES = new AtomicInteger();

  private final Shared shared;
  private final Origins origins;
  private final PrometheusMeterRegistry prometheus =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final ScheduledExecutorService housekeeping = Threads.timer("housekeeping");
  private final CompletableFuture<Void> terminated = new CompletableFuture<>();
  private final Herald herald;
  private final LagMonitor lag;
  private @Nullable AdminServer admin;
  private @Nullable Thread starter;
  private volatile @Nullable Crew crew;
  private volatile String startProblem = "Kafka has not answered yet";
  private volatile @Nullable KeepwarmException death;
  private volatile boolean closing;

  public static Node start(
      WorkerConfig config, Map<String, Origin.Fetcher> supplied, @Nullable MeterRegistry meters) {
    return start(config, null, supplied, meters);
  }

  /** With a connector, the configuration's Redis address is not used. */
  public static Node start(
      WorkerConfig config,
      RedisClients.@Nullable Connector borrowed,
      Map<String, Origin.Fetcher> supplied,
      @Nullable MeterRegistry meters) {
    Node node = new Node(config, borrowed, supplied, meters);
    try {
      node.begin();
      return node;
    } catch (RuntimeException e) {
      node.close();
      throw e;
    }
  }

  private Node(
      WorkerConfig config,
      RedisClients.@Nullable Connector borrowed,
      Map<String, Origin.Fetcher> supplied,
      @Nullable MeterRegistry usersMeters) {
    origins = new Origins(config, supplied);
    String name = newName();
    RedisClients.Connector connector = borrowed == null ? config.redis().connector() : borrowed;
    new JvmMemoryMetrics().bindTo(prometheus);
    shared =
        new Shared(
            name,
            config,
            new KafkaClients(config.kafka(), name),
            connector,
            RedisLink.open(connector, config.redis().timeout()),
            Threads.timer("timer"),
            usersMeters == null
                ? prometheus
                : new CompositeMeterRegistry().add(prometheus).add(usersMeters),
            requireNonNullElse(
                config.stateDir(),
                Path.of(System.getProperty("java.io.tmpdir"), "keepwarm-" + UUID.randomUUID())));
    shared.meters().gauge("keepwarm.redis.up", shared.link(), link -> link.isUp() ? 1 : 0);
    herald = new Herald(shared);
    lag = new LagMonitor(config, shared.kafka(), shared.meters());
  }

  private static String newName() {
    String[] pidAndHost = ManagementFactory.getRuntimeMXBean().getName().split("@", 2);
    int number = NODES.incrementAndGet();
    return pidAndHost[1].replaceAll("[^A-Za-z0-9.-]", "-")
        + "-"
        + pidAndHost[0]
        + (number == 1 ? "" : "-" + number);
  }

  private void begin() {
    if (shared.config().admin().enabled()) {
      admin =
          new AdminServer(
              shared.config().admin(),
              new AdminServer.Sources(
                  () -> death == null,
                  this::obstacles,
                  prometheus::scrape,
                  () ->
                      FleetStatus.gather(
                          shared.config(), shared.link(), lag.latest(), lag.history())));
    }
    herald.publishSettings(null);
    Threads.every(
        housekeeping,
        PUBLISH_MS,
        () -> {
          Crew running = crew;
          herald.publishSettings(running);
          if (running != null) {
            herald.publishStatus(running, lag.latest());
          }
        });
    starter =
        Threads.start(
            "start",
            () -> {
              try {
                join(awaitTopics());
              } catch (InterruptedException | RuntimeException | Error e) {
                die("the start", e);
              }
            });
  }

  private int awaitTopics() throws InterruptedException {
    Throttle warnings = new Throttle();
    while (true) {
      Admin client = null;
      try {
        client = shared.kafka().admin();
        return new TopicPlan(shared.config()).ensure(client);
      } catch (KafkaException e) {
        if (!KafkaClients.isPassing(e)) {
          throw e;
        }
        startProblem = "Kafka at " + shared.config().kafka() + " is unreachable: " + Text.of(e);
        if (warnings.allow()) {
          log.warn("{}. Still trying", startProblem);
        }
      } finally {
        if (client != null) {
          client.close(Duration.ZERO);
        }
      }
      Thread.sleep(1_000);
    }
  }

  private synchronized void join(int partitions) {
    if (!closing) {
      Crew joining = new Crew(shared, origins, partitions);
      crew = joining;
      joining.start(this::die);
      lag.start();
    }
  }

  private void die(String part, Throwable cause) {
    if (!closing && death == null) {
      death = new KeepwarmException(part + " failed: " + Text.of(cause), cause);
      log.debug("The worker is stopping", cause);
      Threads.start("stop", this::close);
    }
  }

  /** Why it is not ready; empty if it is. */
  public List<String> obstacles() {
    Crew running = crew;
    List<String> found =
        new ArrayList<>(
            closing
                ? List.of("the worker is stopping")
                : running == null ? List.of(startProblem) : running.obstacles());
    if (!lag.isKafkaUp()) {
      found.add("Kafka is unreachable");
    }
    if (!shared.link().isUp()) {
      found.add("Redis is unreachable");
    }
    return found;
  }

  public void awaitReady(Duration limit) throws InterruptedException {
    long deadline = System.nanoTime() + limit.toNanos();
    for (List<String> obstacles = obstacles(); !obstacles.isEmpty(); obstacles = obstacles()) {
      if (closing || System.nanoTime() - deadline > 0) {
        throw requireNonNullElse(
            death,
            new KeepwarmException(
                "the worker is not ready: " + String.join("; ", obstacles), null));
      }
      Thread.sleep(20);
    }
  }

  public void awaitTermination() throws InterruptedException {
    try {
      terminated.get();
    } catch (ExecutionException e) {
      throw requireNonNull(death);
    }
  }

  public CompletionStage<Void> termination() {
    return terminated.minimalCompletionStage();
  }

  public int adminPort() {
    return admin == null ? -1 : admin.port();
  }

  public String name() {
    return shared.name();
  }

  @Override
  public synchronized void close() {
    if (closing) {
      return;
    }
    closing = true;
    try {
      if (starter != null) {
        starter.interrupt();
      }
      housekeeping.shutdownNow();
      lag.close();
      if (crew != null) {
        crew.close();
      }
      herald.withdraw();
      origins.close();
      shared.link().close();
      shared.timer().shutdownNow();
      if (admin != null) {
        admin.close();
      }
      if (shared.config().stateDir() == null) {
        FileUtils.deleteQuietly(shared.stateDir().toFile());
      }
    } finally {
      if (death == null) {
        terminated.complete(null);
      } else {
        terminated.completeExceptionally(death);
      }
    }
  }
}
