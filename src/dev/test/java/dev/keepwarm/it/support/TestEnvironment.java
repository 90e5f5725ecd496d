package dev.keepwarm.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.toMap;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.keepwarm.CacheBuilder;
import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.cli.Main;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.Groups;
import dev.keepwarm.worker.origin.Origin;
import io.lettuce.core.api.sync.RedisCommands;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.utils.Utils;

/**
 * One test's deployment: a namespace of its own, with a cache named "item" on a {@link
 * RecordingOrigin}. Set the fields first.
 */
public final class TestEnvironment implements AutoCloseable {
  private static final AtomicInteger COUNT = new AtomicInteger();

  public final Namespace namespace = new Namespace("t" + COUNT.incrementAndGet());
  public final String prefix = namespace.name() + "-item:";
  public final Path folder = Local.folder("test");
  public final RecordingOrigin origin = new RecordingOrigin();
  public final History history = origin.history;

  public Duration ttl = ofSeconds(2);
  public String redisUrl;
  public String kafkaServers;

  /** If it is set, the file has this {@code stateDir} and no Kafka. */
  public Path singlesState;

  public String redisSettings = "";
  public String kafkaSettings = "";
  public String originKind = "http: {baseUrl: '" + origin.url() + "'}";
  public String originSettings = "";
  public String fetch = "path: '/items/{key}'";
  public String cacheSettings = "";
  public String otherOrigins = "";

  /** As by default. It is off for tests that count loads, as it adds one whenever they take 2 s. */
  public boolean rechecks;

  public String otherCaches = "";
  public String topSettings = "admin: {port: 0}\ntopics: {partitions: 3}";
  public UnaryOperator<Keepwarm.Builder> client = builder -> builder;

  private final Deque<AutoCloseable> open = new ConcurrentLinkedDeque<>();
  private RedisCommands<String, String> redis;
  private TestKafka kafka;

  public <T extends AutoCloseable> T own(T resource) {
    open.push(resource);
    return resource;
  }

  public String redisUrl() {
    return redisUrl == null ? TestServers.redis() : redisUrl;
  }

  public String kafkaServers() {
    return kafkaServers == null ? TestServers.kafka() : kafkaServers;
  }

  public synchronized RedisCommands<String, String> redis() {
    redis = redis == null ? own(TestServers.connect(redisUrl())).sync() : redis;
    return redis;
  }

  public synchronized TestKafka kafka() {
    kafka = kafka == null ? own(new TestKafka(kafkaServers())) : kafka;
    return kafka;
  }

  public String yaml() {
    return """
        namespace: %s
        %s
        redis: {url: '%s', %s}
        %s
        origins:
          main: {%s, %s}
          %s
        caches:
          item: {origin: main, keyPrefix: '%s', ttl: %s, %s, %s}
          %s
        """
        .formatted(
            namespace.name(),
            singlesState == null
                ? "kafka: {bootstrapServers: '%s', %s}".formatted(kafkaServers(), kafkaSettings)
                : "stateDir: '" + singlesState + "'",
            redisUrl(),
            redisSettings,
            topSettings,
            originKind,
            originSettings,
            otherOrigins,
            prefix,
            Text.of(ttl),
            rechecks || cacheSettings.contains("secondInvalidation")
                ? fetch
                : fetch + ", secondInvalidation: 0",
            cacheSettings,
            otherCaches);
  }

