package dev.keepwarm.worker.renewal;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.store.KnownValues;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Picks the renewals of one cache that are real loads, at least one in each TTL, and judges the
 * differences that they find.
 */
final class Audits {
  private static final int ONE_IN = 1_000;
  private static final int MAX_SUSPECTS = 100;

  /** A load that found other bytes on the same basis, and when it ended. */
  private record Suspect(KnownValues.Known value, long at) {}

  private final KnownValues values;
  private final Clock clock;
  private final long ttlMs;
  private final BlockingQueue<Suspect> suspects = new ArrayBlockingQueue<>(MAX_SUSPECTS);
  private int sinceLast;
  private long lastAt;

  Audits(KnownValues values, long ttlMs, Clock clock) {
    this.values = values;
    this.ttlMs = ttlMs;
    this.clock = clock;
    lastAt = clock.nanos();
  }

  /** Counts a renewal, and returns whether it is to be a load. */
  synchronized boolean picksNext() {
    if (passesNext()) {
      return false;
    }
    sinceLast = 0;
    lastAt = clock.nanos();
    return true;
  }

  /** Counts a renewal only if it is not to be a load, and returns whether it did. */
  synchronized boolean passesNext() {
    boolean passes = sinceLast + 1 < ONE_IN && clock.millisSince(lastAt) < ttlMs;
    sinceLast += passes ? 1 : 0;
    return passes;
  }

  /**
   * Its load has replaced this value with another. The change may be on its way through the feed.
   */
  void differed(KnownValues.Known old, long now) {
    Futures.detach(
        values
            .find(old.key())
            .thenAccept(
                found ->
                    found
                        .filter(value -> value.note().basis().equals(old.note().basis()))
                        .ifPresent(value -> suspects.offer(new Suspect(value, now)))));
  }

  /**
   * Passes on the keys whose new values no change has removed, though all on that basis up to this
   * time have come.
   */
  void judge(long provenAt, Predicate<String> basisHolds, Consumer<String> unexplained) {
    for (Suspect next = suspects.peek();
        next != null && next.at() < provenAt;
        next = suspects.peek()) {
      KnownValues.Known value = suspects.remove().value();
      if (basisHolds.test(value.note().basis())) {
        Futures.detach(
            values
                .find(value.key())
                .thenAccept(
                    found ->
                        found
                            .filter(still -> still.note().load() == value.note().load())
                            .ifPresent(still -> unexplained.accept(still.key()))));
      }
    }
  }
}
