package dev.keepwarm.it.checks;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Comparator.comparingLong;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import io.lettuce.core.cluster.SlotHash;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Keys that the fleet loads with no read to prompt it. */
class RestoreCheck extends EnvironmentTest {
  private long present(List<String> keys) {
    return env.redis().exists(keys.stream().map(key -> env.prefix + key).toArray(String[]::new));
  }

  @Test
  void afterAFlushTheKeysInDemandComeBackHottestFirst() throws Exception {
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    env.ttl = ofMinutes(10);
    env.originSettings = "maxConcurrency: 4";
    origin.loadMs = key -> 5;
    env.worker();
    List<String> keys = TestEnvironment.keys(1_000);
    keys.forEach(key -> env.report(key, Integer.parseInt(key) < 20 ? 1_000 : 10));
    env.report("idle", 2);
    await().until(() -> present(keys) == keys.size());
    history.clear();

    env.redis().flushall();
    await().until(() -> present(keys) == keys.size());
    assertThat(
            history.calls.stream()
                .sorted(comparingLong(History.Call::start))
                .limit(200)
                .map(call -> call.keys().get(0)))
        .containsAll(keys.subList(0, 20));
    assertThat(history.calls).flatMap(History.Call::keys).containsExactlyInAnyOrderElementsOf(keys);
    assertThat(Guarantees.peakConcurrency(history.calls)).isLessThanOrEqualTo(4);
  }

  @Test
  void onClusterOnlyTheFlushedMastersKeysAreAskedFor() throws Exception {
    TestCluster cluster = env.own(new TestCluster(2, slot -> slot % 2));
    env.redisUrl = cluster.nodes.get(0).url();
    env.redisSettings = "cluster: true";
    env.ttl = ofMinutes(10);
    AdminPort admin = new AdminPort(env.worker().adminPort());
    List<String> keys = TestEnvironment.keys(40);
    keys.forEach(key -> env.report(key, 10));
    await().until(() -> admin.metric("keepwarm_rebuilds_total", "rebuilt") == keys.size());
    List<String> lost =
        keys.stream().filter(key -> SlotHash.getSlot(env.prefix + key) % 2 == 1).toList();
    history.clear();

    TestServers.command(cluster.nodes.get(1), "FLUSHALL");
    await().until(() -> history.calls.size() == lost.size());
    assertThat(history.calls).flatMap(History.Call::keys).containsExactlyInAnyOrderElementsOf(lost);
    assertThat(admin.metric("keepwarm_rebuilds_total", "fresh")).isZero();
  }

  @Test
  void alwaysWarmKeysAreLoadedAtStartAndNeverLapse() throws Exception {
    env.ttl = ofSeconds(1);
    env.cacheSettings = "alwaysWarm: [home, 42, 'a b']";
    env.topSettings += "\nplanner: {restoreAfterFlush: false}";
    env.worker();
    await()
        .until(
            () -> Stream.of("home", "42", "a b").allMatch(key -> history.callsOf(key).size() > 12));
    assertThat(env.cli("explain", "item", "home").out()).contains("warm: it is in alwaysWarm");
    assertThat(env.redis().exists(env.namespace.canaryKey("all"))).isZero();
  }
}
