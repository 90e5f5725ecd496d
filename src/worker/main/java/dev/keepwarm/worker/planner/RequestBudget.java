package dev.keepwarm.worker.planner;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.worker.policy.Policy;

/**
 * Limits how many requests this worker's planner has out with one origin. A topic is first in,
 * first out, so a hot key's request would otherwise queue behind any flood of cold ones. Once the
 * budget is spent, only keys well above the average of those that are out may still go, and as many
 * again of those that readers wait for.
 */
final class RequestBudget {
  private static final int MIN_REQUESTS = 2_000;
  private static final int MAX_REQUESTS = 16_000;
  private static final double WELL_ABOVE = 1.5;

  /** A planner that is flooded is likely to be short of processor time too. */
  private static final long EXTRA_LEAD_MS = 2_000;

  private static final long FLOOD_MEMORY_MS = 10_000;

  private volatile int limit = MIN_REQUESTS;
  private volatile long floodedAt = -FLOOD_MEMORY_MS;
  private volatile double floodUrgency;

  @GuardedBy("this")
  private int out;

  @GuardedBy("this")
  private double totalUrgency;

  /** It allows for twice the keys that the origin can be loading at once. */
  synchronized void allowFor(int keysAtOnce) {
    limit = Math.max(limit, Math.min(MAX_REQUESTS, 2 * keysAtOnce));
  }

  synchronized boolean hasRoom() {
    return out < limit;
  }

  /** Counts a key's request, or returns false if it has to wait. */
  synchronized boolean admit(TrackedKey key, double urgency, long now) {
    release(key);
    if (out >= (Policy.isWaitedFor(key, now) ? 2 * limit : limit)
        && urgency <= WELL_ABOVE * totalUrgency / out) {
      onFlood(now);
      return false;
    }
    key.urgencyOut = Math.max(Float.MIN_NORMAL, (float) urgency);
    out++;
    totalUrgency += key.urgencyOut;
    return true;
  }

  /** The budget is spent, or the planner is too far behind even to spend it. */
  synchronized void onFlood(long now) {
    if (out > 0) {
      floodedAt = now;
      floodUrgency = totalUrgency / out;
    }
  }

  /** During a flood, the keys that may pass it are asked for earlier. */
  long extraLeadMs(double urgency, long now) {
    return now - floodedAt < FLOOD_MEMORY_MS && urgency > WELL_ABOVE * floodUrgency
        ? EXTRA_LEAD_MS
        : 0;
  }

  void release(TrackedKey key) {
    if (key.urgencyOut > 0) {
      synchronized (this) {
        totalUrgency = --out == 0 ? 0 : totalUrgency - key.urgencyOut;
      }
      key.urgencyOut = 0;
    }
  }
}
