package dev.keepwarm.worker.limit;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** On a busy machine, a round's calls can reach the origin before the fleet's other calls do. */
class LimitSearchTest {
  private final LimitSearch search = new LimitSearch(64, 0);
  private long now;

  private void round(double meanMs, double spread) {
    int slots = search.limit().slots();
    now += Math.round(meanMs + 500);
    search.onRound(new Level(slots, slots, Math.log(meanMs), spread, 8, meanMs, 0, false), now);
  }

  static Stream<Arguments> flatteringRounds() {
    return Stream.of(250, 500, 1_000, 1_500, 2_000, 2_500)
        .flatMap(
            startMs ->
                IntStream.rangeClosed(1, 10)
                    .boxed()
                    .flatMap(
                        step ->
                            Stream.of(0.05, 0.3)
                                .map(spread -> Arguments.of(startMs, 400 * step, spread))));
  }

  @ParameterizedTest
  @MethodSource("flatteringRounds")
  void aRoundThatFlattersTheCeilingDoesNotKeepACrowdedOriginThere(
      double startMs, double flatteringMs, double spread) {
    while (search.limit().slots() < 64) {
      round(startMs, 0.1);
    }
    round(flatteringMs, spread);

    long from = now;
    while (search.limit().slots() > 12 && now - from < 300_000) {
      round(200 * Math.pow(search.limit().slots() / 8.0, 5 / 3.0), 0.03);
    }

    assertThat(now - from).as("%s, %s, %s", startMs, flatteringMs, spread).isLessThan(45_000);
  }
}
