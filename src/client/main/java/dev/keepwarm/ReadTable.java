package dev.keepwarm;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.internal.AccessEvent;
import dev.keepwarm.internal.Lifetime;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * Counts one cache's reads per key for the current report window, and remembers each key's expiry
 * for as long, so that only the window's first read needs a {@code PTTL}.
 */
final class ReadTable {
  static final int MAX_KEYS = 100_000;

  private static final int RETIRED = Integer.MIN_VALUE;

  /** A {@code PTTL}, with the wall-clock and monotonic times at which it was asked for. */
  record Probe(long ttl, long wallMs, long nanos) {
    static Probe of(long ttl, long nanos) {
      return new Probe(
          ttl, System.currentTimeMillis() - NANOSECONDS.toMillis(System.nanoTime() - nanos), nanos);
    }

    /** The {@code PTTL} now; -1 and -2 keep Redis's meanings. */
    long ttlAt(long now) {
      return ttl < 0 ? ttl : Math.max(0, ttl - NANOSECONDS.toMillis(now - nanos));
    }
  }

  /** One key in one window. */
  static final class Entry {
    private final AtomicInteger reads = new AtomicInteger();
    private final AtomicBoolean nearExpiryReported = new AtomicBoolean();
    private final AtomicBoolean missReported = new AtomicBoolean();
    private volatile @Nullable Long loadMs;
    private volatile boolean missed;
    volatile @Nullable Probe probe;
  }

  private final String cache;
  private final Reporter reporter;
  private final LongAdder dropped;
  private final ConcurrentHashMap<String, Entry> entries = new ConcurrentHashMap<>();

  ReadTable(String cache, Reporter reporter, LongAdder dropped) {
    this.cache = cache;
    this.reporter = reporter;
    this.dropped = dropped;
  }

  static long windowMs(Lifetime lifetime) {
    return Math.min(1_000, lifetime.ttl() / 4);
  }

  /** Counts a read. When the table is full, the entry is a throwaway and the report is dropped. */
  Entry count(String key) {
    while (true) {
      Entry entry = entry(key);
      if (entry == null) {
        if (reporter != Reporter.NONE) {
          dropped.increment();
        }
        return new Entry();
      }
      if (entry.reads.incrementAndGet() > 0) {
        return entry;
      }
    }
  }

  /** Notes a value that this process has loaded, or found in place of the one it remembered. */
  void learn(String key, Probe probe, @Nullable Long loadMs, boolean missed) {
    Entry entry = entry(key);
    if (entry != null) {
      entry.probe = probe;
      if (loadMs != null) {
        entry.loadMs = loadMs;
        entry.missed = missed;
      }
    }
  }

  /** Reports at once, the first time in a window. */
  void nearExpiry(String key, Entry entry) {
    if (!entry.nearExpiryReported.get() && entry.nearExpiryReported.compareAndSet(false, true)) {
      report(key, entry.probe, AccessEvent.Type.NEAR_EXPIRY, takeReads(entry), null, true);
    }
  }

  /** Asks the fleet for a stale value's successor, the first time in a window. */
  void stale(String key, Entry entry) {
    if (entry.missReported.compareAndSet(false, true)) {
      waiting(key, 0);
    }
  }

  /** Says at once that a reader is waiting; {@code unusable} is the expiry of a bad value, or 0. */
  void waiting(String key, long unusable) {
    Entry entry = entries.get(key);
    int reads = entry == null ? 0 : takeReads(entry);
    send(
        new AccessEvent(
            cache,
            key,
            AccessEvent.Type.MISSED,
            reads,
            null,
            null,
            unusable == 0 ? null : unusable),
        System.currentTimeMillis(),
        true);
  }

  void invalidated(String key) {
    send(AccessEvent.invalidated(cache, key), System.currentTimeMillis(), false);
  }

  /** Ends the window: one event for each key with anything to say. */
  void flush() {
    // Keys are listed first, or a hot key could come back ahead of the iterator and go twice.
    for (String key : entries.keySet().toArray(String[]::new)) {
      Entry entry = entries.remove(key);
      if (entry != null) {
        int reads = entry.reads.getAndSet(RETIRED);
        if (reads > 0 || entry.loadMs != null) {
          report(
              key,
              entry.probe,
              entry.missed ? AccessEvent.Type.MISSED : AccessEvent.Type.ACCESSED,
              reads,
              entry.loadMs,
              false);
        }
      }
    }
  }

  private @Nullable Entry entry(String key) {
    Entry entry = entries.get(key);
    return entry != null || entries.size() >= MAX_KEYS
        ? entry
        : entries.computeIfAbsent(key, unused -> new Entry());
  }

  private static int takeReads(Entry entry) {
    return Math.max(0, entry.reads.getAndUpdate(reads -> Math.min(reads, 0)));
  }

  private void report(
      String key,
      @Nullable Probe probe,
      AccessEvent.Type type,
      int reads,
      @Nullable Long loadMs,
      boolean urgent) {
    // A missing value is being loaded, or is a cached "no such row": neither is news.
    Long ttlMs = probe == null || probe.ttl() == -2 ? null : probe.ttl();
    send(
        new AccessEvent(cache, key, type, reads, ttlMs, loadMs, null),
        probe == null ? System.currentTimeMillis() : probe.wallMs(),
        urgent);
  }

  private void send(AccessEvent event, long timestamp, boolean urgent) {
    reporter.send(new Reporter.Report(event, timestamp, dropped), urgent);
  }
}
