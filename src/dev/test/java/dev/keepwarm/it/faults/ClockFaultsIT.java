package dev.keepwarm.it.faults;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.FixedDraw;
import dev.keepwarm.SkewedClock;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.node.Node;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ClockFaultsIT extends FaultTest {
  @Test
  void aWorkerAheadAndReadersBehind() throws Exception {
    env.client =
        client -> new SkewedClock(-30_000).applyTo(FixedDraw.median(150 * 0.25).applyTo(client));
    harness.addWorker("");
    harness.startTraffic();
    harness.run(
        "One of two workers' clocks 30 s ahead; the readers' 30 s behind",
        FaultHarness.Cost.NOTHING,
        () -> {
          env.own(
                  Node.start(
                      WorkerConfig.parse(env.yaml(), Map.of()),
                      Map.of(),
                      null,
                      new SkewedClock(30_000)))
              .awaitReady(ofSeconds(60));
          env.awaitFleet(2);
          FaultHarness.endure(2);
          assertThat(
                  env.waiter().readTimeout(ofSeconds(10)).build().getAll(TestEnvironment.keys(60)))
              .hasSize(60);
          assertThat(history.callsOf("hot-a")).allMatch(History.Call::byFleet);
          return System.nanoTime();
        });
  }
}
