package dev.keepwarm.worker.kafka;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.worker.config.WorkerConfig;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RemoveMembersFromConsumerGroupOptions;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.RetriableException;
import org.jspecify.annotations.Nullable;

/** Asks Kafka who owns each partition, and how far each group has committed. */
public final class Groups {
  /**
   * One partition as one group sees it.
   *
   * @param records null if the partition has no leader, or its leader does not answer
   * @param seconds how long its oldest unfinished record has waited; null without a history to tell
   */
  public record Lag(
      String group,
      String topic,
      int partition,
      @Nullable String owner,
      long committed,
      @Nullable Long records,
      @Nullable Double seconds) {

    public Lag withSeconds(double value) {
      return new Lag(group, topic, partition, owner, committed, records, value);
    }
  }

  private Groups() {}

  /** The fleet's groups, and the topics that each reads. */
  public static Map<String, Set<String>> of(WorkerConfig config) {
    Namespace namespace = config.namespace();
    Map<String, Set<String>> groups = new LinkedHashMap<>();
    groups.put(
        namespace.plannerGroup(),
        new TreeSet<>(
            Set.of(
                namespace.accessEvents(),
                namespace.plannerGroup() + "-by-key-repartition",
                namespace.rebuildResults())));
    config
        .origins()
        .values()
        .forEach(
            origin ->
                groups
                    .computeIfAbsent(config.rebuilderGroup(origin), first -> new TreeSet<>())
                    .add(namespace.rebuildRequests(origin.name())));
    config
        .invalidationDelays()
        .forEach(
            delay ->
                groups.put(namespace.invalidatorGroup(delay), config.invalidationTopics(delay)));
    return groups;
  }

  /** The worker that has each of a group's partitions. */
  public static Map<TopicPartition, String> owners(Admin admin, String group) {
    Map<TopicPartition, String> owners = new HashMap<>();
    describe(admin, group)
        .forEach(
            member ->
                member
                    .assignment()
                    .topicPartitions()
                    .forEach(
                        partition ->
                            owners.put(partition, KafkaClients.nameIn(member.clientId()))));
    return owners;
  }

  /** The workers in a group, with or without partitions. */
  public static SortedSet<String> members(Admin admin, String group) {
    return describe(admin, group).stream()
        .map(member -> KafkaClients.nameIn(member.clientId()))
        .collect(toCollection(TreeSet::new));
  }

  /** For one who knows that they are dead. Their sessions would take seconds to end. */
  public static void removeMembers(Admin admin, String group) {
    if (!describe(admin, group).isEmpty()) {
      KafkaClients.result(
          admin
              .removeMembersFromConsumerGroup(group, new RemoveMembersFromConsumerGroupOptions())
              .all());
    }
  }

  private static Collection<MemberDescription> describe(Admin admin, String group) {
    try {
      return KafkaClients.result(
              requireNonNull(
                  admin.describeConsumerGroups(List.of(group)).describedGroups().get(group)))
          .members();
    } catch (GroupIdNotFoundException e) {
      return List.of();
    }
  }

  /** A team's topic or group to which the fleet has no right is left out. */
  public static List<Lag> lag(Admin admin, WorkerConfig config) {
    Map<String, Set<String>> needed = of(config.mainFile());
    Map<String, Set<String>> groups = of(config);
    Map<String, TopicDescription> existing =
        TopicPlan.describe(
            admin,
            groups.values().stream().flatMap(Set::stream).collect(toSet()),
            topic -> needed.values().stream().anyMatch(topics -> topics.contains(topic)));
    // Ends first: lag measured against a later end would include records that came in between.
    Map<TopicPartition, Long> ends = offsets(admin, existing.values(), OffsetSpec.latest());
    Map<TopicPartition, Long> starts = offsets(admin, existing.values(), OffsetSpec.earliest());
    List<Lag> lags = new ArrayList<>();
    groups.forEach(
        (group, topics) -> {
          Map<TopicPartition, OffsetAndMetadata> commits;
          try {
            commits = committed(admin, group);
          } catch (GroupAuthorizationException e) {
            if (needed.containsKey(group)) {
              throw e;
            }
            return;
          }
          Map<TopicPartition, String> owners = owners(admin, group);
          for (String topic : topics) {
            TopicDescription description = existing.get(topic);
            for (int number = 0;
                description != null && number < description.partitions().size();
                number++) {
              TopicPartition partition = new TopicPartition(topic, number);
              OffsetAndMetadata commit = commits.get(partition);
              long committed =
                  Math.max(
                      commit == null ? 0 : commit.offset(), starts.getOrDefault(partition, 0L));
              Long end = starts.containsKey(partition) ? ends.get(partition) : null;
              lags.add(
                  new Lag(
                      group,
                      topic,
                      number,
                      owners.get(partition),
                      committed,
                      end == null ? null : Long.valueOf(Math.max(0, end - committed)),
                      null));
            }
          }
        });
    return lags;
  }

  public static Map<TopicPartition, OffsetAndMetadata> committed(Admin admin, String group) {
    return KafkaClients.result(
        admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata());
  }

  private static Map<TopicPartition, Long> offsets(
      Admin admin, Collection<TopicDescription> topics, OffsetSpec which) {
    Map<TopicPartition, OffsetSpec> asked = new HashMap<>();
    topics.forEach(
        topic ->
            topic.partitions().stream()
                .filter(partition -> partition.leader() != null && !partition.leader().isEmpty())
                .forEach(
                    partition ->
                        asked.put(new TopicPartition(topic.name(), partition.partition()), which)));
    ListOffsetsResult replies = admin.listOffsets(asked, new ListOffsetsOptions().timeoutMs(3_000));
    Map<TopicPartition, Long> offsets = new HashMap<>();
    for (TopicPartition partition : asked.keySet()) {
      try {
        offsets.put(partition, KafkaClients.result(replies.partitionResult(partition)).offset());
      } catch (RetriableException e) {
        offsets.remove(partition);
      }
    }
    return offsets;
  }
}
