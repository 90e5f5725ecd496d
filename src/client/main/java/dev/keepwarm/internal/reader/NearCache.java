package dev.keepwarm.internal.reader;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.Codec;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.Stamp;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.ChangeListener;
import dev.keepwarm.core.store.Watch;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * The values that one cache holds in this process.
 *
 * <p>A change must win over the reply to a {@code GET} that was in flight. So each change notes its
 * time in a table indexed by the key's hash before it removes the entry, and a value goes in only
 * if, under the entry's lock, it was asked for after that time. A flush replaces the whole map.
 */
final class NearCache<V> implements ChangeListener {
  private static final int CHANGE_SLOTS = 4_096;

  /** An entry's own objects: Caffeine's node and its share of the tables, and the key's string. */
  private static final int ENTRY_BYTES = 300;

  /** One value. Its fields that change are hints, so any thread may set them. */
  static final class Entry<V> {
    /** Null where each caller gets a copy. */
    final @Nullable V value;

    final byte @Nullable [] bytes;
    final long freshUntil;
    final Watch watch;

    /** Null unless the cache is followed. */
    final @Nullable Stamp stamp;

    private final int weight;

    /** Where its hits are counted. */
    volatile ReadTable.@Nullable Entry reads;

    /** The clock's nanos until which the backstop need not see its hits. */
    volatile long quietUntil;

    /** The clock's nanos until which only a sample of its hits is counted. */
    volatile long busyUntil;

    /** The clock's nanos until which Redis need not hear of its hits. */
    volatile long aliveUntil;

    private Entry(
        @Nullable V value,
        byte @Nullable [] bytes,
        long weight,
        long freshUntil,
        Watch watch,
        @Nullable Stamp stamp) {
      this.stamp = stamp;
      this.value = value;
      this.bytes = bytes;
      this.weight = (int) Math.min(Integer.MAX_VALUE, weight);
      this.freshUntil = freshUntil;
      this.watch = watch;
      quietUntil = watch.since();
      busyUntil = quietUntil;
      aliveUntil = quietUntil;
    }
  }

  private final CacheStore store;
  private final CacheDefinition cache;
  private final Codec<V> codec;
  private final Clock clock;
  private final long maxBytes;
  private final long outageNanos;
  private final AtomicLongArray changedAt;
  private final AtomicLong flushedAt;
  private final AtomicBoolean holdsUnwritten = new AtomicBoolean();
  private volatile com.github.benmanes.caffeine.cache.@Nullable Cache<String, Entry<V>> entries;

  NearCache(CacheStore store, Codec<V> codec, Clock clock) {
    this.store = store;
    this.codec = codec;
    this.clock = clock;
    cache = store.definition();
    maxBytes = cache.get(Settings.NEAR_CACHE);
    outageNanos = cache.get(Settings.SERVE_WHILE_REDIS_IS_DOWN).toNanos();
    long[] times = new long[isOn() ? CHANGE_SLOTS : 0];
    Arrays.fill(times, clock.nanos());
    changedAt = new AtomicLongArray(times);
    flushedAt = new AtomicLong(clock.nanos());
    onFlush();
  }

  boolean isOn() {
    return maxBytes > 0;
  }

  /** For how long after its watch has ended an entry may be served. */
  long outageNanos() {
    return outageNanos;
  }

  @Nullable Entry<V> get(String key) {
    var current = entries;
    return current == null ? null : current.policy().getIfPresentQuietly(key);
  }

  /** Tells the eviction policy of a hit, which costs more than the hit itself. */
  void touch(String key) {
    var unused = requireNonNull(entries).getIfPresent(key);
  }

  /** The caller's value: the shared one, or a copy. */
  V valueOf(Entry<V> entry) throws IOException {
    return entry.value != null ? entry.value : codec.decode(requireNonNull(entry.bytes).clone());
  }

  /** Decodes what Redis gave, and keeps it if it is watched and fresh. */
  @Nullable V decode(
      String key,
      byte[] bytes,
      long ttl,
      @Nullable Watch watch,
      @Nullable Stamp stamp,
      long askedAt)
      throws IOException {
    // A value with no TTL is due for a rebuild, unless the application meant it to have none.
    long freshMs =
        ttl == -1 && cache.host().setsTtls()
            ? cache.lifetime().ttl()
            : ttl - cache.lifetime().staleWindow();
    if (watch == null || freshMs <= 0 || !watch.isTrusted(askedAt)) {
      return codec.decode(bytes);
    }
    // Redis rounds a TTL to a millisecond.
    Entry<V> entry =
        entry(
            key,
            bytes,
            askedAt + MILLISECONDS.toNanos(Math.min(freshMs - 1, Limits.MAX_TTL.toMillis())),
            watch,
            stamp);
    V value = entry.value == null && entry.bytes == null ? null : valueOf(entry);
    put(key, entry, askedAt);
    return value;
  }

