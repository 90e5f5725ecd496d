package dev.keepwarm.spring.worker;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.core.load.Sources;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.spring.actuator.WorkerHealth;
import dev.keepwarm.spring.guard.Shelf;
import dev.keepwarm.spring.guard.Shelves;
import dev.keepwarm.spring.properties.KeepwarmProperties;
import dev.keepwarm.worker.node.Node;
import dev.keepwarm.worker.origin.Origin;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.availability.AvailabilityChangeEvent;
import org.springframework.boot.availability.LivenessState;
import org.springframework.context.ApplicationContext;
import org.springframework.context.SmartLifecycle;

/** Runs this application as a worker, from after its beans are ready until before they stop. */
final class EmbeddedWorker implements SmartLifecycle, WorkerHealth {
  private static final Logger log = LoggerFactory.getLogger(EmbeddedWorker.class);

  private final ApplicationContext context;
  private final KeepwarmProperties properties;
  private final Shelves caches;
  private volatile @Nullable Node node;

  EmbeddedWorker(ApplicationContext context, KeepwarmProperties properties, Shelves caches) {
    this.context = context;
    this.properties = properties;
    this.caches = caches;
  }

  @Override
  public void start() {
    List<Shelf> served =
        caches.all().stream()
            .filter(
                cache ->
                    cache.loader != null || (cache.setup.isObserved() && !cache.prefix().isEmpty()))
            .toList();
    if (served.isEmpty()) {
      throw new IllegalStateException(
          "keepwarm.worker.enabled is true, but no cache can be rebuilt: none has rebuild: true, or the log above says why not");
    }
    Node started =
        Node.start(
            WorkerSetup.of(properties, context, served),
            served.stream().collect(toMap(cache -> cache.setup.name(), EmbeddedWorker::fetcher)),
            context.getBeanProvider(MeterRegistry.class).getIfUnique(),
            Clock.SYSTEM);
    node = started;
    log.info(
        "Worker {} is starting{}",
        started.name(),
        started.adminPort() < 0 ? "" : ", with its status page on port " + started.adminPort());
    // Not a daemon: it keeps an application with no web server alive.
    Thread watcher = new Thread(() -> watch(started), "keepwarm-worker");
    watcher.setDaemon(false);
    watcher.start();
  }

  private void watch(Node started) {
    try {
      started.awaitTermination();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (KeepwarmException e) {
      log.error("The application exits, because its worker has died", e);
      AvailabilityChangeEvent.publish(context, LivenessState.BROKEN);
      System.exit(SpringApplication.exit(context, () -> 1));
    }
  }

  private static Origin.Fetcher fetcher(Shelf cache) {
    if (cache.rebuilder.takesBatches()) {
      return Origin.Fetcher.ofJava(cache::rebuildAll, true);
    }
    return Origin.Fetcher.ofJava(
        Sources.of(key -> requireNonNull(cache.loader).load(key), cache.encoder), false);
  }

  @Override
  public List<String> obstacles() {
    Node running = node;
    return running == null ? List.of("the worker is not running") : running.obstacles();
  }

  @Override
  public void stop() {
    Node running = node;
    node = null;
    if (running != null) {
      running.close();
    }
  }

  @Override
  public boolean isRunning() {
    return node != null;
  }
}
