package dev.keepwarm.bench;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.failsafe.Failsafe;
import dev.failsafe.RetryPolicy;
import dev.keepwarm.Codec;
import dev.keepwarm.Loader;
import dev.keepwarm.core.Json;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalKafka;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.TopicPlan;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.sync.RedisCommands;
import java.io.File;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;

/**
 * One benchmark's servers, and where its figures go. Everything is closed through {@link AtExit}.
 */
final class Stage {
  static final Path OUTPUT = Local.home().resolve("target/bench");

  final LocalRedis redis = new LocalRedis(Local.freePort());
  final LocalKafka kafka = new LocalKafka(Local.freePort());
  final KafkaClients clients =
      new KafkaClients(
          new WorkerConfig.Kafka(kafka.servers(), Map.of("max.block.ms", "120000")), "bench");
  final Admin admin = AtExit.close(clients.admin());

  /** A configuration with one origin, named "db". */
  String config(String namespace, String origin, String caches) {
    return """
        namespace: %s
        kafka: {bootstrapServers: "%s"}
        redis: {url: "%s"}
        admin: {enabled: false}
        topics: {partitions: 4}
        origins: {db: {%s}}
        caches: {%s}
        """
        .formatted(namespace, kafka.servers(), redis.url(), origin, caches);
  }

  WorkerConfig createTopics(String yaml) {
    WorkerConfig config = WorkerConfig.parse(yaml, Map.of());
    new TopicPlan(config).ensure(admin);
    return config;
  }

  /** Starts a worker with a loader for each cache. */
  void worker(
      int maxConcurrency,
      Map<String, String> cacheSettings,
      Function<String, Loader<String>> loaders)
      throws InterruptedException {
    Worker.Builder builder =
        Worker.builder()
            .configText(
                config(
                    "keepwarm",
                    "java: {}, maxConcurrency: " + maxConcurrency,
                    cacheSettings.entrySet().stream()
                        .map(cache -> cache.getKey() + ": {origin: db, " + cache.getValue() + "}")
                        .collect(joining(", "))));
    cacheSettings
        .keySet()
        .forEach(cache -> builder.loader(cache, Codec.text(), loaders.apply(cache)));
    AtExit.close(builder.start()).awaitReady(ofMinutes(2));
  }

  RedisCommands<String, String> connect() {
    return AtExit.close(RedisClient.create(redis.url())).connect().sync();
  }

  /**
   * The bytes that each of these caches takes in Redis. It is one script, so that no key expires
   * between one count and the next.
   */
  List<Long> memoryOf(Stream<String> caches) {
    return connect()
        .eval(
            """
    local sums = {}
    for i, prefix in ipairs(ARGV) do
      sums[i] = 0
      for _, key in ipairs(redis.call('KEYS', '*' .. prefix .. ':*')) do
        sums[i] = sums[i] + (redis.call('MEMORY', 'USAGE', key) or 0)
      end
    end
    return sums""",
            ScriptOutputType.MULTI,
            new String[0],
            caches.toArray(String[]::new));
  }

  /** Starts a JVM with a 512 MB heap, as bin/keepwarm starts a worker. */
  static ChildProcess workerJvm(Path folder, Class<?> main, List<String> arguments) {
    return new ChildProcess(
        Stream.concat(
                Stream.of(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-Xmx512m",
                    "-XX:+UseG1GC",
                    "-XX:-G1UseAdaptiveIHOP",
                    "-XX:InitiatingHeapOccupancyPercent=70",
                    "-XX:+ExitOnOutOfMemoryError",
                    "-Djava.io.tmpdir=" + folder,
                    "-Dlogback.configurationFile="
                        + System.getProperty("logback.configurationFile"),
                    "-cp",
                    System.getProperty("java.class.path"),
                    main.getName()),
                arguments.stream())
            .toList(),
        Map.of(),
        folder.resolve("log"));
  }

  static void await(String what, BooleanSupplier condition) {
    Failsafe.with(
            RetryPolicy.<Boolean>builder()
                .handleResult(false)
                .withDelay(ofMillis(10))
                .withMaxAttempts(-1)
                .withMaxDuration(ofMinutes(10))
                .build())
        .get(condition::getAsBoolean);
    if (!condition.getAsBoolean()) {
      throw new IllegalStateException("gave up waiting for " + what);
    }
  }

  static void print(String title, Table table) {
    System.out.printf("%n%s%n%n%s%n", title, table);
  }

  /** Adds a figure to those of earlier runs. */
  static void figure(String name, double value) throws IOException {
    File file = Files.createDirectories(OUTPUT).resolve("results.json").toFile();
    ObjectNode all =
        file.exists() ? (ObjectNode) Json.MAPPER.readTree(file) : Json.MAPPER.createObjectNode();
    BigDecimal rounded =
        BigDecimal.valueOf(value)
            .setScale(value == Math.rint(value) ? 0 : 3, RoundingMode.HALF_EVEN);
    Json.MAPPER.writerWithDefaultPrettyPrinter().writeValue(file, all.put(name, rounded));
    System.out.println(name + " = " + rounded);
  }
}
