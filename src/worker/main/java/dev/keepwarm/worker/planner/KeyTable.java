package dev.keepwarm.worker.planner;

import static java.util.Comparator.comparingDouble;

import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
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

  /** A task with under half of its share may overdraw, and the tasks with more then give way. */
  boolean hasRoom() {
    return share.room() > 0 || keys.size() <= share.fairShare() / 2;
  }

  boolean mustGiveWay() {
    return share.room() < 0 && keys.size() > share.fairShare() / 2;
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

  /**
   * The key to forget first. A hundredth of the table is left to idle keys, or a new key could
   * never build up its count.
   */
  TrackedKey leastWorth(long now) {
    if (idle.size() > keys.size() / 100) {
      return idle.first();
    }
    return wanted.stream()
        .limit(EVICTION_SAMPLE)
        .min(comparingDouble(key -> key.cache.policy.demand().rate(key, now)))
        .orElseThrow();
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
