package dev.keepwarm.internal.reader;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.testing.ManualScheduler;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LoadLimitTest {
  private final ManualScheduler clock = new ManualScheduler();
  private final LoadLimit limit = new LoadLimit(32, clock);

  private void end(int loads, boolean failed, long millis, int running) {
    IntStream.range(0, loads)
        .forEach(load -> limit.onReturn(failed, MILLISECONDS.toNanos(millis), running));
  }

  @Test
  void timeoutsHalveItAndAnswersOrTimeBringItBack() {
    end(4, true, 1_000, 32);
    assertThat(limit.getAsInt()).isEqualTo(16);
    end(28, true, 1_000, 16);
    assertThat(limit.getAsInt()).isEqualTo(2);
    end(16, false, 100, 2);
    assertThat(limit.getAsInt()).isEqualTo(4);
    clock.pass(10_000);
    assertThat(limit.getAsInt()).isEqualTo(32);
  }

  @Test
  void slowAnswersQuickFailuresAndAFewBadKeysLeaveIt() {
    end(100, false, 400, 32);
    end(100, true, 500, 32);
    end(100, false, 9_000, 32);
    end(100, true, 5, 32);
    end(100, true, 10_000, 2);
    for (int i = 0; i < 100; i++) {
      end(1, true, 10_000, 32);
      end(3, false, 50, 32);
    }
    assertThat(limit.getAsInt()).isEqualTo(32);
  }
}
