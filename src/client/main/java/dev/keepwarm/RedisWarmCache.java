package dev.keepwarm;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Limits;
import dev.keepwarm.internal.LoadChain;
import dev.keepwarm.internal.Sources;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.Throttle;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.GuardedLoad;
import dev.keepwarm.internal.redis.RedisLink;
import io.lettuce.core.RedisException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Joins a cache's parts: a {@link Lookup} for each key, then a {@link Miss} for those left. */
final class RedisWarmCache<V> implements WarmCache<V> {
  private final Services services;
  private final ReaderSettings settings;
  private final Codec<V> codec;
  private final RedisLink link;
  private final CacheStats stats = new CacheStats();
  private final ReadTable table;
  private final Loads loads;
  private final Writes writes;
  private final Lookup.Context<V> lookups;
  private final Miss.Context<V> misses;

  RedisWarmCache(Services services, ReaderSettings settings, Codec<V> codec) {
    this.services = services;
    this.settings = settings;
    this.codec = codec;
    link = services.link;
    CacheStore store = new CacheStore(link, services.timer, settings.store());
    table =
        new ReadTable(
            settings.name(),
            settings.lifetime(),
            services.reporter,
            stats.droppedReports,
            System::nanoTime);
    loads = new Loads(settings, store, services.fleet, table, stats);
    writes = new Writes(services, settings, store, table);
    Backstop backstop = new Backstop(settings, store, loads, table, services.timer);
    lookups = new Lookup.Context<>(codec, link, store, table, backstop, stats, new Throttle());
    misses =
        new Miss.Context<>(
            settings, codec, store, new Flights(store, loads, table, services.timer), stats);
    Threads.every(services.housekeeping, table.windowMs(), () -> table.flush(false));
  }

  @Override
  public String name() {
    return settings.name();
  }

  @Override
  public CacheStats stats() {
    return stats;
  }

  @Override
  public @Nullable V get(String key) {
    return read(key, null);
  }

  @Override
  public @Nullable V get(String key, Loader<? extends V> loader) {
    return read(key, requireNonNull(loader, "loader"));
  }

