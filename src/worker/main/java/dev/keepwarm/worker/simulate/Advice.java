package dev.keepwarm.worker.simulate;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.worker.policy.Demand;
import java.util.ArrayList;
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

  /**
   * The lock alone comes first among the results. A setting below 1 goes on gathering keys for as
   * long as it remembers reads, so a shorter trace than that hides its cost.
   */
  public static Advice of(
      List<Simulation.Result> results, boolean batched, Lifetime lifetime, long spanMs) {
    List<Simulation.Result> judged = new ArrayList<>();
    List<Demand> unjudged = new ArrayList<>();
    for (Simulation.Result result : results.subList(1, results.size())) {
      Demand demand = new Demand(lifetime, requireNonNull(result.minReadsPerTtl()));
      if (demand.minReadsPerTtl() >= 1 || demand.memory() <= spanMs) {
        judged.add(result);
      } else {
        unjudged.add(demand);
      }
    }
    Advice best = best(results.get(0), judged, batched);
    return unjudged.isEmpty() ? best : new Advice(best.choice, best.reason + tooShortFor(unjudged));
  }

  /** Renewal is the choice wherever it beats this one on both counts. */
  public Advice or(Simulation.Result renewed) {
    return renewed.repeatWaits() <= choice.repeatWaits() && renewed.loads() < choice.loads()
        ? new Advice(
            renewed,
            "It has fewer loads than the best setting without renewal, and no more waits. It needs a proof: see docs/renewal.md.")
        : this;
  }

  private static Advice best(
      Simulation.Result lock, List<Simulation.Result> results, boolean batched) {
    double maxCalls = batched ? MAX_CALLS_IN_BATCHES : MAX_CALLS;
    String budget =
        batched
            ? "no more calls than a lock, and at most "
                + Text.ofAmount(MAX_LOADS)
                + " times its loads"
            : "at most " + Text.ofAmount(MAX_CALLS) + " times a lock's calls";
    String batches =
        batched ? "" : " If the origin can load several keys in one call, try --batch 100.";
    return results.stream()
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
                        "Of the settings with %s, it has the fewest waits: %.2f of a lock's repeat waits, for %.2f of its calls%s.%s",
                        budget,
                        share(best.repeatWaits(), lock.repeatWaits()),
                        share(best.calls(), lock.calls()),
                        batched
                            ? String.format(
                                Locale.ROOT,
                                " and %.2f of its loads. It needs a batchQuery, or another way to load in batches. If each row is costly to load, go by the loads instead",
                                share(best.loads(), lock.loads()))
                            : "",
                        batches)))
        .orElse(
            new Advice(
                lock,
                lock.repeatWaits() == 0
                    ? "No read waits for a key that was loaded before."
                    : "No setting saves a tenth of the waits with " + budget + "." + batches));
  }

  private static String tooShortFor(List<Demand> settings) {
    return " The trace is too short to show the full cost of "
        + settings.stream()
            .map(each -> Text.ofAmount(each.minReadsPerTtl()))
            .collect(joining(", "))
            .replaceFirst(", (?=[^,]*$)", " and ")
        + ". To have every row considered, record at least "
        + (long) Math.ceil(settings.stream().mapToDouble(Demand::memoryTtls).max().orElseThrow())
        + " TTLs.";
  }

  private static double share(long part, long whole) {
    return whole == 0 ? 1 : (double) part / (double) whole;
  }
}
