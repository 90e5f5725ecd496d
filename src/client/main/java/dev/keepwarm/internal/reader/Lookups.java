package dev.keepwarm.internal.reader;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.model.LoadTrace;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.PendingReply;
import io.lettuce.core.RedisException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The first round trip of every read: the values, and the TTL of any not known to be fresh. */
final class Lookups<V> {
  private static final Logger log = LoggerFactory.getLogger(Lookups.class);

  /** Where an invalidation can cut a value's life, a remembered expiry is soon out of date. */
  private static final long GRACED_PROBE_NANOS = MILLISECONDS.toNanos(25);

  private final CacheStore store;
  private final Lifetime lifetime;
  private final NearCache<V> near;
  private final NearReads<V> nearReads;
  private final ReadTable table;
  private final Backstop backstop;
  private final Renewals renewals;
  private final CacheCounters counters;
  private final BooleanSupplier passive;
  private final Throttle warnings = new Throttle();

  /**
   * While it is {@code passive}, nothing needs to know how often a key is read, or when it expires.
   */
  Lookups(
      CacheStore store,
      NearCache<V> near,
      NearReads<V> nearReads,
      ReadTable table,
      Backstop backstop,
      Renewals renewals,
      CacheCounters counters,
      BooleanSupplier passive) {
    this.passive = passive;
    this.renewals = renewals;
    this.store = store;
    this.near = near;
    this.nearReads = nearReads;
    this.table = table;
    this.backstop = backstop;
    this.counters = counters;
    lifetime = store.definition().lifetime();
  }

  /** One read's round trip. If Redis fails, every key is a miss. */
  final class Trip {
    final long startedAt;
    private final List<LoadTrace> outerLoads = LoadChain.currentTraces();
    private final List<Lookup<V>> lookups;

    /** Those that the near cache did not answer. */
    private final List<Lookup<V>> asked;

    private final @Nullable PendingReply<List<CacheStore.Stored>> reply;

    /** Counts the reads and sends the commands. */
    Trip(List<String> keys, long startedAt) {
      this.startedAt = startedAt;
      lookups = new ArrayList<>(keys.size());
      for (String key : keys) {
        V held = nearReads.get(key);
        lookups.add(held == null ? begin(key, startedAt) : Lookup.ofNearHit(key, held));
      }
      List<Lookup<V>> open =
          near.isOn() ? lookups.stream().filter(lookup -> !lookup.isHit).toList() : lookups;
      asked = open;
      reply =
          open.isEmpty()
              ? null
              : store.read(
                  open.size() == keys.size()
                      ? keys
                      : open.stream().map(lookup -> lookup.key).toList(),
                  i -> open.get(i).ttl != -1 && open.get(i).ttl <= lifetime.staleWindow());
    }

    List<Lookup<V>> await() throws InterruptedException {
      try {
        return judge(reply == null ? List.of() : reply.await());
      } catch (RedisException e) {
        return judge(null);
      }
    }

    CompletableFuture<List<Lookup<V>>> on(Executor executor) {
      return reply == null
          ? completedFuture(lookups)
          : reply.future().handleAsync((stored, error) -> judge(stored), executor);
    }

    private List<Lookup<V>> judge(@Nullable List<CacheStore.Stored> stored) {
      for (int i = 0; i < asked.size(); i++) {
        Lookup<V> lookup = asked.get(i);
        if (stored == null) {
          counters.redisErrors.increment();
        } else {
          lookup.isHit = accept(lookup, stored.get(i), startedAt);
          if (lookup.isHit) {
            LoadChain.noteUse(outerLoads, stored.get(i).stamp());
          }
        }
        (lookup.isHit ? counters.hits : counters.misses).increment();
      }
      return lookups;
    }
  }

  /**
   * A read that the host has made. If the value's expiry is not known, it is asked for in the
   * background.
   */
  Lookup<V> ofForeignRead(String key, byte @Nullable [] found, long now) {
    Lookup<V> lookup = begin(key, now);
    lookup.isHit = accept(lookup, new CacheStore.Stored(found, null, null), now);
    (lookup.isHit ? counters.hits : counters.misses).increment();
    if (lookup.isHit) {
      LoadChain.noteUse(LoadChain.currentTraces(), null);
    }
    if (lookup.isHit && lookup.ttl != -1 && lookup.ttl <= 0) {
      Futures.detach(
          store
              .ttlOf(key)
              .thenAccept(
                  ttl -> {
                    table.observe(lookup.entry, new ReadTable.Probe(ttl, now));
                    if (ttl != -2) {
                      backstop.onHit(key, lookup.entry, ttl);
                    }
                  }));
    }
    return lookup;
  }

  private Lookup<V> begin(String key, long now) {
    renewals.onRead(key);
    if (passive.getAsBoolean()) {
      return Lookup.uncounted(key);
    }
    Lookup<V> lookup = new Lookup<>(key, table.count(key));
    ReadTable.Probe probe = lookup.entry.probe;
    if (probe != null && (lifetime.grace() == 0 || now - probe.nanos() < GRACED_PROBE_NANOS)) {
      lookup.ttl = probe.ttlAt(now);
    }
    return lookup;
  }

  /** Returns whether what Redis holds answers the read. */
  private boolean accept(Lookup<V> lookup, CacheStore.Stored stored, long askedAt) {
    if (stored.ttl() != null) {
      lookup.ttl = stored.ttl();
      table.observe(lookup.entry, new ReadTable.Probe(lookup.ttl, askedAt));
    }
    byte[] bytes = stored.value();
    if (bytes == null) {
      return false;
    }
    long staleFor =
        lookup.ttl < 0 || lifetime.staleWindow() == 0 ? -1 : lifetime.staleWindow() - lookup.ttl;
    if (staleFor >= lifetime.staleWhileRevalidate()) {
      lookup.staleIfError = staleFor < lifetime.staleIfError();
      return false;
    }
    try {
      lookup.value =
          near.decode(lookup.key, bytes, lookup.ttl, stored.watch(), stored.stamp(), askedAt);
    } catch (IOException | RuntimeException e) {
      if (warnings.allow()) {
        log.warn(
            "Cache {} holds a value that its codec refuses with {}, which counts as a miss",
            store.definition().name(),
            e.getClass().getSimpleName());
      }
      lookup.undecodable = bytes;
      return false;
    }
    if (staleFor >= 0) {
      counters.staleReads.increment();
    }
    if (lookup.ttl != -2) {
      backstop.onHit(lookup.key, lookup.entry, lookup.ttl);
    }
    return true;
  }
}
