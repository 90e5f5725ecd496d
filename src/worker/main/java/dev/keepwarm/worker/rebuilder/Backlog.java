package dev.keepwarm.worker.rebuilder;

import dev.keepwarm.worker.records.KeyId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The jobs that need the origin, one per key, most read first, in lanes of jobs that can share a
 * call.
 */
final class Backlog {
  private record LaneId(RebuiltCache cache, int batchSize, boolean suspect) {}

  private static final class Lane {
    final NavigableSet<Job> jobs = new TreeSet<>(Job.BY_PRIORITY);
    long readyAt = Long.MAX_VALUE;
  }

  private final Map<KeyId, Job> byKey = new HashMap<>();
  private final Map<LaneId, Lane> lanes = new HashMap<>();

  /** Adds a job, and returns the older of two for one key, which is left out. */
  synchronized @Nullable Job add(Job job, long now) {
    Job other = byKey.get(job.request().id());
    if (other == null) {
      put(job, now);
      return null;
    }
    remove(other);
    boolean newer = job.request().at() >= other.request().at();
    put(newer ? job.asUrgentAs(other) : other.asUrgentAs(job), now);
    return newer ? other : job;
  }

  private void put(Job job, long now) {
    byKey.put(job.request().id(), job);
    Lane lane = lanes.computeIfAbsent(laneOf(job), unused -> new Lane());
    lane.jobs.add(job);
    boolean canWait = job.batchSize() > 1 && !job.suspect() && !job.request().waiting();
    long readyAt =
        canWait ? Math.min(now + job.cache().config.batch().waitMs(), job.deadline() - 1_000) : now;
    if (readyAt < lane.readyAt || lane.jobs.size() >= job.batchSize()) {
      lane.readyAt = Math.min(readyAt, lane.readyAt);
      notifyAll();
    }
  }

  /** Waits a little, and says whether a call can be made. */
  @SuppressWarnings("WaitNotInLoop") // The dispatcher is the loop.
  synchronized boolean awaitReady(long maxMs, BooleanSupplier suspectsToo)
      throws InterruptedException {
    long now = System.currentTimeMillis();
    if (best(now, suspectsToo.getAsBoolean()) == null) {
      wait(
          lanes.values().stream()
              .mapToLong(lane -> lane.readyAt - now)
              .filter(left -> left > 0)
              .reduce(maxMs, Math::min));
    }
    return best(System.currentTimeMillis(), suspectsToo.getAsBoolean()) != null;
  }

  synchronized void wake() {
    notifyAll();
  }

  /** The jobs for the most urgent call that is ready; empty if none is. */
  synchronized List<Job> take(long now, boolean suspectsToo) {
    Lane lane = best(now, suspectsToo);
    if (lane == null) {
      return List.of();
    }
    List<Job> jobs = new ArrayList<>();
    // Not a stream: that would walk the whole tree.
    for (Iterator<Job> next = lane.jobs.iterator();
        next.hasNext() && jobs.size() < lane.jobs.first().batchSize(); ) {
      jobs.add(next.next());
    }
    return removeAll(jobs);
  }

  synchronized List<Job> takeUnlessSuspect(long now, boolean suspectsToo) {
    Lane lane = best(now, suspectsToo);
    return lane == null || lane.jobs.first().suspect() ? List.of() : take(now, false);
  }

  private @Nullable Lane best(long now, boolean suspectsToo) {
    Lane best = null;
    for (Map.Entry<LaneId, Lane> entry : lanes.entrySet()) {
      Lane lane = entry.getValue();
      if ((suspectsToo || !entry.getKey().suspect())
          && (lane.readyAt <= now || lane.jobs.size() >= entry.getKey().batchSize())
          && (best == null || Job.BY_PRIORITY.compare(lane.jobs.first(), best.jobs.first()) < 0)) {
        best = lane;
      }
    }
    return best;
  }

  synchronized List<Job> removeIf(Predicate<Job> test) {
    return removeAll(byKey.values().stream().filter(test).toList());
  }

  synchronized List<Job> removeLeastReadQuarter() {
    return removeAll(
        byKey.values().stream()
            .sorted(Job.BY_PRIORITY.reversed())
            .limit(byKey.size() / 4)
            .toList());
  }

  synchronized int size() {
    return byKey.size();
  }

  private List<Job> removeAll(List<Job> jobs) {
    jobs.forEach(this::remove);
    return jobs;
  }

  private void remove(Job job) {
    byKey.remove(job.request().id());
    lanes.computeIfPresent(
        laneOf(job),
        (id, lane) -> {
          lane.jobs.remove(job);
          return lane.jobs.isEmpty() ? null : lane;
        });
  }

  private static LaneId laneOf(Job job) {
    return new LaneId(job.cache(), job.batchSize(), job.suspect());
  }
}
