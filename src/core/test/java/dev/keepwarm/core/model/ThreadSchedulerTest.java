package dev.keepwarm.core.model;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.core.Failures;
import io.lettuce.core.RedisException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.KafkaException;
import org.junit.jupiter.api.Test;

class ThreadSchedulerTest {
  @Test
  void aPeriodicTaskOutlivesAnError() throws InterruptedException {
    CountDownLatch runs = new CountDownLatch(3);
    try (ThreadScheduler scheduler = new ThreadScheduler("test", Clock.SYSTEM)) {
      scheduler.every(
          ofMillis(1),
          () -> {
            runs.countDown();
            throw new NoSuchMethodError("a library of another version");
          });
      assertThat(runs.await(30, SECONDS)).isTrue();
    }
  }

  @Test
  void tasksMeetOnTheBeatAndKeepTheirPeriods() {
    for (long periodMs : new long[] {250, 500, 750, 3_000}) {
      long at = 0;
      for (long now : new long[] {137, 1_499, 60_000}) {
        at = now + ThreadScheduler.onTheBeat(ofMillis(periodMs), now * 1_000_000).toMillis();
        assertThat(at % 250).isZero();
        assertThat(at - now).isBetween(1L, periodMs);
      }
      // A turn that takes 7 ms is followed by one a whole period after its start.
      assertThat(ThreadScheduler.onTheBeat(ofMillis(periodMs), (at + 7) * 1_000_000))
          .isEqualTo(ofMillis(periodMs - 7));
    }
    assertThat(ThreadScheduler.onTheBeat(ofMillis(50), 137_000_000)).isEqualTo(ofMillis(50));
  }

  @Test
  void onlyAServersErrorIsExpected() {
    assertThat(Failures.isExpected(new CompletionException(new RedisException("down")))).isTrue();
    assertThat(Failures.isExpected(new KafkaException(new NoSuchMethodError()))).isFalse();
    assertThat(Failures.isExpected(new IllegalStateException())).isFalse();
  }
}
