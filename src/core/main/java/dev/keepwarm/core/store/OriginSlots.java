package dev.keepwarm.core.store;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.model.Scheduler;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Gives out one process's share of an origin's fleet-wide slots.
 *
 * <p>A slot is leased in Redis, so a crashed process's share comes back by itself. One request at a
 * time asks for all the slots that callers are waiting for. While the process holds no more than
 * its fair share, a slot passes from one call to the next with no round trip. If Redis is far away
 * it passes one round trip early, so that the next call has its locks when the last one ends.
 *
 * <p>It never blocks. Its monitor guards its state, and futures are completed outside the monitor.
 */
public final class OriginSlots {
  private static final long MIN_POLL_MS = 2;
  private static final long MAX_POLL_MS = 20;

  /** For how long Redis's last answer is relied on, and so how late a pause can be noticed. */
  private static final long TRUST_NANOS = MILLISECONDS.toNanos(100);

  /** With a shorter round trip, passing slots on early gains nothing. */
  private static final long FAR_NANOS = MILLISECONDS.toNanos(10);

  /** No slot was given: the deadline came first, or else the origin has asked for a pause. */
  public static final class NoSlotException extends Exception {
    private static final long serialVersionUID = 1;
    private final long pausedMs;

    NoSlotException(String origin, long pausedMs) {
      super(
          "origin "
              + origin
              + (pausedMs == 0
                  ? " has no free slot"
                  : " asked for a pause, which ends in " + Text.ofMillis(pausedMs)),
          null,
          false,
          false);
      this.pausedMs = pausedMs;
    }

    public long pausedMs() {
      return pausedMs;
    }
  }

  private record Waiter(OriginLimits limits, long deadline, CompletableFuture<Slot> slot) {}

  private final SlotLedger ledger;
  private final Scheduler scheduler;

  @GuardedBy("this")
  private final Deque<Waiter> waiters = new ArrayDeque<>();

  /** How many calls use each leased token: one, or two while it is handed over early. */
  @GuardedBy("this")
  private final Map<String, Integer> users = new HashMap<>();

  /** The limits that it last asked under, while it may still have a place in Redis's queue. */
  @GuardedBy("this")
  private @Nullable OriginLimits queuedUnder;

  @GuardedBy("this")
  private boolean asking;

  @GuardedBy("this")
  private Scheduler.@Nullable Alarm nextPoll;

  @GuardedBy("this")
  private long pollMs = MIN_POLL_MS;

  @GuardedBy("this")
  private long tokensMade;

  @GuardedBy("this")
  private int contenders = 1;

  @GuardedBy("this")
  private long answeredAt;

  /** As of Redis's last answer. */
  @GuardedBy("this")
  private int limitInForce = Integer.MAX_VALUE;

  @GuardedBy("this")
  private int heldByOthers;

  private volatile int cap = Integer.MAX_VALUE;
  private volatile long roundTripNanos;
  private final Scheduler.Alarm renewals;
  private volatile long pausedUntil;

  public OriginSlots(SlotLedger ledger, Scheduler scheduler) {
    this.ledger = ledger;
    this.scheduler = scheduler;
    pausedUntil = scheduler.nanos();
    renewals = scheduler.every(SlotLedger.LEASE.dividedBy(5), this::renew);
  }

  /** The slots that are still held lapse. */
  public void close() {
    renewals.cancel();
  }

  /**
   * Completes with a slot at its start time. It fails with a {@link NoSlotException}, or with a
   * {@code RedisException} if Redis cannot be asked.
   *
   * @param deadline a reading of the clock's nanos
   */
  public CompletableFuture<Slot> take(OriginLimits limits, long deadline) {
    Waiter waiter = new Waiter(limits, deadline, new CompletableFuture<>());
    synchronized (this) {
      waiters.add(waiter);
      if (nextPoll != null) {
        return waiter.slot();
      }
    }
    poll();
    return waiter.slot();
  }

  /** Keeps the whole fleet away from the origin for so long. */
  public CompletableFuture<?> pause(long millis) {
    pausedUntil = scheduler.nanos() + MILLISECONDS.toNanos(millis);
    return ledger.pause(millis);
  }

  /** How many slots this process holds. */
  public synchronized int held() {
    return users.size();
  }

  /** How many the whole fleet holds, as far as this process knows. */
  public synchronized int heldByFleet() {
    return users.size() + heldByOthers;
  }

  /** Takes no slot while the fleet holds so many, whatever limit is posted. */
  public void capAt(int slots) {
    cap = slots;
  }

  private void poll() {
    long now = scheduler.nanos();
    List<Waiter> late = new ArrayList<>();
    List<String> tokens = new ArrayList<>();
    OriginLimits limits;
    long longestWait;
    synchronized (this) {
      if (asking) {
        return;
      }
      if (nextPoll != null) {
        nextPoll.cancel();
        nextPoll = null;
      }
      while (!waiters.isEmpty() && waiters.element().deadline() - now <= 0) {
        late.add(waiters.remove());
      }
      Waiter first = waiters.peek();
      limits = first == null ? queuedUnder : first.limits().atMost(cap);
      longestWait = first == null ? 0 : first.deadline() - now;
      while (limits != null && tokens.size() < Math.min(waiters.size(), limits.maxConcurrency())) {
        tokens.add(Long.toString(++tokensMade));
      }
      asking = limits != null;
    }
    if (limits != null) {
      Futures.whenDone(
          ledger.take(tokens, limits, ofNanos(longestWait), ofNanos(roundTripNanos)),
          (grant, error) -> {
            if (grant != null && grant.pausedMs() == 0) {
              granted(tokens, grant, limits, now);
            } else {
              refused(
                  tokens,
                  grant == null
                      ? requireNonNull(error)
                      : new NoSlotException(limits.origin(), grant.pausedMs()));
            }
          });
    }
    late.forEach(
        waiter ->
            waiter.slot().completeExceptionally(new NoSlotException(waiter.limits().origin(), 0)));
  }

