package dev.keepwarm.worker.planner;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.worker.policy.Policy;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.WorkerStatus;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.TreeSet;

/** One look at all of a cache's keys in demand: the most read, and how many are not warm. */
final class KeySurvey {
  private final PlannedCache cache;
  private final boolean paused;
  private final long now;
  private final PriorityQueue<WorkerStatus.HotKey> hottest =
      new PriorityQueue<>(WorkerStatus.HotKey.COLDEST_FIRST);
  private double leastRate = -1;
  private int inDemand;
  private int notWarm;
  private int failing;

  private KeySurvey(PlannedCache cache, long now) {
    this.cache = cache;
    this.now = now;
    paused = cache.isPaused();
  }

  static Planner.Survey of(PlannerContext planner) {
    long now = planner.clock.millis();
    Map<PlannedCache, KeySurvey> caches = new HashMap<>();
    planner.caches.all().forEach(cache -> caches.put(cache, new KeySurvey(cache, now)));
    Set<Integer> partitions = new TreeSet<>();
    for (KeyTable table : planner.tables) {
      synchronized (table) {
        partitions.add(table.partition);
        table
            .inDemand()
            .forEach(
                queue -> {
                  for (TrackedKey key : queue) {
                    KeySurvey survey = caches.get(key.cache);
                    // A task takes on a changed cache at its next tick.
                    if (survey != null) {
                      survey.add(key);
                    }
                  }
                });
      }
    }
    return new Planner.Survey(
        now,
        partitions,
        caches.values().stream()
            .map(
                each ->
                    each.cache.status(
                        List.copyOf(each.hottest), each.inDemand, each.notWarm, each.failing))
            .toList());
  }

  private void add(TrackedKey key) {
    // A key that is only renewed is in the same queue.
    boolean isInDemand = !cache.policy.renews() || cache.policy.demand().holds(key, now);
    inDemand += isInDemand ? 1 : 0;
    notWarm += isInDemand && !isFresh(key) ? 1 : 0;
    failing += key.lastOutcome() == Outcome.FAILED ? 1 : 0;
    Policy policy = cache.policy;
    if (RecentRate.orLongTerm(key, now) > leastRate) {
      long loadMs = Math.round(policy.loadMs(key));
      hottest.add(
          new WorkerStatus.HotKey(
              KeyId.parse(key.id).key(),
              1_000 * policy.demand().rate(key, now),
              policy.score(key, now),
              nextRebuildAt(key),
              RecentRate.of(key, now),
              state(key),
              isFresh(key) && !cache.config.isObserved() ? Long.valueOf(key.freshUntil()) : null,
              loadMs == 0 ? null : Long.valueOf(loadMs)));
      if (hottest.size() > WorkerStatus.HOT_KEYS) {
        hottest.remove();
        leastRate = requireNonNullElse(hottest.element().recentRate(), hottest.element().rate());
      }
    }
  }

  /** A key's timer is often earlier, as it is never moved back. */
  private long nextRebuildAt(TrackedKey key) {
    long dueAt = cache.policy.dueAt(key, now, now);
    return key.awaitsAnswer(now) ? now : dueAt == Policy.NEVER ? key.timerAt : dueAt;
  }

  private boolean isFresh(TrackedKey key) {
    return key.freshUntil() > now;
  }

  private String state(TrackedKey key) {
    if (cache.config.isObserved() || paused) {
      return paused ? "paused" : "observed";
    }
    if (key.hasError()) {
      return key.lastOutcome() == Outcome.FAILED ? "failing" : "shed";
    }
    return isFresh(key) ? "warm" : "not warm";
  }
}
