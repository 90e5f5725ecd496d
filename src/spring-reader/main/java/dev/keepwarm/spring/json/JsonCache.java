package dev.keepwarm.spring.json;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.spring.guard.Caller;
import dev.keepwarm.spring.guard.Continuations;
import dev.keepwarm.spring.guard.GuardedCache;
import dev.keepwarm.spring.guard.Invocation;
import dev.keepwarm.spring.guard.KeyAccess;
import dev.keepwarm.spring.guard.Shelf;
import dev.keepwarm.spring.guard.Stored;
import java.lang.reflect.Type;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.CacheErrorHandler;
import org.springframework.cache.support.SimpleValueWrapper;
import org.springframework.core.ResolvableType;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/**
 * A cache in Keepwarm's own format: it makes the bytes, and its {@link Caller} does the rest. It is
 * a {@code RedisCache} for Spring's meters.
 */
final class JsonCache extends RedisCache implements GuardedCache {
  /** What is made when the cache is first used, as that needs other beans. */
  record Parts(Shelf shelf, JsonKeys keys, Values values) {}

  private final Supplier<Parts> parts;
  private final HandTypes handTypes = new HandTypes();

  JsonCache(String name, RedisCacheWriter writer, Function<JsonCache, Parts> build) {
    super(name, writer, RedisCacheConfiguration.defaultCacheConfig());
    parts = SingletonSupplier.of(() -> build.apply(this))::obtain;
  }

  @Override
  public List<Shelf> attach(String declared, Cache cache) {
    return List.of(shelf());
  }

  private Shelf shelf() {
    return parts.get().shelf();
  }

  private Values values() {
    return parts.get().values();
  }

  private KeyAccess access(Object key) {
    return new KeyAccess(shelf(), parts.get().keys().of(key), getName(), null);
  }

  /** Null if nothing says. */
  private @Nullable Type typeOf(KeyAccess access, Caller caller) {
    Invocation call = caller.invocation();
    Type known = call != null ? call.valueType() : handTypes.of(access.key());
    return known != null
        ? known
        : values().usualType() != Object.class || values().hasCodec() ? values().usualType() : null;
  }

  /** Null for a miss, which a value of another type is too. */
  private @Nullable ValueWrapper wrap(@Nullable Stored stored, @Nullable Type type) {
    try {
      return stored == null
          ? null
          : new SimpleValueWrapper(values().read(stored, requireNonNullElse(type, Object.class)));
    } catch (Values.UnfitException e) {
      return null;
    }
  }

  /** A null or empty result is "no such row". Returns null if the value cannot be kept. */
  private @Nullable Stored toStored(KeyAccess access, Caller caller, @Nullable Object value) {
    if (value == null) {
      return Stored.ABSENT;
    }
    Invocation call = caller.invocation();
    Type type = call != null ? call.valueType() : values().usualType();
    if (call == null
        && (type == Object.class
            || !ClassUtils.isAssignableValue(ResolvableType.forType(type).toClass(), value))) {
      type = handTypes.learn(value, access.key());
    }
    parts.get().keys().noteWrite(access.key());
    return values().store(value, type, shelf().unstored);
  }

  /** A null that is put by hand must be there for a plain get. */
  private @Nullable Stored byHand(KeyAccess access, Caller caller, @Nullable Object value) {
    return value == null && !values().hasCodec()
        ? values().store(null, Object.class, shelf().unstored)
        : toStored(access, caller, value);
  }

  /** A transaction neither reads nor stores a key that it has changed. */
  private boolean bypasses(KeyAccess access, Caller caller) {
    boolean changed = AfterCommit.hasChanged(shelf(), access.key());
    if (changed) {
      caller.bypass();
    }
    return changed;
  }

  @Override
  public @Nullable ValueWrapper get(Object key) {
    KeyAccess access = access(key);
    Caller caller = Caller.of(getName());
    return bypasses(access, caller) ? null : wrap(caller.read(access), typeOf(access, caller));
  }

  @Override
  public <T> @Nullable T get(Object key, @Nullable Class<T> wanted) {
    KeyAccess access = access(key);
    Caller caller = Caller.of(getName());
    Type known = requireNonNullElse(typeOf(access, caller), Object.class);
    Stored stored = bypasses(access, caller) ? null : caller.read(access);
    ValueWrapper value =
        wrap(
            stored,
            wanted == null || wanted.isAssignableFrom(ResolvableType.forType(known).toClass())
                ? known
                : wanted);
    if (stored != null && value == null) {
      throw new IllegalStateException("the cached value is not of type " + wanted);
    }
    return value == null ? null : cast(value.get());
  }

