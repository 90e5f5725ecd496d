package dev.keepwarm.it;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.WriteUnconfirmedException;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.internal.Futures;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.RecordingOrigin;
import dev.keepwarm.it.support.Relay;
import dev.keepwarm.it.support.Scene;
import dev.keepwarm.it.support.SceneTest;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Invalidation from the client, from Kafka and from the command line. */
class InvalidationIT extends SceneTest {
  @BeforeEach
  void longTtl() {
    scene.ttl = ofMinutes(10);
  }

  private void publish(String key) {
    scene
        .kafka()
        .send(scene.namespace.invalidations(), "{\"cache\": \"item\", \"key\": \"" + key + "\"}");
  }

  private long stored(String key) {
    String value = scene.redis().get(scene.prefix + key);
    return value == null ? -1 : version(value);
  }

  private WarmCache<String> withHotAndCold() throws InterruptedException {
    AdminPort admin = new AdminPort(scene.worker().adminPort());
    WarmCache<String> cache = scene.reader().build();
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
    origin.update("hot", () -> assertThat(scene.cli("invalidate", "item", "hot").exit()).isZero());
    await().until(() -> stored("hot") == 3);

    long since = System.nanoTime();
    history.read(cache, "hot");
    assertThat(stored("cold")).isEqualTo(-1);
    assertThat(scene.kafka().valid(scene.namespace.invalidations(), "invalidation")).hasSize(1);
    Guarantees.warm(history, List.of("hot"), since);
    Guarantees.noStaleWrite(history);
    Guarantees.singleFlight(history, ofMinutes(1));
  }

  @Test
  void aBurstOfInvalidationsIsDebounced() throws Exception {
    WarmCache<String> cache = withHotAndCold();
    history.clear();
    long start = System.nanoTime();

    for (int i = 0; i < 200; i++) {
      origin.update("hot", () -> cache.invalidate("hot"));
      Thread.sleep(5);
    }
    await().until(() -> stored("hot") == 200);

    assertThat(history.calls.size())
        .isLessThanOrEqualTo((int) NANOSECONDS.toMillis(System.nanoTime() - start) / 150 + 2);
  }

  @Test
  void aHangingOriginDoesNotHoldUpAnInvalidation() throws Exception {
    scene.originSettings = "maxConcurrency: 1, timeout: 5m";
    scene.worker();
    RecordingOrigin.Gate gate = origin.hold("stuck");
    Futures.detach(scene.waiter().build().getAsync("stuck"));
    gate.awaitCall();
    scene.redis().setex(scene.prefix + "k", 600, "0|0|k");

    publish("k");

    await().until(() -> stored("k") == -1);
    gate.open();
  }

  @Test
  void noInvalidationIsLostWhileRedisIsAwayOrAWorkerRestarts() throws Exception {
    LocalRedis redis = scene.own(new LocalRedis(Local.freePort()));
    Relay relay = scene.own(new Relay(redis.port()));
    scene.redisUrl = "redis://" + Local.HOST + ":" + relay.port();
    scene.redisSettings = "timeout: 200ms";
    Scene.keys(20).forEach(key -> TestServers.command(redis, "SET", scene.prefix + key, "old"));
    try (Worker worker = scene.worker()) {
      relay.silent = true;
      await().until(() -> !worker.isReady());
      Scene.keys(20).forEach(this::publish);
      scene.kafka().producer.flush();
      await()
          .during(ofSeconds(2))
          .until(() -> scene.kafka().lag(scene, scene.namespace.invalidatorGroup(0)) == 20);
    }
    relay.silent = false;

    scene.worker();

    await().until(() -> scene.redis().keys(scene.prefix + "*").isEmpty());
  }

