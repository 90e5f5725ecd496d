package dev.keepwarm.internal.reader;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.OverloadedException;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.InFlightLimiter;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.load.Borrower;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.core.load.Loaded;
import dev.keepwarm.core.load.OriginCall;
import dev.keepwarm.core.load.Source;
import dev.keepwarm.core.load.VetoException;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.XFetch;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Claim;
import dev.keepwarm.core.store.Due;
import dev.keepwarm.core.store.OriginSlots;
import dev.keepwarm.core.store.Slot;
import io.lettuce.core.RedisException;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Admits one cache's loads to the pipeline, within this process's bound and the origin's.
 *
 * <p>Loads queue in lanes, each with up to {@code maxConcurrentLoads} permits. Nearly all use lane
 * 0. A load that another loader is waiting for uses the lane of its depth instead, if lane 0 could
 * be full of loads that are waiting too. Waits then only ever go deeper, so they cannot form a
 * circle.
 */
final class ReaderLoads {
  private static final Logger log = LoggerFactory.getLogger(ReaderLoads.class);
  private static final int MAX_SLOW_KEYS = 10_000;
  private static final int UNLOCKED_LOADS_PER_KEY = 4;

  /** The key prefixes of the caches, of any client, whose loaders have had to wait for a cache. */
  private static final Set<String> WAITING_LOADERS =
      Collections.newSetFromMap(
          Caffeine.newBuilder()
              .executor(Runnable::run)
              .maximumSize(10L * Limits.MAX_CACHES)
              .<String, Boolean>build()
              .asMap());

  /** Who a load is for. */
  private enum Purpose {
    READER,
    /** Nobody waits, so without Redis it would have nowhere to go. */
    REDIS,
    NEAR_CACHE
  }

  /** A key that wants a load. It gets exactly one outcome. */
  interface Ticket {
    String key();

    Due due();

    /**
     * Its load begins with no lock, and so cannot answer a later read. After so long, another may
     * begin beside it.
     */
    default void onUnlocked(Duration gap) {}

    void onOutcome(Loaded outcome);
  }

  private final ReaderContext context;
  private final CacheStore store;
  private final CacheDefinition cache;
  private final ReadTable table;
  private final CacheCounters counters;
  private final NearCache<?> near;
  private final Executor executor;
  private final Map<Integer, InFlightLimiter> lanes = new ConcurrentHashMap<>();
  private final LoadLimit limit;
  private final Throttle warnings = new Throttle();
  private final Map<String, Long> slowKeys =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumSize(MAX_SLOW_KEYS)
          .<String, Long>build()
          .asMap();
  private volatile double ownLoadMs;

  ReaderLoads(
      ReaderContext context,
      CacheStore store,
      ReadTable table,
      CacheCounters counters,
      NearCache<?> near,
      Executor executor) {
    this.context = context;
    this.near = near;
    this.executor = executor;
    this.store = store;
    this.table = table;
    this.counters = counters;
    cache = store.definition();
    limit = new LoadLimit(cache.get(Settings.MAX_CONCURRENT_LOADS), context.scheduler());
  }

  /**
   * The longest load time that this process or the workers have seen, for this key or typically.
   */
  double loadMs(String key) {
    return Math.max(
        ownLoadMs,
        (double) Math.max(context.fleet().loadMs(cache.name()), slowKeys.getOrDefault(key, 0L)));
  }

  /** Whether loads are queueing for a permit. */
  boolean isSaturated() {
    return lane(0).queued() > limit.getAsInt();
  }

  /** Whether fewer loads may run than the settings allow, because the origin is timing out. */
  boolean isRationed() {
    return limit.getAsInt() < cache.get(Settings.MAX_CONCURRENT_LOADS);
  }

  /** The lane for a read's loads. */
  int laneOf(Read read) {
    LoadChain outer = read.loading.outer();
    if (outer == null) {
      return 0;
    }
    WAITING_LOADERS.add(outer.keyPrefix());
    return borrowsSlot(outer) || WAITING_LOADERS.contains(cache.keys().prefix())
        ? outer.depth()
        : 0;
  }

