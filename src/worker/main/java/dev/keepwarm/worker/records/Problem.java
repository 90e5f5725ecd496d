package dev.keepwarm.worker.records;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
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

  /** What some kinds have in common. */
  public enum Trait {
    /** Its subject is a cache. */
    OF_A_CACHE,
    /** It has an alert of its own, and so a series in the metrics. */
    COUNTED,
    /** The fleet writes nothing to its cache. */
    HOLDS,
    /** Many caches of one origin tend to have it at once. */
    SHARED,
    /** It is not known whether its caches are warm. */
    BLINDS
  }

  /** In the order in which they are shown, which puts causes before their effects. */
  public enum Kind {
    KAFKA("KeepwarmServerUnreachable", Trait.BLINDS),
    REDIS("KeepwarmServerUnreachable", Trait.BLINDS),
    REDIS_WRITES("KeepwarmRedisRefusesWrites", Trait.COUNTED),
    KAFKA_WRITES("KeepwarmKafkaRefusesWrites", Trait.COUNTED),
    NO_WORKERS("KeepwarmFleetDown", Trait.BLINDS),
    WORKER_DIED("A worker died"),
    WORKER_SILENT("A worker died"),
    PLANNER_STUCK("KeepwarmPlannerStuck", Trait.COUNTED),
    FILE("KeepwarmFileRefused", Trait.COUNTED),
    CACHE_UNKNOWN("Workers disagree", Trait.OF_A_CACHE),
    FORM("KeepwarmWrongForm", Trait.OF_A_CACHE, Trait.COUNTED, Trait.HOLDS),
    ORIGIN_READS_CACHE("KeepwarmOriginReadsCache", Trait.OF_A_CACHE, Trait.COUNTED, Trait.HOLDS),
    NO_ROWS("KeepwarmOriginFindsNoRows", Trait.OF_A_CACHE, Trait.COUNTED, Trait.SHARED),
    TTL("KeepwarmTtlDiffers", Trait.OF_A_CACHE, Trait.COUNTED),
    READERS_DIFFER("KeepwarmReadersDiffer", Trait.OF_A_CACHE, Trait.COUNTED),
    NO_KEYS("KeepwarmNoKeysMatch", Trait.OF_A_CACHE, Trait.COUNTED),
    FOLLOW("KeepwarmFollowBroken", Trait.OF_A_CACHE, Trait.COUNTED),
    AUDIT("KeepwarmAuditFailed", Trait.OF_A_CACHE, Trait.COUNTED),
    RENEWAL("KeepwarmRenewalStopped", Trait.OF_A_CACHE, Trait.COUNTED),
    MEMORY("KeepwarmGivingWay", Trait.OF_A_CACHE, Trait.COUNTED),
    ORIGIN("KeepwarmBreakerOpen"),
    FAILING("KeepwarmRebuildsFailing", Trait.OF_A_CACHE, Trait.SHARED),
    SHEDDING("KeepwarmShedding", Trait.OF_A_CACHE, Trait.SHARED),
    LAG("KeepwarmLagHigh"),
    INVALIDATION_LAG("KeepwarmInvalidationsDelayed"),
    SWEEP("KeepwarmSweepBehind", Trait.COUNTED),
    MISSED_INVALIDATIONS("KeepwarmMissedInvalidations", Trait.OF_A_CACHE);

    private final String runbook;

    @SuppressWarnings("ImmutableEnumChecker")
    private final Set<Trait> traits;

    Kind(String runbook, Trait... traits) {
      this.runbook = runbook;
      this.traits = Set.of(traits);
    }

    public boolean is(Trait trait) {
      return traits.contains(trait);
    }

    /** The kinds that follow from it, and so need no word of their own. */
    private Set<Kind> effects() {
      return switch (this) {
        case KAFKA -> Set.of(KAFKA_WRITES);
        case REDIS -> Set.of(FAILING, SHEDDING);
        case FORM, ORIGIN_READS_CACHE, NO_ROWS -> Set.of(FAILING, ORIGIN);
        case FAILING, SHEDDING -> Set.of(ORIGIN);
        default -> Set.of();
      };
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

  private Stream<Kind> known() {
    return Stream.of(Kind.values()).filter(each -> each.matches(this));
  }

  public boolean is(Trait trait) {
    return known().anyMatch(each -> each.is(trait));
  }

  /** Whether the other follows from it. */
  public boolean explains(Problem other) {
    return known()
            .flatMap(each -> each.effects().stream())
            .anyMatch(effect -> effect.matches(other))
        && (other.caches.isEmpty() || other.caches.stream().anyMatch(this::concerns));
  }

  /** An outage that names no cache is of them all. */
  public boolean concerns(String cache) {
    return caches.contains(cache) || (caches.isEmpty() && is(Trait.BLINDS));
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
    return subject.equals(cache) && is(Trait.HOLDS);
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
