package dev.keepwarm;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Namespace;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.Invalidator;
import dev.keepwarm.internal.redis.KeySpace;
import dev.keepwarm.internal.redis.RedisClients;
import dev.keepwarm.internal.redis.RedisLink;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Supplier;

/** The connections and threads that one {@link Keepwarm}'s caches share. */
final class Services implements AutoCloseable {
  private static final int MAX_CACHES = 1_000;

  final RedisLink link;
  final Reporter reporter;
  final FleetView fleet;
  final Invalidator invalidator;

  /** Renews locks and slots and times loads out, so nothing slow may run on it. */
  final ScheduledExecutorService timer = Threads.timer("timer");

  final ScheduledExecutorService housekeeping = Threads.timer("housekeeping");

  /** Decodes values and completes futures for asynchronous reads. */
  final ForkJoinPool callbacks =
      new ForkJoinPool(
          Math.max(4, Runtime.getRuntime().availableProcessors()),
          Services::callbackThread,
          null,
          true);

  private final Map<String, String> prefixes = new ConcurrentHashMap<>();
  private final List<RedisWarmCache<?>> caches = new ArrayList<>();
  private volatile boolean closed;

  Services(
      RedisClients.Connector connector,
      Duration redisTimeout,
      Reporter reporter,
      Namespace namespace) {
    this.reporter = reporter;
    link = RedisLink.open(connector, redisTimeout);
    invalidator = new Invalidator(connector, redisTimeout);
    fleet = new FleetView(link, timer, namespace);
    Threads.every(housekeeping, FleetView.REFRESH_MS, () -> Futures.detach(fleet.refresh()));
  }

  synchronized <V> WarmCache<V> register(
      CacheStore.Settings settings, Supplier<RedisWarmCache<V>> factory) {
    checkOpen();
    if (prefixes.containsKey(settings.name())) {
      throw new IllegalStateException(
          "cache " + settings.name() + " is already built: keep and share that instance");
    }
    if (caches.size() == MAX_CACHES) {
      throw new IllegalStateException("a client has at most " + MAX_CACHES + " caches");
    }
    RedisWarmCache<V> cache = factory.get();
    prefixes.put(settings.name(), settings.keyPrefix());
    caches.add(cache);
    fleet.watch(settings);
    return cache;
  }

  /** Every cache that this client or the workers know, with the keys that it claims. */
  Map<String, KeySpace> keySpaces() {
    Map<String, KeySpace> spaces = new HashMap<>();
    prefixes.forEach((name, prefix) -> spaces.put(name, new KeySpace(prefix, null)));
    Futures.join(fleet.refresh())
        .forEach(
            (name, cache) -> {
              if (cache.keyPrefix().equals(prefixes.getOrDefault(name, cache.keyPrefix()))) {
                spaces.put(name, KeySpace.of(cache));
              }
            });
    return spaces;
  }

  void checkOpen() {
    if (closed) {
      throw new IllegalStateException("the Keepwarm client is closed");
    }
  }

  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    housekeeping.shutdownNow();
    caches.forEach(RedisWarmCache::close);
    reporter.close();
    invalidator.close();
    link.close();
    timer.shutdownNow();
    // The callback pool stays usable for reads still in flight; its threads end when idle.
  }

  private static ForkJoinWorkerThread callbackThread(ForkJoinPool pool) {
    ForkJoinWorkerThread thread = ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool);
    thread.setName("keepwarm-callback-" + thread.getId());
    thread.setContextClassLoader(Services.class.getClassLoader());
    return thread;
  }
}
