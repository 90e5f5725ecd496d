package dev.keepwarm.worker.rebuilder;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.core.load.LoadPipeline;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.store.OriginSlots;
import dev.keepwarm.feed.index.Indexer;
import dev.keepwarm.testing.FakeLedger;
import dev.keepwarm.testing.FakeStore;
import dev.keepwarm.testing.ManualScheduler;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.guard.GuardFixture;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.origin.OriginException;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The rebuilder's logic on a manual clock, with a fake Redis and no Kafka. */
class RequestsTest {
  private static final TopicPartition PARTITION = new TopicPartition("requests", 0);

  private final ManualScheduler clock = new ManualScheduler();
  private final FakeLedger ledger = new FakeLedger(clock);
  private final MeterRegistry meters = new SimpleMeterRegistry();
  private final List<RebuildResult> results = new ArrayList<>();
  private final List<List<String>> calls = new ArrayList<>();
  private final NavigableMap<Long, Integer> running = new TreeMap<>();
  private final Map<String, Exception> failing = new HashMap<>();
  private long loadMs = 100;
  private long memoryBytes = 1 << 30;
  private boolean paused;
  private long offset;
  private FakeStore store;
  private RebuiltCache rebuilt;
  private Requests requests;

  private void start(String origin, boolean bulk) {
    WorkerConfig config =
        WorkerConfig.parse(
            """
        kafka: {bootstrapServers: "localhost:1"}
        redis: {url: "redis://localhost:1"}
        origins: {db: {java: {}, %s}}
        caches: {item: {origin: db, ttl: 1m, batchSize: 16, batchWait: 500ms}}
        """
                .formatted(origin),
            Map.of());
    CacheConfig cache = config.cache("item");
    store = new FakeStore(clock, cache.definition());

    rebuilt =
        new RebuiltCache(
            cache,
            store,
            GuardFixture.of(cache, Origin.Fetcher.ofJava(this::load, bulk), clock, meters),
            null,
            keys -> Indexer.Footing.NONE,
            new LoadMemory(memoryBytes),
            meters);
    requests =
        new Requests(
            new Requests.Context(
                clock,
                new LoadPipeline(clock, clock.threads(() -> loadMs)),
                result -> completedFuture(results.add(result)),
                any -> paused,
                meters),
            cache.origin(),
            new OriginSlots(ledger, clock),
            own -> completedFuture(Optional.empty()),
            new Offsets(),
            Map.of("item", rebuilt)::get);
    clock.every(ofMillis(50), requests::sweep);
  }

  private Map<String, LoadedValue> load(List<String> keys) throws Exception {
    calls.add(keys);
    running.merge(clock.millis() - loadMs, 1, Integer::sum);
    running.merge(clock.millis(), -1, Integer::sum);
    for (String key : keys) {
      if (failing.containsKey(key)) {
        throw failing.get(key);
      }
    }
    return keys.stream().collect(toMap(key -> key, key -> LoadedValue.of(key.getBytes(UTF_8))));
  }

  private void ask(String key, double rate, boolean waiting, boolean suspect, long patienceMs) {
    long now = clock.millis();
    requests.accept(
        new RebuildRequest(
            1, "item", key, now, now + patienceMs, rate, 0, 0, waiting, suspect, 500),
        requests.offsets.open(PARTITION, offset++));
  }

  private void ask(int keys) {
    IntStream.range(0, keys).forEach(key -> ask("" + key, 1, false, false, 60_000));
  }

  private List<Outcome> outcomes() {
    return results.stream().map(RebuildResult::outcome).toList();
  }

  private int peakConcurrency() {
    AtomicInteger now = new AtomicInteger();
    return running.values().stream().mapToInt(now::addAndGet).max().orElse(0);
  }

  @Test
  void whatNeedsNoLoadIsAnsweredAtOnce() {
    start("", false);
    store.set("0", "fresh", 50_000);
    store.lock("1");
    ask(2);
    clock.pass(0);
    assertThat(outcomes()).containsExactly(Outcome.FRESH, Outcome.LOCKED);
    assertThat(ledger.leased).isEmpty();
  }

