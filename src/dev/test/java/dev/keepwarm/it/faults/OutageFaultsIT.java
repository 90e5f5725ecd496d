package dev.keepwarm.it.faults;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.History;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Both readers have a near cache that serves while Redis is down. */
class OutageFaultsIT extends FaultTest {
  @Test
  void redisKilled() throws Exception {
    LocalRedis redis = env.own(new LocalRedis(Local.freePort()));
    env.redisUrl = redis.url();
    harness.serveWhileDown = ofSeconds(5);
    harness.addWorker("");
    harness.startTraffic();
    harness.run(
        "Redis killed, then restarted empty; `serveWhileRedisIsDown`",
        FaultHarness.Cost.LOCKS,
        () -> {
          redis.kill();
          FaultHarness.endure(1.5);
          redis.start();
          return System.nanoTime();
        });

    List<History.Read> hot =
        history.reads.stream().filter(read -> FaultHarness.HOT.contains(read.key())).toList();
    assertThat(hot.stream().filter(History.Read::waited).count())
        .isLessThanOrEqualTo(hot.size() / 50);
  }
}
