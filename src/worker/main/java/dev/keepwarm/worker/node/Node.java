package dev.keepwarm.worker.node;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.ThreadScheduler;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.ConfigException;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.gateway.Gateway;
import dev.keepwarm.worker.guard.Guards;
import dev.keepwarm.worker.http.AdminRoutes;
import dev.keepwarm.worker.http.HttpPort;
import dev.keepwarm.worker.invalidation.Invalidators;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.rebuilder.Rebuilds;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.RebuildResult;
import dev.keepwarm.worker.records.WorkerStatus;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Peers;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.Reloader;
import dev.keepwarm.worker.renewal.MemoryWatch;
import dev.keepwarm.worker.renewal.Renewals;
import dev.keepwarm.worker.status.Explanation;
import dev.keepwarm.worker.status.FleetSurvey;
import dev.keepwarm.worker.status.KafkaView;
import dev.keepwarm.worker.status.LagMonitor;
import dev.keepwarm.worker.status.MetricHelp;
import dev.keepwarm.worker.status.OwnHealth;
import dev.keepwarm.worker.status.StatusPublisher;
import io.lettuce.core.RedisException;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.io.FileUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One running worker. */
public final class Node implements AutoCloseable {
  /**
   * What its components share.
   *
   * @param config the main file's, which does not change
   * @param redis the main one
   */
  record Shared(
      String name,
      WorkerConfig config,
      Registry registry,
      Peers peers,
      KafkaClients kafka,
      RedisBackend redis,
      Path stateDir) {}

  private static final Logger log = LoggerFactory.getLogger(Node.class);
  private static final Duration HOUSEKEEPING = ofSeconds(1);
  private static final String STUCK = "the planner makes no progress";
  private static final AtomicInteger NODES = new AtomicInteger();

  private final Shared shared;
  private final Registry registry;
  private final @Nullable OwnBroker ownBroker;
  private final Reloader reloader;
  private final PrometheusMeterRegistry prometheus =
      MetricHelp.addTo(new PrometheusMeterRegistry(PrometheusConfig.DEFAULT));
  private final ThreadScheduler housekeeping;

  /** Each of these can block, and must not hold up the posts that show that the worker lives. */
  private final ThreadScheduler checks;

  private final ThreadScheduler surveys;
  private final ThreadScheduler reloads;
  private final OwnHealth health;
  private final Guards guards;
  private final KafkaComponents.Loading loading;
  private final CompletableFuture<Void> terminated = new CompletableFuture<>();
  private final StatusPublisher publisher;
  private final LagMonitor lag;
  private @Nullable HttpPort admin;
  private volatile @Nullable Gateway gateway;
  private @Nullable Thread starter;
  private volatile @Nullable Admin kafkaAdmin;
  private volatile @Nullable Admission admission;
  private volatile @Nullable KafkaComponents components;
  private volatile String startProblem = "Kafka has not answered yet";
  private volatile @Nullable String kafkaStartProblem;
  private volatile @Nullable KeepwarmException death;
  private final AtomicBoolean dying = new AtomicBoolean();

  private volatile boolean hasWorked;
  private volatile boolean hasBeenReady;
  private volatile boolean closing;

