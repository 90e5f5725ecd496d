package dev.keepwarm.spring;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.LoadFailedException;
import dev.keepwarm.ReadTimeoutException;
import dev.keepwarm.internal.Failures;
import dev.keepwarm.internal.Futures;
import java.lang.reflect.Type;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.CacheErrorHandler;
import org.springframework.cache.interceptor.CacheOperationInvoker;
import org.springframework.cache.support.SimpleValueWrapper;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;

/** A cache in Keepwarm's own format, as Spring sees it. It never fails a call that has a result. */
class KeepwarmCache implements Cache {
  /** The method that is calling: its values' type, and where its cache errors go. */
  record Caller(Type type, CacheErrorHandler errors) {}

  final JsonCache json;
  final SharedCache cache;
  private final @Nullable Caller caller;

  /** With no caller, the cache is being used by hand. */
  KeepwarmCache(JsonCache json, @Nullable Caller caller) {
    this.json = json;
    this.caller = caller;
    cache = json.shared;
  }

  @Override
  public String getName() {
    return cache.setup.springName();
  }

  @Override
  public Object getNativeCache() {
    return cache.warm;
  }

  /** Null if nothing says. */
  private @Nullable Type typeOf(String key) {
    Type usual = json.values.usualType();
    Type known = caller != null ? caller.type() : json.handTypes.of(key);
    return known != null ? known : usual != Object.class || json.values.hasCodec() ? usual : null;
  }

  /** Null if the value is of another type, which counts as a miss. */
  final @Nullable ValueWrapper wrap(String key, @Nullable Stored stored) {
    try {
      return new SimpleValueWrapper(
          json.values.read(stored, requireNonNullElse(typeOf(key), Object.class)));
    } catch (Values.UnfitException e) {
      return null;
    }
  }

  /** A null or empty result is cached as "no such row". Throws if the value cannot be kept. */
  final @Nullable Stored toStored(String key, @Nullable Object value) {
    if (value == null) {
      return null;
    }
    Type type = caller == null ? json.values.usualType() : caller.type();
    if (caller == null
        && (type == Object.class
            || !ClassUtils.isAssignableValue(ResolvableType.forType(type).toClass(), value))) {
      type = json.handTypes.learn(value, key);
    }
    json.noteWrite(key);
    return json.values.store(value, type);
  }

  /** Whether this thread must leave the key alone, as its transaction has changed it for one. */
  final boolean isBypassed(String key) {
    return AfterCommit.hasChanged(cache, key) || cache.isOffLimits(key);
  }

  /**
   * Gives a result to the reservation if it holds the lock, or else with {@code fill} stores it.
   */
  final void offer(
      String key, @Nullable Object value, @Nullable Reservation reserved, boolean fill) {
    try {
      Stored stored = toStored(key, value);
      cache.uncacheable.remove(key);
      if (reserved != null && reserved.isHeld()) {
        reserved.offer(stored);
      } else if (fill) {
        cache.fill(key, stored);
      }
    } catch (Values.UnfitException e) {
      cache.uncacheable.put(key, true);
      if (reserved != null) {
        reserved.decline(true);
      }
    }
  }

  private @Nullable Stored peek(String key) {
    return isBypassed(key) ? null : cache.warm.getIfPresent(key);
  }

  @Override
  public @Nullable ValueWrapper get(Object key) {
    String text = json.keyOf(key);
    Stored stored = peek(text);
    return stored == null ? null : wrap(text, stored);
  }

  @Override
  public <T> @Nullable T get(Object key, @Nullable Class<T> wanted) {
    String text = json.keyOf(key);
    Type known = requireNonNullElse(typeOf(text), Object.class);
    try {
      return cast(
          json.values.read(
              peek(text),
              wanted == null || wanted.isAssignableFrom(ResolvableType.forType(known).toClass())
                  ? known
                  : wanted));
    } catch (Values.UnfitException e) {
      throw new IllegalStateException("the cached value is not of type " + wanted, e);
    }
  }

  @Override
  public <T> @Nullable T get(Object key, Callable<T> method) {
    String text = json.keyOf(key);
    if (isBypassed(text)) {
      return call(key, method);
    }
    AtomicReference<@Nullable ValueWrapper> own = new AtomicReference<>();
    Supplier<@Nullable Object> run =
        () -> {
          T value = call(key, method);
          own.set(new SimpleValueWrapper(value));
          if (caller == null && value != null) {
            json.handTypes.learn(value, method.getClass());
          }
          return value;
        };
    if (cache.uncacheable.containsKey(text)) {
      Object value = run.get();
      offer(text, value, null, false);
      return cast(value);
    }
    try {
      Stored stored =
          cache.warm.get(
              text,
              unused -> {
                AfterCommit.evictOnRollback(cache, text);
                return toStored(text, run.get());
              });
      Type type = typeOf(text) != null ? typeOf(text) : json.handTypes.of(method.getClass());
      // An instance runs a callable once to learn the type of what the others have cached.
      if (own.get() == null && (stored == null || type != null)) {
        return cast(json.values.read(stored, requireNonNullElse(type, Object.class)));
      }
    } catch (Values.UnfitException e) {
      cache.uncacheable.put(text, true);
    } catch (Reservation.DeclinedException e) {
      // It waited for a method without sync, which shares the key.
      return cast(run.get());
    } catch (LoadFailedException | ReadTimeoutException e) {
      if (own.get() == null) {
        throw e;
      }
    }
    ValueWrapper result = own.get();
    return cast(result == null ? run.get() : result.get());
  }

