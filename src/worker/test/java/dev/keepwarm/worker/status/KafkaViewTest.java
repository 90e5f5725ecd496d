package dev.keepwarm.worker.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.Groups;
import dev.keepwarm.worker.records.Problem;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KafkaViewTest {
  private static final WorkerConfig CONFIG =
      WorkerConfig.parse(
          """
      kafka: {bootstrapServers: "localhost:1"}
      redis: {url: "redis://localhost:1"}
      origins: {db: {java: {}, timeout: 10s}}
      caches: {item: {origin: db, ttl: 10m, secondInvalidation: 1m}}
      """,
          Map.of());

  @ParameterizedTest
  @CsvSource({
    "planner,6,,",
    "planner,9,lag,The planner cannot keep up",
    "invalidator,9,invalidation-lag,Invalidations are late",
    "rebuilder.db,21,,",
    "rebuilder.db,24,lag,Rebuilds are queuing for their origin",
    "invalidator.after-60000ms,66,,",
    "invalidator.after-60000ms,69,invalidation-lag,Invalidations are late"
  })
  void lagIsAProblemBeyondWhatItsGroupWaitsOnPurpose(
      String group, double seconds, String kind, String headline) {
    KafkaView kafka =
        new KafkaView(
            1L,
            null,
            List.of(new Groups.Lag("keepwarm." + group, "topic", 0, "w", 0, 3_000_000L, seconds)),
            List.of(),
            Set.of());
    assertThat(kafka.problems(CONFIG))
        .allMatch(problem -> problem.cause().startsWith(headline))
        .extracting(Problem::kind)
        .isEqualTo(Stream.ofNullable(kind).toList());
  }
}
