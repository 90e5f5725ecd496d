package dev.keepwarm.spring.stock;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.WriteUnconfirmedException;
import dev.keepwarm.core.Text;
import dev.keepwarm.spring.guard.Caller;
import dev.keepwarm.spring.guard.Continuations;
import dev.keepwarm.spring.guard.GuardedCache;
import dev.keepwarm.spring.guard.KeyAccess;
import dev.keepwarm.spring.guard.Route;
import dev.keepwarm.spring.guard.Shelf;
import dev.keepwarm.spring.guard.Stored;
import dev.keepwarm.spring.guard.Transaction;
import io.lettuce.core.RedisCommandExecutionException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.data.redis.RedisConnectionFailureException;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.util.ReflectionUtils;

/**
 * Stands between a {@code RedisCacheManager}'s caches and its writer. It is a proxy because the
 * writer's methods differ between versions of Spring Data. What it leaves alone goes to the writer.
 *
 * @param guarded gives null while the writer is to work alone
 */
record GuardedWriter(RedisCacheWriter writer, Supplier<@Nullable ManagerCaches> guarded)
    implements InvocationHandler, GuardedCache {
  private static final Set<String> CLEARS = Set.of("clean", "clear", "invalidate");
  private static final @Nullable Method IMMEDIATE_CLEAR =
      ReflectionUtils.findMethod(RedisCacheWriter.class, "invalidate", String.class, byte[].class);

  @Override
  public List<Shelf> attach(String declared, Cache cache) {
    ManagerCaches caches = guarded.get();
    return caches == null ? List.of() : caches.attach(declared, (RedisCache) cache).shelves();
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] given)
      throws Throwable {
    Object[] arguments = given == null ? new Object[0] : given;
    ManagerCaches caches = guarded.get();
    if (caches == null
        || arguments.length < 2
        || !(arguments[0] instanceof String name)
        || !(arguments[1] instanceof byte[] bytes)) {
      return pass(method, arguments);
    }
    StockCache cache = caches.named(name);
    if (caches.hasOwnConnection && !caches.all.isRedisUp()) {
      return unguarded(cache, method, arguments);
    }
    try {
      if (cache != null && CLEARS.contains(method.getName())) {
        Method clear =
            caches.route.isOpaque() || !Continuations.mayBlock()
                ? method
                : requireNonNullElse(IMMEDIATE_CLEAR, method);
        return new Clearing(
                cache,
                new String(bytes, UTF_8),
                () -> !Objects.equals(pass(clear, arguments), false))
            .run();
      }
      KeyAccess access =
          cache == null ? null : cache.access(name, bytes, idleOf(method, arguments));
      return cache == null || access == null
          ? unguarded(cache, method, arguments)
          : onKey(cache, access, caches.route, method, arguments);
    } catch (WriteUnconfirmedException e) {
      if (e.getCause() instanceof RedisCommandExecutionException) {
        // The application's user may have the right to its own commands, and not to Keepwarm's.
        return pass(method, arguments);
      }
      throw new RedisConnectionFailureException(Text.of(e), e);
    }
  }

  /** A read is given a TTL if it is to restart the value's life. */
  private static @Nullable Duration idleOf(Method method, Object[] arguments) {
    return arguments.length == 3 && arguments[2] instanceof Duration ttl
        ? ttl
        : arguments.length == 5 && method.getName().equals("get") && (boolean) arguments[4]
            ? (Duration) arguments[3]
            : null;
  }

  /** The writer would give a followed value with no look at its stamp. */
  private @Nullable Object unguarded(
      @Nullable StockCache cache, Method method, Object[] arguments) {
    if (cache == null || !cache.isFollowed()) {
      return pass(method, arguments);
    }
    return switch (method.getName()) {
      case "get" -> arguments.length == 5 ? ((Supplier<?>) arguments[2]).get() : null;
      case "put", "putIfAbsent" -> null;
      case "retrieve", "store" -> completedFuture(null);
      default -> pass(method, arguments);
    };
  }

  private @Nullable Object pass(Method method, Object[] arguments) {
    try {
      return method.invoke(writer, arguments);
    } catch (ReflectiveOperationException e) {
      ReflectionUtils.handleReflectionException(e);
      throw new IllegalStateException(e);
    }
  }

  private @Nullable Object onKey(
      StockCache cache, KeyAccess access, Route route, Method method, Object[] arguments) {
    Caller caller = Caller.of(access.cache());
    switch (method.getName()) {
      case "get" -> {
        return arguments.length == 5
            ? getOrLoad(cache, access, caller, (Supplier<?>) arguments[2], (Duration) arguments[3])
            : bytesOf(caller.read(access));
      }
      case "retrieve" -> {
        return caller.readAsync(access).<byte @Nullable []>thenApply(GuardedWriter::bytesOf);
      }
      case "put" -> {
        if (caller.isLoading() || Continuations.mayBlock()) {
          caller.write(access, cache.toStored((byte[]) arguments[2], (Duration) arguments[3]));
          return null;
        }
      }
      case "remove", "evict", "evictIfPresent" -> {
        if (!route.isOpaque() && Continuations.mayBlock()) {
          boolean present = method.getReturnType() == boolean.class && access.peek() != null;
          access.evict();
          Transaction.evictAgainOnCommit(access.shelf(), access.redisKey(), access::evict);
          return present;
        }
      }
      case "putIfAbsent" -> {
        if (cache.isFollowed()) {
          return bytesOf(caller.read(access));
        }
      }
      default -> {}
    }
    return byWriter(access, method, arguments);
  }

  /** The writer makes the change, and then a load that it has overtaken is voided. */
  private @Nullable Object byWriter(KeyAccess access, Method method, Object[] arguments) {
    boolean evicts = arguments.length == 2;
    if (evicts && access.key().endsWith("*") && Continuations.mayBlock()) {
      // Some writers take such a key for a pattern.
      Clearing.voidLoads(access.shelf(), access.redisKey());
    }
    Object result = pass(method, arguments);
    access.onForeignWrite();
    if (evicts) {
      Transaction.evictAgainOnCommit(
          access.shelf(), access.redisKey(), () -> byWriter(access, method, arguments));
    }
    if (evicts && Continuations.mayBlock()) {
      try {
        access.evict();
      } catch (WriteUnconfirmedException e) {
        Clearing.warnOfLoads(access.shelf(), e);
      }
    } else if (evicts) {
      Continuations.detach(() -> access.shelf().warm.invalidate(access.key()));
    }
    return result;
  }

  private static byte[] getOrLoad(
      StockCache cache,
      KeyAccess access,
      Caller caller,
      Supplier<?> loader,
      @Nullable Duration ttl) {
    AtomicReference<byte[]> own = new AtomicReference<>();
    Supplier<byte[]> load = () -> own.updateAndGet(unused -> (byte[]) loader.get());
    byte[] found = bytesOf(caller.getOrLoad(access, () -> cache.toStored(load.get(), ttl)));
    return found != null ? found : requireNonNullElseGet(own.get(), load);
  }

  /**
   * This format has no marker for "no such row", though a worker with an origin of its own may
   * leave one.
   */
  private static byte @Nullable [] bytesOf(@Nullable Stored stored) {
    return stored == null || stored.isAbsent() ? null : stored.bytes();
  }
}