  @Test
  void aWaitingReaderGoesFirstAndThenTheMostRead() {
    start("maxConcurrency: 1", false);
    ask("cool", 0.5, false, false, 60_000);
    ask("waited", 0, true, false, 60_000);
    ask("hot", 50, false, false, 60_000);
    clock.pass(400);
    assertThat(calls).flatMap(keys -> keys).containsExactly("waited", "hot", "cool");
    assertThat(ledger.leased).isEmpty();
  }

  @Test
  void onlyTheFinishedPrefixIsCommitted() {
    start("", false);
    store.set("1", "fresh", 50_000);
    ask(2);
    clock.pass(50);
    assertThat(requests.offsets.finished().get(PARTITION).offset()).isZero();
    clock.pass(50);
    assertThat(requests.offsets.finished().get(PARTITION).offset()).isEqualTo(2);
  }

  @Test
  void aFullBatchLeavesAtOnceAndTheRestAfterItsWait() {
    start("", true);
    ask(20);
    clock.pass(599);
    assertThat(calls).singleElement().matches(keys -> keys.size() == 16);
    clock.pass(1);
    assertThat(outcomes()).hasSize(20).containsOnly(Outcome.REBUILT);
  }

  @Test
  void aFailedBatchIsSplitUntilItsBadKeyIsAlone() {
    start("", true);
    failing.put("7", new IOException("bad row"));
    ask(16);
    clock.pass(2_000);
    assertThat(calls).map(List::size).containsExactly(16, 4, 4, 4, 4, 1, 1, 1, 1);
    assertThat(results)
        .hasSize(16)
        .filteredOn(result -> result.outcome() == Outcome.FAILED)
        .singleElement()
        .matches(result -> result.key().equals("7") && result.suspect());
  }

  @Test
  void aLoadPastItsTimeoutFailsThenAndFreesItsSlot() {
    start("maxConcurrency: 1, timeout: 1s", false);
    loadMs = 60_000;
    ask(2);
    clock.pass(999);
    loadMs = 100;
    clock.pass(101);
    assertThat(outcomes()).containsExactly(Outcome.FAILED, Outcome.REBUILT);
    assertThat(results.get(0).error()).contains("longer than 1s");
  }

  @Test
  void keysThatFailedBeforeGetHalfOfTheSlots() {
    start("maxConcurrency: 4", false);
    IntStream.range(0, 10).forEach(key -> ask("" + key, 1, false, true, 60_000));
    clock.pass(1_000);
    assertThat(calls).hasSize(10);
    assertThat(peakConcurrency()).isEqualTo(2);
  }

  @Test
  void anOpenBreakerFailsTheBacklogWithoutCalls() {
    start("maxConcurrency: 1, breaker: {failures: 2, delay: 10m}", false);
    IntStream.range(0, 10).forEach(key -> failing.put("" + key, new IOException("down")));
    ask(10);
    clock.pass(300);
    assertThat(calls).hasSize(2);
    assertThat(outcomes()).hasSize(10).containsOnly(Outcome.FAILED);
    assertThat(results.get(9).error()).contains("circuit breaker", "down");
  }

  @Test
  void anOpenBreakerLetsOneProbeThroughInEachDelayAndClosesWithItsAnswer() {
    start("maxConcurrency: 1, breaker: {failures: 3, delay: 1m}", false);
    IntStream.range(0, 10).forEach(key -> failing.put("" + key, new IOException("down")));
    for (int expected = 3; expected <= 5; expected++) {
      for (int again = 0; again < 2; again++) {
        ask(10);
        clock.pass(31_000);
        assertThat(calls).hasSize(expected);
      }
    }

    Gauge open = meters.get("keepwarm.origin.breaker.open").gauge();
    assertThat(open.value()).isOne();

    failing.clear();
    results.clear();
    ask(10);
    clock.pass(2_000);
    assertThat(open.value()).isZero();
    assertThat(outcomes()).hasSize(10).containsOnly(Outcome.REBUILT);
    assertThat(requests.problems(List.of(rebuilt))).isEmpty();
  }

