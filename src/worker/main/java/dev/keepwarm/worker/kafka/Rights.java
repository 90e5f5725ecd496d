package dev.keepwarm.worker.kafka;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.store.KeyNames;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The least that a worker, and a reader, must be allowed in Kafka and in Redis. */
public final class Rights {
  /** Operations on one topic or group, named as {@code kafka-acls} names them. */
  public record Grant(String type, String name, List<String> operations) {}

  private static final String COMMANDS =
      "ping get set del exists pttl pexpire pexpiretime time eval evalsha hget hmget hgetall hset zadd zrem zcard zscore zrank zrangebyscore zremrangebyscore scan wait info";

  private Rights() {}

  public static List<Grant> kafkaWorker(WorkerConfig config) {
    Namespace namespace = config.namespace();
    Map<String, List<String>> topics = new LinkedHashMap<>();
    Map<String, Set<String>> groups = Groups.of(config);
    groups.values().forEach(read -> read.forEach(topic -> topics.put(topic, List.of("Read"))));
    for (TopicPlan.Topic topic : new TopicPlan(config).topics()) {
      String name = topic.name();
      topics.put(
          name,
          name.equals(namespace.deadLetters())
              ? List.of("Write")
              : (name.equals(namespace.invalidations()) && config.gateway() == null)
                      || name.equals(namespace.controls())
                  ? List.of("Read")
                  : name.endsWith("-by-key-repartition")
                      ? List.of("Read", "Write", "Delete")
                      : List.of("Read", "Write"));
    }
    return Stream.concat(
            topics.entrySet().stream()
                .map(topic -> new Grant("topic", topic.getKey(), topic.getValue())),
            groups.keySet().stream().map(group -> new Grant("group", group, List.of("Read"))))
        .toList();
  }

  public static List<Grant> kafkaReader(WorkerConfig config) {
    return Stream.of(config.namespace().accessEvents(), config.namespace().invalidations())
        .map(topic -> new Grant("topic", topic, List.of("Write")))
        .toList();
  }

  /**
   * What the commands need beyond a worker's rights: {@code pause}, {@code resume}, {@code topics}
   * and {@code dead-letters}.
   */
  public static List<Grant> kafkaOperator(WorkerConfig config) {
    return new TopicPlan(config)
        .topics().stream()
            .map(
                topic ->
                    new Grant(
                        "topic",
                        topic.name(),
                        topic.name().equals(config.namespace().controls())
                            ? List.of("Create", "DescribeConfigs", "Write")
                            : topic.name().equals(config.namespace().deadLetters())
                                ? List.of("Create", "DescribeConfigs", "Read")
                                : List.of("Create", "DescribeConfigs")))
            .toList();
  }

  /** The rules of an {@code ACL SETUSER}. */
  public static List<String> redis(WorkerConfig config, boolean worker) {
    boolean cluster = config.redis().cluster();
    Set<String> rules = new LinkedHashSet<>();
    rules.add("~" + config.namespace().name() + ":*");
    for (CacheConfig cache : config.caches().values()) {
      // A pattern cannot hold a space or a quote, so any one character stands for those.
      String glob = cache.keys().prefix().replaceAll("[\\s*?\\[\\]\\\\\"']", "?") + "*";
      rules.add("~" + glob);
      KeyNames.of("", false).stream()
          .skip(1)
          .forEach(side -> rules.add("~" + side + (config.redis().hashTags() ? "{*" : "") + glob));
      if (cache.fetch().isCode()) {
        // It may be a Spring cache.
        rules.addAll(
            List.of(
                "~" + KeyNames.CALL + glob,
                "~" + KeyNames.LOADS,
                "+psetex",
                "+getrange",
                "+zscan"));
      }
    }
    String commands =
        COMMANDS
            + (worker ? " hdel type object|idletime" : " mget")
            + (worker && config.caches().values().stream().anyMatch(CacheConfig::isRenewed)
                ? " pexpireat hrandfield"
                : "")
            + (config.caches().values().stream()
                    .anyMatch(cache -> cache.definition().values().isTagged())
                ? " rename zscan"
                : "")
            + (worker && !config.watchedCaches().isEmpty()
                ? " object|freq object|refcount config|get" + (cluster ? " readonly" : "")
                : "")
            + (cluster ? " cluster|nodes asking" : "")
            + (config.redis().addresses().get(0).getDatabase() == 0 ? "" : " select");
    Stream.of(commands.split(" ")).forEach(command -> rules.add("+" + command));
    return List.copyOf(rules);
  }
}