  public static Node start(
      WorkerConfig config,
      Map<String, Origin.Fetcher> supplied,
      @Nullable MeterRegistry meters,
      Clock clock) {
    Node node = new Node(config, supplied, meters, clock);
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
      Map<String, Origin.Fetcher> supplied,
      @Nullable MeterRegistry usersMeters,
      Clock clock) {
    // The labels and the removal of meters are this worker's alone, and not the user's registry's.
    registry =
        new Registry(
            config,
            supplied,
            usersMeters == null
                ? prometheus
                : new CompositeMeterRegistry().add(prometheus).add(usersMeters),
            clock);
    String name = newName();
    RedisBackend backend;
    Peers peers;
    try {
      registry.connect();
      backend = registry.mainRedis().requireSupported(why -> new KeepwarmException(why, null));
      peers = new Peers(name, config.namespace(), backend);
      if (!config.kafka().isOwn()) {
        Futures.awaitQuietly(peers.tick(), config.redis().timeout());
      }
      reloader = new Reloader(registry, peers, backend.scheduler());
    } catch (RuntimeException e) {
      registry.close();
      throw e;
    }
    new JvmMemoryMetrics().bindTo(prometheus);
    new JvmThreadMetrics().bindTo(prometheus);
    OwnBroker own =
        config.kafka().isOwn() ? new OwnBroker(requireNonNull(config.stateDir()), backend) : null;
    ownBroker = own;
    shared =
        new Shared(
            name,
            config,
            registry,
            peers,
            new KafkaClients(
                () ->
                    own == null ? config.kafka() : new WorkerConfig.Kafka(own.servers(), Map.of()),
                name),
            backend,
            requireNonNullElse(
                config.stateDir(),
                Path.of(System.getProperty("java.io.tmpdir"), "keepwarm-" + UUID.randomUUID())));
    registry.servers.attach(
        server -> {
          registry.meters.gauge(
              "keepwarm.redis.up", server.tags, server.redis(), redis -> redis.isUp() ? 1 : 0);
          registry.meters.gauge(
              "keepwarm.clock.offset.seconds",
              server.tags,
              server.redis(),
              redis -> redis.clockOffsetMs() / 1000.0);
          return server;
        });
    publisher = new StatusPublisher(name, registry, peers, reloader);
    guards = new Guards(registry, name);
    MemoryWatch memory = new MemoryWatch(registry);
    Invalidators invalidators =
        new Invalidators(
            registry,
            event -> joined().ifPresent(running -> Futures.detach(running.announce(event))));
    Renewals renewals = new Renewals(registry, guards, memory, invalidators);
    loading =
        new KafkaComponents.Loading(
            guards,
            memory,
            renewals,
            new Rebuilds(
                registry,
                guards,
                renewals,
                LoadMemory.fifthOfHeap(),
                this::publish,
                this::isPaused),
            invalidators);
    housekeeping = new ThreadScheduler("housekeeping", clock);
    checks = new ThreadScheduler("health", clock);
    surveys = new ThreadScheduler("survey", clock);
    reloads = new ThreadScheduler("reload", clock);
    health = new OwnHealth(name, registry, reloader);
    lag = new LagMonitor(registry::config, registry.meters, backend.scheduler());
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
          AdminRoutes.serve(
              shared.config().admin(),
              new AdminRoutes.Sources(
                  () ->
                      death != null
                          ? "a part of the worker has died"
                          : health.isStuck() ? STUCK : null,
                  this::obstacles,
                  this::gatewayObstacles,
                  prometheus::scrape,
                  () ->
                      FleetSurvey.take(registry.config(), shared.redis(), kafkaView(), ownStatus()),
                  this::explain));
    }

