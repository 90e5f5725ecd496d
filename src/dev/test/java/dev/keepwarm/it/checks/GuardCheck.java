package dev.keepwarm.it.checks;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.LoadFailedException;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.GatewayPort;
import dev.keepwarm.it.support.RealTime;
import dev.keepwarm.it.support.ServiceScenario;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.worker.Worker;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Wrong configurations and sick origins that take several TTLs to show. */
@Execution(ExecutionMode.CONCURRENT)
class GuardCheck extends ServiceScenario {
  @Test
  void aMaintenancePageIsAFailedLoad() throws Exception {
    start();
    serve();
    awaitWarm();
    answers =
        key ->
            Answer.of(
                "<!DOCTYPE html><html><body>Back soon, " + UUID.randomUUID() + "</body></html>");
    assertThat(awaitProblem("form").asText()).contains("HTML");
    long before = misses.get();
    await().until(() -> misses.get() >= before + 2L * HOT.size());
    assertThat(served).noneMatch(value -> value.contains("html"));
    answers = key -> Answer.of(row(key));
    awaitHealthy();
    awaitWarm();
  }

  @Test
  void aRouterThatFindsNothingIsFailingAndADeletedRowIsAbsent() throws Exception {
    env.cacheSettings = "";
    start();
    WarmCache<String> cache = env.waiter().build();
    Set<String> absent = ConcurrentHashMap.newKeySet();
    AtomicInteger failures = new AtomicInteger();
    env.own(
        new Steady(
            40,
            turn -> {
              String key = HOT.get(turn % HOT.size());
              try {
                if (cache.get(key) == null) {
                  absent.add(key);
                }
              } catch (LoadFailedException e) {
                failures.incrementAndGet();
              }
            }));
    await().until(() -> rebuilt() >= 2 * HOT.size());
    prices.put("1", -1);
    await().until(() -> absent.contains("1"));
    assertThat(failures).hasValue(0);

    answers = key -> new Answer(404, "default backend - 404");
    assertThat(awaitProblem("no-rows").asText()).contains("cache item");
    await().until(() -> failures.get() > 100);
    assertThat(absent).containsExactly("1");
    answers = key -> Answer.of(row(key));
    awaitHealthy();
    await().ignoreExceptions().until(() -> row("2").equals(cache.get("2")));
  }

  @Test
  void theServicesTtlIsTheCeiling() throws Exception {
    env.ttl = servicesTtl.multipliedBy(3);
    start();
    serve();
    AtomicLong longest = new AtomicLong();
    env.own(
        new Steady(
            40,
            turn ->
                longest.accumulateAndGet(
                    env.redis().pttl(env.prefix + HOT.get(turn % HOT.size())), Math::max)));
    assertThat(awaitProblem("ttl").asText()).contains("a ttl of 9s", "Set ttl to the service's");
    await().until(() -> rebuilt() >= 3 * HOT.size());
    assertThat(longest.get()).isLessThanOrEqualTo(servicesTtl.toMillis() * 11 / 10);
  }

  @Test
  void aKeyThatTheServiceGivesLessTimeIsLeftToIt() throws Exception {
    servicesTtl = ofSeconds(6);
    env.ttl = servicesTtl;
    // One sweep's report is then enough for the fleet to take a key.
    env.cacheSettings += ", minReadsPerTtl: 0.3";
    serve();
    // Keys that are read once show the usual TTL closely.
    env.own(new Steady(10, turn -> read("" + (100 + turn))));
    // These are there at the first sweep, each at another age.
    List<String> brief = new CopyOnWriteArrayList<>();
    for (int i = 1; i <= 10; i++) {
      brief.add("" + (50 + i));
      env.redis().psetex(env.prefix + (50 + i), 250L * i, row("" + (50 + i)));
    }
    env.own(
        new Steady(
            20,
            turn -> {
              for (String key : brief) {
                if (env.redis().get(env.prefix + key) == null) {
                  env.redis().psetex(env.prefix + key, 2_500, row(key));
                }
              }
            }));

    start();
    await().until(() -> rebuilt() >= HOT.size());
    brief.add("9");
    await().until(() -> rebuilt() >= 3 * HOT.size());
    assertThat(asked).doesNotContainAnyElementsOf(brief);
  }

