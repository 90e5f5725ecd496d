package dev.keepwarm.worker.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.WorkerStatus;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.Test;

class CacheSummariesTest {
  private static final long NOW = RosterTest.NOW;
  private static final WorkerConfig CONFIG =
      WorkerConfig.parse(
"""
kafka: {bootstrapServers: "localhost:1"}
redis: {url: "redis://localhost:1"}
origins: {db: {java: {}}}
caches: {items: {origin: db, ttl: 1m}}
""",
          Map.of());

  private static WorkerStatus.CacheStatus share(
      String cache, String file, WorkerStatus.MissedKey... missed) {
    return new WorkerStatus.CacheStatus(
        cache,
        false,
        3,
        2,
        0,
        0,
        null,
        List.of(),
        new WorkerStatus.Details(
            file, null, null, "db", 60_000, false, 1, 0, List.of(missed), null));
  }

  private static WorkerStatus post(String name, int partition, WorkerStatus.CacheStatus... shares) {
    return new WorkerStatus(
        1,
        name,
        NOW,
        List.of(),
        List.of(shares),
        List.of(),
        RosterTest.post(name, 0, NOW, partition).health());
  }

  /** Workers a and b own the keys, and Redis has given no totals. */
  private static CacheSummaries of(WorkerStatus... posts) {
    return new CacheSummaries(
        CONFIG,
        RosterTest.roster("a", "b", posts),
        new KafkaView(NOW, null, List.of(), List.of(), Set.of()),
        null,
        List.of(),
        cache -> null);
  }

  @Test
  void countsAreSumsOrElseUnknown() {
    WorkerStatus first = post("a", 0, share("items", null));
    assertThat(of(first, post("b", 1, share("items", null))).all())
        .extracting("tracked", "inDemand", "notWarm", "waitsSaved")
        .containsExactly(Tuple.tuple(6L, 4L, null, null));
    assertThat(of(first).all())
        .extracting("tracked", "inDemand", "complete")
        .containsExactly(Tuple.tuple(null, null, false));
  }

  @Test
  void aCacheThatOneWorkerLacksIsAProblemUnlessATeamsFileBringsIt() {
    CacheSummaries summaries =
        of(
            post("a", 0, share("items", null)),
            post("b", 1, share("items", null), share("added", null), share("stock", "depot.yaml")));
    assertThat(summaries.all()).extracting("name").containsExactly("items", "added", "stock");
    assertThat(summaries.problems(NOW)).extracting(Problem::subject).containsExactly("added");
  }

  @Test
  void aMissedInvalidationIsAProblemForFiveMinutes() {
    CacheSummaries summaries =
        of(post("a", 0, share("items", null, new WorkerStatus.MissedKey("7", NOW))));
    assertThat(summaries.problems(NOW + 299_999)).extracting(Problem::since).containsExactly(NOW);
    assertThat(summaries.problems(NOW + 300_000)).isEmpty();
  }
}
