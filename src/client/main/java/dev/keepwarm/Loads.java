package dev.keepwarm;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.LoadChain;
import dev.keepwarm.internal.OriginLimits;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.Throttle;
import dev.keepwarm.internal.XFetch;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.Claim;
import dev.keepwarm.internal.redis.Due;
import dev.keepwarm.internal.redis.GuardedLoad;
import dev.keepwarm.internal.redis.Lease;
import dev.keepwarm.internal.redis.Loaded;
import dev.keepwarm.internal.redis.OriginSlots;
import io.lettuce.core.RedisException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a cache's own loads: within this process's bound and the origin's, and under the lock. */
final class Loads {
  static final int MAX_WAITING_KEYS = 100_000;

  private static final int MAX_SLOW_KEYS = 10_000;
  private static final Logger log = LoggerFactory.getLogger(Loads.class);

  /** A key that wants a load. Exactly one of its methods is called. */
  interface Ticket {
    String key();

    Due due();

    /** Redis had something else to say than "go ahead". */
    void declined(Claim claim, long askedAt);

    void loaded(Loaded result);

    /** The load was not tried; the cause is null if the read had left or run out of time. */
    void skipped(@Nullable RuntimeException cause);
  }

  private final ReaderSettings settings;
  private final CacheStore store;
  private final FleetView fleet;
  private final ReadTable table;
  private final CacheStats stats;
  private final ThreadPoolExecutor pool;
  private final Semaphore permits;
  private final Throttle warnings = new Throttle();
  private final Map<String, Long> slowKeys = new ConcurrentHashMap<>();
  private volatile double ownLoadMs;

  Loads(
      ReaderSettings settings,
      CacheStore store,
      FleetView fleet,
      ReadTable table,
      CacheStats stats) {
    this.settings = settings;
    this.store = store;
    this.fleet = fleet;
    this.table = table;
    this.stats = stats;
    pool =
        Threads.pool(
            "load-" + settings.name(), settings.maxConcurrentLoads(), 2 * MAX_WAITING_KEYS);
    permits = new Semaphore(settings.maxConcurrentLoads(), true);
  }

  /** δ: the most that this process and the workers have measured, for this key or typically. */
  double loadMs(String key) {
    return Math.max(
        ownLoadMs,
        (double) Math.max(fleet.loadMs(settings.name()), slowKeys.getOrDefault(key, 0L)));
  }

  private void measured(String key, long loadMs) {
    ownLoadMs = XFetch.blend(ownLoadMs, (double) loadMs);
    if (slowKeys.size() >= MAX_SLOW_KEYS) {
      slowKeys.clear();
    }
    slowKeys.compute(
        key,
        (same, before) ->
            (double) loadMs > XFetch.delta(settings.lifetime().ttl(), 0) ? loadMs : null);
  }

  /** Whether loads are queueing for a thread. */
  boolean isSaturated() {
    return pool.getQueue().size() > settings.maxConcurrentLoads();
  }

  /** Loads, in one call, those of the keys that can be locked. */
  void submit(List<? extends Ticket> tickets, Read read, boolean background) {
    try {
      (read.inline ? read.executor : pool)
          .execute(
              () -> {
                try {
                  admit(tickets, read, background);
                } catch (InterruptedException e) {
                  skip(tickets, null);
                  Thread.currentThread().interrupt();
                }
              });
    } catch (RejectedExecutionException e) {
      skip(
          tickets,
          new OverloadedException(
              "cache " + settings.name() + " is closed or has too many loads queued"));
    }
  }

  private void admit(List<? extends Ticket> tickets, Read read, boolean background)
      throws InterruptedException {

    boolean nested = read.chain != null && read.chain.isLoading(store);
    if ((read.inline && read.abandoned)
        || read.nanosLeft() <= 0
        || !(nested || permits.tryAcquire(read.nanosLeft(), NANOSECONDS))) {
      skip(tickets, null);
      return;
    }
    try {
      withinOriginLimits(tickets, read, background);
    } finally {
      if (!nested) {
        permits.release();
      }
    }
  }

  private void withinOriginLimits(List<? extends Ticket> tickets, Read read, boolean background)
      throws InterruptedException {
    OriginLimits limits = fleet.readerLimits(settings.name());
    boolean inSlot = read.chain != null && read.chain.holdsSlot();
    OriginSlots.Slot slot = null;
    if (limits != null && !inSlot) {
      try {
        slot = fleet.slots(limits.origin()).take(limits, read.deadline);
        if (slot == null) {
          skip(tickets, null);
          return;
        }
      } catch (OriginSlots.PausedException e) {
        skip(tickets, new OverloadedException(Text.of(e)));
        return;
      } catch (RedisException e) {
        log.debug("Loading without an origin slot", e);
      }
    }
    try (OriginSlots.Slot held = slot) {
      List<Lease> leases = claim(tickets, background);
      if (!leases.isEmpty()) {
        Set<String> keys = leases.stream().map(Lease::key).collect(Collectors.toSet());
        load(
            leases,
            new LoadChain(store, keys, inSlot || held != null, read.chain),
            requireNonNull(read.source),
            background);
      }
    }
  }

  private List<Lease> claim(List<? extends Ticket> tickets, boolean background) {
    long askedAt = System.nanoTime();
    List<CompletableFuture<Claim>> claims =
        tickets.stream().map(ticket -> store.claim(ticket.key(), ticket.due())).toList();
    List<Lease> leases = new ArrayList<>();
    for (int i = 0; i < tickets.size(); i++) {
      Ticket ticket = tickets.get(i);
      // With Redis down a reader still needs its value, but a refresh would have nowhere to go.
      Claim claim =
          claims
              .get(i)
              .exceptionally(
                  down ->
                      background
                          ? new Claim.Locked()
                          : new Claim.Acquired(Lease.unguarded(store, ticket.key())))
              .join();
      if (claim instanceof Claim.Acquired acquired) {
        leases.add(acquired.lease());
        Futures.detach(
            acquired.lease().outcome().thenAccept(result -> finish(ticket, result, background)));
      } else {
        ticket.declined(claim, askedAt);
      }
    }
    return leases;
  }

  private void load(
      List<Lease> leases, LoadChain chain, GuardedLoad.Source source, boolean background) {
    stats.loads.increment();
    if (background) {
      stats.backgroundLoads.increment();
    }
    Throwable failure =
        chain.during(
            () ->
                GuardedLoad.run(
                    store, leases, source, (key, cause) -> settings.failureBackoff().toMillis()));
    if (failure != null) {
      stats.loadFailures.increment();
      if (background && warnings.allow()) {
        log.warn("A background load for cache {} failed: {}", settings.name(), Text.of(failure));
      }
    }
  }

  private void finish(Ticket ticket, Loaded result, boolean background) {
    if (result instanceof Loaded.Answered answered) {
      measured(ticket.key(), answered.loadMs());
      boolean present = answered.write() == Loaded.Write.STORED && answered.value() != null;
      table.learn(
          ticket.key(),
          new ReadTable.Probe(present ? answered.ttl() : -2, answered.asOf()),
          answered.loadMs(),
          !background);
    }
    ticket.loaded(result);
  }

  private static void skip(List<? extends Ticket> tickets, @Nullable RuntimeException cause) {
    tickets.forEach(ticket -> ticket.skipped(cause));
  }

  /** Gives running loads a moment to land, then interrupts them, which frees their locks. */
  void close() {
    Threads.drain(pool, Duration.ofSeconds(2));
  }
}