  private void granted(
      List<String> tokens, SlotLedger.Grant grant, OriginLimits limits, long askedAt) {
    List<Runnable> handOuts = new ArrayList<>();
    long now = scheduler.nanos();
    // It rises slowly, so that a busy moment does not pass for distance.
    roundTripNanos =
        roundTripNanos == 0 ? now - askedAt : Math.min(now - askedAt, roundTripNanos * 11 / 10);
    synchronized (this) {
      asking = false;
      answeredAt = now;
      contenders = grant.contenders();
      limitInForce = grant.limit();
      heldByOthers = Math.max(0, grant.leased() - grant.delays().size() - users.size());
      queuedUnder = grant.delays().size() < tokens.size() ? limits : null;
      pollMs = grant.delays().isEmpty() ? Math.min(pollMs + 1, MAX_POLL_MS) : MIN_POLL_MS;
      Duration rest = queuedUnder == null ? Duration.ZERO : ofMillis(pollMs);
      for (int i = 0; i < grant.delays().size(); i++) {
        Duration delay = grant.delays().get(i);
        Waiter waiter = waiters.poll();
        if (waiter == null) {
          ledger.release(List.of(tokens.get(i)));
          continue;
        }
        Slot slot = use(tokens.get(i), now, limits, completedFuture(true));
        Runnable handOut = () -> waiter.slot().complete(slot);
        handOuts.add(delay.isZero() ? handOut : () -> scheduler.after(delay, handOut));
        rest = limits.maxLoadsPerSecond() > 0 ? delay.minusNanos(roundTripNanos) : rest;
      }
      if (!waiters.isEmpty() || queuedUnder != null) {
        nextPoll = scheduler.after(rest, this::poll);
      }
    }
    handOuts.forEach(Runnable::run);
  }

  private void refused(List<String> tokens, Throwable cause) {
    List<Waiter> failed;
    synchronized (this) {
      asking = false;
      queuedUnder = null;
      failed = List.copyOf(waiters);
      waiters.clear();
      if (cause instanceof NoSlotException paused) {
        pausedUntil = scheduler.nanos() + MILLISECONDS.toNanos(paused.pausedMs());
      } else if (!tokens.isEmpty()) {
        // Only the reply may have been lost.
        ledger.release(tokens);
      }
    }
    failed.forEach(waiter -> waiter.slot().completeExceptionally(cause));
  }

  @GuardedBy("this")
  private Slot use(
      String token, long leasedAt, OriginLimits limits, CompletableFuture<Boolean> free) {
    users.merge(token, 1, Integer::sum);
    return new LeasedSlot(token, leasedAt, limits, free);
  }

  private boolean isPaused() {
    return scheduler.nanos() - pausedUntil < 0;
  }

  /** Sent under the monitor, so that a renewal can never overtake a slot's release. */
  private synchronized void renew() {
    if (!users.isEmpty()) {
      ledger.renew(List.copyOf(users.keySet()));
    }
  }

  /** One call's use of a leased token. */
  private final class LeasedSlot implements Slot {
    private final String token;
    private final long leasedAt;
    private final OriginLimits limits;
    private final CompletableFuture<Boolean> free;
    private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

    LeasedSlot(String token, long leasedAt, OriginLimits limits, CompletableFuture<Boolean> free) {
      this.token = token;
      this.leasedAt = leasedAt;
      this.limits = limits;
      this.free = free;
    }

    @Override
    public CompletableFuture<Boolean> turn() {
      CompletableFuture<Boolean> turn = free.thenApply(ended -> !isPaused());
      if (!turn.isDone()) {
        scheduler.after(ofNanos(roundTripNanos), () -> turn.complete(false));
      }
      return turn;
    }

    @Override
    public void calling(long expectedMs) {
      if (expectedMs > 0 && roundTripNanos >= FAR_NANOS) {
        scheduler.after(ofMillis(expectedMs).minusNanos(roundTripNanos), this::handOver);
      }
    }

    /** Gives the token to the next waiter too, if this process may keep it. */
    private void handOver() {
      long now = scheduler.nanos();
      Waiter next;
      Slot slot;
      synchronized (OriginSlots.this) {
        boolean isFair =
            users.size() <= cap
                && (now - leasedAt < TRUST_NANOS
                    || (now - answeredAt < TRUST_NANOS + 2 * roundTripNanos
                        && users.size() <= Math.min(cap, limitInForce) / contenders));
        // Under a rate limit, each start has to be booked.
        if (!isFair
            || limits.maxLoadsPerSecond() > 0
            || isPaused()
            || waiters.isEmpty()
            || closed.isDone()
            || users.getOrDefault(token, 0) != 1) {
          return;
        }
        next = waiters.remove();
        slot = use(token, leasedAt, limits, closed);
      }
      next.slot().complete(slot);
    }

    @Override
    public void close() {
      handOver();
      boolean released;
      synchronized (OriginSlots.this) {
        released =
            users.computeIfPresent(token, (same, count) -> count == 1 ? null : count - 1) == null;
        if (released) {
          ledger.release(List.of(token));
        }
      }
      closed.complete(true);
      if (released && limits.maxLoadsPerSecond() == 0) {
        poll();
      }
    }
  }
}
