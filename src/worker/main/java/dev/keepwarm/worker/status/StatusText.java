package dev.keepwarm.worker.status;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.WorkerStatus;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The fleet's status for a terminal: the verdict, the caches, then the fleet. */
public record StatusText(FleetStatus status) {
  private static final String UNKNOWN = "unknown";

  @Override
  public String toString() {
    List<Object> parts = new ArrayList<>(List.of(verdict()));
    parts.add(
        status.mode().equals("single")
            ? "Mode: single. One worker runs a broker of its own, and no other can take over at once."
            : "Mode: fleet, on your Kafka.");
    status.caches().forEach(cache -> parts.add(cache(cache)));
    status
        .unknownCaches()
        .forEach(
            name ->
                parts.add(
                    "Readers report cache "
                        + Text.quote(name)
                        + ", which is not in a worker's configuration, so it is not kept warm."));
    if (status.sweepHits() != null && status.sweepHits() > 0) {
      parts.add(
          "In the same time, watching has added "
              + number(status.sweepHits())
              + " to Redis's keyspace_hits and "
              + number(status.sweepMisses())
              + " to its keyspace_misses. Subtract those for your hit ratio.");
    }
    parts.add(origins());
    status.origins().stream()
        .filter(origin -> origin.limitReason() != null)
        .forEach(
            origin ->
                parts.add(
                    "The limit of origin "
                        + origin.name()
                        + " is lowered: "
                        + origin.limitReason()
                        + "."));
    parts.add(status.lagAt() == null ? "Lag and partitions are unknown." : lag());
    parts.add(workers());
    if (status.workers().stream().anyMatch(worker -> !worker.files().isEmpty())) {
      parts.add(files());
    }
    status
        .departed()
        .forEach(
            dead ->
                parts.add(
                    "Worker " + dead.name() + " died at " + time(dead.at()) + ": " + dead.cause()));
    return parts.stream().map(Object::toString).collect(joining("\n\n"));
  }

  private String verdict() {
    if (status.problems().isEmpty()) {
      return "Healthy: "
          + Table.count(status.workers().size(), "worker")
          + " in namespace "
          + status.namespace();
    }
    return "NOT HEALTHY: "
        + Table.count(status.problems().size(), "problem")
        + status.problemDetails().stream()
            .map(
                problem ->
                    "\n- "
                        + problem.cause()
                        + (problem.is(Problem.Trait.BLINDS) && !problem.caches().isEmpty()
                            ? "\n  caches: " + ProblemList.named(problem.caches())
                            : "")
                        + (problem.owner() == null ? "" : "\n  owner: " + problem.owner())
                        + "\n  since "
                        + (problem.since() == null ? "an unknown time" : time(problem.since()))
                        + "; see docs/runbook.md#"
                        + problem.anchor())
            .collect(joining());
  }

