package dev.keepwarm.bench;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.worker.Worker;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.async.RedisAsyncCommands;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.DoubleSupplier;

/** What a probe costs the origin of a watched cache that is one very hot key. */
final class ProbeBench {
  private static final Duration TTL = ofSeconds(4);
  private static final Duration LOAD = ofMillis(200);
  private static final int READS_PER_SECOND = 5_000;
  private static final int WARM_UP_TTLS = 6;
  private static final int TIMED_TTLS = 30;
  private static final String KEY = "hot:1";

  private final RedisAsyncCommands<String, String> redis;
  private final LongAdder misses = new LongAdder();

  private ProbeBench(Stage stage) {
    redis = AtExit.close(RedisClient.create(stage.redis.url())).connect().async();
  }

  static void run(Stage stage) throws IOException, InterruptedException {
    MeterRegistry meters = new SimpleMeterRegistry();
    Database database = new Database(1, LOAD);
    database.addTable("hot");
    String cache =
        "hot: {origin: db, result: column, watch: true, keyPattern: '[0-9]+', ttl: %s, query: \"%s\"}"
            .formatted(
                Text.of(TTL),
                database.query("hot", Database.Query.CHEAP, "", "id = cast(:key as int)"));
    AtExit.close(
            Worker.builder()
                .configText(
                    stage.config("keepwarm", "jdbc: {url: '" + database.url() + "'}", cache))
                .meterRegistry(meters)
                .start())
        .awaitReady(ofMinutes(2));
    ProbeBench service = new ProbeBench(stage);
    service.serve(WARM_UP_TTLS);

    DoubleSupplier probes = () -> meters.get("keepwarm.check.probes").counter().count();
    double probesBefore = probes.getAsDouble();
    long loadsBefore = database.useOf("hot").calls();
    service.misses.reset();
    service.serve(TIMED_TTLS);
    double made = probes.getAsDouble() - probesBefore;
    Stage.figure("probeCount", made);
    Stage.figure("probeMissesEach", service.misses.doubleValue() / made);
    // Every load of the fleet's is charged to the probes, also its timed rebuilds.
    Stage.figure(
        "probeCallsEach",
        (service.misses.doubleValue() + (double) (database.useOf("hot").calls() - loadsBefore))
            / made);
  }

  /** Plain cache-aside, in which each miss is a call to the origin. */
  private void serve(int ttls) {
    Executor afterALoad =
        CompletableFuture.delayedExecutor(LOAD.toMillis(), MILLISECONDS, Runnable::run);
    long start = Clock.SYSTEM.nanos();
    for (long read = 0; read < ttls * TTL.toSeconds() * READS_PER_SECOND; read++) {
      LockSupport.parkNanos(
          start + SECONDS.toNanos(read) / READS_PER_SECOND - Clock.SYSTEM.nanos());
      Futures.detach(
          redis
              .get(KEY)
              .toCompletableFuture()
              .thenAccept(
                  value -> {
                    if (value == null) {
                      misses.increment();
                      afterALoad.execute(
                          () ->
                              Futures.detach(
                                  redis
                                      .psetex(KEY, TTL.toMillis(), "1|the service's")
                                      .toCompletableFuture()));
                    }
                  }));
    }
  }
}
