package dev.keepwarm.worker.records;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Something that is wrong now.
 *
 * @param kind a {@link Kind}'s label, or one of a later release
 * @param subject the cache, origin, group, worker or server that it is about; may be empty
 * @param since in epoch milliseconds; null if unknown
 * @param runbook the heading of its entry
 * @param owner of its subject, if that has one
 * @param caches those that it is about; the fleet's status fills it in
 */
public record Problem(
    String kind,
    String subject,
    String cause,
    @Nullable Long since,
    String runbook,
    @Nullable String owner,
    List<String> caches) {

  public Problem {
    caches = requireNonNullElse(caches, List.of());
  }

  /** In the order in which they are shown, which puts causes before their effects. */
  public enum Kind {
    KAFKA("KeepwarmServerUnreachable"),
    REDIS("KeepwarmServerUnreachable"),
    REDIS_WRITES("KeepwarmRedisRefusesWrites"),
    KAFKA_WRITES("KeepwarmKafkaRefusesWrites"),
    NO_WORKERS("KeepwarmFleetDown"),
    WORKER_DIED("A worker died"),
    WORKER_SILENT("A worker died"),
    PLANNER_STUCK("KeepwarmPlannerStuck"),
    FILE("KeepwarmFileRefused"),
    CACHE_UNKNOWN("Workers disagree"),
    FORM("KeepwarmWrongForm"),
    ORIGIN_READS_CACHE("KeepwarmOriginReadsCache"),
    NO_ROWS("KeepwarmOriginFindsNoRows"),
    TTL("KeepwarmTtlDiffers"),
    READERS_DIFFER("KeepwarmReadersDiffer"),
    NO_KEYS("KeepwarmNoKeysMatch"),
    FOLLOW("KeepwarmFollowBroken"),
    AUDIT("KeepwarmAuditFailed"),
    RENEWAL("KeepwarmRenewalStopped"),
    MEMORY("KeepwarmGivingWay"),
    ORIGIN("KeepwarmBreakerOpen"),
    FAILING("KeepwarmRebuildsFailing"),
    SHEDDING("KeepwarmShedding"),
    LAG("KeepwarmLagHigh"),
    INVALIDATION_LAG("KeepwarmInvalidationsDelayed"),
    SWEEP("KeepwarmSweepBehind"),
    MISSED_INVALIDATIONS("KeepwarmMissedInvalidations");

    private final String runbook;

    Kind(String runbook) {
      this.runbook = runbook;
    }

    public String label() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    public boolean matches(Problem problem) {
      return label().equals(problem.kind());
    }

    public Problem of(String subject, String cause) {
      return new Problem(label(), subject, cause, null, runbook, null, List.of());
    }
  }

  public Problem since(long time) {
    return new Problem(kind, subject, cause, time, runbook, owner, caches);
  }

  public Problem ownedBy(@Nullable String team) {
    return new Problem(kind, subject, cause, since, runbook, team, caches);
  }

  public Problem affecting(List<String> names) {
    return new Problem(kind, subject, cause, since, runbook, owner, names);
  }

  /** Whether the fleet writes nothing to this cache because of it. */
  public boolean holds(String cache) {
    return subject.equals(cache)
        && (Kind.FORM.matches(this) || Kind.ORIGIN_READS_CACHE.matches(this));
  }

  /** What makes two reports one problem. */
  public String id() {
    return kind + ":" + subject;
  }

  /** Its entry's place in the runbook. */
  public String anchor() {
    return runbook.toLowerCase(Locale.ROOT).replace(' ', '-');
  }

  public String inOneLine() {
    return cause
        + " (since "
        + (since == null ? "an unknown time" : Instant.ofEpochSecond(since / 1_000))
        + "; runbook: docs/runbook.md#"
        + anchor()
        + ")";
  }
}
