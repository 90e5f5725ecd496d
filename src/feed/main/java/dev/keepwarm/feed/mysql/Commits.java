package dev.keepwarm.feed.mysql;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.feed.ChangeLog;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Holds back each commit until queries see it, and each heartbeat until the log has been read up to
 * where it ended when that was sent. They leave in order.
 */
final class Commits {
  /** With so many, it looks though nothing waits for them. With ten times as many, it is full. */
  private static final int MANY = 1_000;

  private static final long LONGEST_PAUSE_MS = 100;

  /** A heartbeat is no transaction's. */
  private static final long HEARTBEAT = 0;

  private record Held(
      long id, long position, boolean isAwaited, @Nullable String heartbeat, long since) {}

  private final Visibility visibility;
  private final Clock clock;
  private final Deque<Held> held = new ArrayDeque<>();
  private final Deque<Held> heartbeats = new ArrayDeque<>();
  private int awaited;
  private long read;
  private long visible = -1;
  private long lookedAt;

  /** What was logged before its start must be visible too, before the first heartbeat. */
  Commits(Visibility visibility, long start, Clock clock) {
    this.visibility = visibility;
    this.clock = clock;
    read = start;
    lookedAt = clock.nanos();
    hold(new Held(HEARTBEAT, start, false, null, lookedAt));
  }

  private void hold(Held next) {
    held.add(next);
    awaited += next.isAwaited() ? 1 : 0;
  }

  /** {@code matters} says whether it invalidates anything. */
  void add(long id, Visibility.Logged transaction, boolean matters) {
    visibility.note(transaction);
    read = transaction.position();
    hold(new Held(id, read, matters, null, clock.nanos()));
  }

  /** Of those that the log has yet to reach, it keeps the first few. */
  void addHeartbeat(String content, long end) {
    if (heartbeats.size() < MANY) {
      heartbeats.add(new Held(HEARTBEAT, end, true, content, clock.nanos()));
    }
  }

  /** Every transaction up to this position has been added. */
  void reached(long position) {
    while (!heartbeats.isEmpty() && heartbeats.element().position() <= position) {
      hold(heartbeats.remove());
    }
  }

  boolean isAwaited() {
    return awaited > 0 || held.size() >= MANY;
  }

  boolean isFull() {
    return held.size() >= 10 * MANY;
  }

  boolean isVisible(long position) {
    return position <= visible;
  }

  /**
   * Returns whether it has passed on any that matters. Heartbeats are dropped unless they {@code
   * count}.
   */
  boolean release(ChangeLog.Listener listener, boolean count) throws SQLException {
    boolean any = false;
    while (isAwaited()
        && (held.element().heartbeat() != null || isVisible(held.element().position()) || look())) {
      Held next = held.remove();
      awaited -= next.isAwaited() ? 1 : 0;
      any |= next.isAwaited();
      if (next.heartbeat() != null && count) {
        listener.onTransaction(HEARTBEAT);
        listener.onHeartbeat(next.heartbeat());
      }
      listener.onCommit(next.id(), next.position());
    }
    return any;
  }

  /**
   * Returns whether the first is now visible. The longer that has waited, the less often it asks.
   */
  private boolean look() throws SQLException {
    Held first = held.element();
    if (clock.millisSince(lookedAt)
        < Math.min(LONGEST_PAUSE_MS, 2 + clock.millisSince(first.since()) / 10)) {
      return false;
    }
    visible = Math.max(visible, visibility.upTo(read));
    lookedAt = clock.nanos();
    return isVisible(first.position());
  }
}
