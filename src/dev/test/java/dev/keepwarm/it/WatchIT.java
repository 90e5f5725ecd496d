package dev.keepwarm.it;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.it.support.TestServers;
import io.lettuce.core.ReadFrom;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A plain cache-aside service that reports nothing. */
class WatchIT extends EnvironmentTest {
  private static final List<String> HOT = List.of("1", "2", "3", "4", "5", "6");

  private final AtomicLong misses = new AtomicLong();

  @BeforeEach
  void watch() {
    env.ttl = ofSeconds(3);
    env.cacheSettings = "watch: true, keyPattern: '[0-9]+'";
  }

  private LocalRedis ownRedis(String... settings) {
    LocalRedis redis = env.own(new LocalRedis(Local.freePort(), settings));
    env.redisUrl = requireNonNullElse(env.redisUrl, redis.url());
    return redis;
  }

  private Steady serve(
      RedisClusterCommands<String, String> reads, RedisClusterCommands<String, String> writes) {
    return env.own(
        new Steady(
            30.0 * HOT.size(),
            turn -> {
              String key = env.prefix + HOT.get(turn % HOT.size());
              if (reads.get(key) == null) {
                misses.incrementAndGet();
                writes.psetex(key, env.ttl.toMillis(), "the service's");
              }
            }));
  }

  private void assertWarmFromTheThirdTtl() throws InterruptedException {
    Thread.sleep(2 * env.ttl.toMillis());
    long before = misses.get();
    Thread.sleep(3 * env.ttl.toMillis() / 2);
    assertThat(misses.get()).isEqualTo(before).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {"allkeys-lru", "allkeys-lfu"})
  void hotKeysStayWarmUntilTheirReadsStopAndNoOtherKeyIsTouched(String policy) throws Exception {
    ownRedis("maxmemory-policy " + policy);
    AdminPort admin = new AdminPort(env.worker().adminPort());
    RedisCommands<String, String> redis = env.redis();
    redis.set(env.prefix + "10", "no TTL");
    redis.hset(env.prefix + "11", "not", "a string");
    redis.expire(env.prefix + "11", 600);
    redis.setex(env.prefix + "count", 600, "outside the pattern");
    redis.setex(env.prefix + "12", 600, "never read");
    env.own(
        new Steady(
            10,
            turn -> {
              redis.get(env.prefix + "10");
              redis.hgetall(env.prefix + "11");
              redis.get(env.prefix + "count");
              redis.psetex(env.prefix + "13", 2_500, "only ever written");
            }));
    Steady service = serve(redis, redis);
    assertWarmFromTheThirdTtl();
    service.close();
    await().until(() -> admin.metric("keepwarm_keys_in_demand") == 0);
    assertThat(history.calls).flatMap(History.Call::keys).isSubsetOf(HOT);
    assertThat(env.kafka().valid(env.namespace.accessEvents(), "access-event"))
        .allMatch(event -> HOT.contains(event.get("key").asText()));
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
    env.redisUrl = cluster.nodes.get(0).url();
    env.redisSettings = "cluster: true";
    env.worker();
    RedisClusterClient client = env.own(RedisClusterClient.create(env.redisUrl));
    StatefulRedisClusterConnection<String, String> connection = client.connect();
    connection.setReadFrom(ReadFrom.REPLICA_PREFERRED);
    serve(connection.sync(), connection.sync());
    assertWarmFromTheThirdTtl();
    assertThat(TestServers.command(replica, "INFO", "commandstats")).contains("cmdstat_get:");
  }

  @Test
  void inObserveModeTheGainShowsAndNothingIsLoaded() throws Exception {
    ownRedis();
    env.cacheSettings += ", mode: observe";
    AdminPort admin = new AdminPort(env.worker().adminPort());
    serve(env.redis(), env.redis());
    await()
        .until(
            () ->
                admin.metric("keepwarm_observed_waits_total", "with=\"lock\"")
                        - admin.metric("keepwarm_observed_waits_total", "with=\"keepwarm\"")
                    >= HOT.size());
    assertThat(history.calls).isEmpty();
  }
}
