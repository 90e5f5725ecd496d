package dev.keepwarm.spring;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The application's cache during one call of a method, which tells its writer whose call it is. */
final class StockCall implements Cache {
  private static final ThreadLocal<@Nullable StockCall> CURRENT = new ThreadLocal<>();

  private final Cache cache;
  private final StockCache stock;
  private final Invocation invocation;
  private volatile @Nullable String key;
  private volatile @Nullable Reservation reservation;

  StockCall(Cache cache, StockCache stock, Invocation invocation) {
    this.cache = cache;
    this.stock = stock;
    this.invocation = invocation;
  }

  /** The call that this thread is making for this key, if any. */
  static @Nullable StockCall current(StockCache stock, String key) {
    StockCall call = CURRENT.get();
    return call != null && call.stock == stock && (call.key == null || key.equals(call.key))
        ? call
        : null;
  }

  /** Null if the call has asked already, or the key is not worth waiting for. */
  @Nullable Reservation reserve(String wanted) {
    if (key != null) {
      return null;
    }
    key = wanted;
    reservation =
        stock.shared.isOffLimits(wanted) ? null : invocation.reserve(stock.shared, wanted);
    return reservation;
  }

  /** Null declines. A caller that could not have the lock stores nothing. */
  void offer(String wanted, @Nullable Stored value) {
    Reservation reserved = reservation;
    if (reserved != null && value == null) {
      reserved.decline(true);
    } else if (value != null) {
      stock.shared.uncacheable.remove(wanted);
      if (reserved != null && reserved.isHeld()) {
        reserved.offer(value);
      } else if (reserved != null && reserved.hasFound() && !Reservation.isOnIoThread()) {
        // The application could not deserialize what it found.
        stock.shared.warm.put(wanted, value);
      } else if (key == null) {
        // For a future, Spring asks only the first of several caches, and then fills them all.
        stock.shared.fill(wanted, value);
      }
    }
  }

  private <T extends @Nullable Object> T during(Supplier<T> step) {
    StockCall outer = CURRENT.get();
    CURRENT.set(this);
    try {
      return step.get();
    } finally {
      CURRENT.set(outer);
    }
  }

  @Override
  public @Nullable ValueWrapper get(Object key) {
    return this.<@Nullable ValueWrapper>during(() -> cache.get(key));
  }

  @Override
  public <T> @Nullable T get(Object key, Callable<T> method) {
    return this.<@Nullable T>during(() -> cache.get(key, method));
  }

  @Override
  public @Nullable CompletableFuture<?> retrieve(Object key) {
    return this.<@Nullable CompletableFuture<?>>during(() -> cache.retrieve(key));
  }

  @Override
  @SuppressWarnings("unchecked") // Spring's signature leaves the type to the caller.
  public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> method) {
    return during(() -> stock.redis.retrieve(key))
        .thenCompose(
            found ->
                found != null
                    ? completedFuture((T) found.get())
                    : method
                        .get()
                        .thenApply(
                            value -> {
                              put(stock.redis, key, value);
                              return value;
                            }));
  }

  /** A transaction-aware manager holds a put back, which is needless if nothing can be written. */
  @Override
  public void put(Object key, @Nullable Object value) {
    put(
        TransactionSynchronizationManager.isCurrentTransactionReadOnly() ? stock.redis : cache,
        key,
        value);
  }

  private void put(Cache target, Object key, @Nullable Object value) {
    during(
        () -> {
          target.put(key, value);
          return true;
        });
  }

  @Override
  public String getName() {
    return cache.getName();
  }

  @Override
  public Object getNativeCache() {
    return cache.getNativeCache();
  }

  @Override
  public <T> @Nullable T get(Object key, @Nullable Class<T> type) {
    return cache.get(key, type);
  }

  @Override
  public void evict(Object key) {
    cache.evict(key);
  }

  @Override
  public void clear() {
    cache.clear();
  }
}
