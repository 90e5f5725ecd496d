package dev.keepwarm.spring;

import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCacheMetrics;
import dev.keepwarm.internal.reader.ApiAccess;
import dev.keepwarm.internal.reader.ClientRuntime;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.springframework.context.SmartLifecycle;

/**
 * The application's caches: their metrics, and their last work before Redis's connection closes.
 */
final class Caches implements SmartLifecycle, MeterBinder {
  private final Supplier<Keepwarm> keepwarm;
  private final List<SharedCache> caches = new CopyOnWriteArrayList<>();
  private final List<MeterRegistry> registries = new ArrayList<>();
  private volatile boolean running;
  private volatile boolean stopped;

  Caches(Supplier<Keepwarm> keepwarm) {
    this.keepwarm = keepwarm;
  }

  ClientRuntime runtime() {
    return ApiAccess.get().runtime(keepwarm.get());
  }

  synchronized SharedCache add(SharedCache cache) {
    caches.add(cache);
    registries.forEach(new WarmCacheMetrics(cache.warm)::bindTo);
    return cache;
  }

  List<SharedCache> all() {
    return caches;
  }

  @Override
  public synchronized void bindTo(MeterRegistry registry) {
    registries.add(registry);
    caches.forEach(cache -> new WarmCacheMetrics(cache.warm).bindTo(registry));
  }

  /** From then on methods run uncached, such as those that a bean calls as it is destroyed. */
  boolean isStopped() {
    return stopped;
  }

  /** Spring's connection factory has phase 0, and a higher phase stops earlier. */
  @Override
  public int getPhase() {
    return 1;
  }

  @Override
  public void start() {
    running = true;
    stopped = false;
  }

  @Override
  public void stop() {
    running = false;
    stopped = true;
    if (!caches.isEmpty()) {
      runtime().repeatInvalidations().join();
    }
  }

  @Override
  public boolean isRunning() {
    return running;
  }
}
