package dev.keepwarm.worker.limit;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class RoundTest {
  private final Round round = new Round(12, 0, 0);

  private void call(int running, long beginsAtMs, long takesMs) {
    Round.Call call = round.begin(running, MILLISECONDS.toNanos(beginsAtMs));
    if (call != null) {
      call.end(Ending.ANSWERED, MILLISECONDS.toNanos(beginsAtMs + takesMs));
    }
  }

  @Test
  void aCallThatMeetsThoseOfAnEarlierLimitSaysNothingOfThisOne() {
    call(50, 0, 4_000);
    call(12, 4_000, 400);
    call(13, 4_010, 400);

    Level level = round.level(MILLISECONDS.toNanos(5_000));

    assertThat(level.meanMs()).isEqualTo(400);
    assertThat(level.calls()).isEqualTo(2);
    assertThat(level.concurrency()).isEqualTo(12);
  }
}
