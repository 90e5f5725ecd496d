package dev.keepwarm.worker.policy;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.model.XFetch;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import java.util.SplittableRandom;
import java.util.function.DoubleSupplier;

/**
 * When to ask for one cache's keys to be rebuilt. A key has at most one request unanswered, and
 * every retry is a timer with back-off, so the backlog grows with the keys in demand and not with
 * time.
 */
public final class Policy {
  public static final long NEVER = Long.MAX_VALUE;

  /** From the planner's timer to the start of the load. */
  private static final long TRIP_MS = 250;

  private static final long MAX_FLOOR_MS = 30_000;
  private static final int READS_FOR_FULL_FLOOR = 16;
  private static final long DEBOUNCE_MS = 200;

  /** A waiting reader repeats its report each second, so an older report can be ignored. */
  private static final long WAITING_MS = 10_000;

  /** How far a reader's idea of an expiry may be off before it is believed. */
  private static final long TOLERANCE_MS = 250;

  private static final long MAX_BACKOFF_MS = 30_000;
  private static final long MAX_PATIENCE_MS = 600_000;

  private final Demand demand;
  private final Lifetime lifetime;
  private final long batchWaitMs;
  private final long renewForMs;
  private final DoubleSupplier room;

  /** For keys whose own load has not been timed. */
  private volatile double typicalLoadMs;

  public Policy(Lifetime lifetime, double minReadsPerTtl, long batchWaitMs) {
    this(lifetime, minReadsPerTtl, batchWaitMs, 0);
  }

  public Policy(Lifetime lifetime, double minReadsPerTtl, long batchWaitMs, long renewForMs) {
    this(lifetime, minReadsPerTtl, batchWaitMs, renewForMs, () -> 1);
  }

  /** As {@code room} falls from 1 to 0, a {@code minReadsPerTtl} below 1 rises to 1. */
  public Policy(
      Lifetime lifetime,
      double minReadsPerTtl,
      long batchWaitMs,
      long renewForMs,
      DoubleSupplier room) {
    this.room = room;
    this.renewForMs = renewForMs;
    this.lifetime = lifetime;
    this.batchWaitMs = batchWaitMs;
    demand = new Demand(lifetime, minReadsPerTtl);
  }

  public Demand demand() {
    return demand;
  }

  public boolean renews() {
    return renewForMs > 0;
  }

  /** For how long a read of any key can count. */
  public long memory() {
    return Math.max(demand.memory(), renewForMs);
  }

  /** Whether it is loaded when it must be. */
  public boolean isInDemand(KeyState state, long seenUntil) {
    return (demand.holds(state, seenUntil) && hasRoom(state, seenUntil))
        || (state.graced && demand.wasReadLately(state, seenUntil));
  }

  private boolean hasRoom(KeyState state, long seenUntil) {
    return demand.minReadsPerTtl() >= 1
        || state.pinned
        || demand.rate(state, seenUntil) * (double) demand.ttl(state)
            >= Math.pow(demand.minReadsPerTtl(), room.getAsDouble());
  }

  /** Whether its value is renewed, though it may not be in demand. */
  public boolean isKept(KeyState state, long seenUntil) {
    return renews() && state.kept && !state.absent && seenUntil - state.lastReadAt <= renewForMs;
  }

  /** Whether an event of this age asks for a load, whatever the demand. */
  public static boolean isUrgent(AccessEvent event, long age) {
    return event.someoneWaits() && age < WAITING_MS;
  }

