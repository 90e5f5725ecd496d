package dev.keepwarm.it.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.RealTime;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.it.support.WatchScenario;
import io.lettuce.core.ReadFrom;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Watching on other kinds of Redis. */
@RealTime
class WatchCheck extends WatchScenario {
  @Test
  void byLfuCountersOnlyReadKeysAreKeptWarm() throws Exception {
    assertOnlyReadKeysAreKeptWarm("allkeys-lfu");
  }

  @Test
  void readsOnAReplicaCountAndTheSweepOutlivesItsWorker() throws Exception {
    LocalRedis master = ownRedis("repl-diskless-sync-delay 0");
    LocalRedis replica = ownRedis("replicaof " + Local.HOST + " " + master.port());
    await().until(() -> env.redis().info("replication").contains("state=online"));
    ChildProcess first = env.process("").awaitOutput("Ready");
    await().until(() -> AdminPort.of(first).metric("keepwarm_watch_masters") == 1);
    AdminPort second = new AdminPort(env.worker().adminPort());
    assertThat(second.metric("keepwarm_watch_masters")).isZero();
    first.close();
    env.awaitFleet(1);
    await().until(() -> second.metric("keepwarm_watch_masters") == 1);
    env.waiter().build().getAll(List.of("20", "21", "22", "23", "24", "25", "26", "27", "28"));
    serve(env.own(TestServers.connect(replica.url())).sync(), env.redis());
    assertWarmFromTheThirdTtl();
  }

  @Test
  void onClusterEveryMasterAndReplicaIsSwept() throws Exception {
    TestCluster cluster = env.own(new TestCluster(2, slot -> slot % 2));
    LocalRedis replica = cluster.add();
    cluster.awaitAgreement();
    TestCluster.cluster(replica, "REPLICATE", TestCluster.cluster(cluster.nodes.get(0), "MYID"));
    await()
        .until(
            () ->
                cluster.nodes.stream()
                        .allMatch(node -> TestCluster.cluster(node, "NODES").contains("slave"))
                    && TestServers.command(replica, "INFO", "replication")
                        .contains("master_link_status:up"));
    // Lettuce reads from no replica that has replicated nothing when it connects.
    TestServers.command(cluster.nodes.get(0), "FLUSHALL");
    await()
        .until(
            () ->
                !TestServers.command(replica, "INFO", "replication")
                    .contains("master_repl_offset:0"));
    env.redisUrl = cluster.nodes.get(0).url();
    env.redisSettings = "cluster: true";
    RedisClusterClient client = env.own(RedisClusterClient.create(env.redisUrl));
    StatefulRedisClusterConnection<String, String> connection = client.connect();
    connection.setReadFrom(ReadFrom.REPLICA_PREFERRED);
    env.worker();
    serve(connection.sync(), connection.sync());
    assertWarmFromTheThirdTtl();
    assertThat(TestServers.command(replica, "INFO", "commandstats")).contains("cmdstat_get:");
  }
}
