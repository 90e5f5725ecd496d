package dev.keepwarm.worker.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.internal.Namespace;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.redis.RedisClients;
import dev.keepwarm.worker.ConfigException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A checked configuration file. */
public record WorkerConfig(
    Namespace namespace,
    Kafka kafka,
    Redis redis,
    Admin admin,
    @Nullable Path stateDir,
    TopicSettings topics,
    PlannerSettings planner,
    Map<String, OriginConfig> origins,
    Map<String, CacheConfig> caches) {

  public record Kafka(String bootstrapServers, Map<String, ?> properties) {
    @Override
    public String toString() {
      return bootstrapServers;
    }
  }

  public record Redis(List<RedisURI> addresses, boolean cluster, SslOptions tls, Duration timeout) {
    public RedisClients.Connector connector() {
      return RedisClients.create(addresses, cluster, tls);
    }
  }

  public record Admin(boolean enabled, String host, int port, @Nullable String token) {
    @Override
    public String toString() {
      return host + ":" + port;
    }
  }

  /**
   * How missing topics are made. A replication factor of zero means three, or every broker if
   * fewer.
   */
  public record TopicSettings(boolean create, int partitions, int replicationFactor) {}

  public record PlannerSettings(int threads, int maxTrackedKeys) {}

  /** Reads a file, or throws a {@link ConfigException}. */
  public static WorkerConfig read(Path file, Map<String, String> environment) {
    if (Files.isDirectory(file)) {
      throw new ConfigException(file + ": is a folder, not a file");
    }
    try (InputStream in = Files.newInputStream(file)) {
      return ConfigReader.read(Setting.parse(file.toString(), in, environment));
    } catch (NoSuchFileException e) {
      throw new ConfigException(file + ": no such file");
    } catch (IOException e) {
      throw new ConfigException(file + ": cannot be read: " + e.getClass().getSimpleName());
    }
  }

  public static WorkerConfig parse(String yaml, Map<String, String> environment) {
    return ConfigReader.read(
        Setting.parse(
            "configuration", new ByteArrayInputStream(yaml.getBytes(UTF_8)), environment));
  }

  /** The cache of this name, or an {@link IllegalArgumentException} that suggests one. */
  public CacheConfig cache(String name) {
    CacheConfig cache = caches.get(name);
    if (cache == null) {
      throw new IllegalArgumentException(
          "no cache is named " + Text.quote(name) + "; " + Setting.suggest(name, caches.keySet()));
    }
    return cache;
  }

  public WorkerConfig withKafka(Kafka other) {
    return new WorkerConfig(
        namespace, other, redis, admin, stateDir, topics, planner, origins, caches);
  }

  public List<CacheConfig> cachesOf(OriginConfig origin) {
    return caches.values().stream()
        .filter(cache -> cache.origin().name().equals(origin.name()))
        .toList();
  }
}