  private @Nullable V read(String key, @Nullable Loader<? extends V> loader) {
    services.checkOpen();
    long startedAt = System.nanoTime();
    Lookup<V> lookup = new Lookup<>(lookups, Limits.checkKey(key), startedAt);
    try {
      try {
        byte[] bytes = link.await(link.send(redis -> redis.get(lookup.redisKey)));
        if (!lookup.probed().isDone() || lookup.probed().isCompletedExceptionally()) {
          link.await(lookup.probed());
        }
        if (lookup.accept(bytes)) {
          return lookup.value;
        }
      } catch (RedisException e) {
        stats.redisErrors.increment();
      }
      GuardedLoad.Source source = loader == null ? settings.source() : Sources.of(loader, codec);
      return awaitMisses(List.of(lookup), startedAt, source, false, loader != null).get(key);
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  @Override
  public CompletableFuture<@Nullable V> getAsync(String key) {
    return getAllAsync(List.of(key)).thenApply(values -> values.get(key));
  }

  @Override
  public Map<String, V> getAll(Collection<String> keys) {
    long startedAt = System.nanoTime();
    List<Lookup<V>> all = begin(keys, startedAt);
    List<Lookup<V>> missed = accept(all, fetch(all).join());
    try {
      return merge(
          all,
          missed.isEmpty()
              ? Map.of()
              : awaitMisses(missed, startedAt, sourceFor(missed), isBulk(missed), false));
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  @Override
  public CompletableFuture<@Nullable V> getAsync(String key, Loader<? extends V> loader) {
    return readAsync(List.of(key), Sources.of(requireNonNull(loader, "loader"), codec))
        .thenApply(values -> values.get(key));
  }

  @Override
  public @Nullable V getIfPresent(String key) {
    List<Lookup<V>> one = begin(List.of(key), System.nanoTime());
    return present(one, fetch(one).join());
  }

  @Override
  public CompletableFuture<@Nullable V> getIfPresentAsync(String key) {
    List<Lookup<V>> one = begin(List.of(key), System.nanoTime());
    return fetch(one).thenApplyAsync(replies -> present(one, replies), services.callbacks);
  }

  private @Nullable V present(List<Lookup<V>> one, List<byte @Nullable []> replies) {
    stats.misses.add(accept(one, replies).size());
    return one.get(0).value;
  }

  @Override
  public CompletableFuture<Map<String, V>> getAllAsync(Collection<String> keys) {
    return readAsync(keys, null);
  }

  private CompletableFuture<Map<String, V>> readAsync(
      Collection<String> keys, GuardedLoad.@Nullable Source own) {
    long startedAt = System.nanoTime();
    LoadChain chain = LoadChain.current();
    List<Lookup<V>> all = begin(keys, startedAt);
    return fetch(all)
        .thenComposeAsync(
            replies -> {
              List<Lookup<V>> missed = accept(all, replies);
              if (missed.isEmpty()) {
                return completedFuture(merge(all, Map.of()));
              }
              Read read =
                  new Read(
                      startedAt,
                      settings.readTimeout(),
                      own == null ? sourceFor(missed) : own,
                      isBulk(missed),
                      services.callbacks,
                      false,
                      chain);
              return Miss.resolve(misses, read, missed).thenApply(loaded -> merge(all, loaded));
            },
            services.callbacks);
  }

  private List<Lookup<V>> begin(Collection<String> keys, long startedAt) {
    return checked(keys).stream().map(key -> new Lookup<>(lookups, key, startedAt)).toList();
  }

  /** The values in order, or an empty list if Redis fails. */
  private CompletableFuture<List<byte @Nullable []>> fetch(List<Lookup<V>> all) {
    if (all.isEmpty()) {
      return completedFuture(List.of());
    }
    CompletableFuture<List<byte @Nullable []>> values =
        all.size() == 1
            ? link.send(
                redis -> redis.get(all.get(0).redisKey).thenApply(Collections::singletonList))
            : link.send(
                redis ->
                    redis
                        .mget(all.stream().map(lookup -> lookup.redisKey).toArray(byte[][]::new))
                        .thenApply(
                            replies ->
                                replies.stream()
                                    .map(reply -> reply.getValueOrElse(null))
                                    .toList()));
    return link.limit(
            Futures.all(all.stream().map(Lookup::probed).toList()).thenCompose(probed -> values))
        .exceptionally(
            error -> {
              stats.redisErrors.add(all.size());
              return List.of();
            });
  }

  /** Returns the lookups that missed. */
  private List<Lookup<V>> accept(List<Lookup<V>> all, List<byte @Nullable []> replies) {
    List<Lookup<V>> missed = new ArrayList<>();
    for (int i = 0; i < all.size(); i++) {
      if (replies.isEmpty() || !all.get(i).accept(replies.get(i))) {
        missed.add(all.get(i));
      }
    }
    return missed;
  }

  private Map<String, V> awaitMisses(
      List<Lookup<V>> missed,
      long startedAt,
      GuardedLoad.@Nullable Source source,
      boolean bulk,
      boolean inline)
      throws InterruptedException {
    Mailbox mailbox = new Mailbox();
    LoadChain chain = LoadChain.current();
    // A loader's own reads load on its thread, or they could wait for the pool that they fill.
    boolean onThisThread = inline || (chain != null && chain.isLoading(misses.store()));
    Read read =
        new Read(startedAt, settings.readTimeout(), source, bulk, mailbox, onThisThread, chain);
    return mailbox.await(read, Miss.resolve(misses, read, missed));
  }

  private boolean isBulk(List<Lookup<V>> missed) {
    return missed.size() > 1 && settings.bulkSource() != null;
  }

  private GuardedLoad.@Nullable Source sourceFor(List<Lookup<V>> missed) {
    return isBulk(missed) ? settings.bulkSource() : settings.source();
  }

  private Map<String, V> merge(List<Lookup<V>> all, Map<String, V> loaded) {
    Map<String, V> values = new LinkedHashMap<>();
    for (Lookup<V> lookup : all) {
      V value = lookup.value == null ? loaded.get(lookup.key) : lookup.value;
      if (value != null) {
        values.put(lookup.key, value);
      }
    }
    return values;
  }

  @Override
  public void put(String key, V value) {
    services.checkOpen();
    Limits.checkKey(key);
    try {
      writes.put(key, codec.encode(requireNonNull(value, "value")));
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
    writes.invalidate(checked(keys));
  }

  @Override
  public void clear() {
    services.checkOpen();
    writes.clear();
  }

  private List<String> checked(Collection<String> keys) {
    services.checkOpen();
    Limits.checkRange("the number of keys", keys.size(), 0, Limits.MAX_KEYS_PER_CALL);
    return keys.stream().distinct().map(Limits::checkKey).toList();
  }

  private KeepwarmException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new KeepwarmException("interrupted while reading cache " + name(), cause);
  }

  void close() {
    loads.close();
    writes.close();
    table.flush(true);
  }
}
