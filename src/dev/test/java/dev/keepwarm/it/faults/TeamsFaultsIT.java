package dev.keepwarm.it.faults;

import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.Relay;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TeamWorker;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import io.lettuce.core.api.sync.RedisCommands;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;

/**
 * Three workers and two Redis servers under traffic, while teams' files reach the workers at
 * different times.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Timeout(600)
class TeamsFaultsIT {
  @AutoClose private final TestEnvironment env = new TestEnvironment();
  private final List<TeamWorker> workers = new ArrayList<>();
  private final AtomicInteger sent = new AtomicInteger();
  private LocalRedis depot;
  private Relay toDepot;
  private RedisCommands<String, String> depotRedis;
  private WarmCache<String> inMain;
  private WarmCache<String> inDepot;

  @BeforeAll
  void startUnderTraffic() throws Exception {
    Awaitility.setDefaultTimeout(ofSeconds(60));
    env.ttl = ofSeconds(6);
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    depot = env.own(new LocalRedis(Local.freePort()));
    depotRedis = env.own(TestServers.connect(depot.url())).sync();
    toDepot = env.own(new Relay(depot.port()));
    String steady =
        "{owner: depot, redisServers: {depot: {url: 'redis://%s:%d'}}, origins: {depot-api: {http: {baseUrl: '%s'}}}, caches: {stock: {origin: depot-api, redis: depot, path: '/items/{key}', ttl: 6s}, spare: {origin: main, redis: depot, path: '/items/{key}', ttl: 6s}}}"
            .formatted(Local.HOST, toDepot.port(), env.origin.url());
    for (String name : List.of("a", "b", "c")) {
      workers.add(new TeamWorker(env, name, Map.of("steady", steady)));
    }
    env.awaitFleet(3);
    inMain = env.waiter().build();
    inDepot =
        env.own(
                Keepwarm.builder()
                    .redis(depot.url())
                    .kafka(env.kafkaServers())
                    .namespace(env.namespace.name())
                    .build())
            .cache("stock", Codec.text())
            .ttl(env.ttl)
            .readTimeout(ofSeconds(30))
            .build();
    env.own(new Steady(100, turn -> (turn % 2 == 0 ? inMain : inDepot).get("hot" + turn % 5)));
    await().until(() -> IntStream.range(0, 5).allMatch(key -> env.origin.begun("hot" + key) >= 4));
  }

  private long waits() {
    return inMain.stats().waits() + inDepot.stats().waits();
  }

  private String moving(String prefix, boolean inOwnRedis, int concurrency) {
    return "{owner: mover, %s origins: {moving: {http: {baseUrl: '%s'}, maxConcurrency: %d}}, caches: {moving: {origin: moving, %s keyPrefix: '%s', path: '/items/{key}', ttl: 10m}}}"
        .formatted(
            inOwnRedis ? "redisServers: {own: {url: '" + depot.url() + "'}}," : "",
            env.origin.url(),
            concurrency,
            inOwnRedis ? "redis: own," : "",
            prefix);
  }

  /**
   * Stores new keys in each of these places, invalidates them through Kafka, and waits until all
   * have gone.
   */
  private void assertInvalidatedIn(
      String cache, Map<String, RedisCommands<String, String>> places) {
    List<String> keys = Stream.generate(() -> "k" + sent.incrementAndGet()).limit(30).toList();
    for (String key : keys) {
      places.forEach((prefix, redis) -> redis.setex(prefix + key, 600, "old"));
      env.kafka()
          .send(
              env.namespace.invalidations(),
              key,
              "{\"cache\":\"" + cache + "\",\"key\":\"" + key + "\"}",
              null);
    }
    await()
        .untilAsserted(
            () ->
                places.forEach(
                    (prefix, redis) ->
                        assertThat(keys)
                            .as(prefix)
                            .noneMatch(key -> redis.exists(prefix + key) > 0)));
  }

  @Test
  @Order(1)
  void filesAreAddedChangedBrokenAndRemovedAtDifferentTimes() {
    long waits = waits();
    RedisCommands<String, String> main = env.redis();
    for (TeamWorker worker : workers) {
      worker.write("moving", moving("first:", true, 4));
      assertInvalidatedIn("moving", Map.of("first:", depotRedis));
    }
    workers.get(2).write("moving", moving("second:", false, 4));
    assertInvalidatedIn("moving", Map.of("first:", depotRedis, "second:", main));
    workers.get(0).write("moving", "caches: [");
    workers.get(1).write("moving", moving("third:", true, 8));
    assertInvalidatedIn(
        "moving", Map.of("first:", depotRedis, "second:", main, "third:", depotRedis));
    await().until(() -> workers.get(2).problems().toString().contains("last good version holds"));
    // Each worker posts its versions in its own time.
    await()
        .untilAsserted(
            () ->
                assertThat(
                        workers
                            .get(2)
                            .admin
                            .status()
                            .get("workers")
                            .findValuesAsText("version")
                            .stream()
                            .distinct())
                    .hasSize(4));
    workers.get(0).load("moving", null);
    workers.get(1).load("moving", null);
    assertInvalidatedIn("moving", Map.of("second:", main));
    await().until(() -> env.kafka().lag(env, env.namespace.invalidatorGroup(0)) == 0);
    workers.get(2).write("moving", null);
    await()
        .until(
            () ->
                workers.get(0).admin.status().get("caches").size() == 3
                    && workers.get(0).problems().isEmpty());
    assertThat(env.kafka().records(env.namespace.deadLetters())).isEmpty();
    assertThat(waits()).isEqualTo(waits);
  }

  /**
   * Threads but for those of pools that follow the traffic, connections to both servers, and
   * megabytes of heap.
   */
  private List<Long> footprint() {
    ManagementFactory.getMemoryMXBean().gc();
    return List.of(
        Thread.getAllStackTraces().keySet().stream()
            .map(Thread::getName)
            .filter(
                name ->
                    !name.matches(
                        "keepwarm-(load|origin|retire|admin|reader).*|HttpClient-\\d+-Worker.*|pool-.*"))
            .count(),
        env.redis().clientList().lines().count() + depotRedis.clientList().lines().count(),
        ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 20);
  }

  private void reload(int times) {
    for (int i = 0; i < times; i++) {
      String text =
          i % 5 == 3
              ? "caches: ["
              : i % 5 == 4
                  ? null
                  : moving("p" + i + ":", i % 2 == 0, 1 + i % 7)
                      .replace("own: {url", "own: {timeout: " + (2_000 + i) + "ms, url");
      workers.forEach(worker -> worker.load("moving", text));
      LockSupport.parkNanos(MILLISECONDS.toNanos(100));
    }
    await()
        .until(
            () ->
                workers.get(0).admin.status().get("caches").size() == 3
                    && workers.get(0).problems().isEmpty());
  }

  @Test
  @Order(2)
  void twoHundredReloadsLeaveNothingBehind() {
    long waits = waits();
    reload(10);
    List<Long> before = footprint();
    reload(200);
    await()
        .pollInterval(ofSeconds(2))
        .untilAsserted(
            () -> {
              List<Long> after = footprint();
              System.out.println(
                  "Threads, connections and MB of heap: "
                      + before
                      + " before, "
                      + after
                      + " after");
              assertThat(after.get(0)).as("threads").isLessThanOrEqualTo(before.get(0) + 3);
              assertThat(after.get(1)).as("connections").isLessThanOrEqualTo(before.get(1));
              assertThat(after.get(2)).as("heap").isLessThanOrEqualTo(before.get(2) + 12);
            });
    assertThat(waits())
        .as("waits, of which %d in the main Redis", inMain.stats().waits())
        .isEqualTo(waits);
  }

  @Test
  @Order(3)
  void aRedisThatFallsSilentHoldsUpNoOther() throws InterruptedException {
    long waits = inMain.stats().waits();
    depotRedis.setex("spare:late", 600, "old");
    toDepot.silent = true;
    for (int key = 0; key < 30_000; key++) {
      env.kafka()
          .send(
              env.namespace.invalidations(),
              "{\"cache\":\"spare\",\"key\":\"" + (key == 0 ? "late" : key) + "\"}");
    }
    await().until(() -> workers.get(0).problems().toString().contains("Redis depot"));
    assertInvalidatedIn("item", Map.of(env.prefix, env.redis()));
    Thread.sleep(env.ttl.toMillis());
    assertThat(inMain.stats().waits()).isEqualTo(waits);
    assertThat(workers).allSatisfy(worker -> assertThat(worker.node.obstacles()).isEmpty());
    toDepot.silent = false;
    await().until(() -> depotRedis.exists("spare:late") == 0);
  }
}
