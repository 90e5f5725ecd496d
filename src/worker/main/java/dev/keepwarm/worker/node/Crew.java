package dev.keepwarm.worker.node;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.control.Pauses;
import dev.keepwarm.worker.invalidation.InvalidationConsumer;
import dev.keepwarm.worker.invalidation.Purge;
import dev.keepwarm.worker.kafka.Outbox;
import dev.keepwarm.worker.kafka.Part;
import dev.keepwarm.worker.planner.Planner;
import dev.keepwarm.worker.rebuilder.Rebuilder;
import dev.keepwarm.worker.status.FleetStatus;
import dev.keepwarm.worker.status.Groups;
import dev.keepwarm.worker.status.WorkerStatus;
import io.micrometer.core.instrument.Tags;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/** The parts that need Kafka, which exist once its topics do. */
final class Crew implements AutoCloseable {
  private final WorkerConfig config;
  private final Outbox outbox;
  private final Purge purge;
  private final Pauses pauses;
  private final Planner planner;
  private final Map<String, Rebuilder> rebuilders = new LinkedHashMap<>();
  private final List<Part> parts = new ArrayList<>();

  Crew(Node.Shared shared, Origins origins, int partitions) {
    config = shared.config();
    pauses = new Pauses(shared.kafka(), config.namespace());
    outbox = new Outbox(shared.kafka());
    purge =
        new Purge(
            config,
            shared.connector(),
            shared.link(),
            shared.timer(),
            event -> Futures.detach(outbox.send(config.namespace().accessEvents(), null, event)));
    planner =
        new Planner(
            config,
            shared.kafka(),
            shared.stateDir(),
            new Planner.Setup(origins.batchedCaches(), partitions, pauses::isPaused),
            shared.meters());
    parts.add(pauses);
    parts.add(planner);
    Rebuilder.Services services =
        new Rebuilder.Services(
            config,
            shared.kafka(),
            outbox,
            shared.link(),
            shared.timer(),
            shared.meters(),
            pauses::isPaused);
    config
        .origins()
        .forEach(
            (name, origin) ->
                rebuilders.put(name, new Rebuilder(services, origin, origins.fetchers())));
    parts.addAll(rebuilders.values());
    InvalidationConsumer.delays(config)
        .forEach(
            delay ->
                parts.add(
                    new InvalidationConsumer(
                        config, delay, shared.kafka(), outbox, purge, shared.meters())));
    config
        .caches()
        .forEach(
            (name, cache) ->
                shared
                    .meters()
                    .gauge(
                        "keepwarm.paused",
                        Tags.of("cache", name),
                        pauses,
                        known -> known.isPaused(cache) ? 1 : 0));
  }

  void start(BiConsumer<String, Throwable> died) {
    parts.forEach(part -> part.start(error -> died.accept(part.name(), error)));
  }

  List<String> obstacles() {
    return parts.stream()
        .filter(part -> !part.isReady())
        .map(part -> part.name() + " has not joined its group")
        .toList();
  }

  long loadMs(CacheConfig cache) {
    return requireNonNull(rebuilders.get(cache.origin().name())).loadMs(cache.name());
  }

  WorkerStatus status(String name, List<Groups.Lag> lags) {
    return new WorkerStatus(
        1,
        name,
        System.currentTimeMillis(),
        rebuilders.values().stream().map(Rebuilder::status).toList(),
        planner.status(),
        FleetStatus.byTopic(lags, List.of()));
  }

  /** Leaves every group at once and first, so that the others take over while loads drain. */
  @Override
  public void close() {
    List<Thread> closing =
        parts.stream()
            .map(
                part ->
                    Threads.start(
                        "close",
                        () -> {
                          part.leave();
                          part.drain();
                        }))
            .toList();
    closing.forEach(thread -> Threads.join(thread, ofSeconds(30)));
    outbox.close();
    purge.close();
  }
}
