package dev.keepwarm.it.checks;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.Codec;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.FollowedDatabase;
import dev.keepwarm.it.support.Release;
import dev.keepwarm.it.support.TestEnvironment;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What only some releases store. */
class StoredDataCheck extends EnvironmentTest {
  @Test
  void compressedValuesTtlsOfTheirOwnTagsAndTotalsOpenWhole() throws Exception {
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    env.ttl = ofMinutes(10);
    env.sql("query", "select cast(:key as int) as id, 300 as _life");
    env.cacheSettings =
        "compress: gzip, ttlFrom: {column: _life}, tags: ['of:{key}'], invalidationGrace: 1m";
    ChildProcess old = new Release("624a300", env).worker();
    List<String> keys = TestEnvironment.keys(20);
    keys.forEach(key -> env.report(key, 100));
    await()
        .until(
            () ->
                env.cli("status", "--json").json().at("/caches/0/originCalls").asInt()
                        == keys.size()
                    && keys.stream().allMatch(key -> env.redis().exists(env.prefix + key) == 1));
    env.awaitExplanation("19", "rebuilt");
    Release.stop(old);

    AdminPort admin = new AdminPort(env.worker().adminPort());
    await().until(() -> admin.status().at("/caches/0/inDemand").asInt() == keys.size());
    assertThat(admin.status().at("/caches/0/originCalls").asInt()).isEqualTo(keys.size());
    // The keys' own life came with the planner's state: a read is worth half of what it is at the
    // cache's TTL.
    JsonNode explained = env.cli("explain", "item", "3", "--json").json();
    assertThat(explained.get("readsPerTtl").asDouble() / explained.get("rate").asDouble())
        .isBetween(260.0, 301.0);
    assertThat(
            env.client(false)
                .cache("item", Codec.gzip(Codec.text()))
                .keyPrefix(env.prefix)
                .ttl(env.ttl)
                .build()
                .getIfPresent("7"))
        .isEqualTo("{\"id\":7}");
    assertThat(env.cli("invalidate", "--tag", "of:7").out()).contains("Invalidated 1 key");
    await().until(() -> admin.metric("keepwarm_rebuilds_total", "outcome=\"rebuilt\"") == 1);
    assertThat(admin.status().get("problems")).isEmpty();
  }

  @Test
  void valuesWithMarksAndProofsAreServedAndRenewedAgain() throws Exception {
    FollowedDatabase db = new FollowedDatabase(env);
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    env.ttl = ofSeconds(8);
    env.cacheSettings += ", renewFor: 1h";
    ChildProcess old = new Release("71688cf", env).worker();
    db.awaitReader(null);
    List<String> keys = List.of("1", "2", "3");
    String mark = env.namespace.name() + ":own:" + env.prefix;
    keys.forEach(key -> env.report(key, 100));
    await().until(() -> keys.stream().allMatch(key -> env.redis().strlen(mark + key) > 40));
    Release.stop(old);
    db.sql("update item set name = 'new' where id = 1");

    AdminPort admin = new AdminPort(env.worker().adminPort());
    await().until(() -> admin.status().at("/caches/0/inDemand").asInt() == keys.size());
    await().until(() -> admin.metric("keepwarm_rebuilds_total", "outcome=\"renewed\"") > 0);
    assertThat(env.waiter().build().getAll(keys))
        .isEqualTo(Map.of("1", "new", "2", "old", "3", "old"));
    await().untilAsserted(() -> assertThat(admin.status().get("problems")).isEmpty());
  }
}