  public void onEvent(KeyState state, AccessEvent event, long at, long now) {
    if (event.ttlMs() != null
        && event.type() != AccessEvent.Type.INVALIDATED
        && at >= state.answeredAt) {
      learnLife(state, event.ttlMs(), event.loadMs() != null);
    }
    demand.count(state, event.count(), at);
    state.kept = event.type() != AccessEvent.Type.INVALIDATED && (state.kept || event.count() > 0);
    if (event.count() > 0 && at >= state.answeredAt) {
      state.unread = false;
    }
    if (event.loadMs() != null) {
      measure(state, event.loadMs());
    }
    if (isUrgent(event, now - at)) {
      state.waiting = true;
      gone(state, now);
      state.expiresAt = requireNonNullElse(event.expiresAt(), 0L);
    } else if (event.type() == AccessEvent.Type.INVALIDATED) {
      gone(state, now);
      state.absent = false;
      state.graced |= event.isGraced();
    } else if (event.ttlMs() != null
        && event.ttlMs() != -2
        && at > state.answeredAt
        && state.absent) {
      gone(state, now);
      state.absent = false;
    } else if (event.ttlMs() != null && at > state.answeredAt && !state.absent) {
      long freshUntil = at + Math.max(0, event.ttlMs() - lifetime.staleWindow());
      if (freshUntil < state.freshUntil - TOLERANCE_MS) {
        state.freshUntil = freshUntil;
        state.expiresAt = 0;
      }
    }
  }

  /**
   * A new value's {@code PTTL} gives its life. An older one's shows only that it was at least that
   * long.
   */
  private void learnLife(KeyState state, long ttlMs, boolean isNew) {
    long life = ttlMs - lifetime.staleWindow();
    if (lifetime.perValue()
        && life > 0
        && (isNew || (state.ownLife > 0 && (float) life > state.ownLife))) {
      state.ownLife = (float) life;
    }
  }

  /** Redis has lost the value, and any lock on it. It is asked for again from this time on. */
  public void onLost(KeyState state, long now, long notBefore) {
    gone(state, now);
    state.kept = false;
    if (state.failures == 0) {
      state.requestedAt = 0;
      state.notBefore = notBefore;
    }
  }

  private void gone(KeyState state, long now) {
    state.goneAt = now;
    state.freshUntil = 0;
    state.expiresAt = 0;
    if (state.requestedAt == 0 && state.failures == 0 && state.lastOutcome != Outcome.SUPERSEDED) {
      state.notBefore = Math.min(state.notBefore, state.answeredAt + DEBOUNCE_MS);
    }
  }

  /** Returns false if the result is an old one, which changes nothing. */
  public boolean onResult(KeyState state, RebuildResult result, long now) {
    boolean awaited = state.requestedAt != 0 && result.requestAt() >= state.requestedAt;
    // A slow load can end after its key was asked for again. Its result still counts.
    boolean news =
        result.outcome().isSettled()
            || (result.outcome() == Outcome.FAILED && result.loadMs() != null);
    if (!awaited && (!news || result.at() < state.answeredAt)) {
      return false;
    }
    state.requestedAt = 0;
    state.lastOutcome = result.outcome();

    state.suspect = result.suspect();
    if (result.loadMs() != null && result.outcome() != Outcome.FAILED) {
      measure(state, result.loadMs());
      state.failures = 0;
    }
    if (result.at() >= state.goneAt && result.outcome() != Outcome.SUPERSEDED) {
      state.waiting = false;
      state.graced = false;
    }
    switch (result.outcome()) {
      case REBUILT, FRESH, ABSENT, RENEWED -> settle(state, result);
      case LAPSED -> {
        state.kept = result.requestAt() < state.lastReadAt;
        state.notBefore = now + DEBOUNCE_MS;
      }
      case SUPERSEDED -> {
        state.freshUntil = 0;
        state.expiresAt = 0;
        state.notBefore = now + DEBOUNCE_MS;
      }
      case LOCKED -> state.notBefore = now + retry(state, 100, 2_000);
      case SHED -> state.notBefore = now + retry(state, 1_000, maxBackoff());
      case FAILED -> {
        state.notBefore = now + Math.max(failureBackoff(state), result.retryAfterMs());
        state.failures = increment(state.failures);
      }
    }
    return true;
  }

