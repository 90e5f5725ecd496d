package dev.keepwarm.core.store;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.LoadedValue;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Does in memory what the scripts do in Redis, under its monitor. It adds no jitter, and its locks
 * never expire.
 */
public final class MemoryStore implements CacheStore {
  private static final long MAX_BYTES = 256L << 20;
  private static final RandomGenerator NO_JITTER = () -> 0;

  /** A value, or with null "no such row". */
  private record Entry(
      byte @Nullable [] value, long expiresAt, List<String> tags, boolean graced) {}

  private record Lock(String token, Set<String> invalidatedTags) {}

  private record Backoff(String error, long until, Due.Role by) {}

  private final CacheDefinition cache;
  private final LongSupplier millis;
  private final Map<String, Lock> locks = new HashMap<>();
  private final Map<String, Entry> entries =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumWeight(MAX_BYTES)
          .<String, Entry>weigher(
              (key, entry) ->
                  200 + key.length() + (entry.value() == null ? 0 : entry.value().length))
          .build()
          .asMap();
  private final Map<String, Backoff> failures =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumSize(Limits.MAX_KEYS_PER_CALL)
          .<String, Backoff>build()
          .asMap();

  public MemoryStore(CacheDefinition cache, LongSupplier millis) {
    this.cache = cache;
    this.millis = millis;
  }

  @Override
  public CacheDefinition definition() {
    return cache;
  }

  /** As a plain {@code SET}. */
  public synchronized void set(String key, byte[] value, long ttlMs) {
    entries.put(key, new Entry(value, millis.getAsLong() + ttlMs, List.of(), false));
  }

  private @Nullable Entry live(String key) {
    return entries.computeIfPresent(key, (same, entry) -> ttl(entry) > 0 ? entry : null);
  }

  private long ttl(Entry entry) {
    return entry.expiresAt() - millis.getAsLong();
  }

  /** It gives every TTL, as its time may jump where the reader's does not. */
  @Override
  public synchronized PendingReply<List<Stored>> read(List<String> keys, IntPredicate withTtl) {
    List<Stored> found = new ArrayList<>();
    for (String key : keys) {
      Entry entry = live(key);
      found.add(
          entry == null || entry.value() == null
              ? new Stored(null, -2L, null)
              : new Stored(entry.value().clone(), ttl(entry), null));
    }
    return new PendingReply<>() {
      @Override
      public List<Stored> await() {
        return found;
      }

      @Override
      public CompletableFuture<List<Stored>> future() {
        return completedFuture(found);
      }
    };
  }

  @Override
  public CompletableFuture<?> subscribe(ChangeListener listener) {
    return completedFuture(true);
  }

  @Override
  public Watch watchOf(String key) {
    return Watch.REFUSED;
  }

  @Override
  public CompletableFuture<Claim> look(String key, Due due) {
    return completedFuture(find(key, due));
  }

  private synchronized Claim find(String key, Due due) {
    Entry entry = live(key);
    if (entry != null && entry.expiresAt() != due.expiresAt() && !entry.graced()) {
      if (entry.value() == null) {
        return new Claim.Absent(ttl(entry), entry.expiresAt());
      }
      if (ttl(entry) > cache.lifetime().staleWindow() + due.lead()) {
        return new Claim.Present(entry.value(), ttl(entry), entry.expiresAt());
      }
    }
    Backoff failure = failures.get(key);
    if (failure != null
        && failure.until() > millis.getAsLong()
        && due.role() != Due.Role.REBUILDER
        && (due.role() == Due.Role.WAITER
            || failure.by() == Due.Role.LOADER
            || failure.by() == due.role())) {
      return new Claim.Failed(failure.error());
    }
    return locks.containsKey(key) ? new Claim.Locked() : new Claim.Vacant();
  }

  @Override
  public synchronized CompletableFuture<Claim> claim(String key, Due due) {
    Claim found = find(key, due);
    if (!(found instanceof Claim.Vacant)) {
      return completedFuture(found);
    }
    Lock lock = new Lock(UUID.randomUUID().toString(), new HashSet<>());
    locks.put(key, lock);
    return completedFuture(
        new Claim.Acquired(key, lock.token(), due.role(), 0, new byte[0], 0, 0, 0, 0));
  }

  @Override
  public CompletableFuture<Boolean> renew(Claim.Acquired lock) {
    return completedFuture(true);
  }

