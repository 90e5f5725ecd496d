package dev.keepwarm.feed;

import static java.time.Duration.ofMillis;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.feed.board.Board;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One process's part in following one database. It reads while it has the lease. A reader that is
 * replaced, for whatever reason, reads on until its successor covers the caches.
 */
public final class Feed {
  private static final Logger log = LoggerFactory.getLogger(Feed.class);
  private static final Duration TICK = ofMillis(250);
  private static final long RETRY_MS = 1_000;
  private static final long LONGEST_FAREWELL_MS = 10_000;

  interface Readers {
    Reading start(String id, Subscription subscription);
  }

  private record Own(String id, Subscription subscription, Reading reading) {}

  private final String database;
  private final Leases leases;
  private final Readers readers;
  private final Scheduler scheduler;
  private final Scheduler.Alarm ticks;
  private final Throttle warnings = new Throttle();
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
  private final List<CompletableFuture<?>> retiring = new ArrayList<>();
  private Subscription wanted;
  private String candidate = newId();
  private @Nullable Own current;
  private @Nullable Own leaving;
  private @Nullable String failure;
  private long failedAt;
  private @Nullable Long closingAt;
  private boolean asking;

  public static Feed start(
      String database, Subscription first, Leases leases, Scheduler scheduler) {
    String origin = "origin " + database;
    return new Feed(
        origin,
        first,
        leases,
        (id, subscription) ->
            ReaderThread.start(
                origin, subscription.log(), new Reader(id, subscription.followers(), scheduler)),
        scheduler);
  }

  /** One whose reader follows what loads have wished for on this board, and writes to it. */
  public static Feed start(
      String database,
      String version,
      ChangeLog.Opener log,
      Board board,
      Leases leases,
      Scheduler scheduler) {
    return new Feed(
        database,
        new Subscription(version, version, log, List.of()),
        leases,
        (id, subscription) ->
            ReaderThread.start(database, log, new BoardReader(id, board, scheduler)),
        scheduler);
  }

  Feed(String database, Subscription first, Leases leases, Readers readers, Scheduler scheduler) {
    this.database = database;
    this.leases = leases;
    this.readers = readers;
    this.scheduler = scheduler;
    wanted = first;
    ticks = scheduler.every(TICK, this::tick);
    scheduler.after(Duration.ZERO, this::tick);
  }

  private static String newId() {
    return Text.stamp(UUID.randomUUID());
  }

  public synchronized void want(Subscription subscription) {
    wanted = subscription;
  }

  private synchronized void tick() {
    review();
    if (closingAt != null
        && (leaving == null || scheduler.millisSince(closingAt) > LONGEST_FAREWELL_MS)) {
      finish();
      return;
    }
    if (asking) {
      return;
    }
    boolean stands =
        closingAt == null && (failure == null || scheduler.millisSince(failedAt) >= RETRY_MS);
    Leases.Intent intent =
        current != null && current.reading().isCovering()
            ? Leases.Intent.READ
            : current != null || stands ? Leases.Intent.WAIT : Leases.Intent.LOOK;
    Subscription asked = wanted;
    String id = current == null ? candidate : current.id();
    asking = true;
    Futures.whenDone(
        leases.ask(asked.version(), id, intent), (lease, error) -> answered(asked, id, lease));
  }

  /** Lets go of a reader that has failed, or is no longer the right one. */
  private void review() {
    if (leaving != null && leaving.reading().failure() != null) {
      leaving = null;
    }
    Own own = current;
    if (own == null) {
      return;
    }
    String cause = own.reading().failure();
    if (cause != null) {
      current = null;
      failure = cause;
      failedAt = scheduler.nanos();
      release(own);
      if (warnings.allow()) {
        log.warn(
            "The tables of {} are not followed, so until they are, a change may show only when a value expires: {}",
            database,
            cause);
      }
    } else if (closingAt != null
        || own.reading().needsSuccessor()
        || !own.subscription().id().equals(wanted.id())) {
      stepDown(own);
    } else if (own.reading().isCovering()) {
      failure = null;
    }
  }

  private void stepDown(Own own) {
    current = null;
    // Another version's lease runs out by itself, by when the others have left that version too.
    if (own.subscription().version().equals(wanted.version())) {
      release(own);
    }
    if (leaving == null || own.reading().isCovering()) {
      dismiss();
      leaving = own;
      own.reading().hurry();
    } else {
      retire(own);
    }
  }

  private void release(Own own) {
    Futures.detach(leases.ask(own.subscription().version(), own.id(), Leases.Intent.LEAVE));
  }

  private synchronized void answered(Subscription asked, String id, Leases.@Nullable Lease lease) {
    asking = false;
    if (lease == null || !asked.id().equals(wanted.id()) || closed.isDone()) {
      return;
    }
    if (current == null && closingAt == null && lease.holder().equals(candidate)) {
      current = new Own(candidate, asked, readers.start(candidate, asked));
      candidate = newId();
    } else if (current != null && current.id().equals(id) && !lease.holder().equals(id)) {
      stepDown(current);
    }
    boolean isReplaced =
        lease.covering() && (leaving == null || !lease.holder().equals(leaving.id()));
    if (isReplaced) {
      failure = null;
    }
    if (closingAt != null && (isReplaced || (lease.holder().isEmpty() && !lease.wanted()))) {
      finish();
    } else if (isReplaced) {
      dismiss();
    }
  }

  private void dismiss() {
    if (leaving != null) {
      retire(leaving);
      leaving = null;
    }
  }

  private void retire(Own own) {
    retiring.removeIf(CompletableFuture::isDone);
    retiring.add(own.reading().retire());
  }

  private void finish() {
    ticks.cancel();
    dismiss();
    Futures.whenDone(Futures.all(retiring), (done, error) -> closed.complete(true));
  }

  /** Why this process's last reader has failed; null once any reader works again. */
  public synchronized @Nullable String failure() {
    return failure;
  }

  /** By cache, why its changes do not all arrive, as far as this process knows. */
  public synchronized Map<String, List<String>> faults() {
    String cause = failure;
    if (cause != null) {
      return wanted.followers().stream().collect(toMap(Follower::name, each -> List.of(cause)));
    }
    return current == null ? Map.of() : current.reading().faults();
  }

  /** Completes within seconds, once another process has taken over, or none will. */
  public synchronized CompletableFuture<?> close() {
    if (closingAt == null) {
      closingAt = scheduler.nanos();
      tick();
    }
    return closed;
  }
}
