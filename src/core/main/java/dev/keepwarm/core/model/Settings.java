package dev.keepwarm.core.model;

import static dev.keepwarm.core.model.Setting.count;
import static dev.keepwarm.core.model.Setting.duration;
import static dev.keepwarm.core.model.Setting.fixed;
import static dev.keepwarm.core.model.Setting.flag;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import java.time.Duration;

/**
 * The settings that readers and workers share, each declared once. The builders, the YAML file and
 * Spring's properties all go through these. {@code docs/configuration.md} says what each one does.
 */
public final class Settings {
  private static final Duration ONE_MS = ofMillis(1);

  // A cache, in readers and workers alike.

  public static final Setting<Duration> TTL =
      duration(
          "ttl",
          values -> {
            throw new IllegalStateException("ttl is not set");
          },
          Limits.MIN_TTL,
          Limits.MAX_TTL);
  public static final Setting<Duration> JITTER =
      duration("jitter", values -> ofMillis(values.millis(TTL) / 10), ZERO, Limits.MAX_TTL);
  public static final Setting<Duration> STALE_WHILE_REVALIDATE =
      duration("staleWhileRevalidate", values -> ZERO, ZERO, Limits.MAX_TTL);
  public static final Setting<Duration> STALE_IF_ERROR =
      duration("staleIfError", values -> ZERO, ZERO, Limits.MAX_TTL);
  public static final Setting<Duration> ABSENT_TTL =
      duration(
          "absentTtl",
          values -> ofMillis(Math.min(values.millis(TTL), 10_000)),
          Limits.MIN_TTL,
          Limits.MAX_TTL);
  public static final Setting<Duration> LOCK_LEASE =
      duration("lockLease", values -> ofSeconds(5), Limits.MIN_TTL, Limits.MAX_TIMEOUT);
  public static final Setting<Integer> MAX_VALUE_SIZE =
      fixed("maxValueSize", Setting.Kind.BYTES, 8 << 20, 1, 512 << 20);
  public static final Setting<Duration> SECOND_INVALIDATION =
      duration("secondInvalidation", values -> ZERO, ZERO, Limits.MAX_TIMEOUT);
  public static final Setting<Duration> INVALIDATION_GRACE =
      duration("invalidationGrace", values -> ZERO, ZERO, Limits.MAX_TIMEOUT);
  public static final Setting<Integer> WAIT_FOR_REPLICAS = count("waitForReplicas", 0, 0, 100);
  public static final Setting<Duration> REPLICA_TIMEOUT =
      duration("the replica timeout", values -> ofSeconds(1), ONE_MS, ofMinutes(1));

  /** In a worker it is the {@code timeout} of the cache's origin. */
  public static final Setting<Duration> LOAD_TIMEOUT =
      duration("loadTimeout", values -> ofSeconds(10), ONE_MS, Limits.MAX_TIMEOUT);

  // A cache, in readers only.

  public static final Setting<Duration> READ_TIMEOUT =
      duration(
          "readTimeout",
          values -> values.get(LOAD_TIMEOUT).plus(values.get(LOCK_LEASE)),
          ONE_MS,
          Limits.MAX_TIMEOUT);
  public static final Setting<Duration> FAILURE_BACKOFF =
      duration("failureBackoff", values -> ofSeconds(1), ZERO, Limits.MAX_TIMEOUT);

  /** After so long, a read loads beside the lock's holder. The default of zero means never. */
  public static final Setting<Duration> LOCK_WAIT =
      duration("lockWait", values -> ZERO, ofMillis(100), ofMinutes(30));

  public static final Setting<Integer> MAX_CONCURRENT_LOADS =
      count("maxConcurrentLoads", 32, 1, 10_000);

  /** The default of zero means none. */
  public static final Setting<Long> NEAR_CACHE =
      fixed("nearCache", Setting.Kind.BYTES, 0L, 4_096L, 1L << 40);

  public static final Setting<Duration> SERVE_WHILE_REDIS_IS_DOWN =
      duration("serveWhileRedisIsDown", values -> ZERO, ZERO, Limits.MAX_TTL);

  /** The default of zero means that this process renews nothing. */
  public static final Setting<Duration> READERS_RENEW_FOR =
      duration("renewFor", values -> ZERO, Limits.MIN_TTL, Limits.MAX_TTL);

  // A cache, as its workers have it.

  public static final Setting<Double> MIN_READS_PER_TTL =
      fixed("minReadsPerTtl", Setting.Kind.NUMBER, 1.0, 0.01, 1e6);

  public static final Setting<Boolean> WATCH = flag("watch", false);

  /** It is not written, but follows from {@code follow}. */
  public static final Setting<Boolean> FOLLOWED = flag("followed", false);

  // A process.

  /** The default is a client's. A worker, which no read waits on, allows twice as long. */
  public static final Setting<Duration> REDIS_TIMEOUT =
      duration("redisTimeout", values -> ofSeconds(1), ofMillis(10), ofMinutes(1));

  private Settings() {}
}