  public Path file(String name, String text) {
    try {
      return Files.writeString(folder.resolve(name), text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Loads with a bulk Java loader instead of HTTP. */
  public UnaryOperator<Worker.Builder> bulkOrigin() {
    originKind = "java: {}";
    fetch = "loader: null";
    return builder -> builder.bulkLoader("item", Codec.text(), keys -> origin.call(keys, true));
  }

  public Worker worker() throws InterruptedException {
    return worker(builder -> builder);
  }

  public Worker worker(UnaryOperator<Worker.Builder> more) throws InterruptedException {
    return own(more.apply(Worker.builder().configText(yaml())).start()).awaitReady(ofSeconds(60));
  }

  /** Waits until exactly so many workers have partitions of the planner and of the rebuilder. */
  public void awaitFleet(int workers) {
    await()
        .atMost(ofSeconds(60))
        .until(
            () ->
                Stream.of(namespace.plannerGroup(), namespace.rebuilderGroup("main"))
                    .map(group -> Groups.owners(kafka().admin, group))
                    .allMatch(
                        owners ->
                            Set.copyOf(owners.values()).size() == workers
                                && owners.size() % 3 == 0
                                && owners.size()
                                    >= (owners.keySet().stream()
                                            .anyMatch(
                                                partition -> partition.topic().endsWith("results"))
                                        ? 9
                                        : 3)));
  }

  /** Starts {@code keepwarm worker} in a JVM of its own, without waiting for it. */
  public ChildProcess process(String moreSettings, String... javaOptions) {
    String name = "worker-" + UUID.randomUUID();
    List<String> command =
        new ArrayList<>(TestServers.java(System.getProperty("java.class.path"), folder));
    command.add("-XX:+ExitOnOutOfMemoryError");
    command.addAll(List.of(javaOptions));
    command.addAll(
        List.of(
            Main.class.getName(),
            "worker",
            "-c",
            file(name + ".yaml", yaml() + moreSettings).toString()));
    return own(new ChildProcess(command, Map.of(), folder.resolve(name + ".log")));
  }

  public Keepwarm client(boolean reporting) {
    Keepwarm.Builder builder = Keepwarm.builder().redis(redisUrl()).namespace(namespace.name());
    return own(client.apply(reporting ? builder.kafka(kafkaServers()) : builder).build());
  }

  public CacheBuilder<String> cache(Keepwarm keepwarm) {
    CacheBuilder<String> builder = keepwarm.cache("item", Codec.text()).keyPrefix(prefix).ttl(ttl);
    return rechecks ? builder : builder.secondInvalidation(Duration.ZERO);
  }

  /** A new client's cache, with a loader and no Kafka. */
  public CacheBuilder<String> alone() {
    return cache(client(false)).loader(origin::load);
  }

  /** A new client's cache that reports its reads and has a loader. */
  public CacheBuilder<String> reader() {
    return cache(client(true)).loader(origin::load);
  }

  /** A new client's cache that has no loader, so that only the fleet can answer a miss. */
  public CacheBuilder<String> waiter() {
    return cache(client(true)).readTimeout(ofSeconds(30));
  }

  /** Reads in the background, from each cache in turn, until closed. */
  public Steady traffic(List<WarmCache<String>> caches, double perSecond, Supplier<String> keys) {
    return own(
        new Steady(perSecond, turn -> history.read(caches.get(turn % caches.size()), keys.get())));
  }

  /** Loads as a worker would, in one call, with no worker. */
  public Map<String, LoadedValue> loadValues(String... keys) throws Exception {
    CacheConfig cache = WorkerConfig.parse(yaml(), Map.of()).cache("item");
    try (Origin opened = Origin.open(cache.origin(), Map.of(), Clock.SYSTEM)) {
      return opened.fetcher(cache).loadAlone(List.of(keys));
    }
  }

  public Map<String, String> load(String... keys) throws Exception {
    return loadValues(keys).entrySet().stream()
        .collect(toMap(Map.Entry::getKey, entry -> new String(entry.getValue().bytes(), UTF_8)));
  }

  /** Loads from PostgreSQL with this {@code query} or {@code batchQuery}. */
  public void sql(String setting, String query) {
    originKind = "jdbc: {url: '" + TestServers.postgres() + "'}";
    fetch = setting + ": " + TextNode.valueOf(query);
  }

  /** Publishes so many reads of a key, as another service would. */
  public void report(String key, int count) {
    report("item", key, count);
  }

  public void report(String cache, String key, int count) {
    kafka()
        .send(
            namespace.accessEvents(),
            Json.MAPPER
                .createObjectNode()
                .put("cache", cache)
                .put("key", key)
                .put("count", count)
                .toString());
  }

  /** Runs a command in this JVM, on this env's configuration. */
  public Cli.Run cli(String... arguments) {
    return Cli.run(
        Stream.concat(
                Stream.of(arguments), Stream.of("-c", file("keepwarm.yaml", yaml()).toString()))
            .toArray(String[]::new));
  }

  /**
   * Runs {@code keepwarm status} until it prints all of these. It reads the workers' posts, which
   * can be behind what their own admin ports show.
   */
  public Cli.Run awaitStatus(String... words) {
    return awaitCli(() -> cli("status"), words);
  }

  /** Runs {@code keepwarm explain} for a key of the cache until it prints all of these. */
  public void awaitExplanation(String key, String... words) {
    awaitCli(() -> cli("explain", "item", key), words);
  }

  private static Cli.Run awaitCli(Callable<Cli.Run> command, String... words) {
    return await().until(command, run -> Stream.of(words).allMatch(run.out()::contains));
  }

  public static List<String> keys(int count) {
    return IntStream.range(0, count).mapToObj(Integer::toString).toList();
  }

  @Override
  public void close() {
    for (AutoCloseable resource = open.poll(); resource != null; resource = open.poll()) {
      Utils.closeQuietly(resource, "a test's resource");
    }
    origin.close();
    Local.delete(folder);
  }
}
