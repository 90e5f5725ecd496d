package dev.keepwarm.worker.status;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Text;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.records.Control;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.Tally;
import dev.keepwarm.worker.records.WorkerStatus;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Adds up what the workers say of each cache, also of one that is not in this configuration. */
final class CacheSummaries {
  /**
   * The TTL is called too short once so many comparisons have found changes in at most one in so
   * many.
   */
  private static final int ENOUGH_COMPARED = 50;

  private static final long MISSED_FOR_MS = 300_000;

  private final WorkerConfig config;
  private final Roster roster;
  private final KafkaView kafka;
  private final Totals.@Nullable Sum totals;
  private final Map<String, List<WorkerStatus.CacheStatus>> shares = new TreeMap<>();
  private final boolean complete;
  private final List<Problem> outages;
  private final Function<CacheConfig, FleetStatus.@Nullable Follow> follows;

  /** There are no totals while Redis is away. */
  CacheSummaries(
      WorkerConfig config,
      Roster roster,
      KafkaView kafka,
      Totals.@Nullable Sum totals,
      List<Problem> reports,
      Function<CacheConfig, FleetStatus.@Nullable Follow> follows) {
    this.follows = follows;
    outages = reports.stream().filter(problem -> problem.is(Problem.Trait.BLINDS)).toList();
    this.config = config;
    this.roster = roster;
    this.kafka = kafka;
    this.totals = totals;
    complete = roster.coversAllKeys(config.namespace());
    roster.live.forEach(
        post ->
            post.caches()
                .forEach(
                    share ->
                        shares
                            .computeIfAbsent(share.name(), first -> new ArrayList<>())
                            .add(share)));
  }

  List<FleetStatus.CacheSummary> all() {
    return names()
        .map(this::summary)
        .sorted(Comparator.comparing(cache -> !cache.state().equals("unknown")))
        .toList();
  }

  private Stream<String> names() {
    return Stream.concat(config.caches().keySet().stream(), shares.keySet().stream()).distinct();
  }

  private Stream<WorkerStatus.CacheStatus> shares(String name) {
    return shares.getOrDefault(name, List.of()).stream();
  }

  private Stream<WorkerStatus.Details> details(String name) {
    return shares(name).map(WorkerStatus.CacheStatus::details);
  }

  private FleetStatus.CacheSummary summary(String name) {
    Optional<CacheConfig> own = Optional.ofNullable(config.caches().get(name));
    Optional<WorkerStatus.Details> theirs = details(name).findFirst();
    String origin =
        theirs
            .map(WorkerStatus.Details::origin)
            .or(() -> own.map(cache -> cache.origin().name()))
            .orElse(null);
    Long ttlMs =
        theirs
            .map(WorkerStatus.Details::ttlMs)
            .or(() -> own.map(cache -> cache.lifetime().ttl()))
            .orElse(null);
    boolean isObserved =
        shares(name).findAny().isPresent()
            ? shares(name).anyMatch(share -> share.observed() != null)
            : own.orElseThrow().isObserved();

    boolean detailed = complete && knowsWhatIsWarm(name) && !isObserved;
    return new FleetStatus.CacheSummary(
        name,
        theirs.isPresent() ? theirs.get().owner() : own.orElseThrow().team().owner(),
        theirs.isPresent()
            ? theirs.get().redis()
            : own.map(cache -> cache.redis().name())
                .filter(server -> !server.isEmpty())
                .orElse(null),
        origin,
        state(name, origin, isObserved),
        ttlMs,
        theirs
            .map(WorkerStatus.Details::watched)
            .or(() -> own.map(CacheConfig::isWatched))
            .orElse(false),
        complete && kafka.isCurrent()
            ? Long.valueOf(shares(name).mapToLong(WorkerStatus.CacheStatus::tracked).sum())
            : null,
        complete && kafka.isCurrent()
            ? Long.valueOf(shares(name).mapToLong(WorkerStatus.CacheStatus::inDemand).sum())
            : null,
        detailed
            ? Long.valueOf(details(name).mapToLong(WorkerStatus.Details::notWarm).sum())
            : null,
        detailed
            ? Long.valueOf(details(name).mapToLong(WorkerStatus.Details::failing).sum())
            : null,
        total(name, Tally.REBUILDS_READ),
        total(name, Tally.REBUILDS_UNREAD),
        total(name, Tally.WAITS_SAVED),
        totals == null ? null : Long.valueOf(Math.max(0, totals.of(name, Tally.LOADS_ADDED))),
        total(name, Tally.LOADS_SAVED),
        total(name, Tally.ORIGIN_CALLS),
        isObserved && totals != null ? observed(name, totals) : null,
        isObserved || totals == null ? null : accuracy(name, totals, ttlMs),
        renewal(name),
        own.map(follows).orElse(null),
        roster.live.stream()
            .filter(post -> !post.caches().isEmpty())
            .map(WorkerStatus::at)
            .min(Long::compare)
            .orElse(null),
        complete,
        hottest(name));
  }

  private String state(String name, @Nullable String origin, boolean isObserved) {
    Set<String> paused = kafka.paused();
    if (paused == null
        ? shares(name).anyMatch(WorkerStatus.CacheStatus::paused)
        : paused.contains(Control.ofCache(name))
            || (origin != null && Control.coversOrigin(paused, origin))) {
      return "paused";
    }
    if (isHeld(name)) {
      return "held";
    }
    return isObserved
        ? "observe"
        : !knowsWhatIsWarm(name) || shares(name).findAny().isEmpty() ? "unknown" : "warm";
  }

  private boolean isHeld(String name) {
    return roster.live.stream()
        .flatMap(post -> post.health().problems().stream())
        .anyMatch(problem -> problem.holds(name));
  }

