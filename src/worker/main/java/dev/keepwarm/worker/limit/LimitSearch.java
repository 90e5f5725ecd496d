package dev.keepwarm.worker.limit;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Text;
import org.jspecify.annotations.Nullable;

/**
 * Finds the concurrency at which an origin does the most work. Its owner guards it.
 *
 * <p>A limit falls in proportion as a round's calls take longer than those of the best round so
 * far, the <em>reference</em>. Each fall is then checked: if calls are no quicker for being fewer,
 * the fall is undone. Now and then a fall is made only as a trial.
 */
final class LimitSearch {
  private static final int FIRST_LIMIT = 4;
  private static final long START_STAGE_MS = 300;

  /** The first calls also pay for connections and for a cold JVM. */
  private static final long FIRST_STAGE_MS = 700;

  /** By what factor calls may slow before that counts, at the ceiling and below it. */
  private static final double HEALTHY_TOLERANCE = 2;

  private static final double TOLERANCE = 1.15;

  /** A fall is checked once it is by this factor. */
  private static final double CHECKED_FALL = 1.3;

  /** With a wider spread a trial takes long, and so is made only rarely. */
  private static final double NOISY = 0.5;

  private static final long TRIAL_GAP_MS = 4_000;
  private static final long HEALTHY_GAP_MS = 60_000;

  private final int ceiling;
  private Limit limit;
  private @Nullable Level reference;

  /** The level from which it has last fallen, until that fall is checked, and the limit before. */
  private @Nullable Level fallenFrom;

  private Limit beforeFall;
  private boolean isTrial;

  /** The limit that a round began under, while a lower one holds until that round ends. */
  private @Nullable Limit beforeBraking;

  /** Whether it rose before any call had ended, so that its reference may be a crowded level. */
  private boolean roseBlind;

  /**
   * A stage of the start that is any slower gets a second round, as its first calls met fewer
   * others.
   */
  private boolean doubted;

  /** The last level that had too many calls. */
  private @Nullable Level crowded;

  private int rises;
  private long triedAt;
  private int vainTrials;

  /** Until then a healthy origin's slower reference is kept, as its keys may go on taking turns. */
  private long keepUntil;

  LimitSearch(int ceiling, long now) {
    this.ceiling = ceiling;
    limit = settled(new Limit(FIRST_LIMIT, Limit.Cause.START, ""));
    beforeFall = limit;
    triedAt = now;
    keepUntil = now;
  }

  Limit limit() {
    return limit;
  }

  private Limit settled(Limit next) {
    return next.slots() >= ceiling ? new Limit(ceiling, null, "") : next;
  }

  private boolean isStarting() {
    return limit.cause() == Limit.Cause.START;
  }

  /** Takes on a limit that it has not found itself. */
  void adopt(Limit other) {
    limit = settled(other);
    fallenFrom = null;
    beforeBraking = null;
  }

  /** The round says nothing of the origin. */
  void onVoid() {
    adopt(requireNonNullElse(beforeBraking, fallenFrom == null ? limit : beforeFall));
  }

  /**
   * Calls that are already far too slow are not replaced. At the start, slow ones with no sign of a
   * queue hold nothing back.
   */
  void onUnfinished(Level soFar, long longestMs) {
    Level best = reference;
    if (beforeBraking != null || soFar.concurrency() < FIRST_LIMIT) {
      return;
    }
    if (best != null && fallenFrom == null && excess(soFar, best) > Math.log(2)) {
      beforeBraking = limit;
      limit = explained(soFar.concurrency() / 2, soFar, best);
    } else if (isStarting()
        && (best == null || best.spread() >= 2 * NOISY)
        && longestMs
            >= (best == null ? FIRST_STAGE_MS : START_STAGE_MS)
                + START_STAGE_MS * Math.log((double) limit.slots() / soFar.limit()) / Math.log(2)) {
      limit = settled(limit.at(2 * limit.slots()));
      roseBlind |= best == null;
    }
  }

