package dev.keepwarm.worker.limit;

/**
 * How an origin did over one round of calls. Times are compared as logarithms, so that a few slow
 * keys count as noise.
 *
 * @param limit the one in force
 * @param concurrency the most calls that the fleet had running
 * @param logCost the mean logarithm of the milliseconds for each answer, with the time of failed
 *     calls shared out, and {@code spread} its standard deviation
 */
record Level(
    int limit,
    int concurrency,
    double logCost,
    double spread,
    int calls,
    double meanMs,
    double failedShare,
    boolean timedOut) {
  /**
   * More calls at once are worth having while their time grows by less than this power of their
   * number. At 1 they would only queue.
   */
  private static final double WORTHWHILE_POWER = 0.8;

  /** Past this factor in the number of calls, a queue could hide anywhere between two levels. */
  static final double FAR = 2.5;

  boolean isSaturated() {
    return 4 * concurrency >= 3 * limit;
  }

  /** The logarithm of how much slower it was than another. Less so many standard errors. */
  double slowdown(Level other, double errors) {
    return logCost
        - other.logCost
        - errors * Math.max(spread, other.spread) * Math.sqrt(1.0 / calls + 1.0 / other.calls);
  }

  /** The logarithm of how many times as many calls it had at once. */
  double crowding(Level other) {
    return Math.log((double) concurrency / other.concurrency);
  }

  /** Positive if it is a better place to be than the other. */
  double gain(Level other, double errors) {
    return allowance(other) + other.slowdown(this, errors);
  }

  /** The slowdown that its number of calls is worth. */
  double allowance(Level other) {
    return WORTHWHILE_POWER * Math.min(Math.log(FAR), crowding(other));
  }
}
