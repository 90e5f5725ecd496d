package dev.keepwarm.it;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.WriteUnconfirmedException;
import dev.keepwarm.core.Futures;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.RecordingOrigin;
import dev.keepwarm.it.support.Relay;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Invalidation from the client, from Kafka and from the command line. */
class InvalidationIT extends EnvironmentTest {
  @BeforeEach
  void longTtl() {
    env.ttl = ofMinutes(10);
  }

  private void publish(String key) {
    env.kafka()
        .send(env.namespace.invalidations(), "{\"cache\": \"item\", \"key\": \"" + key + "\"}");
  }

  private long stored(String key) {
    String value = env.redis().get(env.prefix + key);
    return value == null ? -1 : version(value);
  }

  private WarmCache<String> withHotAndCold() throws InterruptedException {
    AdminPort admin = new AdminPort(env.worker().adminPort());
    WarmCache<String> cache = env.reader().build();
    history.read(cache, "cold");
    IntStream.range(0, 50).forEach(i -> history.read(cache, "hot"));
    await().until(() -> admin.metric("keepwarm_rebuilds_total", "fresh") >= 1);
    return cache;
  }

  @Test
  void aKeyInDemandIsRebuiltAndAColdOneOnlyDeleted() throws Exception {
    WarmCache<String> cache = withHotAndCold();

    origin.update("cold", () -> cache.invalidate("cold"));
    origin.update("hot", () -> cache.invalidate("hot"));
    await().until(() -> stored("hot") == 1);
    origin.update(
        "hot",
        () -> {
          publish("hot");
          await().until(() -> stored("hot") == 2);
        });
    origin.update("hot", () -> assertThat(env.cli("invalidate", "item", "hot").exit()).isZero());
    await().until(() -> stored("hot") == 3);

    long since = System.nanoTime();
    history.read(cache, "hot");
    assertThat(stored("cold")).isEqualTo(-1);
    assertThat(env.kafka().valid(env.namespace.invalidations(), "invalidation")).hasSize(1);
    Guarantees.warm(history, List.of("hot"), since);
    Guarantees.noStaleWrite(history);
    Guarantees.singleFlight(history, ofMinutes(1));
  }

  @Test
  void aHangingOriginDoesNotHoldUpAnInvalidation() throws Exception {
    env.originSettings = "maxConcurrency: 1, timeout: 5m";
    env.worker();
    RecordingOrigin.Gate gate = origin.hold("stuck");
    Futures.detach(env.waiter().build().getAsync("stuck"));
    gate.awaitCall();
    env.redis().setex(env.prefix + "k", 600, "0|0|k");

    publish("k");

    await().until(() -> stored("k") == -1);
    gate.open();
  }

  @Test
  void noInvalidationIsLostWhileRedisIsAwayOrAWorkerRestarts() throws Exception {
    LocalRedis redis = env.own(new LocalRedis(Local.freePort()));
    Relay relay = env.own(new Relay(redis.port()));
    env.redisUrl = "redis://" + Local.HOST + ":" + relay.port();
    env.redisSettings = "timeout: 200ms";
    TestEnvironment.keys(20)
        .forEach(key -> TestServers.command(redis, "SET", env.prefix + key, "old"));
    try (Worker worker = env.worker()) {
      relay.silent = true;
      await().until(() -> !worker.isReady());
      TestEnvironment.keys(20).forEach(this::publish);
      env.kafka().producer.flush();
      await()
          .during(ofSeconds(2))
          .until(() -> env.kafka().lag(env, env.namespace.invalidatorGroup(0)) == 20);
    }
    relay.silent = false;

    env.worker();

    await().until(() -> env.redis().keys(env.prefix + "*").isEmpty());
  }

  @Test
  void anUnusableInvalidationIsDeadLettered() throws Exception {
    env.worker();
    env.kafka().send(env.namespace.invalidations(), "{\"cache\": \"itme\", \"key\": 1}");
    await()
        .untilAsserted(
            () ->
                assertThat(env.kafka().valid(env.namespace.deadLetters(), "dead-letter"))
                    .singleElement()
                    .asString()
                    .contains("did you mean item?"));
  }

  @Test
  void aSecondInvalidationDropsWhatALaggingReplicaGave() throws Exception {
    env.cacheSettings = "secondInvalidation: 2s";
    env.worker();
    env.redis().setex(env.prefix + "by-kafka", 600, "0|0|k");
    publish("by-kafka");
    await().until(() -> stored("by-kafka") == -1);
    env.redis().setex(env.prefix + "by-kafka", 600, "0|0|k");
    env.alone().secondInvalidation(ofSeconds(2)).build().invalidate("by-client");
    env.redis().setex(env.prefix + "by-client", 600, "0|0|k");

    await().until(() -> stored("by-kafka") == -1 && stored("by-client") == -1);
  }

