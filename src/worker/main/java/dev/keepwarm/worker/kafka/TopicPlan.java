package dev.keepwarm.worker.kafka;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.failsafe.Failsafe;
import dev.failsafe.RetryPolicy;
import dev.keepwarm.internal.Json;
import dev.keepwarm.worker.config.WorkerConfig;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;

/** The topics that a configuration needs, as {@code topics/topics.yaml} declares them. */
public final class TopicPlan {
  /** One topic. Those that are {@code paired} must have as many partitions as each other. */
  public record Topic(String name, int partitions, boolean paired, Map<String, String> config) {}

  private record Declared(
      String name, @Nullable Integer partitions, boolean paired, Map<String, String> config) {}

  private record Declarations(List<Declared> topics) {}

  private static final int USUAL_REPLICAS = 3;

  private final WorkerConfig config;
  private final List<Topic> topics = new ArrayList<>();

  public TopicPlan(WorkerConfig config) {
    this.config = config;
    for (Declared declared : declarations()) {
      config.origins().keySet().stream()
          .map(
              origin ->
                  declared
                      .name()
                      .replace("{namespace}", config.namespace().name())
                      .replace("{origin}", origin))
          .distinct()
          .forEach(
              name ->
                  topics.add(
                      new Topic(
                          name,
                          requireNonNullElse(declared.partitions(), config.topics().partitions()),
                          declared.paired(),
                          declared.config())));
    }
  }

  private static List<Declared> declarations() {
    try (InputStream in = requireNonNull(TopicPlan.class.getResourceAsStream("topics.yaml"))) {
      return Json.MAPPER
          .convertValue(
              new Load(LoadSettings.builder().build()).loadFromInputStream(in), Declarations.class)
          .topics();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public List<Topic> topics() {
    return topics;
  }

  /** The partition count of each of these topics that exists. */
  public static Map<String, Integer> existing(Admin admin, Collection<String> names) {
    Map<String, Integer> found = new HashMap<>();
    admin
        .describeTopics(names)
        .topicNameValues()
        .forEach(
            (name, description) -> {
              try {
                found.put(name, KafkaClients.result(description).partitions().size());
              } catch (UnknownTopicOrPartitionException e) {
                found.remove(name);
              } catch (TopicAuthorizationException e) {
                throw new KafkaException("no right to describe topic " + name);
              }
            });
    return found;
  }

  public Map<String, Integer> existing(Admin admin) {
    return existing(admin, topics.stream().map(Topic::name).toList());
  }

  public List<Topic> missing(Map<String, Integer> existing) {
    return topics.stream().filter(topic -> !existing.containsKey(topic.name())).toList();
  }

  /** How many partitions the planner's keys are spread over. Throws if its topics disagree. */
  public int plannerPartitions(Map<String, Integer> existing) {
    Map<String, Integer> paired = new TreeMap<>(existing);
    paired.keySet().retainAll(topics.stream().filter(Topic::paired).map(Topic::name).toList());
    if (Set.copyOf(paired.values()).size() > 1) {
      throw new KafkaException("these topics must have the same number of partitions: " + paired);
    }
    return paired.values().stream().findAny().orElse(config.topics().partitions());
  }

  /** Creates what is missing, and returns the names. Another worker may be doing the same. */
  public List<String> create(Admin admin, Map<String, Integer> existing) {
    List<Topic> missing = missing(existing);
    if (missing.isEmpty()) {
      return List.of();
    }
    int paired = plannerPartitions(existing);
    int replicas =
        config.topics().replicationFactor() > 0
            ? config.topics().replicationFactor()
            : Math.min(USUAL_REPLICAS, KafkaClients.result(admin.describeCluster().nodes()).size());
    List<String> created = new ArrayList<>();
    admin
        .createTopics(
            missing.stream()
                .map(
                    topic ->
                        new NewTopic(
                                topic.name(),
                                topic.paired() ? paired : topic.partitions(),
                                (short) replicas)
                            .configs(topic.config()))
                .toList())
        .values()
        .forEach(
            (name, call) -> {
              try {
                KafkaClients.result(call);
                created.add(name);
              } catch (TopicExistsException e) {
                created.remove(name);
              } catch (TopicAuthorizationException e) {
                throw new KafkaException(
                    "topic " + name + " is missing, and this user has no right to create it");
              }
            });
    return created;
  }

  /** Makes sure that every topic is there, and returns the planner's partition count. */
  public int ensure(Admin admin) {
    Map<String, Integer> existing = existing(admin);
    if (!missing(existing).isEmpty()) {
      if (!config.topics().create()) {
        throw new KafkaException(
            "topics.create is false, and these topics are missing: "
                + missing(existing).stream().map(Topic::name).collect(joining(", ")));
      }
      create(admin, existing);
      // Brokers learn of a new topic a moment after the controller.
      existing =
          Failsafe.with(
                  RetryPolicy.<Map<String, Integer>>builder()
                      .handleResultIf(found -> !missing(found).isEmpty())
                      .abortOn(KafkaException.class)
                      .withDelay(ofMillis(100))
                      .withMaxAttempts(100)
                      .build())
              .get(() -> existing(admin));
    }
    return plannerPartitions(existing);
  }
}
