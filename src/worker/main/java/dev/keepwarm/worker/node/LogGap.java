package dev.keepwarm.worker.node;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Invalidation;
import dev.keepwarm.worker.invalidation.Invalidators;
import dev.keepwarm.worker.kafka.SingleLease;
import dev.keepwarm.worker.registry.Registry;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A worker's own broker may have held invalidations that it had yet to apply. So a start on any
 * other log is a gap, after which every value is replaced within 30 s.
 */
final class LogGap {
  private static final Logger log = LoggerFactory.getLogger(LogGap.class);

  private LogGap() {}

  /** {@code own} is the id of this worker's own log, and null in a fleet. It blocks. */
  static void mend(@Nullable String own, Registry registry, Invalidators invalidators) {
    SingleLease lease = new SingleLease(registry.mainRedis());
    String last = Futures.join(lease.lastLog()).orElse(null);
    // A worker that still runs beside a new fleet applies what its log holds.
    if (last == null
        || last.equals(own)
        || (own == null && Futures.join(lease.holder()).isPresent())) {
      return;
    }
    log.info(
        "The last worker had a broker of its own, whose log this one lacks, so the caches' values are replaced within 30 s");
    Futures.join(
        Futures.all(
            registry.config().caches().values().stream()
                .filter(cache -> !cache.isObserved())
                .flatMap(cache -> Stream.ofNullable(invalidators.of(cache.name())))
                .map(each -> each.apply(new Invalidation.All(true)))
                .toList()));
    Futures.join(lease.noteLog(own));
  }
}