  @Test
  void anOriginThatHasNotAnsweredSinceItFailedStaysAProblemWhenItsKeysLeaveDemand() {
    start("maxConcurrency: 1, breaker: {failures: 2, delay: 10m}", false);
    IntStream.range(0, 3).forEach(key -> failing.put("" + key, new IOException("down")));
    ask(3);
    clock.pass(3_000);
    assertThat(requests.problems(List.of(rebuilt)))
        .extracting(Problem::kind)
        .containsExactly("failing", "origin");

    clock.pass(700_000);
    assertThat(requests.problems(List.of(rebuilt)))
        .singleElement()
        .satisfies(problem -> assertThat(problem.cause()).contains("Origin db", "down"));

    clock.pass(900_000);
    assertThat(requests.problems(List.of(rebuilt))).isEmpty();
  }

  @Test
  void retryAfterStopsEveryCall() {
    start("maxConcurrency: 1", false);
    failing.put("0", OriginException.ofOrigin("busy", 3_000));
    ask(5);
    clock.pass(2_000);
    assertThat(calls).hasSize(1);
    assertThat(results)
        .hasSize(5)
        .allMatch(result -> result.retryAfterMs() > 2_900 && !result.suspect());
  }

  @Test
  void lateAndPausedJobsAreShed() {
    start("maxConcurrency: 1", false);
    loadMs = 5_000;
    ask("running", 9, false, false, 60_000);
    ask("late", 1, false, false, 1_000);
    ask("paused", 1, false, false, 60_000);
    clock.pass(1_500);
    paused = true;
    clock.pass(500);
    assertThat(results).extracting(RebuildResult::key).containsExactly("late", "paused");
    assertThat(outcomes()).containsOnly(Outcome.SHED);
  }

  @Test
  void aRevokedPartitionsJobsAreDropped() {
    start("maxConcurrency: 1", false);
    ask(5);
    clock.pass(50);
    requests.forget(List.of(PARTITION));
    clock.pass(1_000);
    assertThat(calls).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({"0,1,320", "100,1,320", "100,2,160"})
  void theOriginsLimitIsTheLimitHoweverFarRedisIs(long roundTripMs, int workers, int perSecond) {
    start("maxConcurrency: 64", false);
    loadMs = 200;
    store.roundTripMs = roundTripMs;
    ledger.roundTripMs = roundTripMs;
    ledger.contenders = workers;
    ask(5_000);
    clock.pass(4_000);
    int before = calls.size();
    clock.pass(10_000);
    assertThat((calls.size() - before) / 10).isEqualTo(perSecond);
    assertThat(peakConcurrency()).isEqualTo(64 / workers);
  }

  @Test
  void aSlotThatWasHandedOverEarlyIsNotUsedWhileItsLastCallOverruns() {
    start("maxConcurrency: 2", false);
    store.roundTripMs = 100;
    ledger.roundTripMs = 100;
    ask(40);
    clock.pass(1_000);
    loadMs = 5_000;
    clock.pass(1_000);
    int before = calls.size();
    clock.pass(3_000);
    assertThat(calls).hasSize(before);
    assertThat(store.locked()).hasSize(2);
    loadMs = 100;
    clock.pass(10_000);
    assertThat(outcomes()).hasSize(40).containsOnly(Outcome.REBUILT);
  }

  @Test
  void aFailingKeyIsAProblemWithItsOwnErrorUntilItIsFresh() {
    start("breaker: {failures: 1, delay: 3s}", false);
    failing.put("bad", new IOException("HTTP 401"));
    for (int attempt = 0; attempt < 2; attempt++) {
      ask("bad", 1, false, false, 60_000);
      clock.pass(1_000);
    }
    assertThat(requests.problems(List.of(rebuilt)))
        .filteredOn(Problem.Kind.FAILING::matches)
        .singleElement()
        .extracting(Problem::cause)
        .asString()
        .contains("cache item", "\"bad\"")
        .endsWith("\": HTTP 401");
    store.set("bad", "a reader loaded it", 50_000);
    ask("bad", 1, false, false, 60_000);
    clock.pass(200);
    assertThat(requests.problems(List.of(rebuilt)))
        .extracting(Problem::kind)
        .containsExactly("origin");
  }
}
