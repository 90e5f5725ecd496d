package dev.keepwarm.worker.status;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.feed.FeedProof;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.records.Control;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.Tally;
import dev.keepwarm.worker.records.WorkerStatus;
import io.lettuce.core.RedisException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Puts together what Kafka says of the groups and what the workers have posted in Redis. */
public final class FleetSurvey {
  private FleetSurvey() {}

  /** {@code own} is the status of the worker that asks; it is known without Redis. */
  public static FleetStatus take(
      WorkerConfig config, RedisBackend redis, KafkaView kafka, @Nullable WorkerStatus own) {
    CompletableFuture<Collection<WorkerStatus>> board =
        new StatusBoard(redis, config.namespace()).read();
    CompletableFuture<Totals.Sum> sum = new Totals(redis, config.namespace()).read();
    CompletableFuture<Map<String, FeedProof>> proofs =
        FeedProof.board(redis.link(), config.namespace()).read().exceptionally(down -> Map.of());
    List<Problem> problems = new ArrayList<>();
    if (own == null) {
      problems.addAll(kafka.problems(config));
      problems.addAll(
          RedisHealth.problems(config.redis(), redis.link(), config.namespace()).join());
    }
    List<WorkerStatus> posts = new ArrayList<>();
    Totals.Sum totals = null;
    try {
      posts.addAll(Futures.join(board));
      totals = Futures.join(sum);
    } catch (RedisException e) {
      problems.add(RedisHealth.problem("Redis", e));
    }
    if (own != null) {
      posts.removeIf(post -> post.name().equals(own.name()) && post.health().death() == null);
      posts.add(own);
    }
    long now = redis.scheduler().millis();
    Roster roster = new Roster(kafka, posts, !board.isCompletedExceptionally(), now);
    CacheSummaries caches =
        new CacheSummaries(
            config,
            roster,
            kafka,
            totals,
            Stream.concat(problems.stream(), roster.problems.stream()).toList(),
            cache -> FleetStatus.Follow.of(cache, proofs.join(), now));
    problems.addAll(roster.problems);
    problems.addAll(caches.problems(now));
    List<FleetStatus.CacheSummary> summaries = caches.all();
    List<Problem> distinct =
        ProblemList.of(
            problems,
            summaries.stream()
                .collect(
                    toMap(
                        FleetStatus.CacheSummary::name,
                        cache -> requireNonNullElse(cache.origin(), ""))));
    return new FleetStatus(
        1,
        config.namespace().name(),
        config.kafka().isOwn() ? "single" : "fleet",
        now,
        distinct.stream().map(Problem::inOneLine).toList(),
        distinct,
        roster.members,
        roster.departed,
        kafka.byTopic(roster.live),
        kafka.at(),
        !kafka.isCurrent(),
        kafka.history(),
        origins(config, roster, kafka.paused()),
        totals == null ? null : totals.since(),
        summaries,
        List.copyOf(roster.unknownCaches),
        totals == null ? null : Long.valueOf(totals.of(Tally.FLEET, Tally.SWEEP_HITS)),
        totals == null ? null : Long.valueOf(totals.of(Tally.FLEET, Tally.SWEEP_MISSES)));
  }

  private static List<FleetStatus.OriginSummary> origins(
      WorkerConfig config, Roster roster, @Nullable Set<String> paused) {
    Map<String, List<WorkerStatus.OriginStatus>> shares = new LinkedHashMap<>();
    config.origins().keySet().forEach(name -> shares.put(name, new ArrayList<>()));
    roster.live.forEach(
        post ->
            post.origins()
                .forEach(
                    share ->
                        shares
                            .computeIfAbsent(share.name(), unused -> new ArrayList<>())
                            .add(share)));
    return shares.entrySet().stream()
        .map(
            origin -> {
              List<WorkerStatus.OriginStatus> all = origin.getValue();
              OriginConfig own = config.origins().get(origin.getKey());
              boolean known = roster.hasAllPosts() && !all.isEmpty();
              int open = (int) all.stream().filter(WorkerStatus.OriginStatus::breakerOpen).count();
              Optional<WorkerStatus.OriginStatus> lowest =
                  all.stream()
                      .filter(share -> share.limit() != null)
                      .min(Comparator.comparingInt(share -> requireNonNull(share.limit())));
              return new FleetStatus.OriginSummary(
                  origin.getKey(),
                  known
                      ? Integer.valueOf(
                          all.stream().mapToInt(WorkerStatus.OriginStatus::slotsHeld).sum())
                      : null,
                  own == null ? all.get(0).maxConcurrency() : own.limits().maxConcurrency(),
                  lowest.map(WorkerStatus.OriginStatus::limit).orElse(null),
                  lowest.map(WorkerStatus.OriginStatus::limitReason).orElse(null),
                  known
                      ? Integer.valueOf(
                          all.stream().mapToInt(WorkerStatus.OriginStatus::backlog).sum())
                      : null,
                  known || open > 0 ? Integer.valueOf(open) : null,
                  paused == null
                      ? null
                      : Boolean.valueOf(Control.coversOrigin(paused, origin.getKey())));
            })
        .toList();
  }
}
