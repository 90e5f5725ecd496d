package dev.keepwarm.worker.planner;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofSeconds;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.kafka.ClientVersions;
import dev.keepwarm.worker.kafka.Component;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.records.WorkerStatus;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.ServerRuntime;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler;
import org.jspecify.annotations.Nullable;

/** This worker's share of the planner. */
public final class Planner implements Component {

  private static final Duration CLOSE_TIMEOUT = ofSeconds(10);

  private final PlannerContext planner;
  private final KafkaStreams streams;
  private volatile boolean hasRun;

  /**
   * What the configuration does not say.
   *
   * @param partitions those of the results topic
   * @param room the share of a cache's cold keys that its Redis has room for
   */
  public record Setup(
      int partitions,
      Predicate<CacheConfig> paused,
      Function<CacheRuntime, WorkerStatus.@Nullable Renewal> renewal,
      ToDoubleFunction<CacheRuntime> room) {
    public Setup(int partitions, Predicate<CacheConfig> paused) {
      this(partitions, paused, cache -> null, cache -> 1);
    }
  }

  public Planner(Registry registry, KafkaClients kafka, Path stateDir, Setup setup, Clock clock) {
    WorkerConfig config = registry.config();
    RocksDbLibrary.load();
    planner = new PlannerContext(registry, setup, clock);
    streams =
        new KafkaStreams(
            PlannerTopology.build(config.namespace(), planner),
            new StreamsConfig(properties(config, kafka, stateDir)),
            new PlannerClients(this::isIdle));
  }

  /** Whether it runs with no key in demand, and so has no timer. */
  public boolean isIdle() {
    return streams.state() == KafkaStreams.State.RUNNING
        && planner.caches.all().stream().allMatch(cache -> cache.inDemand.get() == 0);
  }

  public static Map<String, Object> properties(
      WorkerConfig config, KafkaClients kafka, Path stateDir) {
    Map<String, Object> settings = new HashMap<>();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, config.namespace().plannerGroup());
    settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDir.toString());
    settings.put(
        StreamsConfig.NUM_STREAM_THREADS_CONFIG,
        config.planner().get(WorkerSettings.PLANNER_THREADS));
    settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 1_000);
    settings.put(StreamsConfig.POLL_MS_CONFIG, 25);
    settings.put(StreamsConfig.MAX_TASK_IDLE_MS_CONFIG, -1);
    // A broker that is away is waited for, however long.
    settings.put(StreamsConfig.TASK_TIMEOUT_MS_CONFIG, ofDays(3_650).toMillis());
    settings.put(StreamsConfig.ROCKSDB_CONFIG_SETTER_CLASS_CONFIG, BoundedRocksDb.class);
    settings.put(StreamsConfig.PROBING_REBALANCE_INTERVAL_MS_CONFIG, 60_000);
    settings.put(StreamsConfig.ENABLE_METRICS_PUSH_CONFIG, false);
    settings.put(StreamsConfig.LOG_SUMMARY_INTERVAL_MS_CONFIG, ofDays(1).toMillis());
    settings.put(
        StreamsConfig.producerPrefix(ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG), Integer.MAX_VALUE);
    settings.putAll(ClientVersions.streamsSettings());
    settings.putAll(kafka.forStreams());
    return settings;
  }

  @Override
  public void start(Consumer<Throwable> died) {
    streams.setUncaughtExceptionHandler(
        error -> {
          died.accept(error);
          return StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
    streams.setStateListener(
        (state, before) -> {
          if (state == KafkaStreams.State.RUNNING) {
            hasRun = true;
          } else if (state == KafkaStreams.State.ERROR) {
            died.accept(new IllegalStateException("Kafka Streams stopped"));
          }
        });
    streams.start();
  }

  @Override
  public String name() {
    return "the planner";
  }

  @Override
  public boolean isReady() {
    return hasRun && streams.state().isRunningOrRebalancing();
  }

  @Override
  public void leave() {
    ClientVersions.leave(streams, CLOSE_TIMEOUT);
  }

  /**
   * For how long a task has had no turn. Call it often. Time spent waiting for Kafka or for a
   * rebalance does not count.
   */
  public long stalledMs(boolean kafkaIsUp) {
    if (!kafkaIsUp || streams.state() != KafkaStreams.State.RUNNING) {
      planner.heartbeats.excuse();
    }
    return planner.heartbeats.longestSilenceMs();
  }

  /**
   * Has those of its keys in demand loaded again that a server has lost, and returns their number.
   */
  public int restore(ServerRuntime server, Predicate<String> isLostRedisKey) {
    return LostKeys.restore(planner, server, isLostRedisKey);
  }

  /** This worker's share of each cache, at one time, and the partitions that it covers. */
  public record Survey(long at, Set<Integer> partitions, List<WorkerStatus.CacheStatus> caches) {
    public static final Survey NONE = new Survey(0, Set.of(), List.of());
  }

  /** It reads every key in demand. */
  public Survey survey() {
    return KeySurvey.of(planner);
  }

  public Set<Integer> partitions() {
    return planner.tables.stream().map(table -> table.partition).collect(Collectors.toSet());
  }

  /** The caches that readers have reported in the last minute, and that this worker lacks. */
  public Set<String> unknownCaches() {
    return planner.unknownCaches();
  }
}
