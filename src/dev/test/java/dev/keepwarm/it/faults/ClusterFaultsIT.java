package dev.keepwarm.it.faults;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.TestServers;
import io.lettuce.core.cluster.SlotHash;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ClusterFaultsIT extends DrillTest {
  private static final List<String> BRACES =
      List.of("a{b}c", "{}x", "a}b", "{", "}{", "{a}{b}", "{{a}}", "plain");
  private final List<LocalRedis> nodes = new ArrayList<>();

  private static String cluster(LocalRedis node, Object... words) {
    return TestServers.command(
            node, Stream.concat(Stream.of("CLUSTER"), Stream.of(words)).toArray())
        .replaceAll("^\\[|]$", "");
  }

  private int hotSlot() {
    return SlotHash.getSlot(scene.prefix + "hot-a");
  }

  /** Node 0 has the slot of a hot key, node 1 most others, and node 3 is its replica. */
  @BeforeAll
  void start() {
    for (int i = 0; i < 4; i++) {
      int bus = Local.freePort();
      LocalRedis node =
          scene.own(
              new LocalRedis(
                  Local.freePort(),
                  "cluster-enabled yes",
                  "cluster-port " + bus,
                  "cluster-node-timeout 2000",
                  "repl-diskless-sync-delay 0"));
      cluster(node, "SET-CONFIG-EPOCH", i + 1);
      nodes.forEach(other -> cluster(other, "MEET", Local.HOST, node.port(), bus));
      nodes.add(node);
    }
    IntStream.range(0, SlotHash.SLOT_COUNT)
        .boxed()
        .collect(groupingBy(slot -> slot == hotSlot() ? 0 : slot * 3 / SlotHash.SLOT_COUNT))
        .forEach(
            (node, slots) ->
                cluster(
                    nodes.get(node),
                    Stream.concat(Stream.of("ADDSLOTS"), slots.stream()).toArray()));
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
    scene.redisUrl = nodes.get(0).url();
    scene.redisSettings = "cluster: true";
    scene.client = builder -> builder.redisCluster(scene.redisUrl);
    drill.tail = BRACES;
    drill.addWorker("");
    drill.startTraffic();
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
    assertThat(drill.readers.get(0).getAll(BRACES)).containsOnlyKeys(BRACES);
    long start = System.nanoTime();
    Map<String, Long> versions = BRACES.stream().collect(toMap(key -> key, origin::update));
    drill.readers.get(0).clear();
    history.lapses.add(new History.Lapse(start, System.nanoTime()));
    versions.forEach(
        (key, version) ->
            assertThat(History.Value.parse(drill.readers.get(1).get(key)).version())
                .isGreaterThanOrEqualTo(version));
  }

  @Test
  @Order(2)
  void resharding() throws Exception {
    LocalRedis from = nodes.get(0);
    LocalRedis to = nodes.get(1);
    drill.run(
        "Cluster resharding of a hot key's slot; keys with braces",
        Drill.Cost.LOCKS,
        () -> {
          cluster(to, "SETSLOT", hotSlot(), "IMPORTING", cluster(from, "MYID"));
          cluster(from, "SETSLOT", hotSlot(), "MIGRATING", cluster(to, "MYID"));
          Drill.endure(0.25);
          for (String key = cluster(from, "GETKEYSINSLOT", hotSlot(), 1);
              !key.isEmpty();
              key = cluster(from, "GETKEYSINSLOT", hotSlot(), 1)) {
            TestServers.command(from, "MIGRATE", Local.HOST, to.port(), key, 0, 5_000, "REPLACE");
          }
          Stream.of(to, from, nodes.get(2))
              .forEach(node -> cluster(node, "SETSLOT", hotSlot(), "NODE", cluster(to, "MYID")));
          return System.nanoTime();
        });
  }

  @Test
  @Order(3)
  void failover() throws Exception {
    drill.run(
        "Cluster failover, timed from the master's death",
        Drill.Cost.WRITES,
        () -> {
          nodes.get(1).kill();
          return System.nanoTime();
        });
  }
}
