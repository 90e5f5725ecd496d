package dev.keepwarm.spring.guard;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.spring.calls.CachedMethod;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.CacheErrorHandler;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationInvoker;
import org.springframework.cache.interceptor.CachePutOperation;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.cache.support.NoOpCache;

/**
 * One call of a method with cache annotations, and the locks that it holds between Spring's get and
 * put.
 */
public final class Invocation {
  private static final ThreadLocal<@Nullable Invocation> CURRENT = new ThreadLocal<>();

  public final Object target;
  public final Method method;
  public final @Nullable Object[] arguments;
  public final CacheErrorHandler errors;

  /** Null unless it is a rebuild. */
  final @Nullable Rehearsal rehearsal;

  private final @Nullable Invocation outer = CURRENT.get();

  // Spring resolves every cache before the call can leave its thread.
  private final List<LockingCaller> readers = new ArrayList<>(1);
  private final List<String> changes = new ArrayList<>();
  private boolean puts;

  Invocation(Object target, Method method, @Nullable Object[] arguments, CacheErrorHandler errors) {
    this(target, method, arguments, errors, Rehearsal.take(method));
  }

  /** The same call with another argument, to be recorded and not made. */
  Invocation with(Object argument) {
    return new Invocation(target, method, new Object[] {argument}, errors, null);
  }

  private Invocation(
      Object target,
      Method method,
      @Nullable Object[] arguments,
      CacheErrorHandler errors,
      @Nullable Rehearsal rehearsal) {
    this.target = target;
    this.method = method;
    this.arguments = arguments;
    this.errors = errors;
    this.rehearsal = rehearsal;
  }

  static Invocation current() {
    return requireNonNull(CURRENT.get());
  }

  public Type valueType() {
    return CachedMethod.valueType(method, AopProxyUtils.ultimateTargetClass(target));
  }

  /** False if the method's proxy would fail to cast it. */
  boolean canReturn(@Nullable Object value) {
    Class<?> type = method.getReturnType();
    return value == null || type.isPrimitive() || type == Optional.class || type.isInstance(value);
  }

  boolean isReactive() {
    return CachedMethod.isReactive(method);
  }

  /** Makes the call, and frees any lock that Spring did not follow with a put. */
  @Nullable Object run(Supplier<@Nullable Object> call) {
    CURRENT.set(this);
    LoadChain chain = LoadChain.current();
    try {
      Object result = call.get();
      if (result instanceof CompletableFuture<?> future) {
        Futures.whenDone(future, (value, error) -> end(error == null));
      } else if (!isReactive()) {
        end(true);
      }
      return result;
    } catch (RuntimeException | Error e) {
      end(false);
      throw e;
    } finally {
      CURRENT.set(outer);
      LoadChain.adopt(chain);
    }
  }

  private void end(boolean returned) {
    for (int i = readers.size() - 1; i >= 0; i--) {
      readers.get(i).end(returned);
    }
  }

  /** The cache as this operation is to use it. */
  Cache bind(Cache cache, boolean isGuarded, CacheOperation operation) {
    if (rehearsal != null) {
      return isGuarded
          ? new CallCache(cache, rehearsal.new Part(cache.getName(), this))
          : new NoOpCache(cache.getName());
    }
    if (outer != null && operation instanceof CacheableOperation && isPartOfATrial()) {
      return new NoOpCache(cache.getName());
    }
    puts |= operation instanceof CachePutOperation;
    if (!isGuarded) {
      if (operation instanceof CacheableOperation) {
        LoadChain.noteUse(LoadChain.currentTraces(), null);
      }
      return cache;
    }
    if (!(operation instanceof CacheableOperation reads)) {
      changes.add(cache.getName());
      return new CallCache(cache, new Caller(cache.getName(), this));
    }
    LockingCaller reader = new LockingCaller(cache.getName(), this, reads.isSync());
    readers.add(reader);
    return new CallCache(cache, reader);
  }

  /** A method that calls itself keeps its cache, without which it might never end. */
  boolean isPartOfATrial() {
    return callers().anyMatch(each -> each.rehearsal != null && each.rehearsal.isTrial)
        && callers().noneMatch(each -> each.method.equals(method));
  }

  private Stream<Invocation> callers() {
    return Stream.iterate(outer, Objects::nonNull, each -> each.outer);
  }

  /** Runs the method for Spring. */
  @Nullable Object invoke(CacheOperationInvoker invoker) {
    if (rehearsal != null) {
      rehearsal.requireItsKey();
    }
    for (LockingCaller reader : readers) {
      if (reader.hasUnresolvedMiss() && !puts) {
        return Publishers.underLock(reader, method, invoker);
      }
    }
    return invoker.invoke();
  }

  boolean holdsALock() {
    return readers.stream().anyMatch(LockingCaller::holdsTheLock);
  }

  /**
   * Whether the method that is asking was called by one that will put to this cache or evict from
   * it.
   */
  public static boolean isWithinChangeOf(String cache) {
    Invocation asking = CURRENT.get();
    return asking != null && asking.callers().anyMatch(each -> each.changes.contains(cache));
  }
}
