package dev.keepwarm.worker.status;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.worker.records.Problem;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * Makes the workers' reports into the list that people read: each problem once, with its caches,
 * and causes before effects.
 */
final class ProblemList {
  private static final List<String> ORDER =
      Stream.of(Problem.Kind.values()).map(Problem.Kind::label).toList();

  private static final int MANY = 3;
  private static final int NAMED = 5;

  private static final Comparator<Problem> OLDEST_FIRST =
      Comparator.<Problem>comparingLong(
              problem -> requireNonNullElse(problem.since(), Long.MAX_VALUE))
          .thenComparing(Problem::subject);

  private ProblemList() {}

  /** {@code origins} gives each cache's. */
  static List<Problem> of(List<Problem> reports, Map<String, String> origins) {
    List<Problem> all =
        reports.stream()
            .collect(toMap(Problem::id, problem -> problem, BinaryOperator.minBy(OLDEST_FIRST)))
            .values()
            .stream()
            .map(problem -> problem.affecting(cachesOf(problem, origins)))
            .toList();
    Map<String, List<Problem>> groups =
        withoutEffects(all).stream()
            .collect(
                groupingBy(
                    problem ->
                        problem.is(Problem.Trait.SHARED) && origins.containsKey(problem.subject())
                            ? problem.kind()
                                + " "
                                + origins.get(problem.subject())
                                + " "
                                + errorOf(problem)
                            : problem.id()));
    return groups.values().stream()
        .flatMap(
            alike ->
                alike.size() < MANY
                    ? alike.stream()
                    : Stream.of(merged(alike, requireNonNull(origins.get(alike.get(0).subject())))))
        .sorted(
            Comparator.<Problem>comparingInt(problem -> ORDER.indexOf(problem.kind()))
                .thenComparing(Problem::subject))
        .toList();
  }

  private static List<Problem> withoutEffects(List<Problem> all) {
    return all.stream()
        .filter(problem -> all.stream().noneMatch(cause -> cause.explains(problem)))
        .toList();
  }

  /** What went wrong, less the names and numbers that differ between caches. */
  private static String errorOf(Problem problem) {
    return StringUtils.substringAfter(
        problem
            .cause()
            .replaceAll(
                "\"(?:[^\"\\\\]|\\\\.)*+\"|the circuit breaker of origin \\S+ is open: |\\d+", ""),
        ": ");
  }

  private static List<String> cachesOf(Problem problem, Map<String, String> origins) {
    if (Problem.Kind.ORIGIN.matches(problem)) {
      return origins.keySet().stream()
          .filter(cache -> problem.subject().equals(origins.get(cache)))
          .sorted()
          .toList();
    }
    return problem.is(Problem.Trait.OF_A_CACHE) && origins.containsKey(problem.subject())
        ? List.of(problem.subject())
        : problem.caches();
  }

  static String named(List<String> caches) {
    return caches.stream().limit(NAMED).collect(joining(", "))
        + (caches.size() > NAMED ? " and others" : "");
  }

  private static Problem merged(List<Problem> alike, String origin) {
    Problem first = Collections.min(alike, OLDEST_FIRST);
    List<String> caches = alike.stream().map(Problem::subject).sorted().toList();
    return new Problem(
        first.kind(),
        origin,
        first.cause()
            + ". The same goes for "
            + caches.size()
            + " caches of origin "
            + origin
            + " in all: "
            + named(caches),
        first.since(),
        first.runbook(),
        alike.stream().allMatch(each -> Objects.equals(each.owner(), first.owner()))
            ? first.owner()
            : null,
        caches);
  }
}