  @Test
  void anUnusableInvalidationIsDeadLettered() throws Exception {
    scene.worker();
    scene.kafka().send(scene.namespace.invalidations(), "{\"cache\": \"itme\", \"key\": 1}");
    await()
        .untilAsserted(
            () ->
                assertThat(scene.kafka().valid(scene.namespace.deadLetters(), "dead-letter"))
                    .singleElement()
                    .asString()
                    .contains("did you mean item?"));
  }

  @Test
  void aSecondInvalidationDropsWhatALaggingReplicaGave() throws Exception {
    scene.cacheSettings = "secondInvalidation: 2s";
    scene.worker();
    scene.redis().setex(scene.prefix + "by-kafka", 600, "0|0|k");
    publish("by-kafka");
    await().until(() -> stored("by-kafka") == -1);
    scene.redis().setex(scene.prefix + "by-kafka", 600, "0|0|k");
    scene.alone().secondInvalidation(ofSeconds(2)).build().invalidate("by-client");
    scene.redis().setex(scene.prefix + "by-client", 600, "0|0|k");

    await().until(() -> stored("by-kafka") == -1 && stored("by-client") == -1);
  }

  @Test
  void waitingForReplicasThrowsUnlessTheyConfirm() {
    LocalRedis master = scene.own(new LocalRedis(Local.freePort(), "repl-diskless-sync-delay 0"));
    LocalRedis replica =
        scene.own(
            new LocalRedis(Local.freePort(), "replicaof " + Local.HOST + " " + master.port()));
    scene.redisUrl = master.url();
    WarmCache<String> cache = scene.alone().waitForReplicas(1, ofSeconds(2)).build();
    cache.put("k", "v");
    await()
        .ignoreExceptions()
        .until(() -> TestServers.command(replica, "GET", scene.prefix + "k").equals("[v]"));

    cache.invalidate("k");
    assertThat(TestServers.command(replica, "EXISTS", scene.prefix + "k")).isEqualTo("[0]");

    replica.kill();
    assertThatThrownBy(() -> cache.invalidate("k"))
        .isInstanceOf(WriteUnconfirmedException.class)
        .hasMessageContaining("0 of 1 replicas");
  }

  @Test
  void invalidatingAllTouchesNoOtherCache() {
    scene.otherCaches =
        "nested: {origin: main, path: '/{key}', ttl: 1m, keyPrefix: '"
            + scene.prefix
            + "price:'}\n  glob: {origin: main, path: '/{key}', ttl: 1m, keyPrefix: '"
            + scene.namespace.name()
            + "-*'}";
    List<String> others =
        List.of(
            scene.prefix + "price:1",
            "lock:" + scene.prefix + "price:1",
            scene.namespace.name() + "-items:1");
    Stream.concat(
            others.stream(),
            Stream.of(scene.prefix + "1", scene.prefix + "a b", "lock:" + scene.prefix + "2"))
        .forEach(key -> scene.redis().setex(key, 60, "x"));

    assertThat(scene.cli("invalidate", "glob", "--all").out()).contains("Invalidated 0 keys");
    assertThat(scene.cli("invalidate", "item", "--all").out()).contains("Invalidated 3 keys");

    assertThat(scene.redis().keys("*" + scene.namespace.name() + "-item*"))
        .containsExactlyInAnyOrderElementsOf(others);
    assertThat(scene.cli("invalidate", "item").exit()).isEqualTo(2);
  }

  @Test
  void aMissingReplicaHoldsTheCommitButNoDeletion() throws Exception {
    scene.cacheSettings = "waitForReplicas: 1";
    scene.worker();
    for (String key : List.of("first", "second")) {
      scene.redis().setex(scene.prefix + key, 600, "0|0|k");
      publish(key);
      await().until(() -> stored(key) == -1);
      scene.redis().setex(scene.prefix + key, 600, "1|0|k");
    }
    await()
        .during(ofSeconds(3))
        .until(
            () ->
                stored("first") == 1
                    && scene.kafka().lag(scene, scene.namespace.invalidatorGroup(0)) == 2);
  }
}
