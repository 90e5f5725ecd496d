package dev.keepwarm.worker.status;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import dev.keepwarm.core.Text;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.kafka.Groups;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.TopicLag;
import dev.keepwarm.worker.records.WorkerStatus;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What Kafka last said of the fleet.
 *
 * @param at when it said so; null if it never has
 * @param outage why it does not answer now; null if it does
 * @param paused the paused targets; null if they are unknown
 */
public record KafkaView(
    @Nullable Long at,
    @Nullable String outage,
    List<Groups.Lag> lags,
    List<LagMonitor.Sample> history,
    @Nullable Set<String> paused) {
  /** Lag that has lasted this long, beyond what its group waits on purpose, is a problem. */
  private static final long LAG_MS = 8_500;

  /** Whether who is in the groups is known. */
  public boolean isCurrent() {
    return at != null && outage == null;
  }

  public List<Problem> problems(WorkerConfig config) {
    if (outage != null) {
      return List.of(
          Problem.Kind.KAFKA.of("", "Kafka at " + config.kafka() + " does not answer: " + outage));
    }
    List<Problem> found = new ArrayList<>();
    List<String> leaderless =
        lags.stream()
            .filter(lag -> lag.records() == null)
            .map(lag -> lag.topic() + "-" + lag.partition())
            .distinct()
            .toList();
    if (!leaderless.isEmpty()) {
      found.add(
          Problem.Kind.KAFKA.of(
              "leaders",
              "These partitions have no leader, so their lag is unknown: "
                  + String.join(", ", leaderless)));
    }
    for (TopicLag lag : byTopic(List.of())) {
      long lagMs = Math.round(1_000 * requireNonNullElse(lag.seconds(), 0.0));
      if (lagMs > LAG_MS + plannedWaitMs(config, lag.group())) {
        Problem.Kind kind =
            lag.group().startsWith(config.namespace().invalidatorGroup(0))
                ? Problem.Kind.INVALIDATION_LAG
                : Problem.Kind.LAG;
        found.add(
            kind.of(
                lag.group(),
                String.format(
                    Locale.ROOT,
                    "%s: group %s is %s and %,d records behind on %s",
                    kind == Problem.Kind.INVALIDATION_LAG
                        ? "Invalidations are late"
                        : lag.group().equals(config.namespace().plannerGroup())
                            ? "The planner cannot keep up with its events"
                            : "Rebuilds are queuing for their origin",
                    lag.group(),
                    Text.ofMillis(lagMs / 1_000 * 1_000),
                    lag.records(),
                    lag.topic())));
      }
    }
    return found;
  }

  private static long plannedWaitMs(WorkerConfig config, String group) {
    return LongStream.concat(
            config.invalidationDelays().stream()
                .filter(delay -> config.namespace().invalidatorGroup(delay).equals(group))
                .mapToLong(delay -> delay),
            config.caches().values().stream()
                .filter(cache -> config.rebuilderGroup(cache.origin()).equals(group))
                .mapToLong(
                    cache ->
                        cache.origin().timeout().toMillis()
                            + cache.definition().millis(WorkerSettings.BATCH_WAIT)))
        .max()
        .orElse(0);
  }

  /**
   * Seconds are the most that any of these workers has seen, as a new one has no history to tell
   * by.
   */
  public List<TopicLag> byTopic(List<WorkerStatus> posted) {
    Map<List<String>, List<Groups.Lag>> topics =
        lags.stream()
            .collect(
                groupingBy(
                    lag -> List.of(lag.group(), lag.topic()),
                    LinkedHashMap::new,
                    Collectors.toList()));
    return topics.entrySet().stream()
        .map(
            topic ->
                new TopicLag(
                    topic.getKey().get(0),
                    topic.getKey().get(1),
                    topic.getValue().stream()
                        .mapToLong(lag -> requireNonNullElse(lag.records(), 0L))
                        .sum(),
                    Stream.concat(
                            topic.getValue().stream().map(Groups.Lag::seconds),
                            posted.stream()
                                .flatMap(worker -> worker.lag().stream())
                                .filter(
                                    seen ->
                                        List.of(seen.group(), seen.topic()).equals(topic.getKey()))
                                .map(TopicLag::seconds))
                        .filter(Objects::nonNull)
                        .max(Double::compare)
                        .orElse(null),
                    topic.getValue().stream()
                        .filter(lag -> lag.records() == null)
                        .map(Groups.Lag::partition)
                        .toList()))
        .toList();
  }
}
