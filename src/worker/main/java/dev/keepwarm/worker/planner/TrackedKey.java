package dev.keepwarm.worker.planner;

import dev.keepwarm.worker.policy.KeyState;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/** A key's state with its one timer. */
final class TrackedKey extends KeyState {
  static final Comparator<TrackedKey> BY_TIMER =
      Comparator.<TrackedKey>comparingLong(key -> key.timerAt).thenComparing(key -> key.id);

  final String id;
  final PlannedCache cache;
  final Observer.@Nullable Models models;
  long timerAt;

  /** Whether the timer is for a request, or else for forgetting the key. */
  boolean wanted;

  TrackedKey(String id, PlannedCache cache) {
    this.id = id;
    this.cache = cache;
    models = cache.config.isObserved() ? new Observer.Models() : null;
  }
}
