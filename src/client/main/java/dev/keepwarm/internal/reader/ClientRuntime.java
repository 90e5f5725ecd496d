package dev.keepwarm.internal.reader;

import static java.time.Duration.ofMillis;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.events.Reporter;
import dev.keepwarm.core.load.LoadPipeline;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.ThreadScheduler;
import dev.keepwarm.core.store.Backend;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.feed.jdbc.FollowedDatabase;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.DoubleSupplier;
import java.util.stream.Stream;
import javax.sql.DataSource;

/** The connections and threads behind one {@link Keepwarm}. */
public final class ClientRuntime implements AutoCloseable {
  private static final Duration LAST_LOADS = ofMillis(500);

  private final Backend backend;
  private final ThreadScheduler housekeeping;
  private final CallbackPool callbacks;
  private final ReaderContext context;

  private final Map<String, ReaderCache<?>> caches = new ConcurrentHashMap<>();
  private final List<FollowedDatabase> databases = new ArrayList<>();
  private final TagWrites tags;
  private volatile boolean closed;

  /** {@code uniform} draws from (0, 1]. */
  public ClientRuntime(Backend backend, Reporter reporter, DoubleSupplier uniform) {
    this.backend = backend;
    Scheduler scheduler = backend.scheduler();
    housekeeping = new ThreadScheduler("housekeeping", scheduler);
    callbacks = new CallbackPool();
    FleetView fleet = new FleetView(backend);
    context =
        new ReaderContext(
            scheduler,
            housekeeping,
            callbacks,
            callbacks::deliver,
            new LoadPipeline(scheduler, Threads.onDemand("load")),
            reporter,
            fleet,
            new NearCaches(),
            uniform);
    tags = new TagWrites(context, backend, caches);
    housekeeping.every(FleetView.REFRESH, () -> Futures.detach(fleet.refresh()));
  }

  /** Builds a cache. Each name can be built once. */
  public synchronized <V> HostedCache<V> cache(CacheDefinition definition, Loaders<V> loaders) {
    checkOpen();
    if (caches.containsKey(definition.name())) {
      throw new IllegalStateException(
          "cache " + definition.name() + " is already built: keep and share that instance");
    }
    if (caches.size() == Limits.MAX_CACHES) {
      throw new IllegalStateException("a client has at most " + Limits.MAX_CACHES + " caches");
    }
    return replace(backend.cache(definition), loaders);
  }

  /** Builds a cache on this store, in the place of any other of its name. */
  public synchronized <V> HostedCache<V> replace(CacheStore store, Loaders<V> loaders) {
    checkOpen();
    ReaderCache<V> cache = new ReaderCache<>(context, store, loaders);
    caches.put(cache.name(), cache);
    context.fleet().watch(store.definition());
    return cache;
  }

  /** Closes one of its caches, once the reads in progress have had their time. */
  public synchronized void retire(HostedCache<?> cache, CacheDefinition definition) {
    if (caches.remove(cache.name(), cache)) {
      context.fleet().forget(cache.name());
    }
    housekeeping.after(definition.get(Settings.READ_TIMEOUT), ((ReaderCache<?>) cache)::close);
  }

  /** Starts this process's part in following an application's database, until it is closed. */
  public synchronized FollowedDatabase follow(DataSource source, FollowedDatabase.Access access) {
    checkOpen();
    if (!(backend instanceof RedisBackend redis)) {
      throw new IllegalStateException("a client in memory follows no database");
    }
    FollowedDatabase database = new FollowedDatabase(source, access, redis);
    databases.add(database);
    return database;
  }

  public void invalidateTag(String tag) {
    checkOpen();
    tags.invalidate(Limits.checkTag(tag));
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException(ReaderCache.CLOSED);
    }
  }

  /** Sends every second invalidation that is waiting. */
  public CompletableFuture<?> repeatInvalidations() {
    return Futures.all(
        Stream.concat(
                Stream.of(tags.repeatAll()),
                caches.values().stream().map(ReaderCache::repeatInvalidations))
            .toList());
  }

  public boolean isRedisUp() {
    return backend.isUp();
  }

  public boolean isReporting() {
    return context.reporter().isHealthy();
  }

  /**
   * Each step is taken for all caches at once, so that the time does not grow with their number.
   */
  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    housekeeping.close();
    caches.values().forEach(ReaderCache::stopAccepting);
    CompletableFuture<?> lastWrites = repeatInvalidations();
    context.pipeline().close(LAST_LOADS);
    lastWrites.join();
    caches.values().forEach(ReaderCache::close);
    databases.forEach(FollowedDatabase::close);
    context.reporter().close();
    backend.close();
    callbacks.close();
  }
}