  private void settle(KeyState state, RebuildResult result) {
    state.failures = 0;
    state.retries = 0;
    state.answeredAt = result.at();
    state.absent = result.outcome() == Outcome.ABSENT;
    if (result.outcome() == Outcome.REBUILT) {
      // A lock alone would also have loaded for a waiting reader, so that load is not counted.
      state.unread = !state.requestedForWaiter;
      learnLife(state, result.ttlMs(), true);
    }
    boolean loaded = result.loadMs() != null;
    state.kept |= loaded && result.at() >= state.goneAt;
    state.own =
        result.outcome() == Outcome.RENEWED
            || (loaded && result.outcome() != Outcome.FRESH)
            || (state.own && state.expiresAt == result.expiresAt());
    if (result.at() < state.goneAt) {
      state.notBefore = loaded ? result.at() + DEBOUNCE_MS : 0;
      return;
    }
    state.expiresAt = result.expiresAt();
    state.freshUntil = result.at() + result.ttlMs() - (state.absent ? 0 : lifetime.staleWindow());
    limitLife(state, result.at());
    // Even back to back, a key is loaded or renewed at most ten times in its life.
    state.notBefore =
        loaded
            ? result.at() + Math.max(0, demand.life(state) / 10 - (long) loadMs(state))
            : result.outcome() == Outcome.RENEWED ? result.at() + demand.life(state) / 10 : 0;
  }

  /**
   * A value with more life left than the cache can give was stored under a longer TTL. It is made
   * due within one TTL, at a moment that its expiry picks, so that such rebuilds are spread out.
   */
  public void limitLife(KeyState state, long now) {
    long longest = state.absent ? lifetime.longestAbsent() : lifetime.ttl() + lifetime.jitter();
    if (state.freshUntil - now > longest + TOLERANCE_MS && state.expiresAt > 0) {
      long spread =
          new SplittableRandom(state.expiresAt + state.lastReadAt).nextLong(demand.life(state));
      state.freshUntil = now + demand.life(state) - spread / 2;
    }
  }

  /**
   * When the key's next request is due, or {@link #NEVER}.
   *
   * @param seenUntil how far the planner has read the events: demand is judged as of then
   */
  public long dueAt(KeyState state, long now, long seenUntil) {
    return dueAt(state, now, seenUntil, 0);
  }

  /** The same, with more lead, which can take it up to half of the TTL. */
  public long dueAt(KeyState state, long now, long seenUntil, long extraLeadMs) {
    if (isWaitedFor(state, now)) {
      boolean held =
          state.requestedAt != 0
              ? state.requestedForWaiter
              : state.failures > 0 || state.lastOutcome == Outcome.SUPERSEDED;
      return held ? state.notBefore : now;
    }
    if (!isInDemand(state, seenUntil) && !isKept(state, seenUntil)) {
      return NEVER;
    }
    long lead = lead(state, now);
    // In a flood an answer can queue behind the events for longer than the new value lives.
    long notBefore =
        extraLeadMs > 0 && state.requestedAt != 0
            ? Math.min(
                state.notBefore, state.requestedAt + Math.max(lead / 2, demand.life(state) / 8))
            : state.notBefore;
    return Math.max(
        notBefore,
        state.freshUntil - Math.max(lead, Math.min(lead + extraLeadMs, demand.life(state) / 2)));
  }

  public static boolean isWaitedFor(KeyState state, long now) {
    return state.waiting && now - state.goneAt < WAITING_MS;
  }

  /** By the key's rate at {@code rateAt}. */
  public double urgency(KeyState state, long now, long rateAt) {
    return RebuildRequest.urgency(
        1_000 * demand.weight(state, Math.max(rateAt, state.lastReadAt)), isWaitedFor(state, now));
  }

  /** When a key that is not due for anything leaves the state. */
  public long forgetAt(KeyState state) {
    // A failure is remembered through its back-off, which even a waiting reader must respect.
    return Math.max(
        state.lastReadAt + Math.max(demand.memory(state), state.kept ? renewForMs : 0),
        state.failures > 0 || state.requestedAt != 0 ? state.notBefore + 1_000 : 0);
  }

