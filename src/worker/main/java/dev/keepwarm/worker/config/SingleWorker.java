package dev.keepwarm.worker.config;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.SettingValues;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** What differs in a file with no {@code kafka}, whose worker runs a broker inside itself. */
final class SingleWorker {
  private static final int MIB = 1 << 20;

  private SingleWorker() {}

  static void refuseWhatNeedsKafka(YamlNode root, Sections own) {
    own.caches().values().stream()
        .filter(cache -> !cache.followedTopics().isEmpty())
        .forEach(
            cache ->
                root.get("caches")
                    .get(cache.name())
                    .get("follow")
                    .note("names a topic, so the file needs the kafka that has it"));
    YamlNode topics = root.get("topics");
    if (!topics.get("create").flag(true)) {
      topics
          .get("create")
          .note("needs kafka, as nobody else can create the topics of a worker's own broker");
    }
    if (topics.get("replicationFactor").isSet()) {
      topics.get("replicationFactor").note("needs kafka, as a worker's own broker has no replicas");
    }
  }

  /** It must outlast a restart, and be another for each deployment that a user runs. */
  static Path stateDir(Namespace namespace, RedisConfig redis, Map<String, String> environment) {
    String home = environment.getOrDefault("XDG_STATE_HOME", "");
    return (home.isBlank()
            ? Path.of(System.getProperty("user.home"), ".local", "state")
            : Path.of(home))
        .resolve("keepwarm")
        .resolve(
            namespace.name()
                + "-"
                + Text.stamp(
                    redis.addresses().stream()
                        .map(
                            each ->
                                each.getHost()
                                    + " "
                                    + each.getPort()
                                    + " "
                                    + each.getDatabase()
                                    + " "
                                    + each.getSentinelMasterId())
                        .toList()));
  }

  /** A partition for each of the planner's threads, and a bound in bytes on every topic. */
  static WorkerConfig.TopicSettings topics(
      WorkerConfig.TopicSettings given, boolean hasPartitions, SettingValues planner) {
    Map<String, Map<String, String>> overrides = new HashMap<>(given.overrides());
    Map<String, String> all =
        new HashMap<>(
            Map.of(
                "segment.bytes",
                Integer.toString(16 * MIB),
                "retention.bytes",
                Integer.toString(64 * MIB)));
    all.putAll(overrides.getOrDefault(WorkerConfig.TopicSettings.ALL, Map.of()));
    overrides.put(WorkerConfig.TopicSettings.ALL, all);
    return new WorkerConfig.TopicSettings(
        true,
        hasPartitions ? given.partitions() : planner.get(WorkerSettings.PLANNER_THREADS),
        1,
        overrides);
  }
}
