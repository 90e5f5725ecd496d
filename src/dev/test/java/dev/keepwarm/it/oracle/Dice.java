package dev.keepwarm.it.oracle;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/** Seeded choices, among what one kind of server takes. */
final class Dice {
  private final Random random;

  final Dialect dialect;

  Dice(long seed, Dialect dialect) {
    this.dialect = dialect;
    // Random's first draws are alike for seeds that are close.
    random = new Random(new SplittableRandom(seed).nextLong());
  }

  /** Dice whose use leaves these as they are. */
  Dice fork() {
    return new Dice(random.nextLong(), dialect);
  }

  boolean isMySql() {
    return dialect.isMySql();
  }

  int below(int bound) {
    return random.nextInt(bound);
  }

  /** Low numbers more often, so that some values have many rows and others none. */
  int skewed(int bound) {
    return Math.min(below(bound), below(bound));
  }

  boolean chance(int percent) {
    return below(100) < percent;
  }

  <T> T pick(List<T> options) {
    return options.get(below(options.size()));
  }

  String oneOf(String... options) {
    return options[below(options.length)];
  }

  /** The text, or else nothing. */
  String maybe(int percent, String text) {
    return chance(percent) ? text : "";
  }

  <T> List<T> shuffled(List<T> options) {
    List<T> copy = new ArrayList<>(options);
    Collections.shuffle(copy, random);
    return copy;
  }
}
