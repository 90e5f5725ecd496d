package dev.keepwarm.it;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.KeyTemplate;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.Scene;
import dev.keepwarm.it.support.SceneTest;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Many keys in one round trip, and in one call to the origin. */
class BatchIT extends SceneTest {
  @Test
  void getAllIsOneMgetAndLoadsOnlyWhatItCouldLock() {
    scene.ttl = ofMinutes(1);
    scene.redisUrl = scene.own(new LocalRedis(Local.freePort())).url();
    origin.absent = "3"::equals;
    WarmCache<String> cache = scene.alone().bulkLoader(keys -> origin.call(keys, false)).build();
    cache.put("0", "cached");
    scene.redis().setex("lock:" + scene.prefix + "1", 10, "another's");

    CompletableFuture<Map<String, String>> read = cache.getAllAsync(Scene.keys(50));
    await().until(() -> !history.calls.isEmpty());
    scene.redis().setex(scene.prefix + "1", 60, "theirs");

    assertThat(read.join())
        .hasSize(49)
        .contains(entry("0", "cached"), entry("1", "theirs"))
        .doesNotContainKey("3");
    assertThat(history.calls)
        .singleElement()
        .satisfies(
            call ->
                assertThat(call.keys())
                    .containsExactlyInAnyOrderElementsOf(Scene.keys(50).subList(2, 50)));
    assertThat(scene.redis().info("commandstats")).contains("cmdstat_mget:calls=1,");

    cache.invalidateAll(Scene.keys(50));
    assertThat(scene.redis().keys("*")).isEmpty();
  }

  @Test
  void tenThousandKeysInDemandNeedTwentyTimesFewerCalls() throws Exception {
    scene.ttl = ofSeconds(10);
    UnaryOperator<Worker.Builder> bulk = scene.bulkOrigin();
    scene.worker(bulk);
    scene.worker(bulk);
    scene.awaitFleet(2);
    WarmCache<String> cache = scene.reader().bulkLoader(keys -> origin.call(keys, false)).build();
    List<String> keys = Scene.keys(10_000);
    LongSupplier rebuilt =
        () ->
            history.calls.stream()
                .filter(History.Call::byFleet)
                .mapToLong(call -> call.keys().size())
                .sum();

    try (Steady unused =
        new Steady(
            60,
            turn ->
                history.readAll(cache, keys.subList(turn % 100 * 100, turn % 100 * 100 + 100)))) {
      await().atMost(ofSeconds(90)).until(() -> rebuilt.getAsLong() >= 10_000);
    }

    long calls = history.calls.stream().filter(History.Call::byFleet).count();
    System.out.println("Batches: " + rebuilt.getAsLong() + " keys rebuilt in " + calls + " calls");
    assertThat(rebuilt.getAsLong() / calls).isGreaterThanOrEqualTo(20);
    Guarantees.singleFlight(history, ofSeconds(2));
    Guarantees.noStaleWrite(history);
    Guarantees.boundedAge(history, ofSeconds(11));
    Guarantees.neverWorse(history, ofSeconds(15));
    Guarantees.boundedCost(history, History.Call::byFleet, 16, 0, scene.ttl);
  }

  @Test
  void aBadKeyIsFoundAndThenLoadedAlone() throws Exception {
    scene.ttl = ofSeconds(4);
    origin.failing = "13"::equals;
    origin.absent = "7"::equals;
    scene.worker(scene.bulkOrigin());
    scene.own(
        new Steady(
            100,
            turn ->
                scene
                    .kafka()
                    .send(
                        scene.namespace.accessEvents(),
                        "{\"cache\":\"item\",\"key\":" + turn % 40 + ",\"count\":10}")));
    await()
        .until(
            () ->
                scene.redis().keys(scene.prefix + "*").size() == 38
                    && history.callsOf("13").stream().anyMatch(call -> call.keys().size() == 1));
    history.clear();

    await().until(() -> !history.callsOf("0").isEmpty() && !history.callsOf("13").isEmpty());

    assertThat(history.callsOf("13")).allMatch(call -> call.keys().size() == 1);
    assertThat(scene.waiter().build().get("7")).isNull();
    Guarantees.singleFlight(history, ofSeconds(1));
  }

  @Test
  void compositeKeysAreBatchedFromPostgres() throws Exception {
    scene.originKind = "jdbc: {url: '" + TestServers.postgres() + "'}";
    scene.fetch =
        "batchQuery: \"select t as _tenant, n as _id, n * 2 as twice from unnest(array['a:b']) t, generate_series(1, 30) n where (t, n) in (:keys)\"";
    scene.cacheSettings = "key: '{tenant}:{id}'";
    scene.worker();
    KeyTemplate template = KeyTemplate.of("{tenant}:{id}");
    WarmCache<String> cache = scene.waiter().build();
    CompletableFuture<String> bad = cache.getAsync("a%3Ab:nonsense");

    Map<String, String> values =
        cache.getAll(
            IntStream.rangeClosed(1, 40).mapToObj(id -> template.format("a:b", id)).toList());

    assertThat(values).hasSize(30).containsEntry("a%3Ab:21", "{\"twice\":42}");
    assertThatThrownBy(bad::join).hasMessageContaining("invalid input syntax");
  }
}
