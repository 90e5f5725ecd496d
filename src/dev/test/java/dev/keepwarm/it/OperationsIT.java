package dev.keepwarm.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.internal.Json;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.Cli;
import dev.keepwarm.it.support.SceneTest;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.TopicPlan;
import dev.keepwarm.worker.status.Groups;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** The admin port, and the commands that whoever is on call uses. */
class OperationsIT extends SceneTest {
  private void report(String key, int count) {
    scene
        .kafka()
        .send(
            scene.namespace.accessEvents(),
            Json.MAPPER
                .createObjectNode()
                .put("cache", "item")
                .put("key", key)
                .put("count", count)
                .toString());
  }

  @Test
  void checkNamesEachThingThatIsWrong() {
    assertThat(scene.cli("check").exit()).isZero();

    scene.redisUrl = "redis://:hunter2@" + Local.HOST + ":" + Local.freePort();
    scene.topSettings = "topics: {create: false}";
    scene.originKind = "jdbc: {url: '" + TestServers.postgres() + "'}";
    scene.fetch = "query: 'select * from nowhere where id = :key'";
    Cli.Run run = scene.cli("check");

    assertThat(run.exit()).isEqualTo(1);
    assertThat(run.out())
        .contains(
            "ok      Kafka",
            "FAILED  topics: missing: " + scene.namespace.accessEvents(),
            "FAILED  Redis",
            "FAILED  origin main, cache item: ERROR: relation \"nowhere\"")
        .doesNotContain("hunter2");
  }

  @Test
  void checkingAKeyShowsTheDifferenceAndWritesNothing() {
    scene.originKind = "jdbc: {url: '" + TestServers.postgres() + "'}";
    scene.fetch = "query: 'select :key as id, 2.50 as price, 1 as stock'";
    String held = "{\"id\": 7, \"price\": 2.5, \"name\": \"x\"}";
    scene.redis().set(scene.prefix + "7", held);

    Cli.Run run = scene.cli("check", "--key", "item", "7");

    assertThat(run.exit()).isEqualTo(1);
    assertThat(run.out())
        .contains(
            "$.id: Redis has 7, the origin \"7\"",
            "$.name: Redis has \"x\", the origin nothing",
            "$.stock")
        .doesNotContain("$.price");
    assertThat(scene.redis().keys("*" + scene.namespace.name() + "[-:]*"))
        .containsExactly(scene.prefix + "7");
    assertThat(scene.redis().get(scene.prefix + "7")).isEqualTo(held);
  }

  @Test
  void topicsShowsCreatesAndCompares() {
    KafkaClients.result(
        scene
            .kafka()
            .admin
            .createTopics(List.of(new NewTopic(scene.namespace.rebuildResults(), 2, (short) 1)))
            .all());
    Cli.Run before = scene.cli("topics");
    assertThat(before.exit()).isEqualTo(1);
    assertThat(before.out())
        .contains(
            "missing  " + scene.namespace.accessEvents(),
            "differs  " + scene.namespace.rebuildResults() + ": 2 partitions, not 3");

    assertThat(scene.cli("topics", "--apply").exit()).isZero();

    await()
        .untilAsserted(
            () ->
                assertThat(scene.cli("topics").out())
                    .doesNotContain("missing")
                    .contains("changelog: 2 partitions"));
  }

  @Test
  void theDeclaredTopicsAreAllThatAWorkerUses() throws Exception {
    scene.worker();
    assertThat(KafkaClients.result(scene.kafka().admin.listTopics().names()))
        .filteredOn(name -> name.startsWith(scene.namespace.name() + "."))
        .containsExactlyInAnyOrderElementsOf(
            new TopicPlan(WorkerConfig.parse(scene.yaml(), Map.of()))
                .topics().stream().map(TopicPlan.Topic::name).toList());
  }

  @Test
  void aWorkerThatMayNotCreateTopicsSaysWhichAreMissing() {
    scene.topSettings = "admin: {port: 0}\ntopics: {create: false}";
    assertThatThrownBy(scene::worker)
        .hasMessageContaining("these topics are missing: " + scene.namespace.accessEvents());
  }

  @Test
  void aWorkerWhosePlannerDiesExitsNonZero() {
    ChildProcess worker = scene.process("").awaitOutput("Ready");
    KafkaClients.result(
        scene.kafka().admin.deleteTopics(List.of(scene.namespace.accessEvents())).all());

    assertThat(worker.awaitExit(ofMinutes(2))).isEqualTo(1);
    assertThat(worker.output()).contains("keepwarm: the planner failed").doesNotContain("\tat ");
  }

