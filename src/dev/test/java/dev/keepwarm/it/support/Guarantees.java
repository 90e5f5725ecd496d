package dev.keepwarm.it.support;

import static java.util.Comparator.comparingLong;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * One checker for each of the six guarantees. Each throws an {@link AssertionError} with the
 * evidence.
 */
public final class Guarantees {
  /** From a lock to its call's start, or from a call's end to its write, on a busy machine. */
  private static final long SLACK = SECONDS.toNanos(1);

  /** By how much two means differ by chance, as each side's values expire at other moments. */
  private static final double NOISE_MS = 20;

  private Guarantees() {}

  /** No read of these keys that began after this time waited. */
  public static void warm(History history, Collection<String> keys, long since) {
    List<History.Read> reads =
        history.reads.stream()
            .filter(read -> read.start() >= since && keys.contains(read.key()))
            .toList();
    assertThat(reads).as("Warm: reads to judge").isNotEmpty();
    none("Warm: reads that waited", reads.stream().filter(History.Read::waited));
  }

  /**
   * A key's loads never overlap, and a stored value is not rebuilt again within {@code minLife}.
   */
  public static void singleFlight(History history, Duration minLife) {
    Map<String, List<History.Call>> byKey = new HashMap<>();
    history.calls.stream()
        .filter(call -> !call.hung())
        .sorted(comparingLong(History.Call::start))
        .forEach(
            call ->
                call.keys()
                    .forEach(
                        key -> byKey.computeIfAbsent(key, unused -> new ArrayList<>()).add(call)));
    byKey.forEach(
        (key, calls) -> {
          for (int i = 1; i < calls.size(); i++) {
            History.Call first = calls.get(i - 1);
            History.Call second = calls.get(i);
            // Nothing is stored for a key that a batch's rows leave out, until it has been asked
            // for again.
            boolean stored =
                first.answered() && !(first.byFleet() && first.leftOut().contains(key));
            long earliest = first.end() + (stored ? minLife.toNanos() : 0);
            if (second.start() < earliest
                && !fenced(history, key, first.start() - SLACK, second.start())) {
              throw new AssertionError(
                  "Single flight: " + key + " was loaded by " + first + " and again by " + second);
            }
          }
        });
  }

  private static boolean fenced(History history, String key, long from, long to) {
    return history.lapses.stream().anyMatch(lapse -> lapse.start() <= to && lapse.end() >= from)
        || history.invalidations.stream()
            .anyMatch(each -> each.key().equals(key) && each.start() <= to && each.end() >= from);
  }

  /**
   * A read that began after an invalidation, and after its allowance for a near cache or a grace,
   * has that version or a later one, of its own key.
   */
  public static void noStaleWrite(History history) {
    Map<String, List<History.Invalidation>> byKey =
        history.invalidations.stream().collect(groupingBy(History.Invalidation::key));
    none(
        "No stale write: reads of an old value",
        history.reads.stream()
            .filter(read -> read.value() != null)
            .filter(
                read ->
                    !read.value().key().equals(read.key())
                        || byKey.getOrDefault(read.key(), List.of()).stream()
                            .anyMatch(
                                each ->
                                    each.end() + read.allowance().toNanos() < read.start()
                                        && read.value().version() < each.version())));
  }

  /** No value was served longer after its load than TTL, jitter and stale window together. */
  public static void boundedAge(History history, Duration limit) {
    none(
        "Bounded age: reads of too old a value",
        history.reads.stream()
            .filter(
                read ->
                    read.value() != null
                        && read.start() - history.callsById.get(read.value().call()).end()
                            > limit.toNanos() + SLACK));
  }

  /** What the reads of some keys cost their callers and their origin. */
  public record Cost(long reads, long failed, double meanMs, long loads) {
    public static Cost of(History history, Collection<String> keys) {
      List<History.Read> reads =
          history.reads.stream().filter(read -> keys.contains(read.key())).toList();
      return new Cost(
          reads.size(),
          reads.stream().filter(read -> read.error() != null).count(),
          reads.stream().mapToLong(read -> read.end() - read.start()).average().orElse(0) / 1e6,
          history.calls.stream()
              .flatMap(call -> call.keys().stream())
              .filter(keys::contains)
              .count());
    }
  }