  /** Makes the request that is due, and starts to wait for its answer. */
  public RebuildRequest request(KeyId id, KeyState state, long now) {
    boolean waiting = isWaitedFor(state, now);
    if (state.requestedAt != 0 && now >= state.notBefore) {
      state.retries = increment(state.retries);
    }
    long deadline =
        Math.max(
            state.freshUntil,
            now
                + batchWaitMs
                + doubled(2_000, state.retries, waiting ? WAITING_MS : MAX_PATIENCE_MS));
    // With no answer yet, the value may have been replaced, and the new one may be due too.
    boolean blind = !waiting && state.requestedAt != 0 && now < state.notBefore;
    state.requestedAt = now;
    state.requestedForWaiter = waiting;
    state.notBefore = deadline + 2 * (long) loadMs(state) + 1_000;
    return new RebuildRequest(
        RebuildRequest.VERSION,
        id.cache(),
        id.key(),
        now,
        deadline,
        Math.round(demand.weight(state, now) * 1e9) / 1e6,
        state.expiresAt,
        // If the value's expiry is known, the request names it. Otherwise it gives the lead.
        blind
            ? demand.ttl(state) / 2
            : waiting || state.expiresAt != 0
                ? 0
                : Math.min(lead(state, now), demand.ttl(state) / 2),
        waiting,
        state.suspect,
        failureBackoff(state),
        !renews() || waiting || isInDemand(state, now)
            ? null
            : Long.valueOf(Math.max(0, now - state.lastReadAt)));
  }

  /**
   * How long before a value's expiry its request goes out: when the XFetch score reaches 1%, or
   * when readers may first rebuild it themselves if that is later.
   */
  public long lead(KeyState state, long now) {
    long life = demand.life(state);
    double loadMs = loadMs(state);
    double beforeReaders =
        Math.min(
            XFetch.remainingAtTargetScore(demand.rate(state, now), XFetch.delta(life, loadMs)),
            XFetch.backstopZone(life, loadMs));
    // Rebuilding early wastes the rest of the old value's TTL. A rarely read key gets less margin,
    // as a worker's crash costs it only one wait. An early renewal costs little, and a late one
    // loses a value that would have been kept for many TTLs.
    double crashMargin =
        renews()
            ? Math.min(life / 4.0, MAX_FLOOR_MS)
            : Math.min(life / 10.0, MAX_FLOOR_MS)
                * Math.min(1, demand.weight(state, now) * life / READS_FOR_FULL_FLOOR);
    double bounded = Math.min(life / 2.0, Math.max(beforeReaders + TRIP_MS, crashMargin));
    return (long) Math.max(bounded, 2 * loadMs + 500) + batchWaitMs;
  }

  public double score(KeyState state, long now) {
    return XFetch.score(
        demand.rate(state, now),
        XFetch.delta(demand.life(state), loadMs(state)),
        Math.max(0, state.freshUntil - now));
  }

  public boolean hasLoadTime() {
    return typicalLoadMs > 0;
  }

  /** The key's load time, δ in the formulas. */
  public double loadMs(KeyState state) {
    return state.loadMs > 0 ? state.loadMs : typicalLoadMs;
  }

  /**
   * One load is enough to give a key a δ of its own, and no report can make it longer than the TTL.
   */
  private void measure(KeyState state, long loadMs) {
    double measured = (double) Math.max(1, Math.min(loadMs, lifetime.ttl()));
    state.loadMs = (float) XFetch.blend(state.loadMs, measured);
    double typical = typicalLoadMs;
    typicalLoadMs = typical == 0 ? measured : typical + (measured - typical) / 20;
  }

  private long failureBackoff(KeyState state) {
    return doubled(500, state.failures, maxBackoff());
  }

  private long maxBackoff() {
    return Math.min(MAX_BACKOFF_MS, Math.max(lifetime.ttl(), 2_000));
  }

  private static long retry(KeyState state, long first, long max) {
    long delay = doubled(first, state.retries, max);
    state.retries = increment(state.retries);
    return delay;
  }

  private static long doubled(long first, int times, long max) {
    return Math.min(max, first << times);
  }

  private static byte increment(byte count) {
    return (byte) Math.min(20, count + 1);
  }
}
