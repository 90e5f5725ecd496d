package dev.keepwarm.core.store;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toMap;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Clock;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * Comes back to this process's invalidations once a database's replicas have had time to catch up,
 * as a load that followed one at once may have read the old rows again.
 */
public final class Rechecks {
  /** How far behind a replica is taken to be. */
  public static final Duration LAG = ofSeconds(2);

  static final Duration PERIOD = ofMillis(250);

  private static final int MAX_WAITING = 100_000;
  private static final int ATTEMPTS = 30;

  /** Completes with whether it is done, or else is to be made again. */
  public interface Step {
    CompletableFuture<Boolean> make();
  }

  private record Waiting(long since, int attempts, Step step) {}

  private final Clock clock;

  /** The oldest first. */
  @GuardedBy("this")
  private final Map<String, Waiting> waiting = new LinkedHashMap<>();

  Rechecks(Clock clock) {
    this.clock = clock;
  }

  /** Returns false if there is no room. A later invalidation moves its recheck. */
  synchronized boolean book(String name, boolean evenIfFull, Step step) {
    waiting.remove(name);
    boolean hasRoom = evenIfFull || waiting.size() < MAX_WAITING;
    if (hasRoom) {
      waiting.put(name, new Waiting(clock.nanos(), 1, step));
    }
    return hasRoom;
  }

  synchronized void cancel(String name) {
    waiting.remove(name);
  }

  void makeDue() {
    takeDue()
        .forEach(
            (name, due) ->
                Futures.whenDone(
                    completedFuture(due.step()).thenCompose(Step::make),
                    (done, error) -> {
                      if (!Objects.equals(done, true)) {
                        retry(name, due);
                      }
                    }));
  }

  private synchronized void retry(String name, Waiting made) {
    if (made.attempts() < ATTEMPTS) {
      waiting.putIfAbsent(name, new Waiting(clock.nanos(), made.attempts() + 1, made.step()));
    }
  }

  private synchronized Map<String, Waiting> takeDue() {
    Map<String, Waiting> due =
        waiting.entrySet().stream()
            .takeWhile(each -> clock.millisSince(each.getValue().since()) >= LAG.toMillis())
            .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
    due.keySet().forEach(waiting::remove);
    return due;
  }
}