  private static <T> T call(Object key, Callable<T> method) {
    try {
      return method.call();
    } catch (Exception e) {
      throw new ValueRetrievalException(key, method, e);
    }
  }

  @Override
  public CompletableFuture<?> retrieve(Object key) {
    String text = json.keyOf(key);
    return isBypassed(text)
        ? completedFuture(null)
        : cache
            .warm
            .getIfPresentAsync(text)
            .<@Nullable ValueWrapper>thenApplyAsync(
                stored -> stored == null ? null : wrap(text, stored), Reservation.THREADS);
  }

  @Override
  public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> method) {
    String text = json.keyOf(key);
    if (isBypassed(text)) {
      return method.get();
    }
    Reservation reserved = Reservation.of(cache, text);
    if (reserved == null) {
      return method
          .get()
          .whenComplete(
              (value, error) -> {
                if (error == null) {
                  offer(text, value, null, false);
                }
              });
    }
    return reserved
        .awaitAsync()
        .thenCompose(
            found -> {
              ValueWrapper cached = found == null ? null : wrap(text, found.stored());
              if (cached != null) {
                return completedFuture(KeepwarmCache.<T>cast(cached.get()));
              }
              Throwable failure = reserved.failure();
              if (failure instanceof ValueRetrievalException
                  || failure instanceof KeepwarmException) {
                return failedFuture(
                    failure instanceof ValueRetrievalException
                        ? requireNonNull(failure.getCause())
                        : failure);
              }
              return completedFuture(true)
                  .thenCompose(now -> method.get())
                  .handle(
                      (value, error) -> {
                        if (error == null) {
                          offer(text, value, reserved, false);
                          return value;
                        }
                        Throwable cause =
                            Futures.unwrap(error)
                                    instanceof CacheOperationInvoker.ThrowableWrapper thrown
                                ? thrown.getOriginal()
                                : Futures.unwrap(error);
                        reserved.fail(new ValueRetrievalException(key, method::get, cause));
                        throw new CompletionException(cause);
                      });
            });
  }

  /** A value that cannot be kept evicts the old one. */
  @Override
  public void put(Object key, @Nullable Object value) {
    String text = json.keyOf(key);
    Runnable write;
    try {
      Stored stored =
          value == null && caller == null && !json.values.hasCodec()
              ? json.values.store(null, Object.class)
              : toStored(text, value);
      write =
          stored != null
              ? () -> cache.warm.put(text, stored)
              : () -> {
                cache.warm.discard(text);
                cache.warm.get(text, unused -> null);
              };
    } catch (Values.UnfitException e) {
      write = () -> cache.warm.discard(text);
    }
    write(text, write, (errors, e) -> errors.handleCachePutError(e, this, key, value));
  }

  /** Under the key's lock, so that of several callers one wins. */
  @Override
  public @Nullable ValueWrapper putIfAbsent(Object key, @Nullable Object value) {
    String text = json.keyOf(key);
    AtomicBoolean won = new AtomicBoolean();
    try {
      Stored held =
          cache.warm.get(
              text,
              unused -> {
                won.set(true);
                return value == null && !json.values.hasCodec()
                    ? json.values.store(null, Object.class)
                    : toStored(text, value);
              });
      return won.get() ? null : wrap(text, held);
    } catch (Values.UnfitException e) {
      return null;
    }
  }

  @Override
  public void evict(Object key) {
    String text = json.keyOf(key);
    write(
        text,
        () -> cache.warm.invalidate(text),
        (errors, e) -> errors.handleCacheEvictError(e, this, key));
  }

  @Override
  public void clear() {
    write(null, cache.warm::clear, (errors, e) -> errors.handleCacheClearError(e, this));
  }

  /**
   * At once, as Spring requires, and again after the commit, as the old row can be loaded until
   * then.
   */
  @Override
  public boolean evictIfPresent(Object key) {
    String text = json.keyOf(key);
    boolean present = caller == null && cache.warm.contains(text);
    hold(
        text,
        () -> cache.warm.invalidate(text),
        (errors, e) -> errors.handleCacheEvictError(e, this, key));
    cache.warm.invalidate(text);
    return present;
  }

  @Override
  public boolean invalidate() {
    hold(null, cache.warm::clear, (errors, e) -> errors.handleCacheClearError(e, this));
    cache.warm.clear();
    return false;
  }

  private void write(
      @Nullable String key,
      Runnable write,
      BiConsumer<CacheErrorHandler, RuntimeException> onError) {
    if (hold(key, write, onError)) {
      return;
    }
    if (Reservation.isOnIoThread()) {
      Reservation.THREADS.execute(
          Failures.reported("A write to cache " + getName(), handled(write, onError)));
    } else {
      write.run();
    }
  }

  private boolean hold(
      @Nullable String key,
      Runnable write,
      BiConsumer<CacheErrorHandler, RuntimeException> onError) {
    return AfterCommit.hold(cache, key, handled(write, onError));
  }

  /** For a write that comes later, when Spring is no longer there to pass its error on. */
  private Runnable handled(
      Runnable write, BiConsumer<CacheErrorHandler, RuntimeException> onError) {
    return caller == null
        ? write
        : () -> {
          try {
            write.run();
          } catch (RuntimeException e) {
            onError.accept(requireNonNull(caller).errors(), e);
          }
        };
  }

  @SuppressWarnings({
    "unchecked",
    "TypeParameterUnusedInFormals",
    "NullAway"
  }) // Spring's signatures leave the type to the caller.
  private static <T> T cast(@Nullable Object value) {
    return (T) value;
  }
}
