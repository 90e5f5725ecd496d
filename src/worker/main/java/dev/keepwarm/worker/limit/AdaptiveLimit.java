package dev.keepwarm.worker.limit;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.OriginSlots;
import dev.keepwarm.core.store.Slot;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Times one worker's calls to an origin, and keeps its slots to the fleet's limit. It does nothing
 * while the origin is idle. Any thread may call it.
 */
public final class AdaptiveLimit {
  private static final Logger log = LoggerFactory.getLogger(AdaptiveLimit.class);
  private static final Duration TICK = ofMillis(50);
  private static final long POST_MS = 1_000;

  /** A tick that is so late means that the worker was paused, which says nothing of the origin. */
  private static final long PAUSE_MS = 400;

  /** With no call for so long, the limit is the ceiling again. */
  private static final long IDLE_MS = 10_000;

  /** A call that is being timed. Only the first ending counts. */
  public interface Timing {
    Timing NONE = ending -> {};

    void end(Ending ending);
  }

  private final String origin;
  private final int ceiling;
  private final OriginSlots slots;
  private final LimitBoard board;
  private final Scheduler scheduler;
  private final MeterRegistry meters;
  private final Throttle notices = new Throttle();

  @GuardedBy("this")
  private final LimitSearch search;

  @GuardedBy("this")
  private Round round;

  /**
   * The lesser of the last two rounds', as one that spans a change is wider than the origin's own.
   */
  @GuardedBy("this")
  private double spread;

  @GuardedBy("this")
  private double lastSpread;

  @GuardedBy("this")
  private boolean ticking;

  @GuardedBy("this")
  private boolean leads = true;

  @GuardedBy("this")
  private long tickedAt;

  @GuardedBy("this")
  private long busyAt;

  @GuardedBy("this")
  private long postedAt;

  public AdaptiveLimit(
      OriginLimits limits,
      OriginSlots slots,
      LimitBoard board,
      Scheduler scheduler,
      MeterRegistry meters) {
    origin = limits.origin();
    ceiling = limits.maxConcurrency();
    this.slots = slots;
    this.board = board;
    this.scheduler = scheduler;
    this.meters = meters;
    search = new LimitSearch(ceiling, NANOSECONDS.toMillis(scheduler.nanos()));
    round = new Round(search.limit().slots(), 0, scheduler.nanos());
    postedAt = scheduler.nanos() - MILLISECONDS.toNanos(POST_MS);
    slots.capAt(round.limit);
  }

  /** The stages of the start are no fall, and show as the ceiling. */
  public synchronized Limit inForce() {
    return search.limit().cause() == Limit.Cause.START
        ? new Limit(ceiling, null, "")
        : search.limit();
  }

  /**
   * As {@link OriginSlots#take}. A worker that only waits must learn the fleet's limit too, or its
   * own first one would keep it from a busy origin for good.
   */
  public CompletableFuture<Slot> take(OriginLimits limits, long deadline) {
    wake();
    return slots.take(limits, deadline);
  }

  private synchronized void wake() {
    busyAt = scheduler.nanos();
    if (!ticking) {
      ticking = true;
      tickedAt = busyAt;
      scheduler.after(TICK, this::tick);
    }
  }

  public synchronized Timing begin() {
    wake();
    Round.Call call = round.begin(slots.heldByFleet(), busyAt);
    return call == null ? Timing.NONE : ending -> end(call, ending);
  }

  private synchronized void end(Round.Call call, Ending ending) {
    call.end(ending, scheduler.nanos());
  }

  private void tick() {
    Limit own = judge();
    if (own != null) {
      Futures.detach(board.offer(own).thenAccept(this::heed));
    }
  }

  /** Returns the limit if it is to be posted. */
  private synchronized @Nullable Limit judge() {
    long now = scheduler.nanos();
    Limit before = search.limit();
    busyAt = slots.held() > 0 ? now : busyAt;
    ticking = scheduler.millisSince(busyAt) < IDLE_MS;
    boolean isOver = round.isOver(now);
    Level level = leads ? round.level(now) : null;
    if (!ticking) {
      search.adopt(before.at(ceiling));
      isOver = true;
    } else if (scheduler.millisSince(tickedAt) > PAUSE_MS || (isOver && level == null)) {
      search.onVoid();
      isOver = true;
    } else if (level != null && isOver) {
      spread = before.cause() == Limit.Cause.START ? 0 : Math.min(lastSpread, level.spread());
      lastSpread = level.spread();
      search.onRound(level, NANOSECONDS.toMillis(now));
      log.debug("Origin {}: after {} the limit is {}", origin, level, search.limit());
    } else if (level != null) {
      search.onUnfinished(level, round.longestMs(now));
    }
    Limit after = search.limit();
    slots.capAt(leads ? after.slots() : ceiling);
    // The calls that fill new slots meet fewer others than the rest will. The start cannot wait for
    // those.
    boolean settles = after.slots() > round.limit && after.cause() != Limit.Cause.START;
    round = isOver ? new Round(after.slots(), spread, now + (settles ? TICK.toNanos() : 0)) : round;
    if (after.slots() < before.slots()) {
      meters
          .counter(
              "keepwarm.origin.limit.falls",
              "origin",
              origin,
              "cause",
              requireNonNull(after.cause()).label())
          .increment();
    }
    if (isLowered(after) && !isLowered(before) && notices.allow()) {
      log.info(
          "The limit of origin {} is lowered to {}: {}", origin, after.slots(), after.reason());
    }
    tickedAt = now;
    if (ticking) {
      scheduler.after(TICK, this::tick);
    }
    // An idle leader lets its lease run out, so that a busy worker takes over.
    if (scheduler.millisSince(busyAt) > POST_MS
        || (after.equals(before) && scheduler.millisSince(postedAt) < POST_MS)) {
      return null;
    }
    postedAt = now;
    return after;
  }

  private static boolean isLowered(Limit limit) {
    return limit.cause() != null
        && limit.cause() != Limit.Cause.START
        && limit.cause() != Limit.Cause.TRIAL;
  }

  private synchronized void heed(Optional<Limit> leaders) {
    boolean led = leads;
    leads = leaders.isEmpty();
    leaders.ifPresent(search::adopt);
    // Redis holds a follower to the leader's limit, with no delay.
    slots.capAt(leads ? search.limit().slots() : ceiling);
    if (led != leads) {
      round = new Round(search.limit().slots(), spread, scheduler.nanos());
    }
  }
}