  @Test
  void aShorterTtlIsNamedToo() throws Exception {
    servicesTtl = ofSeconds(30);
    start();
    env.own(new Steady(5, turn -> read("" + turn)));
    assertThat(awaitProblem("ttl").asText()).contains("a ttl of 3s", "about 30s");
  }

  @ParameterizedTest(name = "a miss takes {0} ms")
  @ValueSource(ints = {0, 60})
  @RealTime
  void anOriginThatReadsTheCacheStopsRenewingItsValues(int missMs) throws Exception {
    answers =
        key -> {
          if (env.redis().exists(env.prefix + key) == 0) {
            LockSupport.parkNanos(MILLISECONDS.toNanos(missMs));
          }
          return Answer.of(read(key));
        };
    start();
    serve();
    await().until(() -> rebuilt() >= HOT.size());
    try (Steady unused = new Steady(0.25, turn -> HOT.forEach(key -> prices.put(key, 20 + turn)))) {
      assertThat(awaitProblem("origin-reads-cache").asText()).contains("Cache item", "origin main");
    }
    HOT.forEach(key -> prices.put(key, 11));
    await()
        .atMost(servicesTtl.multipliedBy(2))
        .until(() -> HOT.stream().allMatch(key -> served.contains(row(key))));
    answers = key -> Answer.of(row(key));
    awaitHealthy();
    awaitWarm();
  }

  @Test
  void keysThatAreSeldomReadShowAnOriginThatReadsTheCacheThoughNoRowChanges() throws Exception {
    servicesTtl = ofSeconds(8);
    env.ttl = servicesTtl;
    answers = key -> Answer.of(read(key));
    start();
    env.own(new Steady(5, turn -> read("" + turn % 25)));
    // Only about one rebuild in ten falls where Redis's whole seconds can tell.
    await()
        .atMost(ofMinutes(2))
        .until(() -> admin.metric("keepwarm_problems", "origin-reads-cache") > 0);
    assertThat(awaitProblem("origin-reads-cache").asText()).contains("Cache item");
  }

  @Test
  void aSlowOriginThatReadsTheCacheIsFoundByAnyRowThatChanges() throws Exception {
    answers =
        key -> {
          LockSupport.parkNanos(MILLISECONDS.toNanos(150));
          return Answer.of(read(key));
        };
    start();
    serve();
    await().until(() -> admin.metric("keepwarm_check_probes_total") > 0);
    prices.put("3", 11);
    await().atMost(servicesTtl.multipliedBy(6)).until(() -> served.contains(row("3")));
  }

  @Test
  @RealTime
  void valuesThatNeverChangeAreNoAlarmAndStayWarm() throws Exception {
    answers =
        key -> {
          LockSupport.parkNanos(MILLISECONDS.toNanos(40));
          return Answer.of(row(key));
        };
    start();
    serve();
    awaitWarm();
    long before = misses.get();
    await()
        .during(servicesTtl.multipliedBy(4))
        .until(() -> admin.status().get("problems").isEmpty());
    // In four TTLs each key is probed once, and up to three show the service's form. One may have
    // begun before.
    assertThat(misses.get() - before).isLessThanOrEqualTo(HOT.size() + 4);
  }

  @Test
  void oneWorkersFindingHoldsForTheFleetOnACluster() throws Exception {
    TestCluster cluster = env.own(new TestCluster(2, slot -> slot % 2));
    env.redisUrl = cluster.nodes.get(0).url();
    env.redisSettings = "cluster: true";
    answers = key -> Answer.of(row(key).replace("10", "\"10\""));
    start();
    AdminPort second = new AdminPort(env.worker().adminPort());
    env.awaitFleet(2);
    RedisClusterCommands<String, String> redis =
        env.own(RedisClusterClient.create(env.redisUrl)).connect().sync();
    env.own(
        new Steady(
            100,
            turn -> {
              String key = "" + (20 + turn % 12);
              if (redis.get(env.prefix + key) == null) {
                redis.psetex(env.prefix + key, servicesTtl.toMillis(), row(key));
              }
            }));
    env.awaitStatus("$.price is a number in the service's values, and text in the origin's");
    assertThat(rebuilt() + second.metric("keepwarm_rebuilds_total", "outcome=\"rebuilt\""))
        .isZero();
    answers = key -> Answer.of(row(key));
    await()
        .until(
            () ->
                rebuilt() > 0
                    && second.metric("keepwarm_rebuilds_total", "outcome=\"rebuilt\"") > 0);
    awaitHealthy();
  }

