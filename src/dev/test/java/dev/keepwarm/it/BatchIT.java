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
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Many keys in one round trip, and in one call to the origin. */
class BatchIT extends EnvironmentTest {
  @Test
  void getAllIsOneMgetAndLoadsOnlyWhatItCouldLock() {
    env.ttl = ofMinutes(1);
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    origin.absent = "3"::equals;
    WarmCache<String> cache = env.alone().bulkLoader(keys -> origin.call(keys, false)).build();
    cache.put("0", "cached");
    env.redis().setex("lock:" + env.prefix + "1", 10, "another's");

    CompletableFuture<Map<String, String>> read = cache.getAllAsync(TestEnvironment.keys(50));
    await().until(() -> !history.calls.isEmpty());
    env.redis().setex(env.prefix + "1", 60, "theirs");

    assertThat(read.join())
        .hasSize(49)
        .contains(entry("0", "cached"), entry("1", "theirs"))
        .doesNotContainKey("3");
    assertThat(history.calls)
        .singleElement()
        .satisfies(
            call ->
                assertThat(call.keys())
                    .containsExactlyInAnyOrderElementsOf(TestEnvironment.keys(50).subList(2, 50)));
    assertThat(env.redis().info("commandstats")).contains("cmdstat_mget:calls=1,");

    cache.invalidateAll(TestEnvironment.keys(50));
    assertThat(env.redis().keys("*")).isEmpty();
  }

  @Test
  void aBadKeyIsFoundAndThenLoadedAlone() throws Exception {
    env.ttl = ofSeconds(4);
    origin.failing = "13"::equals;
    origin.absent = "7"::equals;
    env.worker(env.bulkOrigin());
    env.own(
        new Steady(
            100,
            turn ->
                env.kafka()
                    .send(
                        env.namespace.accessEvents(),
                        "{\"cache\":\"item\",\"key\":" + turn % 40 + ",\"count\":10}")));
    await()
        .until(
            () ->
                env.redis().keys(env.prefix + "*").size() == 38
                    && history.callsOf("13").stream().anyMatch(call -> call.keys().size() == 1));
    history.clear();

    await().until(() -> !history.callsOf("0").isEmpty() && !history.callsOf("13").isEmpty());

    assertThat(history.callsOf("13")).allMatch(call -> call.keys().size() == 1);
    assertThat(env.waiter().build().get("7")).isNull();
    Guarantees.singleFlight(history, ofSeconds(1));
  }

  @Test
  void compositeKeysAreBatchedFromPostgres() throws Exception {
    env.originKind = "jdbc: {url: '" + TestServers.postgres() + "'}";
    env.fetch =
        "batchQuery: \"select t as _tenant, n as _id, n * 2 as twice from unnest(array['a:b']) t, generate_series(1, 30) n where (t, n) in (:keys)\"";
    env.cacheSettings = "key: '{tenant}:{id}'";
    env.worker();
    KeyTemplate template = KeyTemplate.of("{tenant}:{id}");
    WarmCache<String> cache = env.waiter().build();
    CompletableFuture<String> bad = cache.getAsync("a%3Ab:nonsense");

    Map<String, String> values =
        cache.getAll(
            IntStream.rangeClosed(1, 40).mapToObj(id -> template.format("a:b", id)).toList());

    assertThat(values).hasSize(30).containsEntry("a%3Ab:21", "{\"twice\":42}");
    assertThatThrownBy(bad::join).hasMessageContaining("invalid input syntax");
  }
}
