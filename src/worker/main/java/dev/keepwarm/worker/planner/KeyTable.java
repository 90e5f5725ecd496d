package dev.keepwarm.worker.planner;

import static java.util.Comparator.comparingDouble;

import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** One task's keys, by name and by timer. Whoever uses it holds its monitor. */
final class KeyTable {
  private static final int EVICTION_SAMPLE = 8;

  private final PlannerShare share;
  private final Map<String, TrackedKey> keys = new HashMap<>();
  private final NavigableSet<TrackedKey> wanted = new TreeSet<>(TrackedKey.BY_TIMER);
  private final NavigableSet<TrackedKey> idle = new TreeSet<>(TrackedKey.BY_TIMER);

  KeyTable(PlannerShare share) {
    this.share = share;
  }

  @Nullable TrackedKey get(String id) {
    return keys.get(id);
  }

  /** A task with no keys can always take one, whatever the others hold. */
  boolean hasRoom() {
    return share.hasRoom() || keys.isEmpty();
  }

  void add(TrackedKey key) {
    keys.put(key.id, key);
    idle.add(key);
    share.occupy(key.id, 1);
    key.cache.tracked.incrementAndGet();
  }

  void remove(TrackedKey key) {
    (key.wanted ? wanted : idle).remove(key);
    keys.remove(key.id);
    uncount(key);
  }

  private void uncount(TrackedKey key) {
    share.occupy(key.id, -1);
    key.cache.tracked.decrementAndGet();
    if (key.wanted) {
      key.cache.inDemand.decrementAndGet();
    }
  }

  /** Makes the timer fire by this time. One that fires early only sets itself again. */
  void wakeBy(TrackedKey key, long at, boolean isWanted, long now) {
    if (key.wanted == isWanted && key.timerAt > now && key.timerAt <= at + (at - now) / 256) {
      return;
    }
    (key.wanted ? wanted : idle).remove(key);
    if (key.wanted != isWanted) {
      key.cache.inDemand.addAndGet(isWanted ? 1 : -1);
    }
    key.wanted = isWanted;
    key.timerAt = at;
    (isWanted ? wanted : idle).add(key);
  }

  /** A key whose timer has fired. Requests go before housekeeping. */
  @Nullable TrackedKey due(long now) {
    if (!wanted.isEmpty() && wanted.first().timerAt <= now) {
      return wanted.first();
    }
    return !idle.isEmpty() && idle.first().timerAt <= now ? idle.first() : null;
  }

  /** A key that is worth less than the newcomer: an idle one, or else one that is read less. */
  @Nullable TrackedKey worthLessThan(TrackedKey newcomer, long now) {
    if (!idle.isEmpty()) {
      return idle.first();
    }
    ToDoubleFunction<TrackedKey> rate = key -> key.cache.policy.demand().rate(key, now);
    return wanted.stream()
        .limit(EVICTION_SAMPLE)
        .min(comparingDouble(rate))
        .filter(key -> rate.applyAsDouble(key) < rate.applyAsDouble(newcomer))
        .orElse(null);
  }

  Collection<TrackedKey> wanted() {
    return wanted;
  }

  void clear() {
    keys.values().forEach(this::uncount);
    keys.clear();
    wanted.clear();
    idle.clear();
  }
}
