package dev.keepwarm.core.store;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Stamp;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One cache's keys in Redis. Keys are given without their prefix. Every future ends in bounded
 * time, on any thread, and fails with a {@code RedisException}.
 */
public interface CacheStore {
  /**
   * A value or null.
   *
   * @param ttl its {@code PTTL}, if that was asked for
   * @param watch what will report its change, if anything
   * @param stamp in a followed cache, the value's
   */
  record Stored(
      byte @Nullable [] value, @Nullable Long ttl, @Nullable Watch watch, @Nullable Stamp stamp) {
    public Stored(byte @Nullable [] value, @Nullable Long ttl, @Nullable Watch watch) {
      this(value, ttl, watch, null);
    }
  }

  /** What an invalidation did. */
  enum Removed {
    /** Nothing: see {@link Claim.Foreign}. */
    FOREIGN,
    GONE,
    /** The value lives on in its grace. */
    GRACED
  }

  /**
   * Whether a write was stored, and the lifetime of whatever Redis holds now.
   *
   * @param replaced for a rebuilder: the {@code PEXPIRETIME} of the old value or "no such row";
   *     zero if there was none
   * @param differs whether the new answer is another than that one
   */
  record Written(boolean stored, long ttl, long expiresAt, long replaced, boolean differs) {
    public Written(boolean stored, long ttl, long expiresAt) {
      this(stored, ttl, expiresAt, 0, false);
    }
  }

  /**
   * A followed value.
   *
   * @param ttl its {@code PTTL}
   * @param held its stamp as Redis has it
   */
  record Stamped(String key, long ttl, Stamp stamp, byte[] held) {}

  /** A failed load, which other readers should not repeat for so long. */
  record Failure(String error, long backoffMs) {}

  CacheDefinition definition();

  /** Reads values in one round trip per node, with the TTLs of those at the given indexes. */
  PendingReply<List<Stored>> read(List<String> keys, IntPredicate withTtl);

  /**
   * From now on, reads of one key share a command, and the bytes in flight are bounded. Returns
   * this store.
   */
  default CacheStore sharingReads() {
    return this;
  }

  /** Reports changes to the listener, and from then on reads give each value's TTL and watch. */
  CompletableFuture<?> subscribe(ChangeListener listener);

  /**
   * The present watch over a key, which may be {@link Watch#REFUSED}; null if its server is down.
   */
  @Nullable Watch watchOf(String key);

  /** Says what {@link #claim} would find, without locking. */
  CompletableFuture<Claim> look(String key, Due due);

  /** Locks the key if it is due and nobody else holds it. */
  CompletableFuture<Claim> claim(String key, Due due);

  /** Completes with false if the lock is lost. */
  CompletableFuture<Boolean> renew(Claim.Acquired lock);

  /**
   * Stores a value, or with null "no such row", unless the key or a tag of it has changed. Frees
   * the lock. A value whose own TTL is zero only removes the old one.
   */
  CompletableFuture<Written> write(Claim.Acquired lock, @Nullable LoadedValue value);

  /** The same in a followed cache, which stores nothing under a stamp that does not hold. */
  default CompletableFuture<Written> write(
      Claim.Acquired lock, @Nullable LoadedValue value, Stamp stamp) {
    throw new UnsupportedOperationException("only a cache in Redis can be followed");
  }

  /** In a followed cache: a value's stamp and life, without its bytes. */
  default CompletableFuture<Optional<Stamped>> findStamped(String key) {
    return completedFuture(Optional.empty());
  }

  /** The share of the keys of {@code renewFor} for which there is room. */
  default CompletableFuture<Double> room() {
    return completedFuture(1.0);
  }

  /**
   * Gives it a new TTL, unless it has changed. Completes with its {@code PTTL}, or else with -2.
   */
  default CompletableFuture<Long> renewStamped(Stamped value) {
    throw new UnsupportedOperationException("only a cache in Redis can be followed");
  }

  CompletableFuture<?> release(Claim.Acquired lock, @Nullable Failure failure);

  /**
   * The value if it is within {@code staleIfError} and, if asked, a failed load or a grace is on
   * record.
   */
  CompletableFuture<Optional<byte[]>> stale(String key, boolean onlyIfFailing);

  /** Stores a value, and voids a load in flight. False means {@link Claim.Foreign}. */
  CompletableFuture<Boolean> put(String key, LoadedValue value);

