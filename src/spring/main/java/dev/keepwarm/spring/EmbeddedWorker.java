package dev.keepwarm.spring;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.keepwarm.KeepwarmException;
import dev.keepwarm.internal.Json;
import dev.keepwarm.internal.Sources;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.redis.GuardedLoad;
import dev.keepwarm.internal.redis.RedisClients;
import dev.keepwarm.spring.KeepwarmProperties.CacheSettings;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.node.Node;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.origin.OriginException;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.kafka.clients.CommonClientConfigs;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.availability.AvailabilityChangeEvent;
import org.springframework.boot.availability.LivenessState;
import org.springframework.context.ApplicationContext;
import org.springframework.context.SmartLifecycle;

/** Runs this application as a worker, from after its beans are ready until before they stop. */
final class EmbeddedWorker implements SmartLifecycle {
  private static final Logger log = LoggerFactory.getLogger(EmbeddedWorker.class);

  private final ApplicationContext context;
  private final KeepwarmProperties properties;
  private final KeepwarmCacheManager manager;
  private volatile @Nullable Node node;

  EmbeddedWorker(
      ApplicationContext context, KeepwarmProperties properties, KeepwarmCacheManager manager) {
    this.context = context;
    this.properties = properties;
    this.manager = manager;
  }

  @Override
  public void start() {
    if (manager.all().stream().allMatch(cache -> cache.rebuild == null)) {
      throw new IllegalStateException(
          "keepwarm.worker.enabled is true, but no cache can be rebuilt; the log above says why");
    }
    Connections connections = new Connections(context);
    Map<String, Object> kafka = connections.kafka();
    WorkerConfig config =
        WorkerConfig.parse(configuration().toString().replace("${", "$${"), Map.of())
            .withKafka(
                new WorkerConfig.Kafka(
                    String.valueOf(kafka.get(CommonClientConfigs.BOOTSTRAP_SERVERS_CONFIG)),
                    kafka));
    Node started =
        Node.start(
            config,
            RedisClients.Connector.borrowing(connections.redis()),
            manager.all().stream()
                .collect(toMap(cache -> cache.setup.name(), EmbeddedWorker::fetcher)),
            context.getBeanProvider(MeterRegistry.class).getIfUnique());
    node = started;
    log.info(
        "Worker {} is starting{}",
        started.name(),
        started.adminPort() < 0 ? "" : ", with its status page on port " + started.adminPort());
    // Not a daemon: it keeps an application with no web server alive.
    Thread watcher = new Thread(() -> watch(started), "keepwarm-worker");
    watcher.setDaemon(false);
    watcher.start();
  }

  private void watch(Node started) {
    try {
      started.awaitTermination();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (KeepwarmException e) {
      log.error("The application exits, because its worker has died", e);
      AvailabilityChangeEvent.publish(context, LivenessState.BROKEN);
      System.exit(SpringApplication.exit(context, () -> 1));
    }
  }

  private static Origin.Fetcher fetcher(SharedCache cache) {
    GuardedLoad.Source source =
        Sources.of(key -> requireNonNull(cache.rebuild).load(key), cache.values);
    return new Origin.Fetcher(
        keys -> {
          try {
            return source.load(keys);
          } catch (Rebuild.NotCacheableException e) {
            throw OriginException.ofKey(Text.of(e));
          }
        },
        false);
  }

  /**
   * The properties as a worker's own configuration, so that one reader checks both. Its two
   * addresses are replaced.
   */
  private ObjectNode configuration() {
    KeepwarmProperties.WorkerSettings worker = properties.worker();
    ObjectNode root =
        Json.MAPPER
            .createObjectNode()
            .put("namespace", properties.namespace())
            .put("stateDir", worker.stateDir());
    root.putObject("kafka").put("bootstrapServers", "borrowed:1");
    root.putObject("redis")
        .put("url", "redis://borrowed")
        .put("timeout", properties.redisTimeout().toString());
    root.putObject("admin")
        .put("enabled", worker.adminPort() >= 0)
        .put("host", worker.adminHost())
        .put("port", Math.max(0, worker.adminPort()))
        .put("token", worker.adminToken());
    root.putObject("topics")
        .put("create", worker.createTopics())
        .put("partitions", worker.partitions())
        .put("replicationFactor", worker.replicationFactor());
    ObjectNode origins = root.putObject("origins");
    ObjectNode caches = root.putObject("caches");
    for (SharedCache cache : manager.all()) {
      CacheSetup setup = cache.setup;
      KeepwarmProperties.OriginSettings origin = setup.origin();
      origins
          .putObject(setup.originName())
          .put("timeout", origin.timeout().toString())
          .put("maxConcurrency", origin.maxConcurrency())
          .put("maxLoadsPerSecond", origin.maxLoadsPerSecond())
          .put("includeReaders", origin.includeReaders())
          .putObject("java");
      boolean observe =
          cache.rebuild == null || requireNonNullElse(setup.get(CacheSettings::observe), false);
      ObjectNode entry =
          caches
              .putObject(setup.name())
              .put("origin", setup.originName())
              .put("mode", observe ? "observe" : "warm")
              .put("ttl", setup.ttl().toString())
              .put("keyPrefix", setup.keyPrefix())
              .put("minReadsPerTtl", setup.get(CacheSettings::minReadsPerTtl))
              .put("maxValueSize", setup.maxValueBytes());
      Map.<String, Function<CacheSettings, @Nullable Duration>>of(
              "jitter",
              CacheSettings::jitter,
              "staleWhileRevalidate",
              CacheSettings::staleWhileRevalidate,
              "staleIfError",
              CacheSettings::staleIfError,
              "absentTtl",
              CacheSettings::absentTtl,
              "secondInvalidation",
              CacheSettings::secondInvalidation)
          .forEach((name, setting) -> entry.put(name, Objects.toString(setup.get(setting), null)));
    }
    return root;
  }

  /** Why it is not ready; empty if it is. */
  List<String> obstacles() {
    Node running = node;
    return running == null ? List.of("the worker is not running") : running.obstacles();
  }

  @Override
  public void stop() {
    Node running = node;
    node = null;
    if (running != null) {
      running.close();
    }
  }

  @Override
  public boolean isRunning() {
    return node != null;
  }
}
