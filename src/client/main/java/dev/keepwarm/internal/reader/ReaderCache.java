package dev.keepwarm.internal.reader;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.CacheStats;
import dev.keepwarm.Codec;
import dev.keepwarm.KeepwarmException;
import dev.keepwarm.LoadFailedException;
import dev.keepwarm.Loader;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.events.Reporter;
import dev.keepwarm.core.invalidate.Invalidator;
import dev.keepwarm.core.load.CallerContext;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.core.load.Source;
import dev.keepwarm.core.load.Sources;
import dev.keepwarm.core.load.ValueEncoder;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Invalidation;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Prover;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.CallNotes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Joins a cache's parts. A read that the near cache does not answer makes one trip of {@link
 * Lookups}, then a {@link Miss}.
 */
final class ReaderCache<V> implements HostedCache<V> {
  private static final Logger log = LoggerFactory.getLogger(ReaderCache.class);

  static final String CLOSED = "the Keepwarm client is closed";

  private final ReaderContext context;
  private final CacheDefinition cache;
  private final ValueEncoder<V> encoder;
  private final NearCache<V> near;
  private final NearReads<V> nearReads;
  private final @Nullable Source source;
  private final @Nullable Source bulkSource;

  private final ReadTable table;
  private final Reporter reporter;
  private final Lookups<V> lookups;
  private final Miss.Context<V> misses;
  private final Invalidator invalidator;
  private final Writes writes;
  private final Scheduler.Alarm reports;
  private final Renewals renewals;
  private final Scheduler.@Nullable Alarm renewing;
  private final BooleanSupplier loadsAreListed;
  private final AtomicBoolean nothingUsesTheGrace;
  private volatile boolean accepting = true;

  ReaderCache(ReaderContext context, CacheStore store, Loaders<V> loaders) {
    this.context = context;
    encoder = loaders.encoder();
    Codec<V> codec = loaders.codec();
    cache = store.definition();
    bulkSource =
        loaders.bulkLoader() == null
            ? null
            : Sources.ofBulk(loaders.bulkLoader()::loadAll, encoder);
    source = loaders.loader() == null ? bulkSource : Sources.of(loaders.loader()::load, encoder);
    reporter =
        cache.host().reports()
            ? context.reporter()
            : context.reporter().onlyWhile(() -> context.fleet().serves(cache));
    if (cache.host().reports()) {
      reporter.open();
    }
    nothingUsesTheGrace =
        new AtomicBoolean(cache.lifetime().grace() > 0 && source == null && !reporter.isOn());
    CacheCounters counters = new CacheCounters();

    Scheduler scheduler = context.scheduler();
    table =
        new ReadTable(cache.name(), cache.lifetime(), reporter, counters.droppedReports, scheduler);
    near = new NearCache<>(store, codec, scheduler);
    ReaderLoads loads = new ReaderLoads(context, store, table, counters, near, loaders.executor());
    Backstop backstop = new Backstop(context, store, source, loads, table, near);
    renewals = new Renewals(context, store, loads, loaders, source);
    renewing =
        renewals.isOn()
            ? context.housekeeping().every(renewals.period(), renewals::renewDue)
            : null;
    nearReads = new NearReads<>(near, store, scheduler, table, backstop, renewals, counters);
    lookups =
        new Lookups<>(
            store,
            near,
            nearReads,
            table,
            backstop,
            renewals,
            counters,
            () -> cache.host().setsTtls() && source == null && !near.isOn() && !reporter.isOn());
    misses =
        new Miss.Context<>(
            scheduler,
            store,
            codec,
            new Flights(scheduler, store, loads, table, backstop),
            loads,
            backstop,
            counters);
    // A worker with no loader of the host's does not list its loads.
    loadsAreListed =
        () -> cache.host().exist() && (source != null || !context.fleet().serves(cache));
    invalidator =
        new Invalidator(
            store,
            context.fleet()::knownCaches,
            table::announce,
            (key, wantsRebuild) -> {
              context.nears().onChange(cache.keys().prefix(), key);
              if (table.forgetExpiry(key) && wantsRebuild) {
                backstop.rebuildIfGraced(key);
              }
            },
            loadsAreListed);
    writes = new Writes(context.housekeeping(), store, invalidator, context.nears());
    if (near.isOn()) {
      context.nears().add(cache.keys().prefix(), near);
      store.subscribe(near).join();
      context.housekeeping().every(NearReads.KEEP_ALIVE, nearReads::keepAlive);
    }
    reports = context.housekeeping().every(ofMillis(table.windowMs()), () -> table.flush(false));
  }

