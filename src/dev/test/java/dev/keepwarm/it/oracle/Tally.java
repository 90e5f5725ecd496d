package dev.keepwarm.it.oracle;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A run's counts. */
final class Tally {
  /** The first wrong value of each cache. */
  final List<String> reports = new ArrayList<>();

  long rounds;
  long checks;
  long survivors;
  long hadToChange;
  long raced;
  long loads;
  long excusedAsHidden;
  long excusedAsLeaving;
  long unprovokedGaps;
  long wrong;

  private final long startedAt = System.nanoTime();
  private final Map<String, Integer> rungs = new TreeMap<>();
  private final Map<String, Map<String, Integer>> reasons = new TreeMap<>();
  private int queries;
  private int proven;

  /** Takes the last proofs of one schema's caches. */
  void add(Collection<JsonNode> proofs) {
    for (JsonNode proof : proofs) {
      queries++;
      if (proof.hasNonNull("epoch")) {
        proven++;
      } else {
        note("no epoch", proof.path("obstacle").asText());
      }
      for (JsonNode table : proof.path("tables")) {
        String rung = table.path("rung").asText();
        rungs.merge(rung, 1, Integer::sum);
        if (!rung.equals("rows")) {
          note(rung, table.path("why").asText());
        }
      }
    }
  }

  /** Reasons that differ only in the generated names count as one. */
  private void note(String heading, String reason) {
    String general =
        reason
            .replaceAll(
                "((public|\"?Sales\"?)\\.)?\"?\\b(Order Line |[tT]|view|View )\\d+\\w*\"?", "T")
            .replaceAll("\"?\\b(a|A |q)\\d+\"?", "_")
            .replaceAll("\"?\\b(id|part|ref|refId|alt)\\b\"?|\"order\"", "C");
    reasons.computeIfAbsent(heading, unused -> new TreeMap<>()).merge(general, 1, Integer::sum);
  }

  String summary() {
    double seconds = (System.nanoTime() - startedAt) / 1e9;
    int tables = rungs.values().stream().mapToInt(Integer::intValue).sum();
    StringBuilder text =
        new StringBuilder(
            """
            Queries: %,d, of which %,d have an epoch
            Checks: %,d in %,d rounds and %.0f s, or %,.0f a second
            Checks of values that survived a round: %,d
            Values that had to change: %,d
            Values that were being loaded around the commit that changed them: %,d
            Values loaded on request: %,d
            Old values excused: %,d for a hidden read, and %,d with at most 30 s to live
            Gaps that the test did not cause: %,d
            Wrong values: %,d, in %,d caches
            Tables by rung: %s"""
                .formatted(
                    queries,
                    proven,
                    checks,
                    rounds,
                    seconds,
                    checks / seconds,
                    survivors,
                    hadToChange,
                    raced,
                    loads,
                    excusedAsHidden,
                    excusedAsLeaving,
                    unprovokedGaps,
                    wrong,
                    reports.size(),
                    rungs.entrySet().stream()
                        .map(r -> "%s %.1f%%".formatted(r.getKey(), 100.0 * r.getValue() / tables))
                        .collect(joining(", "))));
    reasons.forEach(
        (heading, counts) -> {
          text.append("\nMost frequent reasons for ").append(heading).append(':');
          counts.entrySet().stream()
              .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
              .limit(8)
              .forEach(each -> text.append("\n%7d  %s".formatted(each.getValue(), each.getKey())));
        });
    return text.toString();
  }
}
