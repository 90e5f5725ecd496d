package dev.keepwarm.worker.node;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import dev.keepwarm.worker.kafka.Groups;
import dev.keepwarm.worker.kafka.TopicPlan;
import dev.keepwarm.worker.status.OtherFleet;
import dev.keepwarm.worker.status.RedisHealth;
import io.lettuce.core.RedisException;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.KafkaException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a worker makes sure of before it joins its groups, and just after. */
final class Admission {
  private static final Logger log = LoggerFactory.getLogger(Admission.class);

  private final Node.Shared shared;
  private final Admin admin;
  private final OtherFleet otherFleet;
  private Set<String> foundMembers = Set.of();

  Admission(Node.Shared shared, Admin admin) {
    this.shared = shared;
    this.admin = admin;
    otherFleet = new OtherFleet(shared.config().namespace(), admin, shared.redis());
  }

  /**
   * Returns the planner's partition count. Throws a {@link RedisException} or a passing error of
   * Kafka's if it should be tried again.
   */
  int prepare() throws InterruptedException {
    int partitions = new TopicPlan(shared.config()).ensure(admin);
    if (shared.config().kafka().isOwn()) {
      Groups.of(shared.config()).keySet().forEach(group -> Groups.removeMembers(admin, group));
    }
    OtherFleet.Census census = otherFleet.count(sofar -> !sofar.isTaken());
    if (census.isTaken()) {
      throw new KafkaException(otherFleet.describe(census));
    }
    SortedSet<String> others = otherFleet.withOtherCaches(census.members(), shared.config());
    if (!others.isEmpty() && others.equals(census.members())) {
      throw new KafkaException(otherFleet.describeOtherCaches(others));
    }
    foundMembers = census.members();
    try {
      String danger = RedisHealth.dangerOf(RedisHealth.evictionPolicy(shared.redis().link()));
      if (danger != null) {
        log.warn("Redis: {}", danger);
      }
    } catch (RedisException e) {
      log.info("Redis's eviction policy is unknown: {}", Text.of(e));
    }
    return partitions;
  }

  /** Two fleets that start at once both find the group empty. The one with the first name stays. */
  void confirm() throws InterruptedException {
    Thread.sleep(3_000);
    OtherFleet.Census census;
    SortedSet<String> others;
    try {
      census = otherFleet.count(sofar -> false);
      others = otherFleet.withOtherCaches(census.members(), shared.config());
    } catch (RedisException | KafkaException e) {
      log.debug("The fleet could not be counted again", e);
      return;
    }
    if (!others.isEmpty()
        && (foundMembers.isEmpty()
            ? others.contains(census.members().first())
            : others.containsAll(foundMembers))) {
      throw new KafkaException(otherFleet.describeOtherCaches(others));
    }
    if (census.strangers().isEmpty()
        || !census.members().contains(shared.name())
        || census.strangers().contains(shared.name())) {
      return;
    }
    if (census.strangers().contains(census.members().first()) && foundMembers.isEmpty()) {
      throw new KafkaException(otherFleet.describe(census));
    }
    log.error("Either some workers cannot reach Redis, or {}", otherFleet.describe(census));
  }

  /** Adds the names of the topics that are gone, which Kafka Streams' own error leaves out. */
  String explain(Throwable cause) {
    try {
      TopicPlan plan = new TopicPlan(shared.config());
      List<TopicPlan.Topic> missing =
          cause instanceof KafkaException && cause.getClass() != KafkaException.class
              ? plan.missing(plan.existing(admin))
              : List.of();
      return Text.of(cause)
          + (missing.isEmpty()
              ? ""
              : "; these topics are missing: "
                  + missing.stream().map(TopicPlan.Topic::name).collect(joining(", ")));
    } catch (KafkaException e) {
      return Text.of(cause);
    }
  }
}
