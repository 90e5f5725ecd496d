package dev.keepwarm.worker.config;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.internal.Limits;
import dev.keepwarm.internal.Namespace;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.redis.RedisClients;
import dev.keepwarm.worker.ConfigException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.io.File;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.streams.StreamsConfig;
import org.jspecify.annotations.Nullable;

/** Reads the settings that are not an origin's or a cache's. */
final class ConfigReader {
  private static final int MAX_CACHES = 1_000;
  private static final int MAX_ORIGINS = 100;

  /** What the worker's own clients depend on. */
  private static final Set<String> RESERVED =
      Set.of(
          "bootstrap.servers",
          "group.id",
          "application.id",
          "group.protocol",
          "enable.auto.commit",
          "auto.offset.reset",
          "key.serializer",
          "value.serializer",
          "key.deserializer",
          "value.deserializer",
          "partitioner.class",
          "partitioner.ignore.keys",
          "transactional.id");

  private ConfigReader() {}

  static WorkerConfig read(Setting root) {
    if (!root.isSet()) {
      throw root.mistake("the file is empty; expected kafka, redis, origins and caches");
    }
    root.allow(
        "namespace",
        "kafka",
        "redis",
        "admin",
        "stateDir",
        "topics",
        "planner",
        "origins",
        "caches");
    Setting admin = root.get("admin").allow("enabled", "host", "port", "token");
    Setting topics = root.get("topics").allow("create", "partitions", "replicationFactor");
    Setting planner = root.get("planner").allow("threads", "maxTrackedKeys");
    WorkerConfig.Kafka kafka = kafka(root.get("kafka"));
    WorkerConfig.Redis redis = redis(root.get("redis"));
    Map<String, OriginConfig> origins = named(root.get("origins"), MAX_ORIGINS, OriginReader::read);
    Map<String, CacheConfig> caches =
        named(
            root.get("caches"),
            MAX_CACHES,
            (name, cache) -> CacheReader.read(name, cache, origins));
    refuseSharedKeys(caches.values());
    return new WorkerConfig(
        requireNonNullElse(root.get("namespace").asOrNull(Namespace::new), Namespace.DEFAULT),
        kafka,
        redis,
        new WorkerConfig.Admin(
            admin.get("enabled").flag(true),
            requireNonNullElse(
                admin.get("host").textOrNull(), root.variable("KEEPWARM_ADMIN_HOST", "127.0.0.1")),
            admin.get("port").integer(8080, 0, 65_535),
            token(admin.get("token"))),
        root.get("stateDir").asOrNull(Path::of),
        new WorkerConfig.TopicSettings(
            topics.get("create").flag(true),
            topics.get("partitions").integer(12, 1, 1_000),
            topics.get("replicationFactor").integer(0, 1, 10)),
        new WorkerConfig.PlannerSettings(
            planner.get("threads").integer(1, 1, 64),
            planner.get("maxTrackedKeys").integer(1_200_000, 100, 100_000_000)),
        origins,
        caches);
  }

  private static <T> Map<String, T> named(
      Setting section, int max, BiFunction<String, Setting, T> read) {
    Map<String, Setting> entries = section.entries();
    if (entries.isEmpty() || entries.size() > max) {
      throw section.mistake("expected from 1 to " + max + " entries, but found " + entries.size());
    }
    Map<String, T> all = new LinkedHashMap<>();
    entries.forEach(
        (name, setting) -> {
          try {
            Limits.checkName("the name", name);
          } catch (IllegalArgumentException e) {
            throw setting.mistake(Text.of(e));
          }
          all.put(name, read.apply(name, setting));
        });
    return all;
  }

  private static void refuseSharedKeys(Collection<CacheConfig> caches) {
    Map<List<String>, String> owners = new HashMap<>();
    for (CacheConfig cache : caches) {
      String other =
          owners.put(
              List.of(cache.keys().prefix(), String.valueOf(cache.keys().pattern())), cache.name());
      if (other != null) {
        throw new ConfigException(
            cache.place()
                + "has the same keys as cache "
                + other
                + "; give it its own keyPrefix or keyPattern");
      }
    }
  }

