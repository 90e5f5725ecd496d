package dev.keepwarm.feed.board;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds a writer up until no instance would give a value from before its commit. It takes a ticket,
 * which the feed's reader serves once it has passed that commit on. If that would take long, it
 * bars its tables instead. It uses no connection to the database, and never fails.
 */
public final class CommitWaits {
  private static final Logger log = LoggerFactory.getLogger(CommitWaits.class);
  private static final long PATIENCE_NANOS = MILLISECONDS.toNanos(100);
  private static final long FIRST_PAUSE_NANOS = 400_000;
  private static final long LONGEST_PAUSE_NANOS = 4_000_000;

  /** A reader whose proof is older has missed a heartbeat, and is not waited for. */
  private static final long DOWN_AFTER_MS = 1_200;

  private final Board board;
  private final Clock clock;
  private final Throttle warnings = new Throttle();

  public CommitWaits(Board board) {
    this.board = board;
    clock = board.clock;
  }

  /** {@code altered} says that definitions have changed, of which the feed hears later. */
  public void afterCommit(Predicate<String> mayHaveWritten, boolean altered) {
    // An interrupt must not cut short the promise, and the wait is bounded.
    boolean interrupted = Thread.interrupted();
    long deadline = clock.nanos() + PATIENCE_NANOS;
    try {
      if (clock.millisSince(board.mirror().head().askedAt()) >= Board.FRESH_MS
          && !(board.isReachable() && finishes(board.refresh(), deadline))) {
        board.noteUnposted();
        Futures.detach(board.bar(written(mayHaveWritten), 0));
        return;
      }
      List<String> tables = written(mayHaveWritten);
      if (!tables.isEmpty()) {
        post(tables, altered, deadline);
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private List<String> written(Predicate<String> test) {
    List<String> tables = new ArrayList<>(board.mirror().wished());
    tables.removeIf(test.negate());
    return tables;
  }

  private void post(List<String> tables, boolean altered, long deadline) {
    Mirror.Head head = board.mirror().head();
    boolean waits =
        !altered
            && board.isProven(DOWN_AFTER_MS)
            && head.served() >= head.unserved()
            && tables.stream().anyMatch(this::isFollowed);
    long ticket = waits ? take(deadline) : 0;
    boolean served = ticket > 0 && isServed(ticket, deadline);
    List<String> rest = tables.stream().filter(table -> !served || !isFollowed(table)).toList();
    if (rest.isEmpty()) {
      return;
    }
    if (waits && !served && warnings.allow()) {
      log.warn(
          "A commit did not come through the feed within 100 ms, so every value of its tables is invalidated: {}",
          rest);
    }
    if (!finishes(
        board.bar(rest, served ? 0 : ticket).thenCompose(barred -> board.refresh()),
        clock.nanos() + PATIENCE_NANOS)) {
      board.noteUnposted();
    }
  }

  private boolean isFollowed(String table) {
    return board.mirror().of(table).isFollowed();
  }

  /** Whether every commit so far has reached this process's mirror within this time. */
  public boolean awaitAll(Duration patience) {
    long deadline = clock.nanos() + patience.toNanos();
    long ticket = take(deadline);
    return ticket > 0 && isServed(ticket, deadline);
  }

  /** Zero if Redis gives none in time. */
  private long take(long deadline) {
    CompletableFuture<Long> ticket = board.takeTicket();
    return finishes(ticket, deadline) ? ticket.join() : 0;
  }

  private boolean isServed(long ticket, long deadline) {
    for (long pause = FIRST_PAUSE_NANOS;
        board.mirror().head().served() < ticket;
        pause = Math.min(LONGEST_PAUSE_NANOS, pause * 9 / 8)) {
      LockSupport.parkNanos(Math.min(pause, deadline - clock.nanos()));
      if (clock.nanos() - deadline >= 0 || !finishes(board.refresh(), deadline)) {
        return false;
      }
    }
    return true;
  }

  private boolean finishes(CompletableFuture<?> step, long deadline) {
    try {
      step.get(deadline - clock.nanos(), NANOSECONDS);
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    } catch (ExecutionException | TimeoutException unanswered) {
      return false;
    }
  }
}