  @Test
  void aMistypedPrefixAndAMistypedTopicAreProblems() throws Exception {
    env.cacheSettings += ", follow: [{topic: " + env.namespace.name() + ".prodcut}]";
    start();
    env.redis().setex(env.prefix.replace("item", "items") + "1", 600, "v");
    assertThat(awaitProblem("no-keys").asText()).contains("keyPrefix", "-items:");
    assertThat(awaitProblem("follow").asText()).contains("prodcut", "follow.topic");
    read("1");
    env.kafka().create(env.namespace.name() + ".prodcut", 1);
    awaitHealthy();
  }

  @Test
  void aRemovedCacheGoesAndAFleetWithOtherCachesIsRefused() throws Exception {
    env.cacheSettings = "";
    env.otherCaches = "old: {origin: main, ttl: 1m, path: '/items/{key}'}";
    Worker first = start();
    env.otherCaches = "";
    start();
    assertThat(env.redis().hkeys(env.namespace.settingsKey())).containsOnly("item", "old");
    first.close();
    await()
        .untilAsserted(
            () -> assertThat(env.redis().hkeys(env.namespace.settingsKey())).containsOnly("item"));

    String theirs = env.yaml().replace("item: {", "stock: {").replace(env.prefix, "stock:");
    assertThatThrownBy(
            () -> env.own(Worker.builder().configText(theirs).start()).awaitReady(ofSeconds(30)))
        .hasMessageContainingAll("another fleet", "none of these caches");
    await()
        .untilAsserted(
            () -> assertThat(env.redis().hkeys(env.namespace.settingsKey())).containsOnly("item"));
  }

  @Test
  void smallIntegersShowNoFalseDemandAndSweepsCountTheirHits() throws Exception {
    start();
    IntStream.range(10, 30).forEach(key -> env.redis().psetex(env.prefix + key, 3_600_000, "5"));
    AtomicLong reads = new AtomicLong();
    Steady reader =
        env.own(
            new Steady(
                20,
                turn -> {
                  env.redis().get(env.prefix + "10");
                  reads.incrementAndGet();
                }));
    await()
        .until(
            () ->
                admin.status().get("problems").toString().contains("integers under 10,000")
                    || !asked.isEmpty()
                    || admin.metric("keepwarm_watch_reads_total") > 0);
    assertThat(admin.metric("keepwarm_watch_reads_total")).isZero();
    reader.close();
    await().until(() -> admin.status().path("sweepHits").asLong() > 100);
    env.awaitStatus("keyspace_hits");
  }

  @Test
  void keysStayInDemandWhileRedisSaves() throws Exception {
    start();
    serve();
    awaitWarm();
    env.redis().configSet("rdb-key-save-delay", "100000");
    env.redis()
        .eval(
            "for i = 1, 200 do redis.call('SET', 'other:' .. i, 'v') end", ScriptOutputType.VALUE);
    env.redis().bgsave();
    await()
        .until(
            () -> {
              assertThat(admin.metric("keepwarm_keys_in_demand")).isEqualTo(HOT.size());
              return env.redis().info("persistence").contains("rdb_bgsave_in_progress:0");
            });
  }

  @Test
  void aGatewayGoesOnServingWhileItsPodIsTakenOutOfItsService() {
    env.cacheSettings = "";
    int port = Local.freePort();
    ChildProcess worker =
        env.process("gateway: {port: " + port + ", drain: 20s}").awaitOutput("Ready");
    AdminPort probes = AdminPort.of(worker);
    worker.signal("TERM");
    await().until(() -> probes.get("/readyz/gateway").statusCode() == 503);
    for (int key = 0; key < 20; key++) {
      HttpResponse<String> answer = new GatewayPort(port).get("" + key);
      assertThat(answer.body()).isEqualTo(row("" + key));
      assertThat(answer.headers().firstValue("Connection")).hasValue("close");
    }
    assertThat(worker.awaitExit(ofSeconds(40))).isZero();
  }
}
