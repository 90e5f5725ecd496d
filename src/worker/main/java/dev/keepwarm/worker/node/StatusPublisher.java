package dev.keepwarm.worker.node;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.model.Clock;
import dev.keepwarm.internal.model.PublishedCache;
import dev.keepwarm.internal.store.FleetSettings;
import dev.keepwarm.worker.kafka.Groups;
import dev.keepwarm.worker.records.WorkerStatus;
import dev.keepwarm.worker.status.StatusBoard;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Keeps what a worker tells others through Redis up to date: the caches' settings for readers, and
 * its status for the fleet.
 */
final class StatusPublisher {
  private final Node.Shared shared;
  private final FleetSettings settings;
  private final StatusBoard board;
  private @Nullable WorkerStatus status;
  private long statusDueAt = Long.MIN_VALUE;

  StatusPublisher(Node.Shared shared) {
    this.shared = shared;
    settings = shared.redis().fleetSettings();
    board = new StatusBoard(shared.redis(), shared.config().namespace());
  }

  /** Repeated, so that a flush or a failover loses nothing for long. */
  void publishSettings(@Nullable KafkaComponents components) {
    Futures.detach(
        settings
            .read()
            .thenCompose(
                known -> {
                  Map<String, PublishedCache> caches = new HashMap<>();
                  shared
                      .config()
                      .caches()
                      .forEach(
                          (name, cache) -> {
                            long own = components == null ? 0 : components.loadMs(cache);
                            PublishedCache before = known.get(name);
                            caches.put(
                                name,
                                cache.published(
                                    own == 0 && before != null ? before.loadMs() : own,
                                    shared.redis().hashTags(),
                                    cache.origin().limits().includeReaders()
                                        && !cache.isObserved()));
                          });
                  return settings.publish(caches);
                }));
  }

  /** Finding the hottest keys reads them all, so it is given a fiftieth of the time. */
  synchronized void publishStatus(KafkaComponents components, List<Groups.Lag> lags) {
    Clock clock = shared.redis().scheduler();
    long now = NANOSECONDS.toMillis(clock.nanos());
    if (now >= statusDueAt) {
      status = components.status(lags);
      statusDueAt =
          now
              + Math.min(
                  StatusBoard.MAX_AGE_MS / 2, 50 * (NANOSECONDS.toMillis(clock.nanos()) - now));
    }
    // Posted every time, so that this worker is back on the board a second after a flush.
    Futures.detach(board.publish(requireNonNull(status)));
  }

  void withdraw() {
    board.withdraw(shared.name()).exceptionally(down -> null).join();
  }
}
