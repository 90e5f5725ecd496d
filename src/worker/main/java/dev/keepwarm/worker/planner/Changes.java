package dev.keepwarm.worker.planner;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.WorkerStatus;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Counts how often one cache's timed rebuilds find a change. Only the fleet's own values are
 * compared, as a service may write the same data in other bytes.
 */
final class Changes {
  private static final Logger log = LoggerFactory.getLogger(Changes.class);

  final Counter same;
  final Counter changed;
  final Counter missed;
  private final Throttle warnings = new Throttle();

  @GuardedBy("this")
  private List<WorkerStatus.MissedKey> examples = List.of();

  Changes(String cache, MeterRegistry meters) {
    same = meters.counter("keepwarm.rebuilds.compared", "cache", cache, "changed", "false");
    changed = meters.counter("keepwarm.rebuilds.compared", "cache", cache, "changed", "true");
    missed = meters.counter("keepwarm.invalidations.missed", "cache", cache);
  }

  synchronized void miss(KeyId id, long at) {
    missed.increment();
    examples =
        WorkerStatus.MissedKey.latest(
            Stream.concat(Stream.of(new WorkerStatus.MissedKey(id.key(), at)), examples.stream()));
    if (warnings.allow()) {
      log.warn(
          "A value of cache {} changed with no invalidation. The status page shows which",
          id.cache());
    }
  }

  /** The latest first. */
  synchronized List<WorkerStatus.MissedKey> examples() {
    return examples;
  }
}
