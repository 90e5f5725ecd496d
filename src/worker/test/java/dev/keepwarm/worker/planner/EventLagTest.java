package dev.keepwarm.worker.planner;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class EventLagTest {
  private final EventLag.Backlog backlog = new EventLag.Backlog();
  private final EventLag lag = new EventLag(backlog, 0);

  @BeforeEach
  void oneEvent() {
    lag.onEvent(0, 0);
  }

  @Test
  void anIdleTaskWithNoEventsIsNotBehind() {
    LongStream.rangeClosed(1, 100).forEach(tick -> lag.onTick(25 * tick));
    assertThat(lag.millis(10_000)).isZero();
  }

  @Test
  void aTaskIsBehindWhileAnyIsBusyWithOldResults() {
    for (long now = 25; now <= 10_000; now += 25) {
      backlog.onResult(now - 1_000, now);
      lag.onTick(now);
    }
    assertThat(lag.millis(10_000)).isEqualTo(8_000);
  }

  @Test
  void aTaskWithNoEventsIsBehindForAsLongAsAnotherIs() {
    for (long now = 25; now <= 10_000; now += 25) {
      backlog.onEvent(0, now);
      lag.onTick(now);
    }
    assertThat(lag.millis(10_000)).isEqualTo(8_000);
    for (long now = 10_025; now <= 13_000; now += 25) {
      backlog.onEvent(now, now);
      lag.onTick(now);
    }
    assertThat(lag.millis(13_000)).isZero();
  }

  @Test
  void aStallIsNotIdleness() {
    lag.onTick(10_000);
    assertThat(lag.millis(10_000)).isEqualTo(8_000);
  }

  @Test
  void aPartitionThatIsBehindCountsBesideOneThatIsNot() {
    lag.onEvent(10_000, 10_000);
    assertThat(lag.millis(10_000)).isEqualTo(8_000);
    for (long now = 10_025; now <= 13_000; now += 25) {
      lag.onEvent(now, now);
      lag.onTick(now);
    }
    assertThat(lag.millis(13_000)).isZero();
  }
}
