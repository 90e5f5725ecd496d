package dev.keepwarm.it.faults;

import static dev.keepwarm.it.support.TestCluster.cluster;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.it.support.TestServers;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.ClusterTopologyRefreshOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.SlotHash;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ClusterFaultsIT extends FaultTest {
  private static final List<String> BRACES =
      List.of("a{b}c", "{}x", "a}b", "{", "}{", "{a}{b}", "{{a}}", "plain");
  private TestCluster servers;
  private List<LocalRedis> nodes;

  private int hotSlot() {
    return SlotHash.getSlot(env.prefix + "hot-a");
  }

  /** Node 0 has the slot of a hot key, node 1 most others, and node 3 is its replica. */
  @BeforeAll
  void start() {
    servers =
        env.own(new TestCluster(4, slot -> slot == hotSlot() ? 0 : slot * 3 / SlotHash.SLOT_COUNT));
    nodes = servers.nodes;
    await()
        .ignoreExceptions()
        .until(
            () -> cluster(nodes.get(3), "REPLICATE", cluster(nodes.get(1), "MYID")).equals("OK"));
    await()
        .until(
            () ->
                nodes.stream()
                        .allMatch(
                            node ->
                                cluster(node, "INFO").contains("cluster_state:ok")
                                    && cluster(node, "NODES").contains("slave"))
                    && TestServers.command(nodes.get(3), "INFO").contains("master_link_status:up"));
    env.redisUrl = nodes.get(0).url();
    env.redisSettings = "cluster: true";
    env.client = builder -> builder.redisCluster(env.redisUrl);
    harness.tail = BRACES;
    harness.addWorker("");
    harness.startTraffic();
  }

  @AfterEach
  void noCommandCrossedSlots() {
    assertThat(
            TestServers.command(nodes.get(0), "INFO", "errorstats")
                + TestServers.command(nodes.get(2), "INFO", "errorstats"))
        .doesNotContain("CROSSSLOT");
  }

  @Test
  @Order(1)
  void keysWithBracesAreRebuiltReadTogetherAndCleared() {
    await()
        .until(
            () ->
                BRACES.stream()
                    .allMatch(
                        key -> history.callsOf(key).stream().anyMatch(History.Call::byFleet)));
    assertThat(harness.readers.get(0).getAll(BRACES)).containsOnlyKeys(BRACES);
    long start = System.nanoTime();
    Map<String, Long> versions = BRACES.stream().collect(toMap(key -> key, origin::update));
    harness.readers.get(0).clear();
    history.lapses.add(new History.Lapse(start, System.nanoTime()));
    versions.forEach(
        (key, version) ->
            assertThat(History.Value.parse(harness.readers.get(1).get(key)).version())
                .isGreaterThanOrEqualTo(version));
  }

  @Test
  @Order(2)
  void resharding() throws Exception {

    harness.run(
        "Cluster resharding of a hot key's slot; keys with braces",
        FaultHarness.Cost.LOCKS,
        () -> {
          servers.move(
              hotSlot(),
              nodes.get(0),
              nodes.get(1),
              () -> {
                FaultHarness.endure(0.25);
                return true;
              });
          return System.nanoTime();
        });
  }

  @Test
  @Order(3)
  void failover() throws Exception {
    RedisClusterClient neverRefreshing = env.own(RedisClusterClient.create(env.redisUrl));
    neverRefreshing.setOptions(
        ClusterClientOptions.builder()
            .disconnectedBehavior(ClientOptions.DisconnectedBehavior.REJECT_COMMANDS)
            .topologyRefreshOptions(
                ClusterTopologyRefreshOptions.builder().disableAllAdaptiveRefreshTriggers().build())
            .build());
    WarmCache<String> borrower =
        env.cache(
                env.own(
                    Keepwarm.builder()
                        .redis(neverRefreshing)
                        .namespace(env.namespace.name())
                        .build()))
            .build();

    harness.run(
        "Cluster failover, timed from the master's death",
        FaultHarness.Cost.WRITES,
        () -> {
          nodes.get(1).kill();
          return System.nanoTime();
        });

    await().ignoreExceptions().until(() -> borrower.getIfPresent("hot-a") != null);
  }
}
