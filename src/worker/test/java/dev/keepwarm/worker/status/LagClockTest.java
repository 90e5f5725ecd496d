package dev.keepwarm.worker.status;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class LagClockTest {
  @Test
  void lagIsTheAgeOfTheOldestUnfinishedRecord() {
    LagClock clock = new LagClock();
    assertThat(
            List.of(
                clock.seconds(5, 5, 0),
                clock.seconds(5, 9, 3_000),
                clock.seconds(5, 20, 6_000),
                clock.seconds(9, 20, 10_000),
                clock.seconds(20, 20, 12_000)))
        .containsExactly(0.0, 0.0, 3.0, 4.0, 0.0);
  }

  @Test
  void aLongStallKeepsItsStart() {
    LagClock clock = new LagClock();
    LongStream.range(0, 5_000).forEach(second -> clock.seconds(0, second + 1, second * 1_000));
    assertThat(clock.seconds(0, 5_001, 5_000_000)).isEqualTo(5_000);
  }
}
