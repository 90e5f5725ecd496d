package dev.keepwarm.spring.guard;

import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCacheMetrics;
import dev.keepwarm.core.Threads;
import dev.keepwarm.feed.jdbc.FollowedDatabase;
import dev.keepwarm.internal.reader.ClientRuntime;
import dev.keepwarm.spring.follow.FollowedCaches;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Supplier;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.util.function.SingletonSupplier;

/**
 * The application's shelves: their metrics, and their last work before Redis's connection closes.
 */
public final class Shelves implements SmartLifecycle, MeterBinder {
  final BeanFactory beans;
  public final FollowedCaches following;
  private final Supplier<Keepwarm> keepwarm;
  private final List<Shelf> caches = new CopyOnWriteArrayList<>();
  private final List<MeterRegistry> registries = new ArrayList<>();
  final ThreadPoolExecutor rebuilds = Threads.pool("rebuild", 32, 10_000);
  private volatile boolean running;
  private volatile boolean stopped;

  public Shelves(BeanFactory beans, FollowedCaches following) {
    this.following = following;
    this.beans = beans;
    keepwarm = SingletonSupplier.of(() -> beans.getBean(Keepwarm.class))::obtain;
  }

  ClientRuntime runtime() {
    return keepwarm.get().unwrap(ClientRuntime.class);
  }

  synchronized void add(Shelf cache) {
    caches.add(cache);
    registries.forEach(new WarmCacheMetrics(cache.warm)::bindTo);
  }

  public boolean isRedisUp() {
    return keepwarm.get().isRedisUp();
  }

  public List<Shelf> all() {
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
    return 2;
  }

  @Override
  public void start() {
    running = true;
    stopped = false;
    Optional.ofNullable(following.database()).ifPresent(FollowedDatabase::resume);
  }

  @Override
  public void stop() {
    running = false;
    stopped = true;
    Optional.ofNullable(following.database()).ifPresent(FollowedDatabase::pause);
    if (!caches.isEmpty()) {
      runtime().repeatInvalidations().join();
    }
  }

  @Override
  public boolean isRunning() {
    return running;
  }
}