  @Test
  void anyWorkerShowsTheWholeFleet() throws Exception {
    scene.ttl = ofMinutes(10);
    AdminPort admin = new AdminPort(scene.worker().adminPort());
    scene.worker();
    scene.awaitFleet(2);
    IntStream.range(0, 20).forEach(i -> report("secret-" + i, 100 + i));

    await()
        .untilAsserted(
            () -> {
              JsonNode status = Json.MAPPER.readTree(admin.get("/status.json").body());
              assertThat(status.get("workers")).hasSize(2);
              assertThat(status.at("/caches/0/inDemand").asInt()).isEqualTo(20);
              assertThat(status.at("/caches/0/hottest/0/key").asText()).isEqualTo("secret-19");
            });

    assertThat(admin.get("/healthz").statusCode()).isEqualTo(200);
    assertThat(admin.get("/readyz").body()).isEqualTo("ready\n");
    assertThat(admin.get("/metrics").body()).doesNotContain("secret");
    assertThat(admin.get("/status.json").body()).doesNotContain("0|");
    assertThat(scene.cli("status").out()).contains("20 keys in demand", "\"secret-19\"");
    assertThat(scene.cli("status", "--json").json().get("workers")).hasSize(2);
  }

  @Test
  void aTokenGuardsWhatShowsKeys() throws Exception {
    scene.topSettings = "admin: {port: 0, token: s3cret}\ntopics: {partitions: 1}";
    AdminPort admin = new AdminPort(scene.worker().adminPort());
    assertThat(
            Stream.of("/", "/status.json", "/metrics", "/readyz")
                .map(path -> admin.get(path).statusCode()))
        .containsExactly(401, 401, 200, 200);
    assertThat(admin.get("/status.json", "Authorization", "Bearer wrong").statusCode())
        .isEqualTo(401);
    assertThat(admin.get("/status.json", "Authorization", "Bearer s3cret").statusCode())
        .isEqualTo(200);
  }

  @Test
  void explainSaysWhyAKeyIsOrIsNotWarm() throws Exception {
    scene.ttl = ofMinutes(10);
    origin.failing = "broken"::equals;
    scene.worker();
    Map.of("hot", 100, "rare", 2, "broken", 100).forEach(this::report);

    await()
        .untilAsserted(
            () ->
                assertThat(scene.cli("explain", "item", "hot").out())
                    .contains("is warm", "last outcome  rebuilt", "next timer    rebuild in"));
    await()
        .untilAsserted(
            () ->
                assertThat(
                        scene
                            .cli("explain", "item", "broken", "--json")
                            .json()
                            .path("lastError")
                            .asText())
                    .contains("HTTP 503"));
    assertThat(scene.cli("explain", "item", "rare").out())
        .contains("less often than minReadsPerTtl", "forget in");
    assertThat(scene.cli("explain", "item", "never").out())
        .contains("fewer than two reads", "Redis has no value");
  }

  @Test
  void aPauseHoldsAcrossARestartUntilItIsResumed() throws Exception {
    try (Worker worker = scene.worker()) {
      assertThat(scene.cli("pause", "main").out()).contains("Paused origin main");
      await().until(() -> new AdminPort(worker.adminPort()).metric("keepwarm_paused") == 1);
    }
    AdminPort admin = new AdminPort(scene.worker().adminPort());
    scene.own(new Steady(5, turn -> report("k", 10)));
    await()
        .during(ofSeconds(1))
        .until(() -> admin.metric("keepwarm_keys_in_demand") == 1 && history.calls.isEmpty());

    assertThat(scene.cli("resume", "origin", "main").exit()).isZero();

    await().until(() -> !history.calls.isEmpty());
    assertThat(scene.kafka().valid(scene.namespace.controls(), "control")).hasSize(2);
    assertThat(scene.cli("pause", "nothing").err())
        .contains("expected one of: cache item, origin main");
  }

  @Test
  void observingCountsTheGainAndThePriceButTouchesNothing() throws Exception {
    scene.cacheSettings = "mode: observe";
    AdminPort admin = new AdminPort(scene.worker().adminPort());
    scene.own(
        new Steady(
            10,
            turn ->
                scene
                    .kafka()
                    .send(
                        scene.namespace.accessEvents(),
                        "{\"cache\":\"item\",\"key\":\"k\",\"type\":\"missed\"}")));

    await().until(() -> admin.metric("keepwarm_observed_waits_total", "lock") >= 2);

    assertThat(admin.metric("keepwarm_observed_waits_total", "with=\"keepwarm\"")).isZero();
    assertThat(admin.metric("keepwarm_observed_loads_total", "with=\"keepwarm\""))
        .isGreaterThanOrEqualTo(2);
    assertThat(scene.cli("status").out()).contains("Cache item (observe)", "would save");
    assertThat(history.calls).isEmpty();
    assertThat(scene.redis().keys("*" + scene.prefix + "*")).isEmpty();
  }

  @Test
  void partitionsCanBeAddedToTheEventsTopic() throws Exception {
    scene.worker();
    KafkaClients.result(
        scene
            .kafka()
            .admin
            .createPartitions(Map.of(scene.namespace.accessEvents(), NewPartitions.increaseTo(6)))
            .all());

    await()
        .until(
            () ->
                Groups.owners(scene.kafka().admin, scene.namespace.plannerGroup())
                    .containsKey(new TopicPartition(scene.namespace.accessEvents(), 5)));
    scene
        .kafka()
        .producer
        .send(
            new ProducerRecord<>(
                scene.namespace.accessEvents(),
                5,
                null,
                "{\"cache\":\"item\",\"key\":1,\"count\":9}".getBytes(UTF_8)))
        .get();
    await().until(() -> !history.calls.isEmpty());
  }
}