  private String cache(FleetStatus.CacheSummary cache) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "Cache "
            + cache.name()
            + " ("
            + cache.state()
            + (cache.watched() ? ", watched" : "")
            + (cache.owner() == null ? "" : ", owner " + cache.owner())
            + (cache.redis() == null ? "" : ", in Redis " + cache.redis())
            + "): "
            + (cache.inDemand() == null
                ? "the number of its keys is unknown"
                : Table.count(cache.inDemand(), "key")
                    + " in demand of "
                    + number(cache.tracked())
                    + " tracked")
            + (cache.notWarm() == null
                ? ""
                : "; "
                    + number(cache.notWarm())
                    + " not warm, "
                    + number(cache.failing())
                    + " failing"));
    lines.add(worth(cache));
    FleetStatus.Renewal renewal = cache.renewal();
    if (renewal != null) {
      lines.add(
          "Renewal: loads saved: "
              + number(renewal.loadsSaved())
              + "; bytes held for keys that are not in demand: "
              + number(renewal.bytesHeld())
              + "; age of the last proof: "
              + (renewal.provenAt() == null
                  ? UNKNOWN
                  : Text.ofMillis(Math.max(0, status.at() - renewal.provenAt()))));
    }
    if (cache.follow() != null) {
      cache.follow().lines().forEach(line -> lines.add("Reads " + line));
    }
    FleetStatus.Accuracy accuracy = cache.accuracy();
    if (accuracy != null && accuracy.compared() > 0) {
      lines.add(
          number(accuracy.changed())
              + " of "
              + Table.count(accuracy.compared(), "timed rebuild")
              + " found a change"
              + (accuracy.missedInvalidations() == null
                  ? ""
                  : "; " + Table.count(accuracy.missedInvalidations(), "missed invalidation"))
              + accuracy.missedKeys().stream()
                  .map(key -> " " + Text.quote(key.key()))
                  .collect(joining()));
      Optional.ofNullable(accuracy.advice()).ifPresent(lines::add);
    }
    if (!cache.hottest().isEmpty()) {
      Table keys =
          new Table(
              cache.complete() ? "Key" : "Key (of some workers only)",
              cache.watched() ? "Reads/s, estimated" : "Reads/s, last minute",
              "State",
              "Fresh for",
              "Next rebuild");
      cache
          .hottest()
          .forEach(
              key ->
                  keys.row(
                      Text.quote(key.key()),
                      rate(key.recentRate(), cache.watched()),
                      requireNonNullElse(key.state(), UNKNOWN),
                      key.freshUntil() == null ? "-" : from(key.freshUntil()),
                      cache.state().equals("warm") && key.state() != null
                          ? from(key.nextRebuildAt())
                          : "-"));
      lines.addAll(keys.toString().lines().toList());
    }
    return String.join("\n  ", lines);
  }

  /** Redis shows only the second of a key's last read. */
  private static String rate(@Nullable Double rate, boolean watched) {
    return rate == null ? UNKNOWN : watched && rate >= 1 ? "1 or more" : Table.decimal(rate, 2);
  }

  private String worth(FleetStatus.CacheSummary cache) {
    WorkerStatus.Observed observed = cache.observed();
    if (cache.waitsSaved() == null || cache.loadsAdded() == null) {
      return "Its totals are unknown";
    }
    String period = status.totalsSince() == null ? "So far" : "Since " + time(status.totalsSince());
    if (observed == null) {
      return period
          + " it has saved "
          + Table.count(cache.waitsSaved(), "wait")
          + " and "
          + Table.count(requireNonNull(cache.loadsSaved()), "load")
          + ", and added "
          + Table.count(cache.loadsAdded(), "load")
          + ", against a lock; rebuilds read: "
          + number(cache.rebuildsRead())
          + ", not read: "
          + number(cache.rebuildsUnread())
          + "; the fleet's calls to the origin: "
          + number(cache.originCalls());
    }
    long saved = observed.loadsSavedVsCacheAside();
    return period
        + " it would save "
        + Table.count(observed.waitsSaved(), "wait")
        + (observed.loadsAdded() < 0 ? " and " : " and add ")
        + Table.count(Math.abs(observed.loadsAdded()), "load")
        + " against a lock; against cache-aside it would save the same waits and "
        + (saved < 0 ? "add " : "save ")
        + Table.count(Math.abs(saved), "load")
        + (observed.loadTimeKnown()
            ? ""
            : ". No event has given a loadMs, so the reads that wait during a load are not counted");
  }

  private Table origins() {
    Table origins =
        new Table("Origin", "Slots held", "Limit", "Ceiling", "Backlog", "Breaker", "Paused");
    status
        .origins()
        .forEach(
            row ->
                origins.row(
                    row.name(),
                    number(row.slotsHeld()),
                    number(row.limit()),
                    number(row.maxConcurrency()),
                    number(row.backlog()),
                    row.breakersOpen() == null
                        ? UNKNOWN
                        : row.breakersOpen() == 0
                            ? "closed"
                            : "open on " + Table.count(row.breakersOpen(), "worker"),
                    row.paused() == null ? UNKNOWN : row.paused() ? "paused" : "no"));
    return origins;
  }

  private Table lag() {
    Table lag = new Table("Group", "Topic", "Lag in records", "Lag in time");
    status
        .lag()
        .forEach(
            row ->
                lag.row(
                    row.group(),
                    row.topic(),
                    number(row.records()) + (row.unknownPartitions().isEmpty() ? "" : " + unknown"),
                    row.seconds() == null ? UNKNOWN : Table.decimal(row.seconds(), 0) + " s"));
    return lag;
  }

  private Table workers() {
    Table workers = new Table("Worker", "Topic", "Partitions");
    for (FleetStatus.Member worker : status.workers()) {
      worker.partitions().forEach((topic, numbers) -> workers.row(worker.name(), topic, numbers));
      if (worker.partitions().isEmpty()) {
        workers.row(worker.name(), "", status.lagAt() == null ? UNKNOWN : "none");
      }
    }
    return workers;
  }

  private Table files() {
    Table files = new Table("File", "Owner", "Worker", "Version in force");
    status.workers().stream()
        .flatMap(worker -> worker.files().stream().map(file -> Map.entry(file, worker.name())))
        .sorted(Comparator.comparing(each -> each.getKey().file()))
        .forEach(
            each ->
                files.row(
                    each.getKey().file(),
                    requireNonNullElse(each.getKey().owner(), ""),
                    each.getValue(),
                    requireNonNullElse(each.getKey().version(), "none")
                        + (each.getKey().problem() == null ? "" : "; its latest is refused")));
    return files;
  }

  private String from(long time) {
    return Table.decimal(Math.max(0, time - status.at()) / 1000.0, 1) + " s";
  }

  private static String number(@Nullable Number value) {
    return value == null ? UNKNOWN : Table.decimal(value.doubleValue(), 0);
  }

  private static Instant time(long millis) {
    return Instant.ofEpochSecond(millis / 1_000);
  }
}
