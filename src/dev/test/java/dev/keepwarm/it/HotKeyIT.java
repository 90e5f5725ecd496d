package dev.keepwarm.it;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.FixedDraw;
import dev.keepwarm.WarmCache;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.RealTime;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestEnvironment;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * It runs alone: as other tests' workers start, they can hold a rebuild up until the backstop makes
 * it.
 */
@Isolated
class HotKeyIT extends EnvironmentTest {
  @Test
  @RealTime
  void twoWorkersKeepAHotKeyWarm() throws Exception {
    env.ttl = ofSeconds(4);
    origin.loadMs = key -> 100;
    // With real draws a reader gets there before the fleet about once in a hundred rebuilds.
    env.client = FixedDraw.median(500 * 0.1)::applyTo;
    env.worker();
    env.worker();
    env.awaitFleet(2);
    // Partitions are assigned before they are served, and every one must be served from the start.
    // It takes many loads for a cold JVM's slow ones to fade from the time that readers go by.
    env.waiter().build().getAll(TestEnvironment.keys(160));
    List<WarmCache<String>> clients = Stream.generate(() -> env.reader().build()).limit(4).toList();

    try (Steady unused = env.traffic(clients, 500, () -> "hot")) {
      Thread.sleep(5 * env.ttl.toMillis());
    }

    List<History.Call> calls = history.callsOf("hot");
    Guarantees.warm(history, List.of("hot"), calls.get(0).end());
    Guarantees.singleFlight(history, env.ttl.dividedBy(4));
    Guarantees.boundedAge(history, ofMillis(4_400));
    assertThat(calls.subList(1, calls.size())).hasSizeBetween(4, 7).allMatch(History.Call::byFleet);
    assertThat(
            env.kafka().valid(env.namespace.accessEvents(), "access-event").stream()
                .mapToLong(event -> event.path("count").asLong())
                .sum())
        .isBetween(8_000L, 160L + history.reads.size());
    assertThat(env.kafka().valid(env.namespace.rebuildRequests("main"), "rebuild-request"))
        .isNotEmpty();
    assertThat(env.kafka().valid(env.namespace.rebuildResults(), "rebuild-result")).isNotEmpty();
  }
}
