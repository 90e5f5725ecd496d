package dev.keepwarm.internal.reader;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Stamp;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Watch;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Answers reads from the near cache. A hit on a watched value takes no lock and allocates nothing.
 */
final class NearReads<V> {
  /** How often the backstop sees the hits on a value that is near its end. */
  private static final long BACKSTOP_NANOS = MILLISECONDS.toNanos(1);

  /**
   * Once a key has had so many hits in a window, only one in {@link #SAMPLE} is counted for a
   * second, each for that many. Threads on different cores then rarely write to the same memory.
   */
  private static final int BUSY_READS = 256;

  private static final int SAMPLE = 32;
  private static final long BUSY_NANOS = SECONDS.toNanos(1);

  /**
   * Redis evicts, and a sweep misses, a key whose hits it never sees. So it is told of them, twice
   * a second for up to 2,500 keys.
   */
  static final Duration KEEP_ALIVE = Duration.ofMillis(100);

  private static final int KEPT_ALIVE_AT_ONCE = 500;
  private static final long ALIVE_NANOS = MILLISECONDS.toNanos(500);

  private final BlockingQueue<String> toKeepAlive = new ArrayBlockingQueue<>(KEPT_ALIVE_AT_ONCE);
  private final NearCache<V> near;
  private final CacheStore store;
  private final Clock clock;
  private final ReadTable table;
  private final Backstop backstop;
  private final Renewals renewals;
  private final CacheCounters counters;

  NearReads(
      NearCache<V> near,
      CacheStore store,
      Clock clock,
      ReadTable table,
      Backstop backstop,
      Renewals renewals,
      CacheCounters counters) {
    this.renewals = renewals;
    this.near = near;
    this.store = store;
    this.clock = clock;
    this.table = table;
    this.backstop = backstop;
    this.counters = counters;
  }

  /** The value, counted as a read; null if Redis must be asked. */
  @Nullable V get(String key) {
    NearCache.Entry<V> entry = near.get(key);
    if (entry == null) {
      return null;
    }
    long now = clock.nanos();
    boolean watched = entry.watch.isTrusted(now);
    Stamp stamp = entry.stamp;
    V value =
        now - entry.freshUntil < 0
                && (watched
                    ? stamp == null || stamp.holds()
                    : (stamp == null || !stamp.isRefuted()) && standsIn(key, entry, now))
            ? valueOf(entry)
            : null;
    if (value == null) {
      near.remove(key, entry);
      return null;
    }
    counters.nearHits.increment();
    LoadChain.noteUse(LoadChain.currentTraces(), stamp);
    boolean busy = now - entry.busyUntil < 0;
    if (!busy || ThreadLocalRandom.current().nextInt(SAMPLE) == 0) {
      count(key, entry, busy ? SAMPLE : 1, now);
    }
    if (watched && now - entry.quietUntil >= 0) {
      showBackstop(key, entry, requireNonNull(entry.reads), now);
    }
    return value;
  }

  private void count(String key, NearCache.Entry<V> entry, int hits, long now) {
    near.touch(key);
    renewals.onRead(key);
    if (now - entry.aliveUntil >= 0) {
      // The most read keys are the first to come back when there is room.
      entry.aliveUntil = now + (toKeepAlive.offer(key) ? ALIVE_NANOS : KEEP_ALIVE.toNanos() / 2);
    }
    ReadTable.Entry reads = entry.reads;
    int inWindow = reads == null ? 0 : reads.count(hits);
    if (inWindow == 0) {
      entry.reads = table.count(key, hits);
    } else if (hits == 1 && inWindow >= BUSY_READS) {
      entry.busyUntil = now + BUSY_NANOS;
    }
  }

  void keepAlive() {
    List<String> keys = new ArrayList<>();
    toKeepAlive.drainTo(keys);
    if (!keys.isEmpty()) {
      Futures.detach(store.keepAlive(keys));
    }
  }

  private @Nullable V valueOf(NearCache.Entry<V> entry) {
    try {
      return near.valueOf(entry);
    } catch (IOException | RuntimeException undecodable) {
      return null;
    }
  }

  private void showBackstop(String key, NearCache.Entry<V> entry, ReadTable.Entry reads, long now) {
    long ttl =
        NANOSECONDS.toMillis(entry.freshUntil - now)
            + 1
            + store.definition().lifetime().staleWindow();
    entry.quietUntil = now + BACKSTOP_NANOS;
    table.observe(reads, new ReadTable.Probe(ttl, now));
    entry.quietUntil =
        now + Math.max(BACKSTOP_NANOS, MILLISECONDS.toNanos(backstop.onHit(key, reads, ttl)));
  }

  /**
   * Whether a value that nothing watches may be served. In an outage it is reloaded before it ends.
   * When Redis is back it lasts as long as a silent watch would, while it is checked against Redis.
   */
  private boolean standsIn(String key, NearCache.Entry<V> entry, long now) {
    long nanosLeft = entry.watch.trustedUntil() + near.outageNanos() - now;
    if (nanosLeft <= 0) {
      return false;
    }
    Watch current = store.watchOf(key);
    if (NearCache.isOutage(current, now)) {
      backstop.onHitInOutage(
          key, NANOSECONDS.toMillis(Math.min(nanosLeft, entry.freshUntil - now)));
      return true;
    }
    if (current == null || current == Watch.REFUSED || now - current.since() >= Watch.TRUST_NANOS) {
      return false;
    }
    backstop.replaceHeld(key);
    return true;
  }
}
