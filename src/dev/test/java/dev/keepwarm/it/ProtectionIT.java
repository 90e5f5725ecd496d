package dev.keepwarm.it;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.RealTime;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestEnvironment;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An origin's limits hold for the whole fleet. */
class ProtectionIT extends EnvironmentTest {
  @BeforeEach
  void longTtl() {
    env.ttl = ofMinutes(10);
  }

  private void fleetOf(int workers) throws InterruptedException {
    for (int i = 0; i < workers; i++) {
      env.worker();
    }
    env.awaitFleet(workers);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 10})
  void aFleetOfAnySizeSharesOneConcurrencyLimit(int workers) throws Exception {
    env.topSettings = "admin: {port: 0}\ntopics: {partitions: 12}";
    env.originSettings = "maxConcurrency: 4";
    origin.loadMs = key -> 50;
    fleetOf(workers);
    assertThat(env.waiter().build().getAll(TestEnvironment.keys(150))).hasSize(150);
    assertThat(Guarantees.peakConcurrency(history.calls)).isEqualTo(4);
  }

  @Test
  @RealTime
  void twoWorkersShareOneRateLimit() throws Exception {
    env.originSettings = "maxLoadsPerSecond: 20";
    fleetOf(2);
    assertThat(env.waiter().build().getAll(TestEnvironment.keys(90))).hasSize(90);
    Guarantees.boundedCost(history, call -> true, 16, 20, env.ttl);
  }

  @Test
  void retryAfterKeepsTheWholeFleetAway() throws Exception {
    fleetOf(2);
    origin.retryAfter = "3";
    origin.failing = "first"::equals;
    WarmCache<String> cache = env.waiter().build();
    assertThatThrownBy(() -> cache.get("first")).hasMessageContaining("503");
    await()
        .until(() -> env.redis().hexists(env.namespace.originKey("main", "pace"), "pausedUntil"));

    TestEnvironment.keys(12).forEach(key -> env.report(key, 50));
    await().until(() -> env.redis().keys(env.prefix + "*").size() == 12);

    long refusedAt = history.callsOf("first").get(0).end();
    assertThat(history.calls)
        .filteredOn(History.Call::answered)
        .allMatch(call -> call.start() - refusedAt > MILLISECONDS.toNanos(2_990));
  }

  @Test
  @RealTime
  void underOverloadTheLeastReadAreShed() throws Exception {
    env.ttl = ofSeconds(4);
    env.originSettings = "maxConcurrency: 1";
    origin.loadMs = key -> 50;
    AdminPort admin = new AdminPort(env.worker().adminPort());
    List<String> hot = List.of("a", "b", "c");
    WarmCache<String> cache = env.waiter().build();
    cache.getAll(hot);
    long since = System.nanoTime();
    env.own(new Steady(60, turn -> history.read(cache, hot.get(turn % 3))));
    // 300 keys need 75 loads a second, and the origin can do 20.
    env.own(new Steady(300, turn -> env.report("" + turn % 300, 1)));

    await().until(() -> history.callsOf("a").size() >= 5);

    Guarantees.warm(history, hot, since);
    assertThat(admin.metric("keepwarm_rebuilds_total", "shed")).isPositive();
    assertThat(admin.metric("keepwarm_origin_backlog")).isLessThanOrEqualTo(303);
  }
}
