package dev.keepwarm.spring;

import static java.util.concurrent.CompletableFuture.completedFuture;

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
  private volatile boolean asked;

  ReservingCache(JsonCache json, Caller caller, Invocation invocation) {
    super(json, caller);
    this.invocation = invocation;
  }

  @Override
  public @Nullable ValueWrapper get(Object key) {
    Reservation reserved = reserve(json.keyOf(key));
    if (reserved == null) {
      return super.get(key);
    }
    Reservation.Found found = reserved.await();
    if (reserved.isHeld()) {
      AfterCommit.evictOnRollback(cache, reserved.key);
    }
    return found == null ? null : wrap(reserved.key, found.stored());
  }

  @Override
  public CompletableFuture<?> retrieve(Object key) {
    Reservation reserved = reserve(json.keyOf(key));
    return reserved == null
        ? completedFuture(null)
        : reserved
            .awaitAsync()
            .<@Nullable ValueWrapper>thenApply(
                found -> found == null ? null : wrap(reserved.key, found.stored()));
  }

  private @Nullable Reservation reserve(String key) {
    asked = true;
    reservation = isBypassed(key) ? null : invocation.reserve(cache, key);
    return reservation;
  }

  /** For a future, Spring asks only the first of several caches, and then fills them all. */
  @Override
  public void put(Object key, @Nullable Object value) {
    offer(json.keyOf(key), value, reservation, !asked);
  }
}
