package dev.keepwarm;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Lifetime;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.XFetch;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.Claim;
import dev.keepwarm.internal.redis.Due;
import dev.keepwarm.internal.redis.Loaded;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Rebuilds values in the background, under the lock, when the fleet has not. Needs no Kafka. */
final class Backstop {
  /** How long a key is left alone after an attempt, so that a hot key does not hammer its lock. */
  private static final long REST_MS = 50;

  private static final long REST_AFTER_FAILURE_MS = 1_000;
  private static final int MAX_KEYS = 10_000;

  private final ReaderSettings settings;
  private final CacheStore store;
  private final Loads loads;
  private final ReadTable table;
  private final ScheduledExecutorService timer;
  private final Set<String> busy = ConcurrentHashMap.newKeySet();

  Backstop(
      ReaderSettings settings,
      CacheStore store,
      Loads loads,
      ReadTable table,
      ScheduledExecutorService timer) {
    this.settings = settings;
    this.store = store;
    this.loads = loads;
    this.table = table;
    this.timer = timer;
  }

  /** Considers a hit whose value has this {@code PTTL}: reports it, and may rebuild it. */
  void onHit(String key, ReadTable.Entry entry, long ttl) {
    Lifetime lifetime = settings.lifetime();
    long remaining = ttl == -1 ? 0 : ttl - lifetime.staleWindow();
    double loadMs = loads.loadMs(key);
    if (remaining > XFetch.backstopZone(lifetime.ttl(), loadMs)) {
      return;
    }
    if (remaining <= 0) {
      revalidate(key, entry, ttl == -1);
      return;
    }
    if (remaining <= Math.max(Math.min(lifetime.ttl() / 10.0, 30_000), 2 * loadMs)) {
      table.nearExpiry(key, entry);
    }
    if (XFetch.fires(
        remaining, lifetime.ttl(), loadMs, 1 - ThreadLocalRandom.current().nextDouble())) {
      // The remembered expiry is early by as long as its PTTL took to reach Redis.
      rebuild(key, new Due(Due.Role.LOADER, remaining + lifetime.ttl() / 20, 0));
    }
  }

  /**
   * Replaces a stale value, or one without a TTL, here if there is a loader and else by the fleet.
   */
  void revalidate(String key, ReadTable.Entry entry, boolean withoutTtl) {
    if (settings.source() == null) {
      table.stale(key, entry);
    } else {
      rebuild(key, new Due(Due.Role.LOADER, 0, withoutTtl ? -1 : 0));
    }
  }

  private void rebuild(String key, Due due) {
    if (settings.source() == null
        || busy.contains(key)
        || loads.isSaturated()
        || busy.size() >= MAX_KEYS
        || !busy.add(key)) {
      return;
    }
    Refresh refresh = new Refresh(key, due);
    long askedAt = System.nanoTime();
    // Looking first keeps a rebuild that someone else is doing from costing an origin slot.
    Futures.detach(
        store
            .look(key, due)
            .whenComplete(
                (claim, error) -> {
                  if (claim instanceof Claim.Vacant) {
                    loads.submit(List.of(refresh), Read.background(settings), true);
                  } else if (claim != null) {
                    refresh.declined(claim, askedAt);
                  } else {
                    refresh.rest();
                  }
                }));
  }

  private final class Refresh implements Loads.Ticket {
    private final String key;
    private final Due due;

    Refresh(String key, Due due) {
      this.key = key;
      this.due = due;
    }

    @Override
    public String key() {
      return key;
    }

    @Override
    public Due due() {
      return due;
    }

    @Override
    public void declined(Claim claim, long askedAt) {
      if (claim instanceof Claim.Present present) {
        table.learn(key, new ReadTable.Probe(present.ttl(), askedAt), null, false);
      }
      rest();
    }

    @Override
    public void loaded(Loaded result) {
      rest(result instanceof Loaded.Failed ? REST_AFTER_FAILURE_MS : REST_MS);
    }

    @Override
    public void skipped(@Nullable RuntimeException cause) {
      rest();
    }

    void rest() {
      rest(REST_MS);
    }

    private void rest(long millis) {
      Threads.later(timer, millis, () -> busy.remove(key));
    }
  }
}
