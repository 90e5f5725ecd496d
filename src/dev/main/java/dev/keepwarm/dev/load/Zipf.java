package dev.keepwarm.dev.load;

import java.util.Arrays;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** Draws ranks from zero, rank r with a weight of 1 / (r + 1)^α. */
public final class Zipf {
  private final double[] cumulative;

  public Zipf(int keys, double alpha) {
    cumulative =
        IntStream.rangeClosed(1, keys).mapToDouble(rank -> Math.pow(rank, -alpha)).toArray();
    Arrays.parallelPrefix(cumulative, Double::sum);
  }

  public int next(RandomGenerator random) {
    int found =
        Arrays.binarySearch(cumulative, random.nextDouble(cumulative[cumulative.length - 1]));
    return found < 0 ? -found - 1 : found;
  }
}