  private boolean borrowsSlot(@Nullable LoadChain outer) {
    return outer != null && outer.holdsSlot() && context.fleet().readerLimits(cache.name()) != null;
  }

  /** Loads those of the keys that can be locked, in one call, while someone waits for them. */
  void submit(List<? extends Ticket> tickets, Read read, int lane) {
    Map<Boolean, List<Ticket>> bySuspicion =
        tickets.stream()
            .collect(
                Collectors.partitioningBy(
                    ticket -> context.pipeline().hung().isSuspect(cache.name(), ticket.key())));
    requireNonNull(bySuspicion.get(true))
        .forEach(ticket -> admit(new Call(List.of(ticket), read, Purpose.READER), lane));
    List<Ticket> others = requireNonNull(bySuspicion.get(false));
    if (!others.isEmpty()) {
      admit(new Call(others, read, Purpose.READER), lane);
    }
  }

  /** Loads a key that nobody is waiting for. */
  void refresh(Ticket ticket, Source source, boolean forNearCache) {
    Read read =
        new Read(
            cache,
            context.scheduler().nanos(),
            new Read.Loading(source, null, false, false, null),
            Runnable::run);
    admit(new Call(List.of(ticket), read, forNearCache ? Purpose.NEAR_CACHE : Purpose.REDIS), 0);
  }

  private InFlightLimiter lane(int number) {
    return lanes.computeIfAbsent(number, unused -> new InFlightLimiter(limit));
  }

  private void admit(Call call, int lane) {
    Supplier<CompletableFuture<Boolean>> load =
        () -> lane(lane).run(() -> context.pipeline().run(slotFor(call), () -> call));
    Futures.whenDone(
        borrowsSlot(call.outer()) ? requireNonNull(call.outer()).slotUsers().run(load) : load.get(),
        (done, error) -> {
          if (error != null) {
            Loaded outcome =
                error instanceof OriginSlots.NoSlotException none
                    ? none.pausedMs() == 0
                        ? new Loaded.Cancelled()
                        : new Loaded.Failed(new OverloadedException(Text.of(none)), null, 1)
                    : error instanceof CancellationException
                        ? new Loaded.Cancelled()
                        : new Loaded.Failed(error, null, 1);
            call.tickets.values().forEach(ticket -> ticket.onOutcome(outcome));
          }
        });
  }

  /** While Redis is down there are no slots to be had, and only the lanes protect the origin. */
  private CompletableFuture<Slot> slotFor(Call call) {
    if (!call.isWanted() || call.read.nanosLeft(context.scheduler()) <= 0) {
      return failedFuture(new CancellationException());
    }
    OriginLimits limits = context.fleet().readerLimits(cache.name());
    if (limits == null || borrowsSlot(call.outer())) {
      return completedFuture(Slot.NONE);
    }
    return context
        .fleet()
        .slots(limits.origin())
        .take(limits, call.read.deadline)
        .exceptionallyCompose(
            error ->
                error instanceof RedisException ? completedFuture(Slot.NONE) : failedFuture(error));
  }

  private final class Call implements OriginCall {
    final Map<String, Ticket> tickets = new LinkedHashMap<>();
    final Read read;
    private final Purpose purpose;
    private final boolean background;
    private volatile boolean borrowerFailed;

    Call(List<Ticket> tickets, Read read, Purpose purpose) {
      tickets.forEach(ticket -> this.tickets.put(ticket.key(), ticket));
      this.read = read;
      this.purpose = purpose;
      background = purpose != Purpose.READER;
    }

    @Override
    public CacheStore store() {
      return store;
    }

    @Override
    public Source source() {
      return keys -> {
        counters.loads.increment();
        counters.backgroundLoads.add(background ? 1 : 0);
        return requireNonNull(read.loading.source()).load(keys);
      };
    }

    @Override
    public @Nullable Borrower borrower() {
      Borrower borrower = read.loading.borrower();
      return borrower == null
          ? null
          : load -> {
            counters.loads.increment();
            return borrower
                .borrow(load)
                .whenComplete(
                    (values, error) ->
                        borrowerFailed =
                            error != null
                                && Futures.unwrap(error) instanceof VetoException veto
                                && veto.followsAFailure());
          };
    }

