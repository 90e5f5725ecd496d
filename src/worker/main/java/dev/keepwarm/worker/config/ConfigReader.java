package dev.keepwarm.worker.config;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.Setting;
import dev.keepwarm.core.model.SettingValues;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the settings that are not an origin's or a cache's. */
final class ConfigReader {

  private static final List<Setting<?>> PLANNER =
      List.of(
          WorkerSettings.PLANNER_THREADS,
          WorkerSettings.MAX_TRACKED_KEYS,
          WorkerSettings.RESTORE_AFTER_FLUSH);
  private static final List<Setting<?>> WATCH =
      List.of(
          WorkerSettings.SWEEP_RATE,
          WorkerSettings.MAX_WATCHED_KEYS,
          WorkerSettings.WATCH_REPLICAS);
  private static final List<Setting<?>> GATEWAY =
      List.of(
          WorkerSettings.GATEWAY_PORT,
          WorkerSettings.MAX_CONNECTIONS,
          WorkerSettings.MAX_WAITERS,
          WorkerSettings.GATEWAY_DRAIN);

  static final Layout LAYOUT =
      Layout.EMPTY
          .text("namespace")
          .section("kafka", KafkaConfigReader.LAYOUT)
          .section("redis", RedisConfigReader.LAYOUT)
          .section(
              "admin",
              Layout.EMPTY
                  .flag("enabled")
                  .text("host")
                  .settings(List.of(WorkerSettings.ADMIN_PORT))
                  .secret("token"))
          .text("stateDir")
          .section(
              "topics",
              Layout.EMPTY
                  .flag("create")
                  .settings(List.of(WorkerSettings.PARTITIONS, WorkerSettings.REPLICATION_FACTOR))
                  .section(
                      "config",
                      Layout.EMPTY.map(
                          WorkerConfig.TopicSettings.ALL,
                          "access-events",
                          "rebuild-requests",
                          "rebuild-results",
                          "invalidations",
                          "dead-letters",
                          "controls",
                          "planner-by-key-repartition",
                          "planner-keys-changelog")))
          .section("planner", Layout.EMPTY.settings(PLANNER))
          .section("watch", Layout.EMPTY.settings(WATCH))
          .section("gateway", Layout.EMPTY.text("host").secret("token").settings(GATEWAY))
          .list("include")
          .flag("trustIncludes")
          .text("teamSecrets")
          .and(Sections.LAYOUT);

  private ConfigReader() {}

  static WorkerConfig read(YamlNode root, Path folder, Map<String, String> environment) {
    if (!root.isSet()) {
      throw root.mistake("the file is empty; expected redis, origins and caches");
    }
    return root.readAs(LAYOUT, () -> readParts(root, folder, environment));
  }

