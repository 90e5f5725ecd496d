package dev.keepwarm.worker.kafka;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.worker.config.WorkerConfig;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsConfig;
import org.jspecify.annotations.Nullable;

/** Makes Kafka clients. The user's {@code kafka.properties} override the defaults here. */
public final class KafkaClients {
  private final Supplier<WorkerConfig.Kafka> config;
  private final String name;

  /** The name starts every client's id, so that a group's members can be told apart. */
  public KafkaClients(WorkerConfig.Kafka config, String name) {
    this(() -> config, name);
  }

  /** For a broker whose address is known only by the time that a client is made. */
  public KafkaClients(Supplier<WorkerConfig.Kafka> config, String name) {
    this.config = config;
    this.name = name;
  }

  public Admin admin() {
    return Admin.create(with("admin", Map.of(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG, 5_000)));
  }

  public Producer<String, byte[]> producer() {
    Map<String, Object> defaults = new HashMap<>(producerDefaults());
    defaults.put(ProducerConfig.MAX_BLOCK_MS_CONFIG, 5_000);
    return new KafkaProducer<>(
        with("producer", defaults), new StringSerializer(), new ByteArraySerializer());
  }

  /** A consumer in no group that seeks and closes quickly: each waits for the fetch in flight. */
  public Consumer<byte[], byte[]> reader() {
    return consumer(null, Map.of(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, 100));
  }

  /**
   * A consumer in no group whose fetches wait long for a record, so it must seek before the first.
   */
  Consumer<byte[], byte[]> listener() {
    return consumer(null, Map.of(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, 5_000));
  }

  /** A consumer that follows its topics from the earliest record, in a group or in none. */
  public Consumer<byte[], byte[]> consumer(@Nullable String group) {
    return consumer(group, Map.of());
  }

  private Consumer<byte[], byte[]> consumer(@Nullable String group, Map<String, Object> own) {
    Map<String, Object> settings = new HashMap<>(consumerDefaults());
    settings.putAll(own);
    settings.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
    settings.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "earliest");
    settings.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    settings.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
    settings.put(
        ConsumerConfig.PARTITION_ASSIGNMENT_STRATEGY_CONFIG,
        CooperativeStickyAssignor.class.getName());
    if (group != null) {
      settings.put(ConsumerConfig.GROUP_ID_CONFIG, group);
    }
    return new KafkaConsumer<>(
        with(requireNonNullElse(group, "reader"), settings),
        new ByteArrayDeserializer(),
        new ByteArrayDeserializer());
  }

  public Map<String, Object> forReports() {
    return with("reports", Map.of());
  }

  public Map<String, Object> forStreams() {
    Map<String, Object> defaults = new HashMap<>(producerDefaults());
    defaults.putAll(consumerDefaults());
    // G1 allocates half of a 1 MB region or more outside the young generation, and with a million
    // keys on the heap each such buffer starts a marking cycle.
    limitMainConsumer(defaults, ConsumerConfig.FETCH_MAX_BYTES_CONFIG, 448 * 1024);
    // No results are fetched until the events of the last fetch have been taken.
    limitMainConsumer(defaults, ConsumerConfig.MAX_PARTITION_FETCH_BYTES_CONFIG, 64 * 1024);
    return with("planner", defaults);
  }

  private void limitMainConsumer(Map<String, Object> defaults, String setting, int bytes) {
    if (!config.get().properties().containsKey(setting)) {
      defaults.put(StreamsConfig.mainConsumerPrefix(setting), bytes);
    }
  }

  private static Map<String, Object> producerDefaults() {
    return Map.of(
        ProducerConfig.LINGER_MS_CONFIG,
        5,
        ProducerConfig.BATCH_SIZE_CONFIG,
        64 * 1024,
        ProducerConfig.COMPRESSION_TYPE_CONFIG,
        "lz4",
        ProducerConfig.BUFFER_MEMORY_CONFIG,
        16 * 1024 * 1024);
  }

  /**
   * Kafka's defaults take 45 s to notice a crash and 5 minutes to notice new partitions, and let
   * one fetch fill a small heap.
   */
  private static Map<String, Object> consumerDefaults() {
    return Map.of(
        ConsumerConfig.SESSION_TIMEOUT_MS_CONFIG,
        6_000,
        ConsumerConfig.HEARTBEAT_INTERVAL_MS_CONFIG,
        500,
        ConsumerConfig.METADATA_MAX_AGE_CONFIG,
        10_000,
        ConsumerConfig.FETCH_MAX_BYTES_CONFIG,
        8 * 1024 * 1024,
        ConsumerConfig.MAX_PARTITION_FETCH_BYTES_CONFIG,
        256 * 1024);
  }

  private Map<String, Object> with(String role, Map<String, Object> defaults) {
    Map<String, Object> settings = new HashMap<>(defaults);
    settings.put(CommonClientConfigs.ENABLE_METRICS_PUSH_CONFIG, false);
    WorkerConfig.Kafka kafka = config.get();
    settings.putAll(kafka.properties());
    settings.put(CommonClientConfigs.BOOTSTRAP_SERVERS_CONFIG, kafka.bootstrapServers());
    settings.put(CommonClientConfigs.CLIENT_ID_CONFIG, name + "_" + role);
    return settings;
  }

  /** The worker's name in the id of one of its clients. */
  public static String nameIn(String clientId) {
    return clientId.replaceFirst("_.*", "");
  }

  /**
   * Waits at most ten seconds for an admin call, and throws its failure as a {@link
   * KafkaException}.
   */
  public static <T> T result(KafkaFuture<T> call) {
    try {
      return call.get(10, SECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof KafkaException cause ? cause : new KafkaException(e.getCause());
    } catch (TimeoutException e) {
      throw new org.apache.kafka.common.errors.TimeoutException("no answer within 10s");
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    }
  }

  /**
   * Whether waiting may cure this failure, as it does a broker that is down or has no address yet.
   */
  public static boolean isPassing(Throwable error) {
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      if (cause instanceof RetriableException
          || String.valueOf(cause.getMessage()).startsWith("No resolvable bootstrap")) {
        return true;
      }
    }
    return false;
  }
}