  /**
   * Voids a load in flight, deletes the markers, and cuts the value's life to the grace, which may
   * be zero.
   */
  CompletableFuture<Removed> invalidate(String key, long graceMs);

  /**
   * The same for a key that a scan has found. One with no TTL is left alone, unless the cache
   * stores such values itself.
   */
  default CompletableFuture<Removed> invalidateFound(String key, long graceMs) {
    return invalidate(key, graceMs);
  }

  /**
   * If the value or "no such row" has longer to live than this, cuts its life to what the cache can
   * give. A value gets from half of a TTL to a whole one, which spreads the rebuilds out.
   */
  CompletableFuture<?> shorten(String key, long longestMs, long longestAbsentMs);

  /** Passes on each key under the prefix that has a value, a lock or a marker, a page at a time. */
  CompletableFuture<?> scan(Function<List<String>, CompletableFuture<?>> page);

  /**
   * As {@link #scan} in one pass, for a cache whose every loader is hosted. It voids the loads in
   * flight.
   */
  default CompletableFuture<?> scanOnce(Function<List<String>, CompletableFuture<?>> page) {
    return scan(page);
  }

  /** Voids the loads in flight of any hosted cache whose Redis keys fit the pattern. */
  default CompletableFuture<?> voidLoads(String glob) {
    throw new UnsupportedOperationException("only a cache in Redis can be hosted");
  }

  /** Takes the way to make an invalidation of this key, or of this pattern, once more. */
  default void repeatAfterFailover(String key, Supplier<CompletableFuture<?>> again) {}

  /**
   * Books the recheck of an invalidated key, or with an empty one of the cache. Returns false if
   * there is no room.
   */
  default boolean recheckLater(String key, Rechecks.Step step) {
    return true;
  }

  /**
   * Invalidates what has been stored, but voids no load. It completes with nothing while one runs,
   * and with FOREIGN if nothing of the cache's is there.
   */
  default CompletableFuture<Optional<Removed>> recheck(String key, long graceMs) {
    return invalidateFound(key, graceMs).thenApply(Optional::of);
  }

  /** Removes the tagged values that have outlived the TTL which they were given. */
  default CompletableFuture<?> endOverdueValues() {
    return completedFuture(true);
  }

  default KnownValues known() {
    throw new UnsupportedOperationException("only a cache in Redis can be renewed");
  }

  default CallNotes calls() {
    throw new UnsupportedOperationException("only a cache in Redis can be hosted");
  }

  /** The value's {@code PTTL}. */
  default CompletableFuture<Long> ttlOf(String key) {
    return read(List.of(key), i -> true)
        .future()
        .thenApply(stored -> requireNonNull(stored.get(0).ttl()));
  }

  /** As {@link #scan}, but it may leave out the keys that have no value. */
  default CompletableFuture<?> scanValues(Function<List<String>, CompletableFuture<?>> page) {
    return scan(page);
  }

  /**
   * Up to so many of the keys that have a value and pass the test, from the first pages of a scan.
   */
  default CompletableFuture<List<String>> someKeys(
      Predicate<String> wanted, int count, int maxPages) {
    Set<String> found = new LinkedHashSet<>();
    AtomicInteger pages = new AtomicInteger();
    return scanValues(
            page -> {
              page.stream().filter(wanted).limit(count - found.size()).forEach(found::add);
              return found.size() < count && pages.incrementAndGet() < maxPages
                  ? completedFuture(true)
                  : failedFuture(new CancellationException());
            })
        .thenApply(whole -> true)
        .exceptionallyCompose(
            error ->
                Futures.unwrap(error) instanceof CancellationException
                    ? completedFuture(false)
                    : failedFuture(error))
        .thenApply(whole -> List.copyOf(found));
  }

  /** In a cache that follows a table: the other keys that may hold the same row. */
  default CompletableFuture<List<String>> otherSpellings(String key) {
    return completedFuture(List.of());
  }

  /** Tells the server that these keys are in use, without reading them. */
  default CompletableFuture<?> keepAlive(List<String> keys) {
    return completedFuture(true);
  }

  /** Completes once the replicas of these keys' nodes have everything that was written so far. */
  CompletableFuture<?> awaitReplicas(Collection<String> keys);
}