    String waits = ownBroker == null ? null : ownBroker.claim();
    if (waits == null) {
      startWork();
    }
    starter =
        Threads.start(
            "start",
            () -> {
              try {
                if (waits != null) {
                  awaitLease(requireNonNull(ownBroker), waits);
                }
                start();
              } catch (InterruptedException | IOException | RuntimeException | Error e) {
                die("the start", e);
              }
            });
  }

  /** Meanwhile it does nothing but answer its probes. */
  private void awaitLease(OwnBroker own, String first) throws InterruptedException {
    log.warn("This worker waits, as {}", first);
    for (String waits = first; waits != null; waits = own.claim()) {
      startProblem = waits;
      Thread.sleep(1_000);
    }
    startProblem = "its own broker is starting";
    startWork();
  }

  private synchronized void startWork() {
    if (closing) {
      return;
    }
    hasWorked = true;
    Optional.ofNullable(ownBroker).ifPresent(own -> own.keepLease(lost -> die("the lease", lost)));
    loading.memory().start();
    loading.renewals().start();
    WorkerConfig.Gateway gatewayConfig = shared.config().gateway();
    if (gatewayConfig != null) {
      gateway =
          new Gateway(
              new Gateway.Context(
                  registry,
                  shared.peers(),
                  shared.kafka(),
                  guards,
                  loading.rebuilds()::loadHere,
                  this::isPaused,
                  () -> components != null && lag.isKafkaUp(),
                  () ->
                      joined()
                          .filter(running -> lag.isKafkaUp())
                          .map(KafkaComponents::gatewaysOutbox)
                          .orElse(null)),
              gatewayConfig);
    }
    publisher.publishSettings(null);
    Runnable compare = () -> Futures.detach(shared.peers().tick());
    compare.run();
    housekeeping.every(Peers.TICK, compare);
    if (!shared.config().includes().patterns().isEmpty()) {
      reloads.every(Reloader.PERIOD, reloader::reload);
    }
    checks.every(HOUSEKEEPING, () -> health.check(kafkaView(), components));
    surveys.every(
        HOUSEKEEPING, () -> joined().map(KafkaComponents::planner).ifPresent(publisher::survey));
    housekeeping.every(
        HOUSEKEEPING,
        () -> {
          publisher.publishSettings(components);
          post();
        });
    housekeeping.every(Duration.ofMinutes(1), publisher::tidy);
    housekeeping.every(Guards.TICK, guards::tick);
  }

  private Optional<KafkaComponents> joined() {
    return Optional.ofNullable(components);
  }

  private boolean isPaused(CacheConfig cache) {
    return joined().filter(running -> running.isPaused(cache)).isPresent();
  }

  /** Until it has joined, its loads are the gateway's, of which no planner waits to hear. */
  private CompletableFuture<?> publish(RebuildResult result) {
    KafkaComponents running = components;
    return running == null ? completedFuture(true) : running.publish(result);
  }

  private KafkaView kafkaView() {
    KafkaComponents running = components;
    return running == null
        ? new KafkaView(null, kafkaStartProblem, List.of(), List.of(), null)
        : lag.view(running.pausedTargets());
  }

  private WorkerStatus ownStatus() {
    return publisher.status(components, kafkaView(), health.problems());
  }

  private void post() {
    Futures.detach(publisher.post(ownStatus()));
  }

  private Explanation explain(KeyId id) {
    Admin client = kafkaAdmin;
    if (client == null || !kafkaView().isCurrent()) {
      throw new KafkaException(
          kafkaView().outage() == null
              ? "this worker is still starting; try again in a moment"
              : "Kafka is unreachable, and it holds what the planner knows of each key");
    }
    WorkerConfig config = registry.config();
    CacheRuntime cache = registry.caches.named(config.cache(id.cache()).name());
    return Explanation.of(
        config,
        id,
        shared.kafka(),
        client,
        cache == null ? shared.redis() : cache.redis(),
        shared.redis());
  }

  /** Waits for Kafka and Redis, however long, and joins the fleet. */
  private void start() throws InterruptedException, IOException {
    String ownLog = ownBroker == null ? null : ownBroker.start();
    Throttle warnings = new Throttle();
    while (true) {
      try {
        Admin client = kafkaAdmin == null ? shared.kafka().admin() : kafkaAdmin;
        kafkaAdmin = client;
        Admission entry = new Admission(shared, client);
        admission = entry;
        join(entry.prepare(), client);
        mendGap(ownLog);
        entry.confirm();
        return;
      } catch (KafkaException | RedisException e) {
        if (components != null || (e instanceof KafkaException && !KafkaClients.isPassing(e))) {
          throw e;
        }
        kafkaStartProblem = e instanceof KafkaException ? Text.of(e) : null;
        startProblem =
            (e instanceof KafkaException
                    ? "Kafka at " + shared.config().kafka() + " is unreachable: "
                    : "Redis cannot say who else is in the fleet: ")
                + Text.of(e);
        if (warnings.allow()) {
          log.warn("{}. Still trying", startProblem);
        }
      }
      Thread.sleep(1_000);
    }
  }

  private void mendGap(@Nullable String ownLog) throws InterruptedException {
    while (!closing) {
      try {
        LogGap.mend(ownLog, registry, loading.invalidators());
        Optional.ofNullable(ownBroker).ifPresent(own -> own.settle(requireNonNull(ownLog)));
        return;
      } catch (RedisException e) {
        Thread.sleep(1_000);
      }
    }
  }

  private synchronized void join(int partitions, Admin client) {
    if (!closing) {
      KafkaComponents joining =
          new KafkaComponents(shared, loading, partitions, client, lag::isKafkaUp);
      components = joining;
      // On the board before it is in a group, so that no other worker takes it for a stranger.
      post();

      joining.start(this::die);
      lag.start(client);
      Optional.ofNullable(gateway).ifPresent(Gateway::connect);
    }
  }

  private void die(String part, Throwable cause) {
    if (!closing && dying.compareAndSet(false, true)) {
      Threads.start(
          "stop",
          () -> {
            Admission entry = admission;
            death =
                new KeepwarmException(
                    part + " failed: " + (entry == null ? Text.of(cause) : entry.explain(cause)),
                    cause);
            log.error(
                "The worker is stopping: {}",
                death.getMessage(),
                Failures.isExpected(cause) || cause instanceof ConfigException ? null : cause);
            close();
          });
    }
  }

  /** Why it is not ready; empty if it is. */
  public List<String> obstacles() {
    KafkaComponents running = components;
    List<String> found =
        new ArrayList<>(
            closing
                ? List.of("the worker is stopping")
                : running == null ? List.of(startProblem) : running.obstacles());
    if (health.isStuck()) {
      found.add(STUCK);
    }
    if (!lag.isKafkaUp()) {
      found.add("Kafka is unreachable");
    }
    if (!shared.redis().link().isUp()) {
      found.add("Redis is unreachable");
    }
    return found;
  }

  /** The gateway serves while Kafka is away, so only its start and its end make it unready. */
  private List<String> gatewayObstacles() {
    if (!closing && !hasBeenReady) {
      List<String> found = obstacles();
      hasBeenReady = found.isEmpty();
      return found;
    }
    return closing ? obstacles() : List.of();
  }

  public void awaitReady(Duration limit) throws InterruptedException {
    long deadline = housekeeping.nanos() + limit.toNanos();
    for (List<String> obstacles = obstacles(); !obstacles.isEmpty(); obstacles = obstacles()) {
      if (closing || housekeeping.nanos() - deadline > 0) {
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

  /** Looks at the included files now, as it does every second. */
  public void reload() {
    reloader.reload();
  }

  public Set<String> caches() {
    return registry.config().caches().keySet();
  }

  public int adminPort() {
    return admin == null ? -1 : admin.port();
  }

  public int gatewayPort() {
    return gateway == null ? -1 : gateway.port();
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
      reloads.close();
      if (gateway != null) {
        if (components != null && death == null) {
          gateway.drain();
        }
        gateway.close();
      }
      checks.close();
      surveys.close();
      lag.close();
      if (components != null) {
        components.close();
      }
      // It posts until here, or a long drain would pass for its death.
      housekeeping.close();
      Futures.awaitQuietly(
          CompletableFuture.allOf(guards.withdraw(), shared.peers().leave()),
          shared.config().redis().timeout());
      KeepwarmException cause = death;
      if (hasWorked) {
        publisher.leave(
            ownStatus(), cause == null || components == null ? null : cause.getMessage());
      }
      Admin client = kafkaAdmin;
      if (client != null) {
        client.close(Duration.ZERO);
      }
      Optional.ofNullable(ownBroker).ifPresent(OwnBroker::close);
      registry.close();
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