  void onRound(Level round, long now) {
    limit = requireNonNullElse(beforeBraking, limit);
    beforeBraking = null;

    Level from = fallenFrom;
    if (from != null && from.crowding(round) >= Math.log(CHECKED_FALL) && check(from, round, now)) {
      return;
    }
    double excess = reference == null ? 0 : excess(round, reference);
    if (round.timedOut() || excess > 0) {
      if (round.concurrency() >= (limit.cause() == null || round.timedOut() ? FIRST_LIMIT : 2)) {
        fall(round, excess);
        return;
      }
      reference = round;
    }
    fallenFrom = null;
    Level best = requireNonNullElse(reference, round);
    doubted =
        isStarting()
            && !doubted
            && round.concurrency() > best.concurrency()
            && round.limit() == limit.slots()
            && round.slowdown(best, round.spread() < 2 * NOISY ? 0 : 2) > Math.log(TOLERANCE);
    if (doubted) {
      return;
    }
    if (reference == null
        || (limit.cause() != null && round.concurrency() == best.concurrency())
        || (round.gain(best, round.concurrency() > best.concurrency() ? 1 : 2) > 0
            && (limit.cause() != null || now - keepUntil >= 0))) {
      reference = round;
    }
    if (isTrialDue(round, best, now)) {
      beforeFall = limit;
      trial(round, 0.75, now);
    } else {
      rise(round, best);
    }
  }

  private static boolean isOutdone(@Nullable Level earlier, Level round, double factor) {
    return earlier != null
        && round.concurrency() >= earlier.concurrency()
        && earlier.slowdown(round, 2) > Math.log(factor);
  }

  /** The logarithm of how much slower it was than its number of calls and chance explain. */
  private double excess(Level round, Level best) {
    boolean isHealthy = limit.cause() == null;
    return round.slowdown(best, isHealthy ? 3 : 2)
        - Math.max(Math.log(isHealthy ? HEALTHY_TOLERANCE : TOLERANCE), round.allowance(best));
  }

  /**
   * At the ceiling, a slowdown that is too small for a fall brings a trial forward: the reference
   * may itself be crowded, as a round's first calls meet fewer others than the rest.
   */
  private boolean isTrialDue(Level round, Level best, long now) {
    boolean isSuspect =
        vainTrials < 2
            && round.spread() < NOISY
            && round.slowdown(best, 1) - Math.max(0, round.allowance(best)) > Math.log(TOLERANCE);
    double gapMs =
        limit.cause() == null && !isSuspect
            ? Math.max(HEALTHY_GAP_MS, 30 * round.meanMs())
            : Math.max(TRIAL_GAP_MS, 2 * round.meanMs()) * (1 << Math.min(2, vainTrials));
    return round.isSaturated()
        && round.concurrency() > 1
        && round.limit() == limit.slots()
        && !isStarting()
        && (limit.cause() == null || (rises == 0 && !isOutdone(crowded, round, TOLERANCE)))
        && ((double) (now - triedAt) > gapMs || (roseBlind && round.spread() < NOISY));
  }

  /** Returns whether that has settled the next limit. */
  private boolean check(Level from, Level round, long now) {
    // Fewer calls that take far longer mean that the first round did not show the origin as it is.
    if (isTrial
        && round.slowdown(from, 2) > Math.log(HEALTHY_TOLERANCE)
        && round.concurrency() > FIRST_LIMIT) {
      trial(round, 0.5, now);
      return true;
    }
    boolean helped =
        from.timedOut()
            || round.timedOut()
            || (isTrial
                ? round.gain(from, 1) > 0
                : from.slowdown(round, 0) > from.crowding(round) / 2);
    vainTrials = isTrial && !helped ? vainTrials + 1 : 0;
    if (!helped) {
      reference = round;
      fallenFrom = null;
      // If fewer calls were any quicker, the best level may lie between the two.
      limit =
          isTrial && beforeFall.cause() != null && from.slowdown(round, 0) > 0
              ? beforeFall.at((beforeFall.slots() + limit.slots() + 1) / 2)
              : beforeFall;
      keepUntil = now + (limit.cause() == null && !isTrial ? HEALTHY_GAP_MS : 0);
      return true;
    }
    limit = isTrial ? explained(limit.slots(), from, round) : limit;
    fallenFrom = round;
    beforeFall = limit;
    if (round.timedOut()
        || (reference != null
            && !isTrial
            && round.crowding(reference) <= Math.log(CHECKED_FALL)
            && (excess(round, reference) <= 0
                || reference.crowding(round) <= Math.log(CHECKED_FALL)))) {
      return false;
    }
    reference = round;
    if (round.concurrency() > 1) {
      trial(
          round,
          round.gain(from, 2) > Math.log(TOLERANCE) && round.concurrency() > 2 * FIRST_LIMIT
              ? 0.5
              : 0.75,
          now);
    }
    return true;
  }