  private static WorkerConfig.Kafka kafka(Setting kafka) {
    kafka.allow("bootstrapServers", "properties");
    String servers =
        required(kafka.get("bootstrapServers")).stream()
            .map(item -> item.as(ConfigReader::servers))
            .collect(joining(","));
    Map<String, ConfigDef.ConfigKey> known = new HashMap<>(ProducerConfig.configDef().configKeys());
    known.putAll(ConsumerConfig.configDef().configKeys());
    known.putAll(StreamsConfig.configDef().configKeys());
    kafka
        .get("properties")
        .entries()
        .forEach(
            (name, setting) -> {
              ConfigDef.ConfigKey key = known.get(name);
              if (RESERVED.contains(name)) {
                throw setting.mistake("is set by the worker, and cannot be changed");
              }
              // Plug-ins have properties of their own, so only a near miss is a mistake.
              if (key == null && Setting.suggest(name, known.keySet()).endsWith("?")) {
                throw setting.mistake(
                    "unknown Kafka property; " + Setting.suggest(name, known.keySet()));
              }
              if (key != null) {
                try {
                  Object value = ConfigDef.parseType(name, setting.text(), key.type);
                  if (key.validator != null) {
                    key.validator.ensureValid(name, value);
                  }
                } catch (org.apache.kafka.common.config.ConfigException e) {
                  throw setting.mistake(Text.of(e));
                }
              }
            });
    return new WorkerConfig.Kafka(servers, kafka.get("properties").texts());
  }

  private static String servers(String list) {
    return Pattern.compile(",")
        .splitAsStream(list)
        .map(String::strip)
        .map(
            server -> {
              if (!server.matches("(\\w+://)?[\\w.%:\\[\\]-]+:\\d{1,5}")) {
                throw new IllegalArgumentException(
                    "expected host:port, or several with commas between");
              }
              return server;
            })
        .collect(joining(","));
  }

  private static WorkerConfig.Redis redis(Setting redis) {
    redis.allow(
        "url",
        "cluster",
        "user",
        "password",
        "sentinelUser",
        "sentinelPassword",
        "caFile",
        "certFile",
        "keyFile",
        "timeout");
    boolean cluster = redis.get("cluster").flag(false);
    List<RedisURI> addresses =
        required(redis.get("url")).stream()
            .map(url -> url.as(text -> RedisClients.parse(text.strip())))
            .toList();
    if (addresses.size() > 1 && !cluster) {
      throw redis.get("url").mistake("several URLs need cluster: true");
    }
    for (RedisURI address : addresses) {
      authenticate(address, redis.get("user"), redis.get("password"));
      address
          .getSentinels()
          .forEach(
              sentinel ->
                  authenticate(sentinel, redis.get("sentinelUser"), redis.get("sentinelPassword")));
    }
    SslOptions.Builder tls = SslOptions.builder();
    if (redis.get("caFile").isSet()) {
      tls.trustManager(tlsFile(redis.get("caFile"), addresses));
    }
    if (redis.get("certFile").isSet() || redis.get("keyFile").isSet()) {
      tls.keyManager(
          tlsFile(redis.get("certFile"), addresses),
          tlsFile(redis.get("keyFile"), addresses),
          null);
    }
    return new WorkerConfig.Redis(
        addresses,
        cluster,
        tls.build(),
        redis.get("timeout").duration(ofSeconds(2), ofMillis(10), ofMinutes(1)));
  }

  private static void authenticate(RedisURI address, Setting user, Setting password) {
    if (user.isSet()) {
      address.setAuthentication(user.text(), password.text());
    } else if (password.isSet() && !password.text().isEmpty()) {
      address.setAuthentication(password.text());
    }
  }

  private static File tlsFile(Setting setting, List<RedisURI> addresses) {
    File file = new File(setting.text());
    if (!addresses.stream().allMatch(RedisURI::isSsl)) {
      throw setting.mistake("needs a rediss:// or rediss-sentinel:// URL");
    }
    if (!file.isFile() || !file.canRead()) {
      throw setting.mistake("cannot read the file " + Text.quote(file.getPath()));
    }
    return file;
  }

  private static List<Setting> required(Setting list) {
    if (list.items().isEmpty()) {
      throw list.mistake("is required");
    }
    return list.items();
  }

  /** An empty token is none, so that it can come from a variable that may be unset. */
  private static @Nullable String token(Setting setting) {
    String token = requireNonNullElse(setting.textOrNull(), "").strip();
    return token.isEmpty() ? null : token;
  }
}
