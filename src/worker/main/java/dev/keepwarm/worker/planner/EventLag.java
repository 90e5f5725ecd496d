package dev.keepwarm.worker.planner;

/**
 * How far behind one task is with its events. While events queue up, a key in demand must not lapse
 * for want of reads that are in the queue.
 *
 * <p>No event may also mean that nobody reads. It takes that for the reason only after 2 s in which
 * it was running, and no task was catching up with events, or with results, which go ahead of them.
 */
final class EventLag {
  private static final long HEALTHY_MS = 2_000;
  private static final long MAX_ALLOWED_MS = 300_000;
  private static final long LATE_RESULT_MS = 500;

  /** A longer time between two ticks is a stall. */
  private static final long MAX_TICK_MS = 250;

  /**
   * What the worker's tasks have last handled late. Tasks share a consumer, which fetches nothing
   * for one of them while it holds a backlog for another.
   */
  static final class Backlog {
    private volatile long eventAt;
    private volatile long eventHandledAt = Long.MIN_VALUE;
    private volatile long resultHandledAt = Long.MIN_VALUE;

    void onEvent(long at, long now) {
      if (now - at > HEALTHY_MS) {
        eventAt = at;
        eventHandledAt = now;
      }
    }

    void onResult(long at, long now) {
      if (now - at > LATE_RESULT_MS) {
        resultHandledAt = now;
      }
    }
  }

  private final Backlog backlog;
  private long newestEventAt;

  /** The topic's partitions are read at different paces, so the slowest recent event counts too. */
  private long oldestInWindow = Long.MAX_VALUE;

  private long oldestInLastWindow = Long.MAX_VALUE;
  private long windowMs;
  private long lastTickAt;
  private long idleMs = HEALTHY_MS;

  EventLag(Backlog backlog, long now) {
    this.backlog = backlog;
    newestEventAt = now;
    lastTickAt = now;
  }

  void onEvent(long at, long now) {
    note(at);
    backlog.onEvent(at, now);
  }

  private void note(long at) {
    newestEventAt = Math.max(newestEventAt, at);
    oldestInWindow = Math.min(oldestInWindow, at);
    idleMs = 0;
  }

  void onTick(long now) {
    if (backlog.eventHandledAt >= lastTickAt) {
      note(backlog.eventAt);
    }
    boolean catchingUp = backlog.resultHandledAt >= lastTickAt;
    long ranMs = catchingUp ? 0 : Math.max(0, Math.min(MAX_TICK_MS, now - lastTickAt));
    idleMs += ranMs;
    windowMs += ranMs;
    if (windowMs >= HEALTHY_MS / 2) {
      oldestInLastWindow = oldestInWindow;
      oldestInWindow = Long.MAX_VALUE;
      windowMs = 0;
    }
    lastTickAt = now;
  }

  long millis(long now) {
    return idleMs >= HEALTHY_MS
        ? 0
        : Math.max(
            0,
            Math.min(
                MAX_ALLOWED_MS,
                now
                    - Math.min(newestEventAt, Math.min(oldestInWindow, oldestInLastWindow))
                    - HEALTHY_MS));
  }
}
