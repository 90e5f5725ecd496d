package dev.keepwarm.worker.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.ValueRules;
import dev.keepwarm.core.store.KeyNames;
import dev.keepwarm.worker.ConfigException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a worker runs at one time, from files or from Spring. */
public record WorkerConfig(
    Namespace namespace,
    Kafka kafka,
    RedisConfig redis,
    Admin admin,
    @Nullable Path stateDir,
    TopicSettings topics,
    SettingValues planner,
    SettingValues watch,
    @Nullable Gateway gateway,
    Includes includes,
    Contents contents) {
  /** With more origins than this in the main file, they share a consumer. */
  private static final int MAX_OWN_GROUPS = 10;

  private static final int SHARED_PARTITIONS = 3;

  /** With no servers, the worker runs a broker inside itself. */
  public record Kafka(String bootstrapServers, Map<String, ?> properties) {
    static final Kafka OWN = new Kafka("", Map.of());

    public boolean isOwn() {
      return bootstrapServers.isEmpty();
    }

    @Override
    public String toString() {
      return isOwn() ? "the worker's own broker" : bootstrapServers;
    }
  }

  public record Admin(boolean enabled, String host, int port, @Nullable Secret token) {

    public Admin {
      token = Secret.unlessBlank(token);
    }

    @Override
    public String toString() {
      return host + ":" + port;
    }
  }

  /** The port that serves values. Its settings hold the port's number and its limits. */
  public record Gateway(String host, @Nullable Secret token, SettingValues settings) {}

  /**
   * How missing topics are made. A replication factor of zero means three, or every broker if
   * fewer.
   */
  public record TopicSettings(
      boolean create,
      int partitions,
      int replicationFactor,
      Map<String, Map<String, String>> overrides) {
    /** Stands for every topic in {@code overrides}, where an empty value drops a setting. */
    public static final String ALL = "all";
  }

  /** Reads the main file, without those that it includes, or throws a {@link ConfigException}. */
  public static WorkerConfig read(Path file, Map<String, String> environment) {
    return read(file, environment, null);
  }

  /** With {@code unchecked}, a variable or a file that is missing is reported there instead. */
  public static WorkerConfig read(
      Path file, Map<String, String> environment, @Nullable Consumer<String> unchecked) {
    if (Files.isDirectory(file)) {
      throw new ConfigException(file + ": is a folder, not a file");
    }
    try (InputStream in = Files.newInputStream(file)) {
      return ConfigReader.read(
          YamlNode.parse(
              new YamlNode.Source(file.toString(), environment, unchecked),
              in.readNBytes(YamlNode.MAX_BYTES)),
          requireNonNull(file.toAbsolutePath().getParent()),
          environment);
    } catch (NoSuchFileException e) {
      throw new ConfigException(file + ": no such file");
    } catch (IOException e) {
      throw new ConfigException(file + ": cannot be read: " + e.getClass().getSimpleName());
    }
  }

  /** The JSON Schema of the main file, which fits a team's file too. */
  public static String schema() {
    return Json.MAPPER
            .createObjectNode()
            .put("$schema", "http://json-schema.org/draft-07/schema#")
            .put("title", "Keepwarm's configuration")
            .<ObjectNode>setAll(ConfigReader.LAYOUT.schema())
            .toPrettyString()
        + "\n";
  }

  public static WorkerConfig parse(String yaml, Map<String, String> environment) {
    return ConfigReader.read(
        YamlNode.parse(
            new YamlNode.Source("configuration", environment, null), yaml.getBytes(UTF_8)),
        Path.of(""),
        environment);
  }

  /** The cache of this name, or an {@link IllegalArgumentException} that suggests one. */
  public CacheConfig cache(String name) {
    CacheConfig cache = caches().get(name);
    if (cache == null) {
      throw new IllegalArgumentException(
          "no cache is named "
              + Text.quote(name)
              + "; "
              + YamlNode.suggest(name, caches().keySet()));
    }
    return cache;
  }

  public Map<String, CacheConfig> caches() {
    return contents.caches();
  }

  public Map<String, OriginConfig> origins() {
    return contents.origins();
  }

  /** The same, where code adds to what some caches' values say about themselves. */
  public WorkerConfig with(Map<String, ValueRules> more) {
    return with(
        redis,
        new Includes(
            includes.patterns(), includes.environment(), more, includes.secrets(), includes.main()),
        Contents.of(redis, contents.files().stream().map(file -> file.with(more)).toList()));
  }

  private WorkerConfig with(RedisConfig server, Includes included, Contents other) {
    return new WorkerConfig(
        namespace, kafka, server, admin, stateDir, topics, planner, watch, gateway, included,
        other);
  }

  /** The main file with these teams' files. */
  public WorkerConfig withTeams(Collection<Sections> teams) {
    return with(
        redis,
        includes,
        Contents.of(
            redis, Stream.concat(Stream.of(contents.files().get(0)), teams.stream()).toList()));
  }

  /** What the worker cannot run without. */
  public WorkerConfig mainFile() {
    return withTeams(List.of());
  }

  public WorkerConfig only(Predicate<CacheConfig> kept) {
    return with(redis, includes, contents.only(kept));
  }

  /** As if this were the only Redis, with only its caches. */
  public WorkerConfig on(RedisConfig server) {
    return with(
        server, includes, contents.only(cache -> cache.redis().name().equals(server.name())));
  }

  /**
   * Whether it can have owners, or more than one Redis. That holds for as long as a worker runs.
   */
  public boolean isForTeams() {
    return !includes.patterns().isEmpty()
        || contents.servers().size() > 1
        || contents.files().get(0).team().owner() != null;
  }

  /**
   * Of the cache, origin, server or file of this name; null if there is none, or it has no owner.
   */
  public @Nullable String ownerOf(String name) {
    return contents.files().stream()
        .filter(
            file ->
                file.caches().containsKey(name)
                    || file.origins().containsKey(name)
                    || file.team().file().equals(name)
                    || file.servers().values().stream()
                        .anyMatch(
                            server ->
                                name.equals(server.title())
                                    || name.startsWith(server.title() + " ")))
        .findFirst()
        .filter(file -> !name.isEmpty())
        .map(file -> file.team().owner())
        .orElse(null);
  }

  /**
   * A consumer costs two threads, so teams' origins share one, as do those of a large main file.
   */
  private boolean sharesItsConsumer(OriginConfig origin) {
    return !origin.team().isMain() || contents.files().get(0).origins().size() > MAX_OWN_GROUPS;
  }

  public String rebuilderGroup(OriginConfig origin) {
    return sharesItsConsumer(origin)
        ? namespace.sharedRebuilderGroup()
        : namespace.rebuilderGroup(origin.name());
  }

  /** Those of its request topic, when that is created. */
  public int partitionsOf(OriginConfig origin) {
    return origin.settings().given().containsKey(WorkerSettings.PARTITIONS)
        ? origin.settings().get(WorkerSettings.PARTITIONS)
        : sharesItsConsumer(origin)
            ? Math.min(SHARED_PARTITIONS, topics.partitions())
            : topics.partitions();
  }

  /**
   * The servers whose keys a tag can reach. The main one may have caches that only readers know.
   */
  public Set<String> taggedServers() {
    Set<String> names = new TreeSet<>(Set.of(RedisConfig.MAIN));
    caches().values().stream()
        .filter(CacheConfig::isTagged)
        .forEach(cache -> names.add(cache.redis().name()));
    return names;
  }

  /** Zero, and each delay that a cache repeats its invalidations after. */
  public Set<Long> invalidationDelays() {
    Set<Long> delays = new TreeSet<>(Set.of(0L));
    caches()
        .values()
        .forEach(cache -> delays.add(cache.get(Settings.SECOND_INVALIDATION).toMillis()));
    return delays;
  }

  /** The topics that the invalidator with this delay reads. */
  public Set<String> invalidationTopics(long delayMs) {
    Set<String> names = new TreeSet<>(Set.of(namespace.invalidations()));
    caches().values().stream()
        .filter(cache -> cache.isInvalidatedAfter(delayMs))
        .forEach(cache -> cache.followedTopics().forEach(follow -> names.add(follow.source())));
    return names;
  }

  /**
   * Whether a string in Redis is a value of this cache, and not another's or one of Keepwarm's own.
   */
  public boolean owns(CacheConfig cache, String redisKey) {
    KeyRules rules = cache.keys();
    return redisKey.startsWith(rules.prefix())
        && !KeyNames.isSideKey(redisKey)
        && !namespace.owns(redisKey)
        && rules.accepts(redisKey.substring(rules.prefix().length()))
        && caches().values().stream()
            .noneMatch(other -> other.keys().outranks(rules) && other.keys().claims(redisKey));
  }

  public List<CacheConfig> watchedCaches() {
    return caches().values().stream().filter(CacheConfig::isWatched).toList();
  }

  public List<CacheConfig> cachesOf(OriginConfig origin) {
    return caches().values().stream()
        .filter(cache -> cache.origin().name().equals(origin.name()))
        .toList();
  }
}
