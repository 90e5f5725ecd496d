package dev.keepwarm.worker.status;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.planner.Planner;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.Tally;
import dev.keepwarm.worker.records.WorkerStatus;
import dev.keepwarm.worker.registry.Peers;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.Reloader;
import dev.keepwarm.worker.registry.Runtimes;
import dev.keepwarm.worker.registry.ServerRuntime;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Keeps what a worker tells others through Redis up to date: the caches' settings for readers, and
 * its status for the fleet.
 */
public final class StatusPublisher {
  private static final long MAX_SURVEY_AGE_MS = 15_000;

  private final String name;
  private final Registry registry;
  private final Reloader files;
  private final Clock clock;
  private final Runtimes<ServerRuntime>.Part<SettingsPublisher> settings;
  private final StatusBoard board;
  private final Totals totals;
  private final long startedAt;
  private volatile Planner.Survey survey = Planner.Survey.NONE;
  private long surveyDueAt = Long.MIN_VALUE;

  public StatusPublisher(String name, Registry registry, Peers peers, Reloader files) {
    this.name = name;
    this.registry = registry;
    this.files = files;
    RedisBackend redis = registry.mainRedis();
    WorkerConfig config = registry.config();
    clock = redis.scheduler();
    settings =
        registry.servers.attach(
            server -> new SettingsPublisher(registry, server, peers), SettingsPublisher::close);
    board = new StatusBoard(redis, config.namespace());
    totals = new Totals(redis, config.namespace());
    startedAt = clock.millis();
    Futures.awaitQuietly(board.makeRoomFor(name), config.redis().timeout());
  }

  public void publishSettings(@Nullable Work work) {
    settings
        .all()
        .forEach(each -> each.publish(cache -> work == null ? 0 : work.rebuilds().loadMs(cache)));
  }

  /** A survey reads every key, so it is given a fiftieth of the time. One thread calls this. */
  public void survey(Planner planner) {
    long now = NANOSECONDS.toMillis(clock.nanos());
    if (now >= surveyDueAt || !planner.partitions().equals(survey.partitions())) {
      survey = planner.survey();
      surveyDueAt =
          now + Math.min(MAX_SURVEY_AGE_MS, 50 * (NANOSECONDS.toMillis(clock.nanos()) - now));
    }
  }

  public WorkerStatus status(@Nullable Work work, KafkaView kafka, List<Problem> problems) {
    long now = clock.millis();
    Planner.Survey last = survey;
    return new WorkerStatus(
        1,
        name,
        last.at() == 0 ? now : last.at(),
        work == null ? List.of() : work.rebuilds().origins(),
        last.caches(),
        kafka.byTopic(List.of()),
        new WorkerStatus.Health(
            startedAt,
            now,
            last.partitions(),
            problems,
            null,
            work == null ? Set.of() : work.planner().unknownCaches(),
            files.states(),
            files.changedAt()));
  }

  /** Repeated, so that this worker is back on the board a second after a flush. */
  public CompletableFuture<?> post(WorkerStatus status) {
    return CompletableFuture.allOf(board.publish(status), postTotals());
  }

  private CompletableFuture<?> postTotals() {
    Map<String, Map<Tally, Long>> added = new HashMap<>();
    registry.caches.all().forEach(cache -> added.put(cache.name(), cache.tallies.takeNew()));
    Map<Tally, Long> fleet = new EnumMap<>(Tally.class);
    registry
        .servers
        .all()
        .forEach(
            server ->
                server
                    .tallies
                    .takeNew()
                    .forEach((tally, count) -> fleet.merge(tally, count, Long::sum)));
    added.put(Tally.FLEET, fleet);
    return totals.post(
        added,
        survey.caches().stream()
            .filter(cache -> !requireNonNullElse(cache.details().missed(), List.of()).isEmpty())
            .collect(
                toMap(
                    WorkerStatus.CacheStatus::name,
                    cache -> requireNonNull(cache.details().missed()),
                    (first, second) -> second)));
  }

  public void tidy() {
    Futures.detach(board.tidy());
  }

  /** Takes this worker off the board, or leaves the cause of its death there. */
  public void leave(WorkerStatus status, @Nullable String death) {
    CompletableFuture.allOf(
            death == null ? board.withdraw(name) : board.publish(status.dead(death)), postTotals())
        .exceptionally(down -> null)
        .join();
  }
}