  /**
   * Under the same traffic and the same fault, Keepwarm did no worse than a lock alone, but for the
   * guarantee's two trades. Rebuilding ahead can double the loads. A read that cannot use Redis may
   * take a quarter of a load longer.
   *
   * @param unlocked how many of Keepwarm's reads could not use Redis
   */
  public static void neverWorse(Cost keepwarm, Cost lock, Duration load, long unlocked) {
    String both = keepwarm + " against a lock's " + lock;
    assertThat(Math.min(keepwarm.reads(), lock.reads()))
        .as("Never worse: reads to judge")
        .isPositive();
    assertThat(keepwarm.failed())
        .as("Never worse: failures, " + both)
        .isLessThanOrEqualTo(lock.failed());
    assertThat(keepwarm.loads())
        .as("Never worse: loads, " + both)
        .isLessThanOrEqualTo(2 * lock.loads() + 4);
    double tradedMs = (double) load.toMillis() / 4 * (double) unlocked / (double) keepwarm.reads();
    assertThat(keepwarm.meanMs())
        .as("Never worse: mean time, " + both)
        .isLessThanOrEqualTo(lock.meanMs() + tradedMs + NOISE_MS);
  }

  /** Every read was answered, within its timeout. */
  public static void answered(History history, Duration readTimeout) {
    assertThat(history.reads).as("Never worse: reads to judge").isNotEmpty();
    none(
        "Never worse: reads that failed or overran",
        history.reads.stream()
            .filter(
                read ->
                    read.error() != null
                        || read.end() - read.start() > readTimeout.toNanos() + SLACK));
  }

  /**
   * These calls kept within an origin's limits, and none was for a key that had been unread for
   * three TTLs. For a second after a flush, twice as many may run at once.
   */
  public static void boundedCost(
      History history,
      Predicate<History.Call> counted,
      int maxConcurrency,
      double maxPerSecond,
      Duration ttl) {
    List<History.Call> calls =
        history.calls.stream().filter(counted).sorted(comparingLong(History.Call::start)).toList();
    assertThat(
            peakConcurrency(calls.stream().filter(call -> !followsFlush(history, call)).toList()))
        .as("Bounded cost: concurrent calls")
        .isLessThanOrEqualTo(maxConcurrency);
    assertThat(peakConcurrency(calls))
        .as("Bounded cost: concurrent calls after a flush")
        .isLessThanOrEqualTo(2 * maxConcurrency);
    // Calls are spaced where they start. On the way to the origin they can bunch up a little.
    int inTwoSeconds = (int) Math.ceil(2.5 * maxPerSecond) + 1;
    for (int i = 0; maxPerSecond > 0 && i + inTwoSeconds < calls.size(); i++) {
      assertThat(calls.get(i + inTwoSeconds).start() - calls.get(i).start())
          .as("Bounded cost: nanoseconds for %d calls", inTwoSeconds)
          .isGreaterThan(SECONDS.toNanos(2));
    }
    Map<String, Long> lastRead =
        history.reads.stream().collect(toMap(History.Read::key, History.Read::end, Math::max));
    none(
        "Bounded cost: loads of unread keys",
        calls.stream()
            .filter(
                call ->
                    call.keys().stream()
                        .anyMatch(
                            key ->
                                lastRead.containsKey(key)
                                    && call.start() - lastRead.get(key)
                                        > 3 * ttl.toNanos() + SLACK)));
  }

  private static boolean followsFlush(History history, History.Call call) {
    return history.flushes.stream()
        .anyMatch(flush -> call.start() >= flush && call.start() - flush < SECONDS.toNanos(1));
  }

  public static int peakConcurrency(Collection<History.Call> calls) {
    NavigableMap<Long, Integer> changes = new TreeMap<>();
    calls.stream()
        .filter(call -> !call.hung())
        .forEach(
            call -> {
              changes.merge(call.start(), 1, Integer::sum);
              changes.merge(call.end(), -1, Integer::sum);
            });
    int running = 0;
    int peak = 0;
    for (int change : changes.values()) {
      running += change;
      peak = Math.max(peak, running);
    }
    return peak;
  }

  private static void none(String what, Stream<?> violations) {
    List<?> all = violations.toList();
    if (!all.isEmpty()) {
      throw new AssertionError(
          what + ": " + all.size() + ", such as " + all.subList(0, Math.min(3, all.size())));
    }
  }
}
