package dev.keepwarm.it.faults;

import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TeamWorker;
import dev.keepwarm.it.support.TestServers;
import io.lettuce.core.api.async.RedisAsyncCommands;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Watched cache-aside services are deployed with another shape or TTL, and nobody tells the fleet.
 */
class DeployFaultsIT extends EnvironmentTest {
  private static final Duration TTL = ofSeconds(6);
  private static final int TURNS_PER_SECOND = 20;
  private static final int TURNS_PER_READ = 5;

  /**
   * A release of a service: its fields beside the id, as it writes them and as a query gives them.
   */
  private record Release(String name, String json, String columns, Duration ttl) {}

  private static final Release FIRST =
      new Release("first", "\"name\":\"a\",\"price\":2", "'a' as name, 2 as price", TTL);
  private static final List<Release> NEXT =
      List.of(
          new Release(
              "a field added",
              FIRST.json() + ",\"stock\":3",
              FIRST.columns() + ", 3 as stock",
              TTL),
          new Release("a field removed", "\"name\":\"a\"", "'a' as name", TTL),
          new Release(
              "a field renamed", "\"name\":\"a\",\"cost\":2", "'a' as name, 2 as cost", TTL),
          new Release(
              "a field retyped",
              "\"name\":\"a\",\"price\":\"2\"",
              "'a' as name, '2' as price",
              TTL),
          new Release("the TTL lowered", FIRST.json(), FIRST.columns(), TTL.dividedBy(2)));

  private static final class Service {
    final String cache;
    final int keys;
    final Release next;
    final AtomicLong misses = new AtomicLong();
    volatile Release running = FIRST;

    /** When a reader last got a value that this release would not have stored. */
    volatile long wrongAt;

    Service(String cache, int keys, Release next) {
      this.cache = cache;
      this.keys = keys;
      this.next = next;
    }

    String file(Release release) {
      return """
          caches:
            %s:
              origin: main
              batchQuery: select id as _key, id, %s from generate_series(0, 299) id where id in (:keys)
              ttl: %s
              keyPattern: '[0-9]+'
              watch: true
          """
          .formatted(cache, release.columns(), Text.of(release.ttl()));
    }

    void read(int turn, RedisAsyncCommands<String, String> redis) {
      for (int id = keys == 1 ? 0 : turn % TURNS_PER_READ; id < keys; id += TURNS_PER_READ) {
        Release release = running;
        String key = cache + ":" + id;
        String own = "{\"id\":" + id + "," + release.json() + "}";
        Futures.detach(
            redis
                .get(key)
                .toCompletableFuture()
                .thenAcceptBoth(
                    redis.pttl(key),
                    (value, leftMs) -> {
                      if (value == null) {
                        misses.incrementAndGet();
                        Futures.detach(
                            redis.psetex(key, release.ttl().toMillis(), own).toCompletableFuture());
                      } else if (!value.equals(own) || leftMs > release.ttl().toMillis()) {
                        wrongAt = System.nanoTime();
                      }
                    }));
      }
    }
  }

  /** Until each has had a TTL in which it missed no more than probes explain. */
  private static void awaitWarm(List<Service> services, AdminPort admin) {
    Set<Service> cold = new HashSet<>(services);
    ToDoubleFunction<Service> rebuilt =
        service ->
            admin.metric("keepwarm_rebuilds_total", "\"" + service.cache + "\"", "\"rebuilt\"");
    await()
        .atMost(TTL.multipliedBy(8))
        .pollInSameThread()
        .untilAsserted(
            () -> {
              Map<Service, Double> before =
                  cold.stream().collect(toMap(service -> service, rebuilt::applyAsDouble));
              services.forEach(service -> service.misses.set(0));
              Thread.sleep(TTL.toMillis());
              cold.removeIf(
                  service ->
                      service.misses.get() <= 4
                          && rebuilt.applyAsDouble(service) >= before.get(service) + service.keys);
              assertThat(cold)
                  .map(service -> service.cache + " missed " + service.misses)
                  .isEmpty();
            });
  }

  @Test
  void readersHaveTheNewShapeWithinThreeTtlsAndAMendedCacheWarmsAgain() throws Exception {
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    env.sql("query", "select cast(:key as int)");
    env.topSettings += "\nwatch: {keysPerSecond: 20000}";
    List<Service> services = new ArrayList<>();
    NEXT.forEach(
        next ->
            IntStream.of(1, 300)
                .forEach(keys -> services.add(new Service("c" + services.size(), keys, next))));
    TeamWorker worker =
        new TeamWorker(
            env,
            "worker",
            services.stream()
                .collect(toMap(service -> service.cache, service -> service.file(FIRST))));
    RedisAsyncCommands<String, String> redis = env.own(TestServers.connect(env.redisUrl)).async();
    env.own(
        new Steady(
            TURNS_PER_SECOND, turn -> services.forEach(service -> service.read(turn, redis))));
    awaitWarm(services, worker.admin);
    assertThat(worker.problems()).isEmpty();

    long deployedAt = System.nanoTime();
    services.forEach(service -> service.running = service.next);
    Thread.sleep(4 * TTL.toMillis());
    await()
        .untilAsserted(
            () ->
                assertThat(worker.admin.status().get("problemDetails").findValuesAsText("subject"))
                    .containsExactlyInAnyOrderElementsOf(
                        services.stream().map(service -> service.cache).toList()));

    services.forEach(service -> worker.write(service.cache, service.file(service.next)));
    await().until(() -> worker.problems().isEmpty());
    awaitWarm(services, worker.admin);
    for (Service service : services) {
      double ttls = (double) (service.wrongAt - deployedAt) / (double) TTL.toNanos();
      FaultHarness.report(
          "A deploy with " + service.next.name() + ", over " + service.keys + " keys",
          String.format(Locale.ROOT, "The old shape for %.1f TTLs", ttls),
          "|",
          "");
      assertThat(ttls).as(service.cache).isBetween(0.0, 3.0);
    }
  }
}