  @Test
  void waitingForReplicasThrowsUnlessTheyConfirm() {
    LocalRedis master = env.own(new LocalRedis(Local.freePort(), "repl-diskless-sync-delay 0"));
    LocalRedis replica =
        env.own(new LocalRedis(Local.freePort(), "replicaof " + Local.HOST + " " + master.port()));
    env.redisUrl = master.url();
    WarmCache<String> cache = env.alone().waitForReplicas(1, ofSeconds(2)).build();
    cache.put("k", "v");
    await()
        .ignoreExceptions()
        .until(() -> TestServers.command(replica, "GET", env.prefix + "k").equals("[v]"));

    cache.invalidate("k");
    assertThat(TestServers.command(replica, "EXISTS", env.prefix + "k")).isEqualTo("[0]");

    replica.kill();
    assertThatThrownBy(() -> cache.invalidate("k"))
        .isInstanceOf(WriteUnconfirmedException.class)
        .hasMessageContaining("0 of 1 replicas");
  }

  @Test
  void invalidatingAllTouchesNoOtherCache() {
    env.otherCaches =
        "nested: {origin: main, path: '/{key}', ttl: 1m, keyPrefix: '"
            + env.prefix
            + "price:'}\n  glob: {origin: main, path: '/{key}', ttl: 1m, keyPrefix: '"
            + env.namespace.name()
            + "-*'}";
    List<String> others =
        List.of(
            env.prefix + "price:1",
            "lock:" + env.prefix + "price:1",
            env.namespace.name() + "-items:1");
    Stream.concat(
            others.stream(),
            Stream.of(env.prefix + "1", env.prefix + "a b", "lock:" + env.prefix + "2"))
        .forEach(key -> env.redis().setex(key, 60, "x"));

    assertThat(env.cli("invalidate", "glob", "--all").out()).contains("Invalidated 0 keys");
    assertThat(env.cli("invalidate", "item", "--all").out()).contains("Invalidated 3 keys");

    assertThat(env.redis().keys("*" + env.namespace.name() + "-item*"))
        .containsExactlyInAnyOrderElementsOf(others);
    assertThat(env.cli("invalidate", "item").exit()).isEqualTo(2);
  }

  @Test
  void aMissingReplicaHoldsTheCommitButNoDeletion() throws Exception {
    env.cacheSettings = "waitForReplicas: 1";
    env.worker();
    for (String key : List.of("first", "second")) {
      env.redis().setex(env.prefix + key, 600, "0|0|k");
      publish(key);
      await().until(() -> stored(key) == -1);
      env.redis().setex(env.prefix + key, 600, "1|0|k");
    }
    await()
        .during(ofSeconds(3))
        .until(
            () ->
                stored("first") == 1
                    && env.kafka().lag(env, env.namespace.invalidatorGroup(0)) == 2);
  }

  @Test
  void cachesThatWaitForReplicasHoldUpNoOther() throws Exception {
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    env.otherCaches =
        IntStream.range(0, 10)
            .mapToObj(
                i -> "c" + i + ": {origin: main, path: '/{key}', ttl: 1m, waitForReplicas: 1}")
            .collect(joining("\n  "));
    env.worker();
    IntStream.range(0, 10)
        .forEach(
            i ->
                env.kafka()
                    .send(
                        env.namespace.invalidations(), "{\"cache\": \"c" + i + "\", \"key\": 1}"));
    await().until(() -> env.redis().info("clients").contains("blocked_clients:1"));
    env.redis().configResetstat();
    for (String key : TestEnvironment.keys(5)) {
      env.redis().setex(env.prefix + key, 600, "0|0|k");
      publish(key);
      await().until(() -> stored(key) == -1);
    }
    assertThat(env.redis().info("commandstats"))
        .as("they did not wait out each cache's WAIT")
        .doesNotContainPattern("cmdstat_wait:calls=\\d\\d");
  }

  @Test
  void aClearIsRepeatedForKeysThatWereNotThereTheFirstTime() {
    env.alone().secondInvalidation(ofSeconds(1)).build().clear();
    env.redis().setex(env.prefix + "k", 600, "0|0|k");
    await().until(() -> stored("k") == -1);
  }
}