  /** Null if a mistake has been noted. */
  private static @Nullable WorkerConfig readParts(
      YamlNode root, Path folder, Map<String, String> environment) {
    Namespace namespace =
        requireNonNullElse(root.get("namespace").asOrNull(Namespace::new), Namespace.DEFAULT);
    Path stateDir = root.get("stateDir").asOrNull(Path::of);
    Optional<WorkerConfig.Kafka> kafka =
        root.attempt(() -> KafkaConfigReader.read(root.get("kafka")));
    Optional<RedisConfig> redis =
        root.attempt(() -> RedisConfigReader.read(RedisConfig.MAIN, root.get("redis")));
    Optional<WorkerConfig.Admin> admin = root.attempt(() -> admin(root.get("admin")));
    Optional<WorkerConfig.TopicSettings> topics = root.attempt(() -> topics(root.get("topics")));
    Optional<SettingValues> planner = root.attempt(() -> root.get("planner").read(PLANNER));
    Optional<SettingValues> watch = root.attempt(() -> root.get("watch").read(WATCH));
    List<Path> include =
        root.get("include").items().stream()
            .flatMap(
                item ->
                    Stream.ofNullable(item.asOrNull(pattern -> Includes.pattern(folder, pattern))))
            .toList();
    Path secrets =
        requireNonNullElse(
            root.get("teamSecrets")
                .asOrNull(typed -> folder.resolve(typed.strip()).toAbsolutePath().normalize()),
            Path.of("/run/secrets"));
    boolean trusts = root.get("trustIncludes").flag(false);
    boolean includes = !root.get("include").items().isEmpty();
    Sections own = Sections.read(root, "", Map.of(RedisConfig.MAIN, redis), Map.of());
    Optional<WorkerConfig.Gateway> gateway =
        root.attempt(
            () ->
                gateway(
                    root.get("gateway"),
                    admin.map(WorkerConfig.Admin::host).orElse("127.0.0.1"),
                    includes || own.team().gatewayToken() != null));
    for (String section : includes ? List.<String>of() : List.of("origins", "caches")) {
      if (root.get(section).entries().isEmpty()) {
        root.get(section).note("is required, with at least one entry");
      }
    }
    own.checkAmong(List.of());
    boolean isSingle = !root.get("kafka").isSet();
    if (isSingle) {
      SingleWorker.refuseWhatNeedsKafka(root, own);
    }
    return root.hasMistakes()
        ? null
        : new WorkerConfig(
            namespace,
            kafka.orElseThrow(),
            redis.orElseThrow(),
            admin.orElseThrow(),
            isSingle && stateDir == null
                ? SingleWorker.stateDir(namespace, redis.orElseThrow(), environment)
                : stateDir,
            isSingle
                ? SingleWorker.topics(
                    topics.orElseThrow(),
                    root.get("topics").get("partitions").isSet(),
                    planner.orElseThrow())
                : topics.orElseThrow(),
            planner.orElseThrow(),
            watch.orElseThrow(),
            gateway.orElse(null),
            new Includes(
                include, environment, Map.of(), trusts ? null : secrets, (Lane.Open) root.lane()),
            Contents.of(redis.orElseThrow(), List.of(own)));
  }

  private static WorkerConfig.Admin admin(YamlNode admin) {
    return new WorkerConfig.Admin(
        admin.get("enabled").flag(true),
        requireNonNullElse(
            admin.get("host").textOrNull(), admin.variable("KEEPWARM_ADMIN_HOST", "127.0.0.1")),
        admin.get(WorkerSettings.ADMIN_PORT),
        Secret.ofOrNull(admin.get("token")));
  }

  private static WorkerConfig.TopicSettings topics(YamlNode topics) {
    return new WorkerConfig.TopicSettings(
        topics.get("create").flag(true),
        topics.get(WorkerSettings.PARTITIONS),
        topics.get(WorkerSettings.REPLICATION_FACTOR),
        topicOverrides(topics.get("config")));
  }

  private static WorkerConfig.@Nullable Gateway gateway(
      YamlNode gateway, String adminHost, boolean hasTeams) {
    if (!gateway.isSet()) {
      return null;
    }

    String host = requireNonNullElse(gateway.get("host").textOrNull(), adminHost).strip();
    Secret token = Secret.unlessBlank(Secret.ofOrNull(gateway.get("token")));
    boolean loopback =
        host.matches("(?i)localhost|127(\\.\\d+){3}|::1|\\[::1]")
            || (gateway.get("host").isSet() && gateway.get("host").hasUnsetVariable());
    if (token == null && !loopback && !hasTeams) {
      gateway
          .get("token")
          .note(
              "is required, as the gateway serves values and "
                  + Text.quote(host)
                  + " is not a loopback address");
    }
    return new WorkerConfig.Gateway(host, token, gateway.read(GATEWAY));
  }

  private static Map<String, Map<String, String>> topicOverrides(YamlNode config) {
    Map<String, Map<String, String>> overrides = new HashMap<>();
    config
        .entries()
        .forEach(
            (topic, settings) ->
                settings
                    .entries()
                    .forEach(
                        (name, value) -> {
                          if (name.equals("cleanup.policy")) {
                            value.note("cannot be changed, as Keepwarm depends on it");
                          }
                          overrides
                              .computeIfAbsent(topic, unused -> new HashMap<>())
                              .put(name, requireNonNullElse(value.textOrNull(), ""));
                        }));
    return overrides;
  }
}
