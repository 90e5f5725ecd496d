package dev.keepwarm.worker.simulate;

import dev.keepwarm.internal.Text;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;

/** The setting to use, of those that were simulated, and why. */
public record Advice(Simulation.Result choice, String reason) {
  /** Without batches, each wait that is saved costs calls. */
  private static final double MAX_CALLS = 1.25;

  private static final double MAX_CALLS_IN_BATCHES = 1;
  private static final double MAX_LOADS = 4;
  private static final double MAX_WAITS = 0.9;

  /** The lock alone comes first among the results. */
  public static Advice of(List<Simulation.Result> results, boolean batched) {
    Simulation.Result lock = results.get(0);
    double maxCalls = batched ? MAX_CALLS_IN_BATCHES : MAX_CALLS;
    String budget =
        batched
            ? "a lock's calls and " + Text.ofAmount(MAX_LOADS) + " times its keys loaded"
            : Text.ofAmount(MAX_CALLS) + " times a lock's calls";
    return results.stream()
        .skip(1)
        .filter(
            result ->
                share(result.calls(), lock.calls()) <= maxCalls
                    && share(result.loads(), lock.loads()) <= MAX_LOADS
                    && share(result.repeatWaits(), lock.repeatWaits()) <= MAX_WAITS)
        .min(
            Comparator.comparingLong(Simulation.Result::repeatWaits)
                .thenComparingLong(Simulation.Result::loads))
        .map(
            best ->
                new Advice(
                    best,
                    String.format(
                        Locale.ROOT,
                        "It has the fewest waits within %s: %.2f of a lock's repeat waits, for %.2f of its calls%s.",
                        budget,
                        share(best.repeatWaits(), lock.repeatWaits()),
                        share(best.calls(), lock.calls()),
                        batched
                            ? String.format(
                                Locale.ROOT,
                                " and %.2f of its keys loaded. If each row is costly to load, go by the keys loaded instead",
                                share(best.loads(), lock.loads()))
                            : "")))
        .orElse(
            new Advice(
                lock,
                lock.repeatWaits() == 0
                    ? "No read waits for a key that was loaded before."
                    : "No setting saves a tenth of the waits within "
                        + budget
                        + "."
                        + (batched
                            ? ""
                            : " If the origin can load several keys in one call, try --batch 100.")));
  }

  private static double share(long part, long whole) {
    return whole == 0 ? 1 : (double) part / (double) whole;
  }
}