  private @Nullable Long total(String name, Tally tally) {
    return totals == null ? null : Long.valueOf(totals.of(name, tally));
  }

  private WorkerStatus.Observed observed(String name, Totals.Sum sum) {
    return new WorkerStatus.Observed(
        sum.of(name, Tally.OBSERVED_WAITS_SAVED),
        sum.of(name, Tally.OBSERVED_LOADS_ADDED),
        sum.of(name, Tally.OBSERVED_LOADS_SAVED),
        shares(name)
            .anyMatch(share -> share.observed() != null && share.observed().loadTimeKnown()));
  }

  private FleetStatus.@Nullable Renewal renewal(String name) {
    List<WorkerStatus.Renewal> parts =
        details(name).map(WorkerStatus.Details::renewal).filter(Objects::nonNull).toList();
    return parts.isEmpty()
        ? null
        : new FleetStatus.Renewal(
            total(name, Tally.LOADS_SAVED_BY_RENEWAL),
            complete
                ? Long.valueOf(parts.stream().mapToLong(WorkerStatus.Renewal::bytesHeld).sum())
                : null,
            parts.stream()
                .map(WorkerStatus.Renewal::provenAt)
                .filter(Objects::nonNull)
                .max(Long::compare)
                .orElse(null));
  }

  private FleetStatus.Accuracy accuracy(String name, Totals.Sum sum, @Nullable Long ttlMs) {
    long compared = sum.of(name, Tally.COMPARED);
    long changed = sum.of(name, Tally.CHANGED);
    return new FleetStatus.Accuracy(
        compared,
        changed,
        details(name).anyMatch(details -> details.missed() != null)
            ? Long.valueOf(sum.of(name, Tally.MISSED_INVALIDATIONS))
            : null,
        missed(name),
        ttlMs == null
                || compared < ENOUGH_COMPARED
                || changed * ENOUGH_COMPARED > compared
                || sum.of(name, Tally.MISSED_INVALIDATIONS) > 0
            ? null
            : String.format(
                Locale.ROOT,
                "Changes are rare, so the TTL could be longer. At %s, up to %,d of these %,d loads would be saved, and a change could stay unseen for twice as long",
                Text.ofMillis(2 * ttlMs),
                compared / 2,
                compared));
  }

  private List<WorkerStatus.MissedKey> missed(String name) {
    return WorkerStatus.MissedKey.latest(
        Stream.concat(
            details(name)
                .flatMap(
                    details ->
                        requireNonNullElse(details.missed(), List.<WorkerStatus.MissedKey>of())
                            .stream()),
            totals == null ? Stream.of() : totals.missed(name)));
  }

  /** While a partition moves, two workers may list one key. */
  private List<WorkerStatus.HotKey> hottest(String name) {
    boolean known = knowsWhatIsWarm(name);
    return shares(name)
        .flatMap(share -> share.hottest().stream())
        .collect(
            toMap(
                WorkerStatus.HotKey::key,
                key -> key,
                BinaryOperator.maxBy(WorkerStatus.HotKey.COLDEST_FIRST)))
        .values()
        .stream()
        .sorted(WorkerStatus.HotKey.COLDEST_FIRST.reversed())
        .limit(WorkerStatus.HOT_KEYS)
        .map(
            key ->
                known || !requireNonNullElse(key.state(), "").endsWith("warm")
                    ? key
                    : key.withUnknownState())
        .map(key -> kafka.isCurrent() ? key : key.withUnknownRate())
        .toList();
  }

  /**
   * Without Kafka or Redis, or while it may not write, the planner's idea of what Redis holds is
   * out of date.
   */
  private boolean knowsWhatIsWarm(String name) {
    return kafka.isCurrent()
        && totals != null
        && !isHeld(name)
        && outages.stream().noneMatch(outage -> outage.concerns(name));
  }

  List<Problem> problems(long now) {
    List<Problem> found = new ArrayList<>();
    List<WorkerStatus> joined =
        roster.live.stream().filter(post -> !post.caches().isEmpty()).toList();
    names()
        .forEach(
            name -> {
              List<WorkerStatus.MissedKey> recent =
                  missed(name).stream().filter(key -> now - key.at() < MISSED_FOR_MS).toList();
              if (!recent.isEmpty()) {
                found.add(
                    Problem.Kind.MISSED_INVALIDATIONS
                        .of(
                            name,
                            "Values of cache "
                                + name
                                + " changed with no invalidation, and were stale until their timed rebuild: "
                                + recent.stream()
                                    .map(key -> Text.quote(key.key()))
                                    .collect(joining(", ")))
                        .since(recent.get(recent.size() - 1).at()));
              }
              // An included file's caches come and go, and the roster compares the files.
              boolean isEverywhere =
                  shares(name).count() == joined.size()
                      || details(name).anyMatch(details -> details.file() != null);
              List<String> lacking =
                  isEverywhere
                      ? List.of()
                      : joined.stream()
                          .filter(
                              post ->
                                  post.caches().stream()
                                      .noneMatch(share -> share.name().equals(name)))
                          .map(WorkerStatus::name)
                          .sorted()
                          .toList();
              if (!lacking.isEmpty() && lacking.size() < joined.size()) {
                Problem problem =
                    Problem.Kind.CACHE_UNKNOWN.of(
                        name,
                        "Cache "
                            + name
                            + " is not in the configuration of "
                            + String.join(", ", lacking)
                            + ", so the keys planned there are not kept warm");
                found.add(
                    joined.stream()
                        .map(WorkerStatus::health)
                        .map(WorkerStatus.Health::startedAt)
                        .max(Long::compare)
                        .map(problem::since)
                        .orElse(problem));
              }
            });
    return found;
  }
}
