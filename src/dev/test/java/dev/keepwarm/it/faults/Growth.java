package dev.keepwarm.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Figures that must level off, sampled after each round of a soak. */
final class Growth {
  private record Series(double slack, List<Double> samples) {}

  private final Map<String, Series> all = new LinkedHashMap<>();

  void sample(String name, double slack, double value) {
    all.computeIfAbsent(name, unused -> new Series(slack, new ArrayList<>())).samples().add(value);
  }

  /**
   * Prints each figure's median by third of the run. The last may exceed the second by a tenth, and
   * its slack.
   */
  void assertLevel() {
    all.forEach(
        (name, series) ->
            System.out.printf(
                Locale.ROOT,
                "| %s | %.0f | %.0f | %.0f |%n",
                name,
                median(series, 0),
                median(series, 1),
                median(series, 2)));
    all.forEach(
        (name, series) ->
            assertThat(median(series, 2))
                .as(name)
                .isLessThanOrEqualTo(1.1 * median(series, 1) + series.slack()));
  }

  private static double median(Series series, int third) {
    int size = series.samples().size();
    List<Double> sorted =
        series
            .samples()
            .subList(third * size / 3, Math.max(third * size / 3 + 1, (third + 1) * size / 3))
            .stream()
            .sorted()
            .toList();
    return sorted.get(sorted.size() / 2);
  }
}
