package dev.keepwarm.it.checks;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalKafka;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.TeamWorker;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.it.support.TestServers;
import io.lettuce.core.cluster.SlotHash;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Whether a cache is warm is unknown while a server that it needs is away. */
@Execution(ExecutionMode.CONCURRENT)
class LostServersCheck extends EnvironmentTest {
  @BeforeEach
  void describe() {
    env.ttl = ofMinutes(10);
    env.cacheSettings = "alwaysWarm: [1, 2, 3, 4]";
  }

  private static List<String> states(AdminPort admin) {
    return admin
        .status()
        .get("caches")
        .valueStream()
        .map(cache -> cache.get("name").asText() + " " + cache.get("state").asText())
        .toList();
  }

  private void assertIsUnknownAfter(Runnable loss) throws InterruptedException {
    AdminPort admin = new AdminPort(env.worker().adminPort());
    await().until(() -> states(admin), List.of("item warm")::equals);
    loss.run();
    assertComesFirstAsUnknown(admin, "item");
  }

  private static void assertComesFirstAsUnknown(AdminPort admin, String name) {
    await()
        .untilAsserted(
            () -> {
              JsonNode status = admin.status();
              JsonNode cache = status.at("/caches/0");
              assertThat(List.of(cache.get("name").asText(), cache.get("state").asText()))
                  .containsExactly(name, "unknown");
              assertThat(cache.get("notWarm").isNull()).isTrue();
              assertThat(cache.get("hottest").findValuesAsText("state")).doesNotContain("warm");
              assertThat(cache.get("hottest").findValues("freshUntil")).allMatch(JsonNode::isNull);
              assertThat(status.get("problemDetails").findValuesAsText("kind"))
                  .isNotEmpty()
                  .doesNotContain("origin", "failing");
            });
  }

  @Test
  void aTeamsRedis() throws Exception {
    LocalRedis depot = env.own(new LocalRedis(Local.freePort()));
    TeamWorker worker =
        new TeamWorker(
            env,
            "w",
            Map.of(
                "depot",
                "{redisServers: {depot: {url: '%s'}}, caches: {stock: {origin: main, redis: depot, path: '/items/{key}', ttl: 10m, alwaysWarm: [1]}}}"
                    .formatted(depot.url())));
    await().until(() -> states(worker.admin), List.of("item warm", "stock warm")::equals);
    depot.kill();

    assertComesFirstAsUnknown(worker.admin, "stock");
    assertThat(states(worker.admin)).contains("item warm");
    assertThat(worker.admin.status().at("/problemDetails/0/caches"))
        .map(JsonNode::asText)
        .containsExactly("stock");
  }

  @Test
  void aShardOfACluster() throws Exception {
    TestCluster cluster =
        env.own(new TestCluster(2, slot -> slot == SlotHash.getSlot(env.prefix + "1") ? 1 : 0));
    cluster.nodes.forEach(
        node -> TestServers.command(node, "CONFIG", "SET", "cluster-require-full-coverage", "no"));
    env.redisUrl = cluster.nodes.get(0).url();
    env.redisSettings = "cluster: true";
    assertIsUnknownAfter(cluster.nodes.get(1)::kill);
  }

  @Test
  void aSentinelsMaster() throws Exception {
    LocalRedis master = env.own(new LocalRedis(Local.freePort()));
    LocalRedis sentinel =
        env.own(
            new LocalRedis(
                Local.freePort(),
                "sentinel monitor main " + Local.HOST + " " + master.port() + " 1"));
    env.redisUrl = "redis-sentinel://" + Local.HOST + ":" + sentinel.port() + "#main";
    assertIsUnknownAfter(master::kill);
  }

  @Test
  void theBroker() throws Exception {
    LocalKafka kafka = env.own(new LocalKafka(Local.freePort()));
    env.kafkaServers = kafka.servers();
    assertIsUnknownAfter(kafka::stop);
  }
}