  private @Nullable Lock unlock(Claim.Acquired claim) {
    Lock lock = locks.get(claim.key());
    return lock != null && lock.token().equals(claim.token()) ? locks.remove(claim.key()) : null;
  }

  @Override
  public synchronized CompletableFuture<Written> write(
      Claim.Acquired claim, @Nullable LoadedValue value) {
    Lock lock = unlock(claim);
    if (lock == null
        || !Collections.disjoint(lock.invalidatedTags(), cache.tagsOf(claim.key(), value))) {
      return completedFuture(new Written(false, -2, -2));
    }
    Entry entry = store(claim.key(), value);
    return completedFuture(
        entry == null
            ? new Written(true, -2, -2)
            : new Written(true, ttl(entry), entry.expiresAt()));
  }

  private @Nullable Entry store(String key, @Nullable LoadedValue value) {
    locks.remove(key);
    failures.remove(key);
    long ttl = value == null ? cache.lifetime().absentTtl() : cache.drawTtl(value, NO_JITTER);
    return entries.compute(
        key,
        (same, old) ->
            ttl == CacheDefinition.NOT_STORED
                ? null
                : new Entry(
                    value == null ? null : value.bytes().clone(),
                    millis.getAsLong()
                        + (ttl == CacheDefinition.FOR_EVER ? Limits.MAX_TTL.toMillis() : ttl),
                    cache.tagsOf(key, value),
                    false));
  }

  @Override
  public synchronized CompletableFuture<?> release(
      Claim.Acquired claim, @Nullable Failure failure) {
    if (unlock(claim) != null && failure != null) {
      failures.put(
          claim.key(),
          new Backoff(failure.error(), millis.getAsLong() + failure.backoffMs(), claim.role()));
    }
    return completedFuture(true);
  }

  @Override
  public synchronized CompletableFuture<Optional<byte[]>> stale(String key, boolean onlyIfFailing) {
    return completedFuture(
        Optional.ofNullable(live(key))
            .filter(
                entry ->
                    ttl(entry) > cache.lifetime().staleWindow() - cache.lifetime().staleIfError())
            .filter(entry -> !onlyIfFailing || entry.graced() || failures.containsKey(key))
            .map(Entry::value));
  }

  @Override
  public synchronized CompletableFuture<Boolean> put(String key, LoadedValue value) {
    store(key, value);
    return completedFuture(true);
  }

  @Override
  public synchronized CompletableFuture<Removed> invalidate(String key, long graceMs) {
    locks.remove(key);
    failures.remove(key);
    Entry old = live(key);
    long servedUntil =
        old == null ? 0 : old.expiresAt() - (old.graced() ? 0 : cache.lifetime().unservedMs());
    if (old == null || old.value() == null || graceMs == 0 || servedUntil <= millis.getAsLong()) {
      entries.remove(key);
      return completedFuture(Removed.GONE);
    }
    entries.put(
        key,
        new Entry(
            old.value(), Math.min(servedUntil, millis.getAsLong() + graceMs), old.tags(), true));
    return completedFuture(Removed.GRACED);
  }

  /** Voids the loads in flight that will have this tag, and returns the keys that have it. */
  synchronized List<TaggedKey> takeTag(String tag) {
    locks.values().forEach(lock -> lock.invalidatedTags().add(tag));
    return entries.entrySet().stream()
        .filter(each -> each.getValue().tags().contains(tag))
        .map(each -> TaggedKey.of(cache, each.getKey()))
        .toList();
  }

  @Override
  public synchronized CompletableFuture<?> shorten(
      String key, long longestMs, long longestAbsentMs) {
    Entry old = live(key);
    if (old != null && ttl(old) > (old.value() == null ? longestAbsentMs : longestMs)) {
      long ttl =
          old.value() == null ? cache.lifetime().absentTtl() : cache.lifetime().drawTtl(NO_JITTER);
      entries.put(key, new Entry(old.value(), millis.getAsLong() + ttl, old.tags(), false));
    }
    return completedFuture(true);
  }

  @Override
  public CompletableFuture<?> scan(Function<List<String>, CompletableFuture<?>> page) {
    return page.apply(keys());
  }

  private synchronized List<String> keys() {
    return Stream.of(locks, entries, failures)
        .flatMap(map -> map.keySet().stream())
        .distinct()
        .toList();
  }

  @Override
  public CompletableFuture<?> awaitReplicas(Collection<String> keys) {
    return completedFuture(true);
  }
}