  @Override
  public <T> @Nullable T get(Object key, Callable<T> method) {
    KeyAccess access = access(key);
    Caller caller = Caller.of(getName());
    AtomicReference<@Nullable ValueWrapper> own = new AtomicReference<>();
    Supplier<@Nullable Object> run =
        () -> {
          T value = loadCacheValue(key, method);
          own.set(new SimpleValueWrapper(value));
          if (caller.invocation() == null && value != null) {
            handTypes.learn(value, method.getClass());
          }
          return value;
        };
    Stored stored =
        bypasses(access, caller)
            ? null
            : caller.getOrLoad(access, () -> toStored(access, caller, run.get()));
    Type type =
        typeOf(access, caller) != null ? typeOf(access, caller) : handTypes.of(method.getClass());
    // An instance runs a callable once to learn the type of what the others have cached.
    ValueWrapper result =
        own.get() != null
            ? own.get()
            : type != null || Stored.ABSENT.equals(stored) ? wrap(stored, type) : null;
    return cast(result == null ? run.get() : result.get());
  }

  @Override
  @SuppressWarnings("NullAway") // A miss completes with null, whatever RedisCache declares.
  public CompletableFuture<ValueWrapper> retrieve(Object key) {
    KeyAccess access = access(key);
    Caller caller = Caller.of(getName());
    return bypasses(access, caller)
        ? completedFuture(null)
        : caller.readAsync(access).thenApply(stored -> wrap(stored, typeOf(access, caller)));
  }

  @Override
  public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> method) {
    return Caller.retrieve(this, key, method);
  }

  /** A value that cannot be kept evicts the old one. */
  @Override
  public void put(Object key, @Nullable Object value) {
    KeyAccess access = access(key);
    Caller caller = Caller.of(getName());
    if (caller.isLoading()) {
      caller.write(access, toStored(access, caller, value));
    } else {
      Stored stored =
          caller.invocation() == null
              ? byHand(access, caller, value)
              : toStored(access, caller, value);
      write(
          access.key(),
          () -> access.write(stored),
          (errors, e) -> errors.handleCachePutError(e, this, key, value));
    }
  }

  /** Under the key's lock, so that of several callers one wins. */
  @Override
  public @Nullable ValueWrapper putIfAbsent(Object key, @Nullable Object value) {
    KeyAccess access = access(key);
    Caller caller = Caller.of(getName());
    if (shelf().isFollowed()) {
      return get(key);
    }
    Stored stored = byHand(access, caller, value);
    AtomicBoolean won = new AtomicBoolean();
    access.onForeignWrite();
    Stored held =
        stored == null
            ? null
            : shelf()
                .warm
                .get(
                    access.key(),
                    unused -> {
                      won.set(true);
                      return stored.isAbsent() ? null : stored;
                    });
    return stored == null || won.get()
        ? null
        : wrap(requireNonNullElse(held, Stored.ABSENT), typeOf(access, caller));
  }

  @Override
  public void evict(Object key) {
    KeyAccess access = access(key);
    write(access.key(), access::evict, (errors, e) -> errors.handleCacheEvictError(e, this, key));
  }

  @Override
  public void clear() {
    write(null, shelf().warm::clear, (errors, e) -> errors.handleCacheClearError(e, this));
  }

  @Override
  public void clear(String pattern) {
    throw new UnsupportedOperationException(
        "a cache with keepwarm.format: json cannot be cleared by a pattern");
  }

  /**
   * At once, as Spring requires, and again after the commit, as the old row can be loaded until
   * then.
   */
  @Override
  public boolean evictIfPresent(Object key) {
    KeyAccess access = access(key);
    boolean present = Caller.of(getName()).invocation() == null && access.peek() != null;
    AfterCommit.hold(
        shelf(),
        access.key(),
        handled(access::evict, (errors, e) -> errors.handleCacheEvictError(e, this, key)));
    access.evict();
    return present;
  }

  @Override
  public boolean invalidate() {
    AfterCommit.hold(
        shelf(),
        null,
        handled(shelf().warm::clear, (errors, e) -> errors.handleCacheClearError(e, this)));
    shelf().warm.clear();
    return false;
  }

  private void write(
      @Nullable String key,
      Runnable write,
      BiConsumer<CacheErrorHandler, RuntimeException> onError) {
    if (AfterCommit.hold(shelf(), key, handled(write, onError))) {
      return;
    }
    if (Continuations.mayBlock()) {
      write.run();
    } else {
      Continuations.detach(handled(write, onError));
    }
  }

  /** For a write that comes later, when Spring is no longer there to pass its error on. */
  private Runnable handled(
      Runnable write, BiConsumer<CacheErrorHandler, RuntimeException> onError) {
    Invocation call = Caller.of(getName()).invocation();
    return call == null
        ? write
        : () -> {
          try {
            write.run();
          } catch (RuntimeException e) {
            onError.accept(call.errors, e);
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