  private void fall(Level round, double excess) {
    if (fallenFrom == null) {
      fallenFrom = round;
      beforeFall = limit;
    }
    isTrial = false;
    rises = 0;
    Level best = requireNonNullElse(reference, round);
    boolean halves = round.timedOut() || round.crowding(best) > Math.log(Level.FAR);
    double kept = halves ? 0.5 : Math.max(0.5, Math.exp(-Math.max(0, excess)));
    int slots = Math.max(1, Math.min(ceiling, (int) (round.concurrency() * kept)));
    slots =
        round.timedOut() || excess > Math.log(4) ? Math.max(Math.min(2, slots), slots / 2) : slots;
    limit =
        explained(
            best.concurrency() < round.concurrency() ? Math.max(slots, best.concurrency()) : slots,
            round,
            best);
  }

  private void trial(Level round, double share, long now) {
    fallenFrom = round;
    isTrial = true;
    roseBlind = false;
    triedAt = now;
    rises = 0;
    int slots = Math.max(1, (int) (round.concurrency() * share));
    limit =
        limit.cause() == null
            ? new Limit(
                slots, Limit.Cause.TRIAL, "a short trial of whether fewer calls at once do as much")
            : limit.at(slots);
  }

  /**
   * The steps grow for as long as each gains. After one that does not, it goes back to the best
   * level.
   */
  private void rise(Level round, Level best) {
    if (limit.cause() == null) {
      return;
    }
    boolean lost =
        round.isSaturated() && round.concurrency() > best.concurrency() && round.gain(best, 0) < 0;
    if (lost) {
      rises = 0;
      limit = explained(best.concurrency(), round, best);
    } else if (isStarting()) {
      limit =
          settled(
              limit.at(round.isSaturated() ? Math.max(limit.slots(), 2 * round.limit()) : ceiling));
    } else {

      // A fleet's count of its calls is rough, so only far more of them prove that the origin has
      // healed.
      Level before = crowded;
      boolean isBetter = isOutdone(before, round, TOLERANCE);
      boolean hasHealed =
          isBetter && round.crowding(requireNonNull(before)) >= Math.log(CHECKED_FALL);
      int eighths =
          hasHealed
              ? 32
              : isOutdone(best, round, 1.5) ? 8 : Math.min(8, Math.max(isBetter ? 3 : 1, rises));
      rises++;
      int slots = limit.slots() + Math.max(1, (limit.slots() * eighths + 4) / 8);
      limit =
          settled(
              hasHealed
                  ? new Limit(slots, limit.cause(), "calls are quick again, so it is rising")
                  : limit.at(slots));
    }
  }

  private Limit explained(int slots, Level worse, Level better) {
    crowded = worse;
    String with = "with " + worse.concurrency() + " at once, ";
    if (worse.timedOut()) {
      return new Limit(slots, Limit.Cause.TIMEOUTS, with + "most calls timed out");
    }
    return worse.failedShare() > better.failedShare() + 0.1
        ? new Limit(
            slots,
            Limit.Cause.FAILURES,
            with + Math.round(100 * worse.failedShare()) + "% of calls failed")
        : new Limit(
            slots,
            Limit.Cause.SLOW,
            with
                + "calls took "
                + Text.ofMillis(Math.round(worse.meanMs()))
                + ", against "
                + Text.ofMillis(Math.round(better.meanMs()))
                + (better.concurrency() == worse.concurrency()
                    ? " before"
                    : " with " + better.concurrency()));
  }
}
