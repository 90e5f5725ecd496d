package dev.keepwarm.spring.guard;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.load.VetoException;
import dev.keepwarm.spring.calls.CachedMethod;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.data.redis.cache.RedisCache;

/**
 * A call of a cached method that finds nothing in its own caches, and stores nothing. It keeps what
 * Spring would have stored under some keys.
 */
public final class Rehearsal {
  /** The call was stopped before its method ran. */
  public static final class OtherKeyException extends VetoException {
    private static final long serialVersionUID = 1;

    OtherKeyException() {
      super(OTHER_KEY);
    }
  }

  public static final String OTHER_KEY =
      "without its caller, the recorded call does not lead to the same key";

  private static final ThreadLocal<@Nullable Rehearsal> WAITING = new ThreadLocal<>();

  /**
   * Whether it is to be compared with its caller's. The methods that it calls must then run too.
   */
  final boolean isTrial;

  private final Set<String> redisKeys;
  private final @Nullable CachedMethod method;

  private volatile boolean asked;
  private volatile boolean refused;
  private final Map<String, Stored> results = new ConcurrentHashMap<>();

  private Rehearsal(List<KeyAccess> keys, @Nullable CachedMethod method, boolean isTrial) {
    this.isTrial = isTrial;
    redisKeys = keys.stream().map(KeyAccess::redisKey).collect(toSet());
    this.method = method;
  }

  /** The call is refused before the method runs, unless it leads to this key. */
  public static Stored of(KeyAccess access, CachedMethod method, boolean isTrial, Callable<?> call)
      throws Exception {
    return valueIn(ofAll(List.of(access), method, isTrial, call), access);
  }

  /** By Redis key, for a call that leads to several. Those that it would not cache are left out. */
  public static Map<String, Stored> ofAll(
      List<KeyAccess> keys, CachedMethod method, boolean isTrial, Callable<?> call)
      throws Exception {
    Rehearsal rehearsal = new Rehearsal(keys, method, isTrial);
    WAITING.set(rehearsal);
    try {
      call.call();
    } catch (Exception e) {
      // The application's advice may have wrapped the refusal.
      throw rehearsal.refused ? new OtherKeyException() : e;
    } finally {
      WAITING.remove();
    }
    rehearsal.requireItsKey();
    return rehearsal.results;
  }

  /** What the cache would store for a value that has been computed otherwise. */
  public static Stored ofPut(KeyAccess access, Cache cache, @Nullable Object value) {
    Rehearsal rehearsal = new Rehearsal(List.of(access), null, false);
    if (value != null || !(cache instanceof RedisCache redis) || redis.isAllowNullValues()) {
      new CallCache(cache, rehearsal.new Part(cache.getName(), null)).put(access.key(), value);
    }
    return valueIn(rehearsal.results, access);
  }

  private static Stored valueIn(Map<String, Stored> results, KeyAccess access) {
    Stored value = results.get(access.redisKey());
    if (value == null) {
      throw new VetoException("the application would not cache this result");
    }
    return value;
  }

  /** Once: the calls that the method makes use the real caches. */
  static @Nullable Rehearsal take(Method called) {
    Rehearsal waiting = WAITING.get();
    if (waiting == null || !requireNonNull(waiting.method).isCalledAs(called)) {
      return null;
    }
    WAITING.remove();
    return waiting;
  }

  void requireItsKey() {
    refused = !asked;
    if (refused) {
      throw new OtherKeyException();
    }
  }

  /** Its use of one cache. */
  final class Part extends Caller {
    private volatile @Nullable String key = method == null ? redisKeys.iterator().next() : null;

    Part(String cache, @Nullable Invocation invocation) {
      super(cache, invocation);
    }

    @Override
    public boolean isLoading() {
      return true;
    }

    @Override
    public @Nullable Stored read(KeyAccess access) {
      if (redisKeys.contains(access.redisKey())) {
        key = access.redisKey();
        asked = true;
      }
      return null;
    }

    @Override
    public CompletableFuture<@Nullable Stored> readAsync(KeyAccess access) {
      return CompletableFuture.<@Nullable Stored>completedFuture(read(access));
    }

    @Override
    public void write(KeyAccess access, @Nullable Stored value) {
      String own = key;
      if (own != null) {
        results.compute(own, (same, before) -> value);
      }
    }

    @Override
    public @Nullable Stored getOrLoad(KeyAccess access, Supplier<@Nullable Stored> loader) {
      read(access);
      Stored value = loader.get();
      write(access, value);
      return value;
    }

    @Override
    void defer(Runnable put) {
      put.run();
    }
  }
}
