package dev.keepwarm.worker.status;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.Reloader;
import dev.keepwarm.worker.registry.ServerRuntime;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This worker's own problems, and since when it has had each. */
public final class OwnHealth {
  /** A planner that has stalled for this long is a problem. */
  private static final long STALL_MS = 10_000;

  /** After this long the probes fail too, so that the worker is restarted. */
  private static final long STUCK_MS = 30_000;

  private static final Logger log = LoggerFactory.getLogger(OwnHealth.class);

  private static final List<Problem.Kind> COUNTED =
      Stream.of(Problem.Kind.values()).filter(kind -> kind.is(Problem.Trait.COUNTED)).toList();

  private final String name;
  private final Registry registry;
  private final Reloader files;
  private final MultiGauge counts;
  private volatile List<Problem> problems = List.of();
  private volatile boolean stuck;

  public OwnHealth(String name, Registry registry, Reloader files) {
    this.name = name;
    this.registry = registry;
    this.files = files;
    counts = MultiGauge.builder("keepwarm.problems").register(registry.meters);
    count(registry.config());
  }

  /** A series for each kind, and with teams for each owner that has such a problem. */
  private void count(WorkerConfig config) {
    List<MultiGauge.Row<?>> rows = new ArrayList<>();
    for (Problem.Kind kind : COUNTED) {
      Stream.concat(Stream.of(""), problems.stream().filter(kind::matches).map(OwnHealth::ownerOf))
          .distinct()
          .forEach(
              owner ->
                  rows.add(
                      MultiGauge.Row.of(
                          Tags.of("kind", kind.label())
                              .and(config.isForTeams() ? Tags.of("owner", owner) : Tags.empty()),
                          this,
                          health ->
                              (double)
                                  health.problems.stream()
                                      .filter(
                                          problem ->
                                              kind.matches(problem)
                                                  && ownerOf(problem).equals(owner))
                                      .count())));
    }
    counts.register(rows);
  }

  private static String ownerOf(Problem problem) {
    return requireNonNullElse(problem.owner(), "");
  }

  /** Blocks for up to one Redis command's timeout. One thread calls it. */
  public void check(KafkaView kafka, @Nullable Work work) {
    WorkerConfig config = registry.config();
    List<Problem> found = new ArrayList<>(kafka.problems(config));
    Map<ServerRuntime, CompletableFuture<List<Problem>>> probes =
        registry.servers.all().stream()
            .collect(
                toMap(
                    server -> server,
                    server ->
                        RedisHealth.problems(
                            server.config, server.redis().link(), config.namespace())));
    probes.forEach(
        (server, probe) -> {
          List<String> caches = server.share().caches().keySet().stream().sorted().toList();
          probe.join().forEach(problem -> found.add(problem.affecting(caches)));
        });
    found.addAll(files.problems());
    long now = registry.mainRedis().scheduler().millis();
    if (work != null) {
      found.addAll(work.problems());
      long stalledMs = work.planner().stalledMs(kafka.outage() == null);
      if (stalledMs > STALL_MS) {
        found.add(
            Problem.Kind.PLANNER_STUCK
                .of(name, "The planner of worker " + name + " makes no progress")
                .since(now - stalledMs));
      }
      if (stalledMs > STUCK_MS && !stuck) {
        log.error("The planner makes no progress, so the probes fail until it does");
      }
      stuck = stalledMs > STUCK_MS;
    }
    Map<String, Long> since = new HashMap<>();
    problems.forEach(problem -> since.put(problem.id(), requireNonNull(problem.since())));
    problems =
        found.stream()
            // The alert of a refused write must not go off in an outage.
            .filter(
                problem ->
                    !problem.is(Problem.Trait.COUNTED)
                        || found.stream().noneMatch(cause -> cause.explains(problem)))
            .map(
                problem ->
                    problem.owner() == null
                        ? problem.ownedBy(config.ownerOf(problem.subject()))
                        : problem)
            .map(
                problem ->
                    problem.since(
                        since.getOrDefault(problem.id(), requireNonNullElse(problem.since(), now))))
            .toList();
    count(config);
  }

  public List<Problem> problems() {
    return problems;
  }

  public boolean isStuck() {
    return stuck;
  }
}
