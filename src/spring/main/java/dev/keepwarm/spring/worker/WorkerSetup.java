package dev.keepwarm.spring.worker;

import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.KeyPattern;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.RedisClients;
import dev.keepwarm.spring.connect.ApplicationRedis;
import dev.keepwarm.spring.connect.KafkaSettings;
import dev.keepwarm.spring.guard.Shelf;
import dev.keepwarm.spring.properties.CacheSetup;
import dev.keepwarm.spring.properties.KeepwarmProperties;
import dev.keepwarm.worker.ConfigException;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.Contents;
import dev.keepwarm.worker.config.Includes;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.RedisConfig;
import dev.keepwarm.worker.config.Secret;
import dev.keepwarm.worker.config.Sections;
import dev.keepwarm.worker.config.Team;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.origin.java.JavaFetch;
import dev.keepwarm.worker.origin.java.JavaSource;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.kafka.clients.CommonClientConfigs;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;

/** Describes this application's caches and connections to a worker. */
final class WorkerSetup {
  private WorkerSetup() {}

  static WorkerConfig of(
      KeepwarmProperties properties, ApplicationContext context, List<Shelf> all) {
    RedisClients.Connector connector =
        RedisClients.Connector.borrowing(context.getBean(ApplicationRedis.class));
    RedisConfig redis =
        new RedisConfig(
            RedisConfig.MAIN,
            List.of(),
            connector.cluster(),
            connector.cluster() || properties.redisHashTags(),
            () -> connector,
            null,
            properties.redisTimeout(),
            "");
    Map<String, OriginConfig> origins = new LinkedHashMap<>();
    Map<String, CacheConfig> caches = new LinkedHashMap<>();
    for (Shelf cache : all) {

      CacheSetup setup = cache.setup;
      OriginConfig origin =
          origins.computeIfAbsent(
              setup.originName(),
              name -> checked("keepwarm.origins." + name, () -> origin(name, setup.origin())));
      String place = "keepwarm.caches." + setup.springName();
      CacheDefinition definition =
          cache.prefix().isEmpty() ? underAnyPrefix(cache) : cache.definition;
      checked(place, () -> CacheConfig.requireSafe(definition.keys()));
      boolean observe = setup.isObserved();
      caches.put(
          setup.name(),
          new CacheConfig(
              definition,
              place + ": ",
              origin,
              observe ? CacheConfig.Mode.OBSERVE : CacheConfig.Mode.WARM,
              new JavaFetch(null, true),
              List.of(),
              null,
              CacheConfig.Compression.NONE,
              Set.of(),
              Team.MAIN,
              redis,
              ""));
    }
    KeepwarmProperties.WorkerSettings worker = properties.worker();
    SettingValues values =
        checked(
            "keepwarm.worker",
            () ->
                SettingValues.DEFAULTS
                    .with(WorkerSettings.ADMIN_PORT, Math.max(0, worker.adminPort()))
                    .with(WorkerSettings.PARTITIONS, worker.partitions())
                    .withIfGiven(WorkerSettings.REPLICATION_FACTOR, worker.replicationFactor()));
    Map<String, Object> kafka = new KafkaSettings(context, context.getEnvironment()).get();
    Sections own = new Sections(Team.MAIN, Map.of(), origins, caches);
    own.checkAmong(List.of());
    return new WorkerConfig(
        new Namespace(properties.namespace()),
        new WorkerConfig.Kafka(
            String.valueOf(kafka.get(CommonClientConfigs.BOOTSTRAP_SERVERS_CONFIG)), kafka),
        redis,
        new WorkerConfig.Admin(
            worker.adminPort() >= 0,
            worker.adminHost(),
            values.get(WorkerSettings.ADMIN_PORT),
            worker.adminToken() == null ? null : new Secret(worker.adminToken(), null)),
        worker.stateDir() == null ? null : Path.of(worker.stateDir()),
        new WorkerConfig.TopicSettings(
            worker.createTopics(),
            values.get(WorkerSettings.PARTITIONS),
            values.get(WorkerSettings.REPLICATION_FACTOR),
            Map.of()),
        SettingValues.DEFAULTS.with(WorkerSettings.RESTORE_AFTER_FLUSH, worker.restoreAfterFlush()),
        SettingValues.DEFAULTS,
        null,
        Includes.NONE,
        Contents.of(redis, List.of(own)));
  }

  /** Such a key is whole, with its tenant. Only one that has a recorded call is ever written. */
  private static CacheDefinition underAnyPrefix(Shelf shelf) {
    CacheDefinition own = shelf.definition;
    KeyPattern named =
        new KeyPattern(
            "(?s).*"
                + Pattern.quote(shelf.setup.springName().replaceFirst("(?s)(?<=.)[^\\w.-].*", ""))
                + ".*");
    return new CacheDefinition(
        own.name(),
        new KeyRules("", named, null),
        own.settings(),
        own.lifetime(),
        own.host(),
        own.values(),
        own.prover());
  }

  private static OriginConfig origin(
      String name, KeepwarmProperties.@Nullable OriginSettings given) {
    SettingValues values =
        given == null
            ? SettingValues.DEFAULTS
            : SettingValues.DEFAULTS
                .with(Settings.LOAD_TIMEOUT, given.timeout())
                .with(WorkerSettings.MAX_CONCURRENCY, given.maxConcurrency())
                .withIfGiven(WorkerSettings.MAX_LOADS_PER_SECOND, given.maxLoadsPerSecond());
    return new OriginConfig(
        Limits.checkName("the name", name),
        new JavaSource(),
        values,
        given != null && given.includeReaders(),
        Team.MAIN,
        "");
  }

  private static <T> T checked(String place, Supplier<T> step) {
    try {
      return step.get();
    } catch (IllegalArgumentException e) {
      throw new ConfigException(place + ": " + e.getMessage());
    }
  }
}
