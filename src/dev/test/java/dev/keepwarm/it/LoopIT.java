package dev.keepwarm.it;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.LoadFailedException;
import dev.keepwarm.WarmCache;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.RecordingOrigin;
import dev.keepwarm.it.support.Scene;
import dev.keepwarm.it.support.SceneTest;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.worker.Worker;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Readers, planner and rebuilder together. */
class LoopIT extends SceneTest {
  @Test
  void twoWorkersKeepAHotKeyWarm() throws Exception {
    scene.ttl = ofSeconds(4);
    origin.loadMs = key -> 100;
    scene.worker();
    scene.worker();
    scene.awaitFleet(2);
    List<WarmCache<String>> clients =
        Stream.generate(() -> scene.reader().build()).limit(4).toList();

    try (Steady unused = scene.traffic(clients, 500, () -> "hot")) {
      Thread.sleep(5 * scene.ttl.toMillis());
    }

    List<History.Call> calls = history.callsOf("hot");
    Guarantees.warm(history, List.of("hot"), calls.get(0).end());
    Guarantees.singleFlight(history, scene.ttl.dividedBy(4));
    Guarantees.boundedAge(history, ofMillis(4_400));
    assertThat(calls.subList(1, calls.size())).hasSizeBetween(4, 7).allMatch(History.Call::byFleet);
    assertThat(
            scene.kafka().valid(scene.namespace.accessEvents(), "access-event").stream()
                .mapToLong(event -> event.path("count").asLong())
                .sum())
        .isBetween(8_000L, (long) history.reads.size());
    assertThat(scene.kafka().valid(scene.namespace.rebuildRequests("main"), "rebuild-request"))
        .isNotEmpty();
    assertThat(scene.kafka().valid(scene.namespace.rebuildResults(), "rebuild-result"))
        .isNotEmpty();
  }

  @Test
  void demandDecidesWhatIsRebuiltAndForHowLong() throws Exception {
    AdminPort admin = new AdminPort(scene.worker().adminPort());
    WarmCache<String> cache = scene.reader().build();
    history.read(cache, "once");
    long start = System.nanoTime();

    try (Steady unused = scene.traffic(List.of(cache), 2, () -> "slow")) {
      Thread.sleep(5 * scene.ttl.toMillis());
    }
    assertThat(admin.metric("keepwarm_keys_in_demand")).isEqualTo(1);
    await().until(() -> admin.metric("keepwarm_keys_tracked") == 0);

    Guarantees.warm(history, List.of("slow"), start + 2 * scene.ttl.toNanos());
    Guarantees.boundedCost(history, call -> true, 16, 0, scene.ttl);
    assertThat(history.callsOf("once")).hasSize(1);
    assertThat(admin.metric("keepwarm_rebuilt_values_total", "true")).isPositive();
    assertThat(admin.metric("keepwarm_rebuilt_values_total", "false")).isPositive();
    await()
        .untilAsserted(
            () ->
                assertThat(
                        scene.kafka().records(scene.namespace.plannerGroup() + "-keys-changelog"))
                    .last()
                    .matches(record -> record.value() == null));
  }

  @Test
  void aServiceWithOnlyGetAndTheTwoFieldEventIsKeptWarm() throws Exception {
    scene.worker();
    Queue<Boolean> hits = new ConcurrentLinkedQueue<>();
    scene.own(
        new Steady(
            20,
            turn -> {
              hits.add(scene.redis().get(scene.prefix + "42") != null);
              scene
                  .kafka()
                  .send(scene.namespace.accessEvents(), "{\"cache\": \"item\", \"key\": 42}");
            }));
    await().until(() -> hits.contains(true));
    hits.clear();

    await().until(() -> history.callsOf("42").size() >= 4);

    assertThat(hits).containsOnly(true);
  }

  @Test
  void replayingTheRequestsLoadsNothingThatIsFresh() throws Exception {
    scene.ttl = ofMinutes(10);
    try (Worker unused = scene.worker()) {
      assertThat(
              scene
                  .cli(
                      "warm",
                      "item",
                      scene.file("keys", String.join("\n", Scene.keys(50))).toString())
                  .exit())
          .isZero();
    }
    scene
        .kafka()
        .rewind(scene.namespace.rebuilderGroup("main"), scene.namespace.rebuildRequests("main"));

    AdminPort admin = new AdminPort(scene.worker().adminPort());

    await().until(() -> admin.metric("keepwarm_rebuilds_total", "fresh") >= 50);
    assertThat(history.calls).hasSize(50);
  }

  @Test
  void invalidatingDuringARebuildLeavesNoOldValue() throws Exception {
    scene.ttl = ofMinutes(10);
    scene.worker();
    WarmCache<String> cache = scene.waiter().build();
    RecordingOrigin.Gate gate = origin.hold("k");
    CompletableFuture<String> read = cache.getAsync("k");
    gate.awaitCall();

    origin.update("k", () -> cache.invalidate("k"));
    gate.open();

    assertThat(version(read.join())).isEqualTo(1);
    await().until(() -> history.calls.size() == 2);
    assertThat(version(cache.get("k"))).isEqualTo(1);
  }

  @Test
  void onlyFinishedWorkIsCommitted() throws Exception {
    scene.topSettings = "admin: {port: 0}\ntopics: {partitions: 1}";
    AdminPort admin = new AdminPort(scene.worker().adminPort());
    WarmCache<String> cache = scene.waiter().build();
    RecordingOrigin.Gate gate = origin.hold("slow");
    CompletableFuture<String> slow = cache.getAsync("slow");
    gate.awaitCall();
    assertThat(cache.getAll(Scene.keys(5))).hasSize(5);

    await()
        .until(
            () ->
                admin.metric("keepwarm_lag_records", "rebuilder") >= 6
                    && admin.metric("keepwarm_lag_seconds", "rebuilder") > 0);
    gate.open();

    assertThat(slow.join()).isNotNull();
    await().until(() -> admin.metric("keepwarm_lag_records", "rebuilder") == 0);
  }

  @Test
  void aReaderWithNoLoaderHearsOfAbsenceAndOfFailure() throws Exception {
    scene.worker();
    origin.absent = "gone"::equals;
    origin.failing = "broken"::equals;
    WarmCache<String> cache = scene.waiter().build();
    assertThat(cache.get("gone")).isNull();
    assertThatThrownBy(() -> cache.get("broken"))
        .isInstanceOf(LoadFailedException.class)
        .hasMessageContaining("HTTP 503");
  }

  @Test
  void demandOutlivesEveryWorker() throws Exception {
    scene.ttl = ofMinutes(10);
    try (Worker worker = scene.worker()) {
      scene
          .kafka()
          .send(scene.namespace.accessEvents(), "{\"cache\":\"item\",\"key\":\"k\",\"count\":100}");
      await()
          .until(
              () ->
                  new AdminPort(worker.adminPort()).metric("keepwarm_rebuilds_total", "rebuilt")
                      == 1);
    }
    AdminPort admin = new AdminPort(scene.worker().adminPort());
    await().until(() -> admin.metric("keepwarm_keys_in_demand") == 1);
  }
}