    @Override
    public Map<String, Due> keys() {
      Map<String, Due> keys = new LinkedHashMap<>();
      tickets.forEach((key, ticket) -> keys.put(key, ticket.due()));
      return keys;
    }

    /** A load that hangs in this process is no reason for the others not to try. */
    @Override
    public long backoffMs(String key, Loaded.Failed failure) {
      return failure.loadMs() == null ? 0 : cache.millis(Settings.FAILURE_BACKOFF);
    }

    @Override
    public CompletableFuture<?> onReturn(@Nullable Throwable failure, long nanos) {
      limit.onReturn(failure != null || borrowerFailed, nanos, lane(0).running());
      if (isRationed() && warnings.allow("limit")) {
        log.warn(
            "Loads of cache {} fail slowly, as by a timeout, so fewer run at once until that stops",
            cache.name());
      }
      if (failure != null) {
        counters.loadFailures.increment();
        if (background && warnings.allow()) {
          log.warn("A background load for cache {} failed: {}", cache.name(), Text.of(failure));
        }
      }
      return completedFuture(true);
    }

    @Override
    public void onOutcome(String key, Loaded outcome) {
      if (outcome instanceof Loaded.Answered answered) {
        long loadMs = answered.loadMs();
        ownLoadMs = XFetch.blend(ownLoadMs, (double) loadMs);
        slowKeys.compute(
            key,
            (same, before) ->
                (double) loadMs > XFetch.delta(cache.lifetime().ttl(), 0) ? loadMs : null);
        CacheStore.Written written = answered.written();
        long ttl =
            written != null && written.stored() && answered.value() != null ? written.ttl() : -2;
        table.learn(key, new ReadTable.Probe(ttl, answered.asOf()), loadMs, !background);
      }
      requireNonNull(tickets.get(key))
          .onOutcome(
              outcome instanceof Loaded.Answered answered
                  ? passedToNearCache(key, answered)
                  : outcome);
    }

    /**
     * A value that the near cache keeps is good for every read so far, as the next one would get it
     * too.
     */
    private Loaded passedToNearCache(String key, Loaded.Answered load) {
      long now = context.scheduler().nanos();
      LoadedValue value = load.value();
      if (load.written() == null
          && value != null
          && near.keepUnwritten(key, value, load.stamp(), load.asOf())) {
        return new Loaded.Answered(value, now, load.loadMs(), null, load.stamp());
      }
      // A read that follows this load must not go back to an older value.
      context.nears().onChange(cache.keys().prefix(), key);
      return load;
    }

    @Override
    public Executor executor() {
      return load -> {
        try {
          executor.execute(load);
        } catch (RejectedExecutionException e) {
          throw new OverloadedException(
              "the executor of cache " + cache.name() + " refused a load: " + Text.of(e));
        }
      };
    }

    @Override
    public CompletableFuture<@Nullable LoadedValue> approve(
        Claim.Acquired lock, @Nullable LoadedValue value) {
      return CompletableFuture.<@Nullable LoadedValue>completedFuture(
          value == null ? null : context.fleet().toStore(cache, value));
    }

    @Override
    public long expectedMs() {
      return (long) ownLoadMs;
    }

    @Override
    public boolean loadsWithoutLock() {
      return purpose != Purpose.REDIS;
    }

    /**
     * Loads overlap only while permits are spare, and not where the near cache would keep the first
     * one's value.
     */
    @Override
    public void onUnlocked(String key) {
      if (loadMs(key) > 0 && near.outageNanos() == 0 && 2 * lane(0).running() <= limit.getAsInt()) {
        requireNonNull(tickets.get(key))
            .onUnlocked(Duration.ofMillis((long) Math.ceil(loadMs(key) / UNLOCKED_LOADS_PER_KEY)));
      }
    }

    @Override
    public @Nullable Executor callersThread() {
      return read.loading.onCallersThread() ? read.executor : null;
    }

    @Override
    public boolean isWanted() {
      return !(read.abandoned
          && (read.loading.onCallersThread() || read.loading.borrower() != null));
    }

    @Override
    public @Nullable LoadChain outer() {
      return read.loading.outer();
    }
  }
}
