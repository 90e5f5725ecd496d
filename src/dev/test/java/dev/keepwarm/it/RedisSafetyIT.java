package dev.keepwarm.it;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.WriteUnconfirmedException;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import io.lettuce.core.cluster.SlotHash;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What is the application's stays as it is, and Redis's limits hold. */
class RedisSafetyIT extends EnvironmentTest {
  private LocalRedis redis;

  @BeforeEach
  void ownRedis() {
    redis = env.own(new LocalRedis(Local.freePort()));
    env.redisUrl = redis.url();
    env.ttl = ofMinutes(10);
  }

  @Test
  void onlyStringsAreTheCaches() {
    env.redis().hset(env.prefix + "1", "name", "Ann");
    env.redis().rpush(env.prefix + "2:cart", "tea");
    env.redis().hset("lock:" + env.prefix + "3", "holder", "another library");
    WarmCache<String> cache = env.alone().build();
    cache.put("3", "cached");
    cache.invalidate("1");
    cache.clear();
    assertThatThrownBy(() -> cache.put("1", "v")).hasMessageContaining("not a string");
    assertThat(cache.getAll(List.of("1", "3"))).hasSize(2);
    assertThat(env.redis().keys("*"))
        .containsOnly(env.prefix + "1", env.prefix + "2:cart", "lock:" + env.prefix + "3");
    assertThat(env.cli("check").out())
        .contains("WARNING Redis key types", "the hash \"" + env.prefix + "1\"", "the list");
  }

  @Test
  void clearingACacheLeavesAStringWithNoTtl() {
    env.redis().incr(env.prefix + "42:views");
    WarmCache<String> cache = env.alone().build();
    cache.put("42", "cached");
    cache.clear();
    assertThat(env.redis().keys("*")).containsOnly(env.prefix + "42:views");
  }

  @Test
  void theFleetDoesNotTakeAHashsNameEvenOnceItIsGone() throws Exception {
    env.redis().hset(env.prefix + "k", "name", "Ann");
    AdminPort admin = new AdminPort(env.worker().adminPort());
    env.report("k", 100);
    await().until(() -> admin.metric("keepwarm_rebuilds_wrong_type_total") >= 1);
    env.redis().del(env.prefix + "k");
    double before = admin.metric("keepwarm_rebuilds_wrong_type_total");
    await().until(() -> admin.metric("keepwarm_rebuilds_wrong_type_total") > before + 1);
    assertThat(history.calls).isEmpty();
  }

  @Test
  void aPutThatDoesNotFitIsRefusedAndLeavesNoOldValue() {
    WarmCache<String> cache = env.alone().build();
    cache.put("k", "old");
    env.redis().configSet("maxmemory", "5mb");
    assertThatThrownBy(
            () -> TestEnvironment.keys(500).forEach(key -> cache.put(key, "x".repeat(100_000))))
        .hasMessageContaining("OOM");
    assertThat(env.redis().dbsize()).isLessThan(60);
    env.redis().configSet("maxmemory", "1mb");
    assertThatThrownBy(() -> cache.put("k", "new")).isInstanceOf(WriteUnconfirmedException.class);
    assertThat(env.redis().get(env.prefix + "k")).isNull();
  }

  @Test
  void livesFromBeforeTheTtlWasCutAreShortened() {
    env.redis().setex(env.prefix + "k", 36_000, "old");
    env.redis().setex("keepwarm:absent:" + env.prefix + "gone", 36_000, "1");
    assertThat(env.alone().build().getAll(List.of("k", "gone"))).containsOnlyKeys("k");
    await()
        .until(
            () ->
                env.redis().ttl(env.prefix + "k") <= 600
                    && env.redis().ttl("keepwarm:absent:" + env.prefix + "gone") <= 10);
    assertThat(env.redis().ttl(env.prefix + "k")).isGreaterThan(250);
  }

  @Test
  void checkFindsWhatWillHurtLater() {
    assertThat(env.cli("check").out()).doesNotContain("WARNING", "FAILED");
    assertThat(env.redis().keys("*" + env.prefix + "*")).isEmpty();
    env.redis().configSet("maxmemory-policy", "volatile-ttl");
    env.cacheSettings = "waitForReplicas: 1";
    assertThat(env.cli("check").out())
        .contains("WARNING Redis eviction: maxmemory-policy volatile-ttl", "0 of 1 replicas");
    TestServers.command(redis, "ACL", "SETUSER", "default", "-wait");
    assertThat(env.cli("check").out())
        .contains("FAILED  Redis commands: waitForReplicas of cache item needs WAIT");
    TestServers.command(redis, "ACL", "SETUSER", "default", "-zadd");
    assertThat(env.cli("check").out()).contains("FAILED  Redis commands: origin slots");
  }

  /** One Cluster node with every slot refuses what a proxy in front of shards refuses. */
  @Test
  void shardsBehindOneEndpointWorkWithHashTags() throws Exception {
    env.redisUrl = env.own(new TestCluster(1, slot -> 0)).nodes.get(0).url();
    assertThat(env.cli("check").out()).contains("redis.hashTags: true");
    env.redisSettings = "hashTags: true";
    env.client = builder -> builder.redisHashTags(true);
    assertThat(env.cli("check").exit()).isZero();
    env.worker();
    WarmCache<String> cache = env.waiter().build();
    assertThat(cache.get("k")).isNotNull();
    cache.clear();
    assertThat(env.redis().get(env.prefix + "k")).isNull();
  }

  @Test
  void aMigrationThatOutlastsTheTimeoutIsNamed() throws Exception {
    TestCluster cluster = env.own(new TestCluster(2, slot -> slot % 2));
    env.client = builder -> builder.redisCluster(cluster.nodes.get(0).url());
    WarmCache<String> cache = env.alone().build();
    cache.put("k", "v");
    int slot = SlotHash.getSlot(env.prefix + "k");
    cluster.move(
        slot,
        cluster.nodes.get(slot % 2),
        cluster.nodes.get(1 - slot % 2),
        () ->
            assertThatThrownBy(() -> cache.invalidate("k"))
                .hasMessageContaining("slot is being migrated"));
  }

  @Test
  void redissPasswordIsReadAgainAtEachConnect() throws Exception {
    TestServers.command(redis, "ACL", "SETUSER", "worker", "on", ">first", "~*", "+@all");
    env.redisSettings = "user: worker, password: {file: " + env.file("password", "first\n") + "}";
    env.worker();
    env.file("password", "second\n");
    TestServers.command(redis, "ACL", "SETUSER", "worker", "<first", ">second");
    TestServers.command(redis, "CLIENT", "KILL", "USER", "worker");
    assertThat(env.waiter().build().get("k")).isNotNull();
  }
}
