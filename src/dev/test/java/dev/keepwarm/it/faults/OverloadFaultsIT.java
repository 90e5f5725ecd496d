package dev.keepwarm.it.faults;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.Relay;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.worker.status.Table;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** More work than the origin, or the way to Redis, seems to allow. Each needs the whole machine. */
class OverloadFaultsIT extends EnvironmentTest {
  private void keepWarm(
      List<String> hot, WarmCache<String> cache, double perSecond, Callable<?> meanwhile)
      throws Exception {
    cache.getAll(hot);
    try (Steady unused =
        new Steady(perSecond, turn -> history.read(cache, hot.get(turn % hot.size())))) {
      Thread.sleep(2 * env.ttl.toMillis());
      history.clear();
      meanwhile.call();
    }
  }

  private void report(String fault) throws IOException {
    FaultHarness.report(
        fault,
        "%,d of %,d hot reads waited"
            .formatted(
                history.reads.stream().filter(History.Read::waited).count(), history.reads.size()),
        "|",
        "none needed");
  }

  @Test
  void aFloodOfNewKeysInDemand() throws Exception {
    env.ttl = ofSeconds(3);
    env.process("").awaitOutput("Ready");
    List<String> hot = List.of("a", "b", "c", "d", "e");
    keepWarm(
        hot,
        env.waiter().build(),
        100,
        () -> {
          AtomicBoolean busy = new AtomicBoolean(true);
          env.own(() -> busy.set(false));
          IntStream.range(0, 2)
              .forEach(
                  i ->
                      Threads.start(
                          "spin",
                          () -> {
                            while (busy.get()) {
                              Thread.onSpinWait();
                            }
                          }));
          TestEnvironment.keys(60_000).forEach(key -> env.report(key, 10));
          Thread.sleep(6 * env.ttl.toMillis());
          return true;
        });
    report("60,000 new keys in demand at once, on a busy machine; no loader");
    // A starved worker can be late with a few rebuilds. A key that has dropped out of demand is not
    // rebuilt until the flood is over.
    assertThat(history.reads.stream().filter(History.Read::waited).count())
        .isLessThanOrEqualTo(history.reads.size() * 3L / 100);
    assertThat(history.reads)
        .allMatch(read -> read.error() == null && read.end() - read.start() < env.ttl.toNanos());
  }

  @Test
  void aDistantRedisDoesNotLowerTheOriginsLimit() throws Exception {
    Relay relay = env.own(new Relay(env.own(new LocalRedis(Local.freePort())).port()));
    env.redisUrl = "redis://" + Local.HOST + ":" + relay.port();
    env.ttl = ofMinutes(10);
    env.originSettings = "maxConcurrency: 64";
    origin.loadMs = key -> 200;
    relay.roundTripMs = 100;
    env.worker();
    TestEnvironment.keys(3_000).forEach(key -> env.report(key, 10));
    await().atMost(ofMinutes(2)).until(() -> history.calls.size() == 3_000);
    List<Long> starts = history.calls.stream().map(History.Call::start).sorted().toList();
    long perSecond = SECONDS.toNanos(1_000) / (starts.get(1_500) - starts.get(500));
    FaultHarness.report(
        "Redis 100 ms away; 64 slots and 200 ms loads, which allow 320 a second",
        perSecond + " loads a second",
        "|",
        "none needed");
    assertThat(Guarantees.peakConcurrency(history.calls)).isEqualTo(64);
  }

  @Test
  void withIncludeReadersAFlushedRedisCannotFloodTheOrigin() throws Exception {
    env.ttl = ofMinutes(10);
    env.originSettings = "maxConcurrency: 16, includeReaders: true";
    origin.loadMs = key -> 2;
    env.worker();
    List<WarmCache<String>> clients =
        Stream.generate(() -> env.alone().readTimeout(ofMinutes(5)).build()).limit(4).toList();

    List<CompletableFuture<String>> reads =
        IntStream.range(0, 100_000).mapToObj(i -> clients.get(i % 4).getAsync("" + i)).toList();

    assertThat(reads.stream().map(CompletableFuture::join)).doesNotContainNull();
    assertThat(Guarantees.peakConcurrency(history.calls)).isBetween(2, 16);
  }

  private double callsASecond(int seconds) throws InterruptedException {
    int before = history.calls.size();
    Thread.sleep(1_000L * seconds);
    return (double) (history.calls.size() - before) / seconds;
  }

  /** The origin does 40 calls a second with 8 at once, and 10 with 64. */
  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void anOriginThatThrashesIsKeptNearItsBest(int count) throws Exception {
    env.ttl = ofMinutes(10);
    env.originSettings = "maxConcurrency: 64";
    origin.loadMs =
        key -> Math.round(200 * Math.max(1, Math.pow(origin.running.get() / 8.0, 5 / 3.0)));
    List<ChildProcess> workers = Stream.generate(() -> env.process("")).limit(count).toList();
    env.awaitFleet(count);
    AdminPort admin = AdminPort.of(workers.get(0));
    TestEnvironment.keys(12_000).forEach(key -> env.report(key, 10));
    await().atMost(ofSeconds(30)).until(() -> !history.calls.isEmpty());
    long beganAt = System.nanoTime();
    await()
        .atMost(ofSeconds(90))
        .until(
            () ->
                admin.status().at("/origins/0/limit").asInt(64) <= 12
                    && origin.running.get() <= 12);
    double foundAfter = (System.nanoTime() - beganAt) / 1e9;
    double perSecond = callsASecond(15);

    assertThat(workers)
        .as("each worker has had slots")
        .allMatch(worker -> AdminPort.of(worker).metric("keepwarm_load_seconds_count") > 0);
    assertThat(admin.status().at("/origins/0/limitReason").asText()).contains("calls took");
    assertThat(admin.metric("keepwarm_origin_slots_limit")).isLessThan(32);
    origin.loadMs = key -> 200;
    long healedAt = System.nanoTime();
    await().atMost(ofSeconds(30)).until(() -> admin.status().at("/origins/0/limit").asInt() == 64);
    String recovery = "%.1f s".formatted((System.nanoTime() - healedAt) / 1e9);
    FaultHarness.report(
        "An origin that does 40 calls a second at its best and 10 at its ceiling; "
            + Table.count(count, "worker"),
        "%.0f calls a second, from %.0f s after a cold start".formatted(perSecond, foundAfter),
        "|",
        recovery);
    assertThat(perSecond).isGreaterThan(0.8 * 40);
    if (count == 1) {
      workers.get(0).signal("STOP");
      Thread.sleep(2_000);
      workers.get(0).signal("CONT");
      assertThat(callsASecond(4)).as("after a pause").isGreaterThan(0.85 * 64 / 0.2);
    }
  }
}
