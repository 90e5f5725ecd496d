package dev.keepwarm.it.checks;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestCertificates;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.it.support.TestEnvironment;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.SslOptions;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Older, newer and managed Redis servers. */
class RedisKindsCheck extends EnvironmentTest {
  private LocalRedis start(String version, String... settings) {
    LocalRedis redis =
        env.own(
            new LocalRedis(
                Local.home().resolve(".tools/redis-" + version + "/bin/redis-server"),
                Local.freePort(),
                settings));
    env.redisUrl = redis.url();
    return redis;
  }

  @Test
  void redis6IsRefusedByName() {
    LocalRedis redis = start("6");
    assertThatThrownBy(() -> env.client(false))
        .hasMessageContainingAll("Redis 6.2", "Redis 7 or later");
    assertThatThrownBy(env::worker).hasMessageContaining("Redis 6.2");
    assertThat(env.cli("check").out()).containsPattern("FAILED +Redis: .*Redis 6.2");

    redis.kill();
    Keepwarm early = env.client(false);
    redis.start();
    WarmCache<String> cache = env.cache(early).build();
    await()
        .untilAsserted(
            () -> assertThatThrownBy(() -> cache.put("k", "v")).hasMessageContaining("Redis 6.2"));
    assertThat(early.isRedisUp()).isFalse();
  }

  @Test
  void underLrmWatchingIsAProblemAndAnEvictionIsNoFlush() throws Exception {
    start("8", "maxmemory 4mb", "maxmemory-policy allkeys-lrm");
    env.ttl = ofSeconds(60);
    env.cacheSettings = "watch: true, keyPattern: '[0-9]+'";
    AdminPort admin = new AdminPort(env.worker().adminPort());
    String canary = env.namespace.canaryKey("all");
    Set<String> canaries = new HashSet<>();
    Steady flood =
        env.own(
            new Steady(1_000, turn -> env.redis().setex("junk:" + turn, 600, "x".repeat(2_000))));
    await()
        .atMost(ofSeconds(60))
        .until(
            () -> {
              Optional.ofNullable(env.redis().get(canary)).ifPresent(canaries::add);
              return canaries.size() >= 3;
            });
    assertThat(admin.metric("keepwarm_redis_data_losses_total")).isZero();
    // It is full again before any worker can look.
    env.redis()
        .eval(
            "redis.call('FLUSHALL') for i = 1, 2000 do redis.call('SET', 'new:' .. i, 'v') end",
            ScriptOutputType.VALUE);
    await().until(() -> admin.metric("keepwarm_redis_data_losses_total") == 1);
    flood.close();
    assertThat(admin.status().get("problems").toString())
        .contains("allkeys-lrm", "records no reads");
    assertThat(env.cli("check").out()).containsPattern("FAILED +watching: .*allkeys-lrm");
  }

  @Test
  void aClusterWhoseCertificateHasOnlyItsNameIsVerifiedByIt() throws Exception {
    TestCertificates certificates = new TestCertificates(env);
    certificates.make("dns:localhost");
    List<Integer> tlsPorts = List.of(Local.freePort(), Local.freePort());
    TestCluster cluster =
        env.own(
            new TestCluster(
                2,
                slot -> slot % 2,
                node ->
                    List.of(
                        "tls-port " + tlsPorts.get(node),
                        "tls-cluster yes",
                        "tls-auth-clients no",
                        "tls-ca-cert-file " + certificates.file("ca.pem"),
                        "tls-cert-file " + certificates.file("server.pem"),
                        "tls-key-file " + certificates.file("server.pem"))));
    assertThat(cluster.nodes).hasSize(2);
    Function<String, Keepwarm> connect =
        host -> {
          env.client =
              builder ->
                  builder
                      .redisCluster("rediss://" + host + ":" + tlsPorts.get(0))
                      .redisTls(
                          SslOptions.builder()
                              .trustManager(certificates.file("ca.pem").toFile())
                              .build());
          return env.client(false);
        };
    WarmCache<String> cache = env.cache(connect.apply("localhost")).build();
    TestEnvironment.keys(10).forEach(key -> cache.put(key, "v"));
    assertThat(cache.getAll(TestEnvironment.keys(10))).hasSize(10);
    assertThat(connect.apply(Local.HOST).isRedisUp()).isFalse();
  }

  /** ElastiCache Serverless has none of these. */
  @Test
  void withoutTheCommandsThatServerlessRefusesTheFleetWorksAndCheckNamesTheRest() throws Exception {
    env.redisUrl =
        env.own(
                new LocalRedis(
                    Local.freePort(),
                    Stream.of("OBJECT", "CONFIG", "WAIT", "KEYS", "MEMORY", "CLIENT", "INFO")
                        .map(command -> "rename-command " + command + " \"\"")
                        .toArray(String[]::new)))
            .url();
    env.cacheSettings = "tags: ['of:{key}']";
    assertThat(env.cli("check").out()).doesNotContain("FAILED").contains("near cache cannot work");
    env.worker();
    WarmCache<String> cache = env.waiter().nearCache(1 << 20).build();
    assertThat(version(cache.get("1"))).isZero();
    origin.update("1");
    env.cli("invalidate", "--tag", "of:1");
    assertThat(version(cache.get("1"))).isEqualTo(1);
    env.awaitStatus("Healthy");

    env.cacheSettings = "watch: true, keyPattern: '[0-9]+'";
    assertThat(env.cli("check").out())
        .containsPattern(
            "FAILED +Redis commands: watching cache item, .*ElastiCache Serverless.*OBJECT");
    env.cacheSettings = "waitForReplicas: 1";
    assertThat(env.cli("check").out()).containsPattern("FAILED +Redis commands: .*WAIT");
  }

  @Test
  void aWorkerGetsG1OnASmallContainerUnlessToldOtherwise() {
    for (String chosen : List.of("", "-XX:+UseParallelGC")) {
      ChildProcess launcher =
          env.own(
              new ChildProcess(
                  List.of(Local.home().resolve("bin/keepwarm").toString(), "worker", "--help"),
                  Map.of(
                      "JAVA_OPTS", "-XX:ActiveProcessorCount=1 -XX:MaxRAM=1g -Xlog:gc " + chosen),
                  env.folder.resolve("log")));
      assertThat(launcher.awaitExit(ofMinutes(2))).isZero();
      assertThat(launcher.output()).contains(chosen.isEmpty() ? "Using G1" : "Using Parallel");
    }
  }
}