  @Override
  public String name() {
    return cache.name();
  }

  @Override
  public CacheStats stats() {
    return misses.counters();
  }

  @Override
  public @Nullable V get(String key) {
    V held = nearHit(key);
    return held != null ? held : read(List.of(key), null).get(0).value;
  }

  @Override
  public @Nullable V get(String key, Loader<? extends V> loader) {
    requireNonNull(loader, "loader");
    V held = nearHit(key);
    return held != null ? held : read(List.of(key), loader).get(0).value;
  }

  /** A trip would find it too, but not without allocating. */
  private @Nullable V nearHit(String key) {
    return accepting && !readsAround() ? nearReads.get(key) : null;
  }

  @Override
  public boolean readsAround() {
    Prover prover = cache.prover();
    return prover != null && prover.hasUncommittedWrites();
  }

  @Override
  public @Nullable String renewalObstacle() {
    return renewals.obstacle();
  }

  /** On this thread, whose transaction the loader may share. Nothing is stored. */
  private List<Lookup<V>> loadAround(List<String> keys, Source from) {
    try {
      Map<String, LoadedValue> loaded = from.load(keys);
      List<Lookup<V>> found = new ArrayList<>();
      for (String key : keys) {
        Lookup<V> lookup = Lookup.uncounted(key);
        LoadedValue value = loaded.get(key);
        lookup.value = value == null ? null : misses.codec().decode(value.bytes());
        found.add(lookup);
      }
      return found;
    } catch (InterruptedException e) {
      throw interrupted(e);
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new LoadFailedException(name(), Text.of(e), e);
    }
  }

  @Override
  public Map<String, V> getAll(Collection<String> keys) {
    return values(read(keys, null));
  }

