package dev.keepwarm.it;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.Scene;
import dev.keepwarm.it.support.SceneTest;
import dev.keepwarm.it.support.Steady;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An origin's limits hold for the whole fleet. */
class ProtectionIT extends SceneTest {
  @BeforeEach
  void longTtl() {
    scene.ttl = ofMinutes(10);
  }

  private void fleetOf(int workers) throws InterruptedException {
    for (int i = 0; i < workers; i++) {
      scene.worker();
    }
    scene.awaitFleet(workers);
  }

  private void report(String key, int count) {
    scene
        .kafka()
        .send(
            scene.namespace.accessEvents(),
            "{\"cache\":\"item\",\"key\":\"" + key + "\",\"count\":" + count + "}");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 10})
  void aFleetOfAnySizeSharesOneConcurrencyLimit(int workers) throws Exception {
    scene.topSettings = "admin: {port: 0}\ntopics: {partitions: 12}";
    scene.originSettings = "maxConcurrency: 4";
    origin.loadMs = key -> 50;
    fleetOf(workers);
    assertThat(scene.waiter().build().getAll(Scene.keys(150))).hasSize(150);
    assertThat(Guarantees.peakConcurrency(history.calls)).isEqualTo(4);
  }

  @Test
  void twoWorkersShareOneRateLimit() throws Exception {
    scene.originSettings = "maxLoadsPerSecond: 20";
    fleetOf(2);
    assertThat(scene.waiter().build().getAll(Scene.keys(90))).hasSize(90);
    Guarantees.boundedCost(history, call -> true, 16, 20, scene.ttl);
  }

  @Test
  void withIncludeReadersAFlushedRedisCannotFloodTheOrigin() throws Exception {
    scene.originSettings = "maxConcurrency: 16, includeReaders: true";
    origin.loadMs = key -> 2;
    scene.worker();
    List<WarmCache<String>> clients =
        Stream.generate(() -> scene.alone().readTimeout(ofMinutes(5)).build()).limit(4).toList();

    List<CompletableFuture<String>> reads =
        IntStream.range(0, 100_000).mapToObj(i -> clients.get(i % 4).getAsync("" + i)).toList();

    assertThat(reads.stream().map(CompletableFuture::join)).doesNotContainNull();
    assertThat(Guarantees.peakConcurrency(history.calls)).isBetween(2, 16);
  }

  @Test
  void theBreakerOpensProbesAndCloses() throws Exception {
    scene.originSettings = "maxConcurrency: 1, breaker: {failures: 3, delay: 1s}";
    origin.failing = key -> true;
    AdminPort admin = new AdminPort(scene.worker().adminPort());
    Scene.keys(100).forEach(key -> report(key, 50));
    await().until(() -> admin.metric("keepwarm_rebuilds_total", "failed") >= 300);

    assertThat(admin.metric("keepwarm_origin_breaker_open")).isEqualTo(1);
    assertThat(history.calls.size()).isBetween(4, 30);

    origin.failing = key -> false;
    await().until(() -> scene.redis().keys(scene.prefix + "*").size() == 100);
    assertThat(admin.metric("keepwarm_origin_breaker_open")).isZero();
  }

  @Test
  void retryAfterKeepsTheWholeFleetAway() throws Exception {
    fleetOf(2);
    origin.retryAfter = "3";
    origin.failing = "first"::equals;
    WarmCache<String> cache = scene.waiter().build();
    assertThatThrownBy(() -> cache.get("first")).hasMessageContaining("503");
    await()
        .until(
            () -> scene.redis().hexists(scene.namespace.originKey("main", "pace"), "pausedUntil"));

    Scene.keys(12).forEach(key -> report(key, 50));
    await().until(() -> scene.redis().keys(scene.prefix + "*").size() == 12);

    long refusedAt = history.callsOf("first").get(0).end();
    assertThat(history.calls)
        .filteredOn(History.Call::answered)
        .allMatch(call -> call.start() - refusedAt > MILLISECONDS.toNanos(2_990));
  }

  @Test
  void underOverloadTheLeastReadAreShed() throws Exception {
    scene.ttl = ofSeconds(4);
    scene.originSettings = "maxConcurrency: 1";
    origin.loadMs = key -> 50;
    AdminPort admin = new AdminPort(scene.worker().adminPort());
    List<String> hot = List.of("a", "b", "c");
    WarmCache<String> cache = scene.waiter().build();
    cache.getAll(hot);
    long since = System.nanoTime();
    scene.own(new Steady(60, turn -> history.read(cache, hot.get(turn % 3))));
    // 300 keys need 75 loads a second, and the origin can do 20.
    scene.own(new Steady(300, turn -> report("" + turn % 300, 1)));

    await().until(() -> history.callsOf("a").size() >= 5);

    Guarantees.warm(history, hot, since);
    assertThat(admin.metric("keepwarm_rebuilds_total", "shed")).isPositive();
    assertThat(admin.metric("keepwarm_origin_backlog")).isLessThanOrEqualTo(303);
  }
}
