package dev.keepwarm.feed;

import static java.time.Duration.ofMillis;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.feed.index.Effects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs one kind of clearing, one at a time. The first starts at once. The rest after each is in
 * proportion to what it cost Redis and will cost the origin, and stands for all that is asked for
 * meanwhile.
 */
final class Pacer {
  private static final long MAX_REST_MS = 30_000;
  private static final long REST_PER_KEY_MS = 5;

  /** So scans take at most a quarter of the time, and a value outlives the load that gave it. */
  private static final int REST_PER_DURATION = 3;

  /** What is asked for. It covers the changes after {@code since}. */
  private static final class Round {
    final CompletableFuture<Boolean> done = new CompletableFuture<>();
    Effects.Clearing how = Effects.Clearing.NONE;
    Mark since;
    LongConsumer count;

    Round(Mark since, LongConsumer count) {
      this.since = since;
      this.count = count;
    }
  }

  private final Attempts attempts;
  private final long leastRestMs;
  private final LongSupplier loadMs;
  private final Function<Effects.Clearing, CompletableFuture<Long>> action;
  private @Nullable Round waiting;
  private @Nullable Round running;
  private Effects.Clearing last = Effects.Clearing.AT_ONCE;
  private Scheduler.@Nullable Alarm rest;

  Pacer(
      Attempts attempts,
      long leastRestMs,
      LongSupplier loadMs,
      Function<Effects.Clearing, CompletableFuture<Long>> action) {
    this.attempts = attempts;
    this.leastRestMs = leastRestMs;
    this.loadMs = loadMs;
    this.action = action;
  }

  /** Completes when a round that began later has ended. {@code count} hears of its keys. */
  synchronized CompletableFuture<?> request(Effects.Clearing how, Mark since, LongConsumer count) {
    Round round = waiting == null ? new Round(since, count) : waiting;
    waiting = round;
    round.how = round.how.or(how);
    round.since = round.since.orEarlier(since);
    startIfDue();
    return round.done;
  }

  /** Ends its rest. */
  synchronized void hurry() {
    if (rest != null) {
      rest.cancel();
      rest = null;
    }
    startIfDue();
  }

  /** Whether the round of this request has yet to begin. */
  @SuppressWarnings("ReferenceEquality")
  synchronized boolean isWaiting(@Nullable CompletableFuture<?> request) {
    return waiting != null && waiting.done == request;
  }

  /** The last heartbeat before anything that it owes. */
  synchronized Mark appliedUntil(Mark latest) {
    return latest
        .orEarlier(waiting == null ? null : waiting.since)
        .orEarlier(running == null ? null : running.since);
  }

  private void startIfDue() {
    Round round = waiting;
    // Its rest is from more of the same, and not from a gap or from values that must go sooner.
    if (round == null
        || running != null
        || (rest != null && round.how.compareTo(last) <= 0 && !round.since.equals(Mark.NONE))) {
      return;
    }
    Optional.ofNullable(rest).ifPresent(Scheduler.Alarm::cancel);
    rest = null;
    last = round.how;
    waiting = null;
    running = round;
    long startedAt = attempts.scheduler.nanos();
    Futures.detach(
        attempts
            .untilDone(() -> action.apply(round.how))
            .thenAccept(keys -> finish(round, keys, attempts.scheduler.millisSince(startedAt))));
  }

  private void finish(Round round, long keys, long tookMs) {
    round.count.accept(keys);
    long restMs =
        Math.max(
            keys * REST_PER_KEY_MS,
            Math.max(tookMs, keys == 0 ? 0 : loadMs.getAsLong()) * REST_PER_DURATION);
    synchronized (this) {
      running = null;
      rest =
          attempts.scheduler.after(
              ofMillis(Math.max(leastRestMs, Math.min(MAX_REST_MS, restMs))), this::hurry);
      startIfDue();
    }
    round.done.complete(true);
  }
}
