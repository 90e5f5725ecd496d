package dev.keepwarm.worker.status;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.worker.records.Problem;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/**
 * Makes the workers' reports into the list that people read: each problem once, with its caches,
 * and causes before effects.
 */
final class ProblemList {
  private static final List<String> ORDER =
      Stream.of(Problem.Kind.values()).map(Problem.Kind::label).toList();

  /** Their subject is a cache. */
  private static final Set<Problem.Kind> OF_A_CACHE =
      EnumSet.of(
          Problem.Kind.CACHE_UNKNOWN,
          Problem.Kind.FORM,
          Problem.Kind.ORIGIN_READS_CACHE,
          Problem.Kind.NO_ROWS,
          Problem.Kind.TTL,
          Problem.Kind.READERS_DIFFER,
          Problem.Kind.NO_KEYS,
          Problem.Kind.FOLLOW,
          Problem.Kind.AUDIT,
          Problem.Kind.RENEWAL,
          Problem.Kind.MEMORY,
          Problem.Kind.FAILING,
          Problem.Kind.SHEDDING,
          Problem.Kind.MISSED_INVALIDATIONS);

  /** In so many of an origin's caches at once, these are the origin's. */
  private static final Set<Problem.Kind> OF_AN_ORIGIN =
      EnumSet.of(Problem.Kind.FAILING, Problem.Kind.SHEDDING, Problem.Kind.NO_ROWS);

  private static final int MANY = 3;
  private static final int NAMED = 5;

  private static final Comparator<Problem> OLDEST_FIRST =
      Comparator.<Problem>comparingLong(
              problem -> requireNonNullElse(problem.since(), Long.MAX_VALUE))
          .thenComparing(Problem::subject);

  private ProblemList() {}

  /** {@code origins} gives each cache's. */
  static List<Problem> of(List<Problem> reports, Map<String, String> origins) {
    Map<String, List<Problem>> groups =
        reports.stream()
            .collect(toMap(Problem::id, problem -> problem, BinaryOperator.minBy(OLDEST_FIRST)))
            .values()
            .stream()
            .map(problem -> problem.affecting(cachesOf(problem, origins)))
            .collect(
                groupingBy(
                    problem ->
                        isOneOf(OF_AN_ORIGIN, problem) && origins.containsKey(problem.subject())
                            ? problem.kind() + " " + origins.get(problem.subject())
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

  private static boolean isOneOf(Set<Problem.Kind> kinds, Problem problem) {
    return kinds.stream().anyMatch(kind -> kind.matches(problem));
  }

  private static List<String> cachesOf(Problem problem, Map<String, String> origins) {
    if (Problem.Kind.ORIGIN.matches(problem)) {
      return origins.keySet().stream()
          .filter(cache -> problem.subject().equals(origins.get(cache)))
          .sorted()
          .toList();
    }
    return isOneOf(OF_A_CACHE, problem) && origins.containsKey(problem.subject())
        ? List.of(problem.subject())
        : List.of();
  }

  private static Problem merged(List<Problem> alike, String origin) {
    Problem first = Collections.min(alike, OLDEST_FIRST);
    List<String> caches = alike.stream().map(Problem::subject).sorted().toList();
    return new Problem(
        first.kind(),
        origin,
        "Origin "
            + origin
            + " is at fault for "
            + caches.size()
            + " caches ("
            + caches.stream().limit(NAMED).collect(joining(", "))
            + (caches.size() > NAMED ? " and others" : "")
            + "). "
            + first.cause(),
        first.since(),
        first.runbook(),
        alike.stream().allMatch(each -> Objects.equals(each.owner(), first.owner()))
            ? first.owner()
            : null,
        caches);
  }
}
