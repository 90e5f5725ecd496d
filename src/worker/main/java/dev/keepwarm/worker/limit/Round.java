package dev.keepwarm.worker.limit;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/**
 * The calls that began in one short time under one limit. It is judged when all have ended, as the
 * quick ones end first. Its owner guards it.
 */
final class Round {
  private static final long SHORTEST_MS = 100;
  private static final long LONGEST_MS = 3_000;
  private static final int MAX_CALLS = 2_000;

  /** Added to each time, so that a millisecond more on a quick call is no slowdown. */
  private static final double SLACK_MS = 5;

  /** One of its calls. */
  final class Call {
    private final long beganAt;
    private long endedAt;
    private @Nullable Ending ending;

    private Call(long beganAt) {
      this.beganAt = beganAt;
    }

    void end(Ending how, long now) {
      if (ending == null) {
        ending = how;
        endedAt = now;
        failures += how == Ending.FAILED ? 1 : 0;
        isAnswered |= how == Ending.ANSWERED;
      }
    }

    private double millis(long now) {
      return ((ending == null ? now : endedAt) - beganAt) / 1e6;
    }
  }

  final int limit;

  private final int size;
  private final long opensAt;
  private final List<Call> calls = new ArrayList<>();
  private int concurrency;
  private int failures;
  private boolean isAnswered;

  /**
   * The wider the spread of the last one's times, the more calls it waits for. It takes none before
   * {@code opensAt}.
   */
  Round(int limit, double lastSpread, long opensAt) {
    this.opensAt = opensAt;
    this.limit = limit;
    size =
        (int)
            Math.max(
                Math.min(8, Math.max(4, limit)), Math.min(400, Math.pow(lastSpread / 0.07, 2)));
  }

  /** Null if it has all the calls that it needs, or those of a higher limit are still running. */
  @Nullable Call begin(int running, long now) {
    if (now - opensAt < 0 || isFull(now) || running > limit + limit / 4 + 1) {
      return null;
    }
    concurrency = Math.max(concurrency, Math.max(1, Math.min(limit, running)));
    calls.add(new Call(now));
    return calls.get(calls.size() - 1);
  }

  /** Of one call, so far. */
  long longestMs(long now) {
    return (long) calls.stream().mapToDouble(call -> call.millis(now)).max().orElse(0);
  }

  private long ageMs(long now) {
    return calls.isEmpty() ? 0 : NANOSECONDS.toMillis(now - calls.get(0).beganAt);
  }

  /** Quick failures alone do not fill it. */
  private boolean isFull(long now) {
    return ageMs(now)
            >= (calls.size() >= size && (failures == 0 || isAnswered) ? SHORTEST_MS : LONGEST_MS)
        || calls.size() >= MAX_CALLS;
  }

  boolean isOver(long now) {
    return isFull(now) && calls.stream().allMatch(call -> call.ending != null);
  }

  /**
   * A call that is still running counts as if it ended now. Null if no call has been answered or
   * has timed out.
   */
  @Nullable Level level(long now) {
    double[] times =
        calls.stream()
            .filter(call -> call.ending != Ending.FAILED && call.ending != Ending.UNTELLING)
            .mapToDouble(call -> call.millis(now))
            .toArray();
    if (times.length == 0) {
      return null;
    }
    double mean = DoubleStream.of(times).map(ms -> Math.log(ms + SLACK_MS)).average().orElseThrow();
    double squares =
        DoubleStream.of(times).map(ms -> Math.pow(Math.log(ms + SLACK_MS) - mean, 2)).sum();
    double answering = DoubleStream.of(times).sum();
    double failing =
        calls.stream()
            .filter(call -> call.ending == Ending.FAILED)
            .mapToDouble(call -> call.millis(now))
            .sum();
    double failedShare = (double) failures / (failures + times.length);
    return new Level(
        limit,
        concurrency,
        mean + Math.log1p(failing / (answering + SLACK_MS)),
        Math.sqrt(squares / Math.max(1, times.length - 1)),
        times.length,
        DoubleStream.of(times).average().orElseThrow(),
        failedShare,
        2 * calls.stream().filter(call -> call.ending == Ending.TIMED_OUT).count() > times.length);
  }
}
