package dev.keepwarm;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.internal.Lifetime;
import dev.keepwarm.internal.Throttle;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.RedisLink;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The first round trip of a read: the values, and the TTL of any key not known to be fresh. */
final class Lookup<V> {

  /** What a cache's lookups share. */
  record Context<V>(
      Codec<V> codec,
      RedisLink link,
      CacheStore store,
      ReadTable table,
      Backstop backstop,
      CacheStats stats,
      Throttle warnings) {}

  private static final Logger log = LoggerFactory.getLogger(Lookup.class);

  final String key;
  final byte[] redisKey;

  private final Context<V> cache;
  private final long startedAt;
  private final ReadTable.Entry entry;
  private final @Nullable CompletableFuture<Long> probing;
  private long ttl = -2;

  /** After {@link #accept}: the value if this is a hit. */
  @Nullable V value;

  /** After {@link #accept}: whether this miss has a value to fall back on if loads fail. */
  boolean staleIfError;

  /** After {@link #accept}: the bytes, if they are why this is a miss. */
  byte @Nullable [] undecodable;

  /**
   * Counts the read and sends its {@code PTTL}, if it needs one. That goes before the {@code GET}:
   * the other way round, a rebuild in between would make an old value look fresh.
   */
  Lookup(Context<V> cache, String key, long startedAt) {
    this.cache = cache;
    this.key = key;
    this.startedAt = startedAt;
    redisKey = cache.store().redisKey(key);
    entry = cache.table().count(key);
    ReadTable.Probe probe = entry.probe;
    if (probe != null) {
      ttl = probe.ttlAt(startedAt);
    }
    boolean fresh = ttl == -1 || ttl > cache.store().settings().lifetime().staleWindow();
    probing = fresh ? null : cache.link().send(redis -> redis.pttl(redisKey));
  }

  /** Completes once the {@code PTTL} is in. On one node it precedes the value's reply. */
  CompletableFuture<?> probed() {
    return probing == null ? completedFuture(null) : probing;
  }

  /** Judges the reply to the {@code GET}, and returns whether it answers the read. */
  boolean accept(byte @Nullable [] bytes) {
    if (probing != null) {
      ttl = probing.join();
      entry.probe = new ReadTable.Probe(ttl, startedAt);
    }
    if (bytes == null) {
      return false;
    }
    Lifetime lifetime = cache.store().settings().lifetime();
    long staleFor = ttl < 0 || lifetime.staleWindow() == 0 ? -1 : lifetime.staleWindow() - ttl;
    if (staleFor >= lifetime.staleWhileRevalidate()) {
      staleIfError = staleFor < lifetime.staleIfError();
      return false;
    }
    try {
      value = cache.codec().decode(bytes);
    } catch (IOException | RuntimeException e) {
      if (cache.warnings().allow()) {
        log.warn(
            "Cache {} holds a value that its codec refuses with {}, which counts as a miss",
            cache.store().settings().name(),
            e.getClass().getSimpleName());
      }
      undecodable = bytes;
      return false;
    }
    cache.stats().hits.increment();
    if (staleFor >= 0) {
      cache.stats().staleReads.increment();
    }
    if (ttl != -2) {
      cache.backstop().onHit(key, entry, ttl);
    }
    return true;
  }

  /** Asks for a new value in the background, after a stale one was served. */
  void revalidate() {
    cache.backstop().revalidate(key, entry, false);
  }
}
