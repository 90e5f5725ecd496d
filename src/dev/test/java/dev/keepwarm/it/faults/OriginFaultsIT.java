package dev.keepwarm.it.faults;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Codec;
import dev.keepwarm.WarmCache;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.RecordingOrigin;
import dev.keepwarm.it.support.Steady;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class OriginFaultsIT extends DrillTest {
  private final RecordingOrigin other = scene.own(new RecordingOrigin());
  private WarmCache<String> waiter;

  @BeforeAll
  void start() {
    drill.staleIfError = ofMinutes(2);
    scene.cacheSettings = "staleIfError: 2m, lockLease: 1s";
    scene.originSettings += ", timeout: 8s";
    scene.otherOrigins = "other: {http: {baseUrl: '" + other.url() + "'}}";
    String elsewhere =
        "{origin: other, path: '/items/{key}', keyPrefix: '" + scene.namespace.name();
    scene.otherCaches =
        "second: "
            + elsewhere
            + "-second:', ttl: 1s}\n  month: "
            + elsewhere
            + "-month:', ttl: 30d}";
    drill.addWorker("");
    drill.startTraffic();
    waiter = scene.waiter().staleIfError(drill.staleIfError).build();
  }

  private WarmCache<String> onOtherOrigin(String name, Duration ttl) {
    return scene
        .client(true)
        .cache(name, Codec.text())
        .keyPrefix(scene.namespace.name() + "-" + name + ":")
        .ttl(ttl)
        .build();
  }

  private void demand(String key) {
    scene
        .kafka()
        .send(
            scene.namespace.accessEvents(),
            "{\"cache\":\"item\",\"key\":\"" + key + "\",\"count\":100}");
  }

  @Test
  void failing() throws Exception {
    drill.run(
        "Origin failing, with `staleIfError`",
        Drill.Cost.WAITS,
        () -> {
          origin.failing = key -> key.startsWith("hot");
          Drill.endure(2);
          assertThat(waiter.get("hot-a")).endsWith("|hot-a");
          origin.failing = key -> false;
          return System.nanoTime();
        });
    int seconds = Drill.LONG ? 24 : 8;
    assertThat(history.callsOf("hot-a"))
        .filteredOn(call -> call.byFleet() && !call.answered())
        .hasSizeLessThanOrEqualTo(4 + seconds / 4);
    assertThat(history.callsOf("hot-a"))
        .filteredOn(call -> !call.byFleet())
        .hasSizeLessThanOrEqualTo(seconds + 2);
  }

  @Test
  void hanging() throws Exception {
    drill.run(
        "Origin hanging for some keys",
        Drill.Cost.NOTHING,
        () -> {
          origin.hanging = key -> key.startsWith("stuck");
          try (Steady unused = new Steady(4, turn -> demand("stuck-" + turn % 4))) {
            Drill.endure(2.5);
            assertThat(onOtherOrigin("second", ofSeconds(1)).get("meanwhile")).isNotNull();
          }
          origin.hanging = key -> false;
          return System.nanoTime();
        });
    assertThat(history.callsOf("hot-a")).anyMatch(History.Call::byFleet);
  }

  @Test
  void slowerThanTheTtl() throws Exception {
    drill.run(
        "A load slower than the TTL and five times the lease",
        Drill.Cost.NOTHING,
        () -> {
          RecordingOrigin.Gate gate = origin.hold("slow");
          CompletableFuture<String> read = waiter.getAsync("slow");
          long call = gate.awaitCall();
          Thread.sleep(5_000);
          gate.open();
          assertThat(History.Value.parse(read.join()).call()).isEqualTo(call);
          return System.nanoTime();
        });
  }

  @Test
  void aLockHolderPausedPastItsLease() throws Exception {
    drill.run(
        "Lock holder paused past its lease, then resumed",
        Drill.Cost.LOCKS,
        () -> {
          String lock = "lock:" + scene.prefix + "paused";
          RecordingOrigin.Gate workers = origin.hold("paused");
          RecordingOrigin.Gate readers = origin.hold("paused");
          scene
              .kafka()
              .send(
                  scene.namespace.accessEvents(),
                  "{\"cache\":\"item\",\"key\":\"paused\",\"type\":\"missed\"}");
          workers.awaitCall();
          AdminPort admin = AdminPort.of(drill.workers.get(0));
          drill.workers.get(0).signal("STOP");
          workers.open();
          CompletableFuture<String> read = drill.readers.get(0).getAsync("paused");
          long next = readers.awaitCall();
          String token = scene.redis().get(lock);

          drill.workers.get(0).signal("CONT");
          long resumedAt = System.nanoTime();
          await()
              .until(
                  () ->
                      scene
                          .kafka()
                          .valid(scene.namespace.rebuildResults(), "rebuild-result")
                          .stream()
                          .anyMatch(
                              result ->
                                  result.path("key").asText().equals("paused")
                                      && result.path("outcome").asText().equals("superseded")));

          assertThat(admin.get("/healthz").statusCode()).isEqualTo(200);
          assertThat(scene.redis().get(scene.prefix + "paused")).isNull();
          assertThat(scene.redis().get(lock)).isEqualTo(token);
          readers.open();
          assertThat(History.Value.parse(read.join()).call()).isEqualTo(next);
          return resumedAt;
        });
  }

  @Test
  void aKeyInvalidatedFasterThanItLoads() throws Exception {
    drill.run(
        "A key invalidated every 50 ms, with 250 ms loads",
        Drill.Cost.NOTHING,
        () -> {
          long start = System.nanoTime();
          try (Steady reads = scene.traffic(drill.readers, 100, () -> "hot-churn");
              Steady writes =
                  new Steady(
                      20,
                      turn ->
                          origin.update(
                              "hot-churn", () -> drill.readers.get(0).invalidate("hot-churn")))) {
            Drill.endure(0.75);
          }
          // One load at a time in each of three processes.
          assertThat(history.callsOf("hot-churn").size())
              .isLessThanOrEqualTo(
                  3 * (1 + (int) NANOSECONDS.toMillis(System.nanoTime() - start) / 250));
          return System.nanoTime();
        });
  }

  @Test
  void oddKeysAndExtremeTtls() throws Exception {
    drill.run(
        "TTLs of 1 s and 30 days; keys with spaces, slashes, quotes, newlines, other scripts",
        Drill.Cost.NOTHING,
        () -> {
          WarmCache<String> month = onOtherOrigin("month", ofDays(30));
          for (String key :
              List.of(
                  "a b",
                  "a/b",
                  "../up",
                  "it's \"so\"",
                  "two\nlines",
                  "ключ-鍵-🔑",
                  "%2F?x=#",
                  "k".repeat(1_024))) {
            assertThat(History.Value.parse(month.get(key)).key()).isEqualTo(key);
            assertThat(scene.redis().ttl(scene.namespace.name() + "-month:" + key))
                .isBetween(ofDays(29).toSeconds(), ofDays(33).toSeconds());
          }
          assertThatThrownBy(() -> month.get(".."))
              .hasMessageContaining("cannot be a path segment");
          try (Steady unused =
              new Steady(
                  20,
                  turn ->
                      scene
                          .kafka()
                          .send(
                              scene.namespace.accessEvents(),
                              "{\"cache\":\"second\",\"key\":\"brief\"}"))) {
            await().until(() -> other.history.callsOf("brief").size() >= 4);
          }
          Guarantees.singleFlight(other.history, ofMillis(50));
          return System.nanoTime();
        });
  }
}