  /**
   * Keeps a value whose load began then, and which Redis is not there to take. Returns whether it
   * did.
   */
  boolean keepUnwritten(String key, LoadedValue value, @Nullable Stamp stamp, long startedAt) {
    long ttl = cache.drawTtl(value, ThreadLocalRandom.current());
    if (outageNanos == 0
        || (stamp != null && (stamp.isPrivate() || stamp.isRefuted()))
        || ttl == CacheDefinition.NOT_STORED
        || !isOutage(store.watchOf(key), clock.nanos())) {
      return false;
    }
    long freshMs =
        ttl == CacheDefinition.FOR_EVER
            ? cache.lifetime().ttl()
            : ttl - cache.lifetime().staleWindow();
    holdsUnwritten.set(true);
    try {
      return put(
          key,
          entry(
              key,
              value.bytes(),
              clock.nanos() + MILLISECONDS.toNanos(freshMs),
              Watch.endedAt(startedAt),
              stamp),
          startedAt);
    } catch (IOException | RuntimeException undecodable) {
      return false;
    }
  }

  /** Whether a key's present watch means that its server is away. */
  static boolean isOutage(@Nullable Watch watch, long now) {
    return watch == null || (watch != Watch.REFUSED && !watch.isTrusted(now));
  }

  private Entry<V> entry(
      String key, byte[] bytes, long freshUntil, Watch watch, @Nullable Stamp stamp)
      throws IOException {
    long own =
        ENTRY_BYTES + 2L * key.length() + (stamp == null ? 0 : ENTRY_BYTES + stamp.bytes().length);
    if (cache.host().copiesValues()) {
      return new Entry<>(null, bytes, own + bytes.length, freshUntil, watch, stamp);
    }
    HeapSizes.Sized<V> decoded = HeapSizes.decode(codec, bytes);
    return new Entry<>(decoded.value(), null, own + decoded.bytes(), freshUntil, watch, stamp);
  }

  private boolean put(String key, Entry<V> entry, long askedAt) {
    var current = requireNonNull(entries);
    return (entry.value != null || entry.bytes != null)
        && entry.weight <= maxBytes
        && current
                .asMap()
                .compute(
                    key,
                    (same, old) ->
                        askedAt - changedAt.get(slot(key)) > 0 && askedAt - flushedAt.get() > 0
                            ? entry
                            : old)
            == entry;
  }

  private static int slot(String key) {
    return (key.hashCode() * 0x9E3779B9) >>> Integer.numberOfLeadingZeros(CHANGE_SLOTS - 1);
  }

  private static long later(long first, long second) {
    return first - second > 0 ? first : second;
  }

  /** Drops an entry that can no longer be served. */
  void remove(String key, Entry<V> entry) {
    requireNonNull(entries).asMap().remove(key, entry);
  }

  @Override
  public void onChange(String key) {
    if (isOn()) {
      changedAt.accumulateAndGet(slot(key), clock.nanos(), NearCache::later);
      requireNonNull(entries).invalidate(key);
    }
  }

  @Override
  public void onFlush() {
    if (isOn()) {
      flushedAt.accumulateAndGet(clock.nanos(), NearCache::later);
      entries =
          Caffeine.newBuilder()
              .executor(Runnable::run)
              .maximumWeight(maxBytes)
              .<String, Entry<V>>weigher((key, entry) -> entry.weight)
              .build();
    }
  }

  @Override
  public void onLost() {
    if (outageNanos == 0) {
      onFlush();
    } else {
      holdsUnwritten.set(true);
    }
  }

  /**
   * Redis lists a tag's keys, but not those that it has lost or never had, and none if it did not
   * answer.
   */
  void onTagInvalidated(boolean confirmed) {
    if (cache.values().isTagged() && (holdsUnwritten.getAndSet(false) || !confirmed)) {
      onFlush();
    }
  }
}
