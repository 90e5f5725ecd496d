package dev.keepwarm.spring.guard;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.keepwarm.core.Futures;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.CacheOperationInvoker;
import org.springframework.cache.transaction.TransactionAwareCacheDecorator;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The application's cache during one call of a method, which says whose call it is. */
record CallCache(Cache cache, Caller caller) implements Cache {
  /** The cache itself, where a transaction-aware manager has wrapped it. */
  static Cache unwrap(Cache cache) {
    return cache instanceof TransactionAwareCacheDecorator deferring
        ? deferring.getTargetCache()
        : cache;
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
  public @Nullable ValueWrapper get(Object key) {
    caller.onRead(other -> getAs(other, key));
    return unlessUnreadable(() -> getAs(caller, key), ValueWrapper::get);
  }

  /** Reads again if the value was of no use, which the second time is a miss. */
  private <T> @Nullable T unlessUnreadable(
      Supplier<@Nullable T> read, Function<T, @Nullable Object> value) {
    while (true) {
      try {
        T found = read.get();
        Invocation call = caller.invocation();
        if (found == null
            || call == null
            || call.canReturn(value.apply(found))
            || !caller.discardUnreadable(true)) {
          return found;
        }
      } catch (RuntimeException e) {
        if (e instanceof ValueRetrievalException || !caller.discardUnreadable(true)) {
          throw e;
        }
      }
    }
  }

  private @Nullable ValueWrapper getAs(Caller reader, Object key) {
    return reader.<@Nullable ValueWrapper>during(() -> cache.get(key));
  }

  @Override
  public <T> @Nullable T get(Object key, @Nullable Class<T> type) {
    return cache.get(key, type);
  }

  @Override
  public <T> @Nullable T get(Object key, Callable<T> method) {
    return this.<T>unlessUnreadable(
        () -> caller.<@Nullable T>during(() -> cache.get(key, () -> Caller.aside(method))),
        value -> value);
  }

  @Override
  public @Nullable CompletableFuture<?> retrieve(Object key) {
    caller.onRead(other -> getAs(other, key));
    CompletableFuture<?> found =
        caller.<@Nullable CompletableFuture<?>>during(() -> cache.retrieve(key));
    return found == null
        ? null
        : found.exceptionallyCompose(
            error -> caller.discardUnreadable(false) ? completedFuture(null) : failedFuture(error));
  }

  @Override
  @SuppressWarnings("unchecked") // Spring's signature leaves the type to the caller.
  public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> method) {
    return requireNonNull(retrieve(key))
        .thenCompose(
            found ->
                found instanceof ValueWrapper hit
                    ? completedFuture((T) hit.get())
                    : method
                        .get()
                        .thenApply(
                            value -> {
                              putNow(key, value);
                              return value;
                            }))
        .exceptionallyCompose(
            error -> {
              Throwable cause = Futures.unwrap(error);
              if (cause instanceof ValueRetrievalException shared) {
                return failedFuture(requireNonNull(shared.getCause()));
              }
              caller.fail(
                  key,
                  cause instanceof CacheOperationInvoker.ThrowableWrapper thrown
                      ? thrown.getOriginal()
                      : cause);
              return failedFuture(cause);
            });
  }

  /** A transaction-aware manager holds a miss's put back, and its lock has to know. */
  @Override
  public void put(Object key, @Nullable Object value) {
    if (!caller.isLoading()) {
      as(() -> cache.put(key, value));
    } else if (cache instanceof TransactionAwareCacheDecorator
        && TransactionSynchronizationManager.isSynchronizationActive()) {
      caller.defer(() -> putNow(key, value));
    } else {
      putNow(key, value);
    }
  }

  private void putNow(Object key, @Nullable Object value) {
    as(() -> unwrap(cache).put(key, value));
  }

  @Override
  public void evict(Object key) {
    as(() -> cache.evict(key));
  }

  @Override
  public boolean evictIfPresent(Object key) {
    return caller.during(() -> cache.evictIfPresent(key));
  }

  @Override
  public void clear() {
    as(cache::clear);
  }

  @Override
  public boolean invalidate() {
    return caller.during(cache::invalidate);
  }

  private void as(Runnable write) {
    caller.during(
        () -> {
          write.run();
          return true;
        });
  }
}
