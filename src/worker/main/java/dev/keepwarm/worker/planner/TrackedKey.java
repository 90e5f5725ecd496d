package dev.keepwarm.worker.planner;

import dev.keepwarm.worker.policy.KeyState;
import dev.keepwarm.worker.records.KeyId;
import java.util.Comparator;
import java.util.NavigableSet;
import org.jspecify.annotations.Nullable;

/** A key's state with its one timer. */
final class TrackedKey extends KeyState {
  static final Comparator<TrackedKey> BY_TIMER =
      Comparator.<TrackedKey>comparingLong(key -> key.timerAt).thenComparing(key -> key.id);

  final String id;
  final PlannedCache cache;
  final Observer.@Nullable Models models;
  long timerAt;

  /** The queue of its table that it is in. */
  @Nullable NavigableSet<TrackedKey> queue;

  /** Whether the timer is for a request, or else for forgetting the key. */
  boolean wanted;

  /** What its unanswered request counts for in the budget; zero if there is none. */
  float urgencyOut;

  /**
   * The count of recent reads and the time that it covers, both decayed. {@link RecentRate} keeps
   * them.
   */
  float recentReads;

  float recentMs;

  /** Whether it came with reads from stored state, and its recent rate is not yet measured. */
  boolean takenOver;

  /** Until when the value would be fresh behind a lock alone. {@link Gain} keeps it. */
  long lockFreshUntil;

  TrackedKey(String id, PlannedCache cache) {
    this.id = id;
    this.cache = cache;
    if (!cache.config.alwaysWarm().isEmpty()
        && cache.config.alwaysWarm().contains(KeyId.parse(id).key())) {
      pin();
    }
    models = cache.config.isObserved() ? new Observer.Models() : null;
  }
}