  @Override
  public @Nullable V getIfPresent(String key) {
    try {
      V held = nearHit(key);
      return held != null || readsAround() ? held : trip(List.of(key)).await().get(0).value;
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  @Override
  public CompletableFuture<@Nullable V> getAsync(String key) {
    return deliver(readAsync(List.of(key), null), this::only);
  }

  @Override
  public CompletableFuture<@Nullable V> getAsync(String key, Loader<? extends V> loader) {
    return deliver(readAsync(List.of(key), requireNonNull(loader, "loader")), this::only);
  }

  @Override
  public CompletableFuture<Map<String, V>> getAllAsync(Collection<String> keys) {
    return deliver(readAsync(keys, null), this::values);
  }

  @Override
  public CompletableFuture<@Nullable V> getIfPresentAsync(String key) {
    return deliver(trip(List.of(key)).on(context.steps()), this::only);
  }

  private <T extends @Nullable Object> CompletableFuture<T> deliver(
      CompletableFuture<List<Lookup<V>>> read, Function<List<Lookup<V>>, T> result) {
    if (read.isDone()) {
      return read.thenApply(result);
    }
    // A loader's callback is still a part of its load.
    LoadChain outer = LoadChain.current();
    return read.whenCompleteAsync(
            (found, error) -> {},
            done -> context.callbacks().execute(() -> LoadChain.during(outer, done)))
        .thenApply(result);
  }

  private @Nullable V only(List<Lookup<V>> found) {
    return found.get(0).value;
  }

  private Lookups<V>.Trip trip(Collection<String> keys) {
    return lookups.new Trip(checked(keys), context.scheduler().nanos());
  }

  private List<Lookup<V>> read(Collection<String> keys, @Nullable Loader<? extends V> own) {
    if (readsAround() && (own != null || source != null)) {
      return loadAround(
          checked(keys),
          own != null
              ? Sources.of(own::load, encoder)
              : requireNonNull(keys.size() > 1 && bulkSource != null ? bulkSource : source));
    }
    Lookups<V>.Trip trip = trip(keys);
    try {
      List<Lookup<V>> found = trip.await();
      List<Lookup<V>> missed = missed(found);
      if (!missed.isEmpty()) {
        LoadChain outer = LoadChain.current();
        boolean onThisThread =
            own != null || (outer != null && outer.isLoading(cache.keys().prefix()));
        CallerThreadExecutor thisThread = new CallerThreadExecutor();
        Read read =
            new Read(
                cache,
                trip.startedAt,
                loading(
                    missed,
                    own,
                    onThisThread,
                    outer,
                    onThisThread ? CallerContext.NONE : CallerContext.capture()),
                thisThread);
        thisThread.await(read, new Miss<>(misses, read, missed).resolve());
      }
      return found;
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  private CompletableFuture<List<Lookup<V>>> readAsync(
      Collection<String> keys, @Nullable Loader<? extends V> own) {
    LoadChain outer = LoadChain.current();
    Lookups<V>.Trip trip = trip(keys);
    CallerContext caller = CallerContext.capture();
    return trip.on(context.steps())
        .thenCompose(found -> resolveAsync(found, trip.startedAt, own, outer, caller));
  }

  private CompletableFuture<List<Lookup<V>>> resolveAsync(
      List<Lookup<V>> found,
      long startedAt,
      @Nullable Loader<? extends V> own,
      @Nullable LoadChain outer,
      CallerContext caller) {
    List<Lookup<V>> missed = missed(found);
    if (missed.isEmpty()) {
      return completedFuture(found);
    }
    Read read =
        new Read(cache, startedAt, loading(missed, own, false, outer, caller), context.steps());
    return new Miss<>(misses, read, missed).resolve().thenApply(done -> found);
  }

  @Override
  public HostedRead<V> lookUp(String key) {
    try {
      return hosted(trip(List.of(key)).await().get(0));
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  @Override
  public List<HostedRead<V>> lookUpAll(List<String> keys) {
    try {
      return trip(keys).await().stream().map(this::hosted).toList();
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  @Override
  public CompletableFuture<HostedRead<V>> lookUpAsync(String key) {
    return trip(List.of(key)).on(context.steps()).thenApply(found -> hosted(found.get(0)));
  }

  @Override
  public CompletableFuture<HostedRead<V>> lookUpInline(String key) {
    return trip(List.of(key)).on(Runnable::run).thenApply(found -> hosted(found.get(0)));
  }

  @Override
  public HostedRead<V> onForeignRead(String key, byte @Nullable [] found) {
    return hosted(lookups.ofForeignRead(key, found, context.scheduler().nanos()));
  }

  private HostedRead<V> hosted(Lookup<V> lookup) {
    return new HostedRead<>(misses, context.steps(), lookup);
  }

  @Override
  public CompletableFuture<Optional<byte[]>> peek(String key) {
    return misses
        .store()
        .read(checked(List.of(key)), i -> false)
        .future()
        .thenApply(stored -> Optional.ofNullable(stored.get(0).value()));
  }

  @Override
  public CompletableFuture<?> voidLoads(String glob) {
    return misses.store().voidLoads(glob);
  }

  @Override
  public void repeatAfterFailover(String pattern, Supplier<CompletableFuture<?>> again) {
    misses.store().repeatAfterFailover(pattern, again);
  }

  @Override
  public CallNotes calls() {
    return misses.store().calls();
  }

  @Override
  public boolean isReported() {
    return reporter.isOn();
  }

  CompletableFuture<?> repeatInvalidations() {
    return writes.repeatAll();
  }

  @Override
  public CompletableFuture<Set<String>> sampleStrangers() {
    return invalidator.sampleStrangers();
  }

  private Read.Loading loading(
      List<Lookup<V>> missed,
      @Nullable Loader<? extends V> own,
      boolean onCallersThread,
      @Nullable LoadChain outer,
      CallerContext caller) {
    if (own != null && nothingUsesTheGrace.getAndSet(false)) {
      log.warn(
          "Cache {} has an invalidationGrace, but no loader and no Kafka. A read's own loader runs only on a miss, so an invalidated value is served for the whole grace",
          name());
    }
    boolean bulk = missed.size() > 1 && bulkSource != null;
    Source chosen = own != null ? Sources.of(own::load, encoder) : bulk ? bulkSource : source;
    return new Read.Loading(
        chosen == null ? null : caller.around(chosen), null, bulk, onCallersThread, outer);
  }

  private List<Lookup<V>> missed(List<Lookup<V>> found) {
    List<Lookup<V>> missed = new ArrayList<>(0);
    for (Lookup<V> lookup : found) {
      if (!lookup.isHit) {
        missed.add(lookup);
      }
    }
    return missed;
  }

  private Map<String, V> values(List<Lookup<V>> found) {
    Map<String, V> values = new LinkedHashMap<>();
    for (Lookup<V> lookup : found) {
      if (lookup.value != null) {
        values.put(lookup.key, lookup.value);
      }
    }
    return values;
  }

  @Override
  public void put(String key, V value) {
    try {
      writes.put(
          checked(List.of(key)).get(0),
          context.fleet().toStore(cache, encoder.encode(key, requireNonNull(value, "value"))));
    } catch (IOException e) {
      throw new IllegalArgumentException("the value cannot be encoded: " + Text.of(e), e);
    }
  }

  @Override
  public void invalidate(String key) {
    invalidateAll(List.of(key));
  }

  @Override
  public void invalidateAll(Collection<String> keys) {
    writes.invalidate(new Invalidation.Keys(checked(keys)));
  }

  @Override
  public void discard(String key) {
    writes.invalidate(new Invalidation.Keys(checked(List.of(key)), Invalidation.Manner.AT_ONCE));
  }

  @Override
  public void onForeignWrite(@Nullable String key) {
    if (key == null) {
      context.nears().onFlush(cache.keys().prefix());
    } else {
      context.nears().onChange(cache.keys().prefix(), key);
    }
  }

  @Override
  public void onForeignClear() {
    if (loadsAreListed.getAsBoolean()) {
      writes.repeatLater(Invalidation.ALL);
    } else {
      clear();
    }
  }

  Invalidator invalidator() {
    return invalidator;
  }

  NearCache<V> near() {
    return near;
  }

  @Override
  public void clear() {
    checkOpen();
    writes.invalidate(Invalidation.ALL);
  }

  private List<String> checked(Collection<String> keys) {
    checkOpen();
    Limits.checkRange("the number of keys", keys.size(), 0, Limits.MAX_KEYS_PER_CALL);
    List<String> distinct = List.copyOf(keys.size() == 1 ? keys : new LinkedHashSet<>(keys));
    distinct.forEach(Limits::checkKey);
    return distinct;
  }

  private void checkOpen() {
    if (!accepting) {
      throw new IllegalStateException(CLOSED);
    }
  }

  private KeepwarmException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new KeepwarmException("interrupted while reading cache " + name(), cause);
  }

  void stopAccepting() {
    accepting = false;
  }

  void close() {
    reports.cancel();
    Optional.ofNullable(renewing).ifPresent(Scheduler.Alarm::cancel);
    misses.flights().close();
    table.flush(true);
    near.onFlush();
  }
}
