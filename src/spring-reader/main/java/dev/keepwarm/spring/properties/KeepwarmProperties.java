package dev.keepwarm.spring.properties;

import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The {@code keepwarm.*} properties.
 *
 * @param enabled Whether Keepwarm takes part in caching.
 * @param namespace Starts the name of every topic and consumer group. Give each application its
 *     own.
 * @param reporting Whether reads are reported to Kafka. Without it the lock and the backstop work
 *     alone.
 * @param redisTimeout Limit for one Redis command.
 * @param defaults Settings for every cache.
 * @param caches Settings by cache name.
 * @param origins Fleet-wide limits by origin name. Caches use the origin "application" unless they
 *     name another.
 * @param worker This application as a worker.
 * @param redisHashTags Whether a key's lock and markers are named so as to share its shard. For a
 *     sharded Redis behind one endpoint.
 * @param format Who decides keys, values and TTLs. With spring, the default, the application's
 *     RedisCacheManager does.
 * @param callSecret Signs the calls that are recorded in Redis for rebuilds. Every instance needs
 *     the same one.
 * @param feed Where and as whom the database's changes are read, for caches with follow.
 */
@ConfigurationProperties(prefix = "keepwarm", ignoreUnknownFields = false)
public record KeepwarmProperties(
    @DefaultValue("true") boolean enabled,
    @DefaultValue("keepwarm") String namespace,
    @DefaultValue("true") boolean reporting,
    @DefaultValue("1s") Duration redisTimeout,
    @DefaultValue CacheSettings defaults,
    @DefaultValue Map<String, CacheSettings> caches,
    @DefaultValue Map<String, OriginSettings> origins,
    @DefaultValue WorkerSettings worker,
    @DefaultValue("false") boolean redisHashTags,
    @Nullable Format format,
    @Nullable String callSecret,
    @DefaultValue FeedSettings feed) {
  /** Who decides keys, values and TTLs. */
  public enum Format {
    /** Keepwarm, which provides the CacheManager. */
    JSON,
    /** The application's RedisCacheManager. */
    SPRING
  }

  /** Whether the rows that a cache's methods read are followed. */
  public enum Follow {
    /** A value goes when a row that its method read changes. */
    AUTO,
    OFF
  }

  /**
   * What is not set is taken from the application's DataSource.
   *
   * @param url JDBC address of the primary, with no pooler in between.
   * @param user A user who may read the database's log.
   * @param password That user's password.
   */
  public record FeedSettings(
      @Nullable String url, @Nullable String user, @Nullable String password) {
    @Override
    public String toString() {
      return "user=" + user;
    }
  }

  @Override
  public String toString() {
    return "namespace=" + namespace;
  }

  /**
   * One cache. What is not set comes from the defaults.
   *
   * @param ttl How long a value is fresh, before jitter. 10m by default.
   * @param jitter The most that is taken off each TTL, at random. A tenth of it by default.
   * @param keyPrefix What precedes each key in Redis, with {name} for the cache's name. "{name}:"
   *     by default.
   * @param staleWhileRevalidate How long past its freshness a value is served while it is rebuilt.
   * @param staleIfError How long past its freshness a value is served if the method fails.
   * @param absentTtl How long a null or empty result is cached. 10s by default.
   * @param failureBackoff How long after the method throws its key's callers fail without calling
   *     it. Zero by default, or 1s with stale-if-error.
   * @param maxConcurrentLoads How many misses of this cache one instance runs at once. No limit by
   *     default, or 32 with json.
   * @param maxValueSize The largest value to store. 8MB by default.
   * @param secondInvalidation Repeats each eviction after this delay, for lagging database
   *     replicas.
   * @param rebuild Whether its methods may be called in the background, with no caller. False by
   *     default.
   * @param observe Whether workers only count what they would do.
   * @param origin The entry of keepwarm.origins whose limits apply.
   * @param minReadsPerTtl How often a key must be read to be kept warm. 1 by default.
   * @param codec The name of a Codec bean to use in place of JSON.
   * @param verifyValues Whether a value is stored only if its JSON reads back the same. True by
   *     default.
   * @param nearCache How much heap may hold this cache's values, such as 64MB. None by default.
   * @param shareValues Whether the near cache gives every caller the same object. False by default.
   * @param serveWhileRedisIsDown How long the near cache may serve a value in an outage.
   * @param invalidationGrace How long an evicted value is still served while it is rebuilt.
   * @param ttlFrom SpEL over #key and #result for a value's own TTL: a Duration, seconds or an
   *     Instant.
   * @param tagsFrom SpEL over #key and #result for a value's tag, or a list of them.
   * @param lockWait How long a caller waits for another's call before it takes over. 8s by default.
   * @param verifyRebuilds Whether a call is rebuilt only once a repeat has given its caller's
   *     value. True by default.
   * @param follow With auto, a value is invalidated when a row that its method read changes.
   * @param renewFor How long after its last read a followed value is kept, with no further load.
   */
  public record CacheSettings(
      @Nullable Duration ttl,
      @Nullable Duration jitter,
      @Nullable String keyPrefix,
      @Nullable Duration staleWhileRevalidate,
      @Nullable Duration staleIfError,
      @Nullable Duration absentTtl,
      @Nullable Duration failureBackoff,
      @Nullable Integer maxConcurrentLoads,
      @Nullable DataSize maxValueSize,
      @Nullable Duration secondInvalidation,
      @Nullable Boolean rebuild,
      @Nullable Boolean observe,
      @Nullable String origin,
      @Nullable Double minReadsPerTtl,
      @Nullable String codec,
      @Nullable Boolean verifyValues,
      @Nullable DataSize nearCache,
      @Nullable Boolean shareValues,
      @Nullable Duration serveWhileRedisIsDown,
      @Nullable Duration invalidationGrace,
      @Nullable String ttlFrom,
      @Nullable String tagsFrom,
      @Nullable Duration lockWait,
      @Nullable Boolean verifyRebuilds,
      @Nullable Follow follow,
      @Nullable Duration renewFor) {}

  /**
   * What the methods of some caches call, such as one database.
   *
   * @param timeout Limit for one rebuild.
   * @param maxConcurrency Calls at once, from all workers together.
   * @param maxLoadsPerSecond Calls a second, from all workers together.
   * @param includeReaders Whether calls on a miss count towards the limits too.
   */
  public record OriginSettings(
      @DefaultValue("10s") Duration timeout,
      @DefaultValue("16") int maxConcurrency,
      @Nullable Double maxLoadsPerSecond,
      @DefaultValue("false") boolean includeReaders) {}

  /**
   * The worker.
   *
   * @param enabled Whether this instance rebuilds keys for the fleet.
   * @param adminHost Address of the worker's probes, metrics and status page.
   * @param adminPort Their port. 0 takes any free one, and -1 none.
   * @param adminToken Token for the status page, which it needs on any address but loopback.
   * @param stateDir Folder for the planner's state. A temporary one by default.
   * @param createTopics Whether missing topics are created.
   * @param partitions Partitions of each topic that is created.
   * @param replicationFactor Replicas of each topic that is created. Three by default, or every
   *     broker if fewer.
   * @param restoreAfterFlush Whether the keys in demand are loaded again when Redis loses its data.
   */
  public record WorkerSettings(
      @DefaultValue("false") boolean enabled,
      @DefaultValue("127.0.0.1") String adminHost,
      @DefaultValue("8090") int adminPort,
      @Nullable String adminToken,
      @Nullable String stateDir,
      @DefaultValue("true") boolean createTopics,
      @DefaultValue("12") int partitions,
      @Nullable Integer replicationFactor,
      @DefaultValue("true") boolean restoreAfterFlush) {

    @Override
    public String toString() {
      return "enabled=" + enabled;
    }
  }
}
