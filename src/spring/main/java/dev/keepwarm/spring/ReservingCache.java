package dev.keepwarm.spring;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.LoadFailedException;
import dev.keepwarm.ReadTimeoutException;
import dev.keepwarm.internal.Futures;
import java.lang.reflect.Type;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A cache for one call of a method without {@code sync = true}. A miss takes the key's lock and
 * keeps it until the put, so others wait, and an eviction in between voids the put. A caller that
 * could not have the lock runs the method all the same, but its result is not stored.
 */
final class ReservingCache extends KeepwarmCache {
  private final Invocation invocation;
  private volatile @Nullable Reservation reservation;
  private volatile boolean plainPut;

  ReservingCache(SharedCache cache, Type type, Invocation invocation) {
    super(cache, type);
    this.invocation = invocation;
  }

  @Override
  public @Nullable ValueWrapper get(Object key) {
    Reservation reserved = reserve(KeyText.of(key));
    if (reserved == null) {
      return super.get(key);
    }
    ValueWrapper found = outcome(reserved, reserved.turn().join());
    if (reserved.isHeld()) {
      AfterCommit.evictOnRollback(cache, reserved.key);
    }
    return found;
  }

  @Override
  public CompletableFuture<?> retrieve(Object key) {
    String text = KeyText.of(key);
    Reservation reserved = reserve(text);
    if (reserved == null) {
      return AfterCommit.hasChanged(cache, text) ? completedFuture(null) : super.retrieve(key);
    }
    // Spring calls the method on the thread that completes this, which must not be the one that
    // waits for the value.
    return reserved.turn().<@Nullable ValueWrapper>thenApplyAsync(own -> outcome(reserved, own));
  }

  private @Nullable Reservation reserve(String key) {
    if (AfterCommit.hasChanged(cache, key)
        || cache.uncacheable.containsKey(key)
        || invocation.holds(held -> held.cache == cache && held.key.equals(key) && held.isHeld())) {
      return null;
    }
    // A second lock in one cache could wait for the load permit that the first one holds.
    plainPut = invocation.holds(held -> held.cache == cache && held.isHeld());
    if (plainPut) {
      return null;
    }
    Reservation reserved = new Reservation(cache, key);
    invocation.hold(reserved);
    reservation = reserved;
    return reserved;
  }

  private @Nullable ValueWrapper outcome(Reservation reserved, boolean ownTurn) {
    if (ownTurn) {
      return null;
    }
    try {
      return wrap(Futures.join(reserved.read()));
    } catch (Reservation.DeclinedException | LoadFailedException | ReadTimeoutException e) {
      return null;
    }
  }

  @Override
  public void put(Object key, @Nullable Object value) {
    Reservation reserved = reservation;
    cache.uncacheable.remove(KeyText.of(key));
    if (reserved != null && reserved.isHeld()) {
      reserved.offer(toStored(value));
    } else if (plainPut) {
      super.put(key, value);
    }
  }
}
