package dev.keepwarm.spring.guard;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.internal.reader.HostedRead;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;

/**
 * Who is using a cache, which {@link Cache} has no way to say. Each format turns a key and a value
 * into bytes, and leaves the rest to this. As it stands it is one who takes no lock, but for {@link
 * #getOrLoad}.
 */
public class Caller {
  private static final ThreadLocal<@Nullable Caller> CURRENT = new ThreadLocal<>();
  private static final Caller BY_HAND = new Caller("", null);

  private final String cache;
  private final @Nullable Invocation invocation;

  Caller(String cache, @Nullable Invocation invocation) {
    this.cache = cache;
    this.invocation = invocation;
  }

  public static Caller of(String cache) {
    Caller caller = CURRENT.get();
    return caller != null && caller.cache.equals(cache) ? caller : BY_HAND;
  }

  final <T extends @Nullable Object> T during(Supplier<T> step) {
    Caller outer = CURRENT.get();
    CURRENT.set(this);
    try {
      return step.get();
    } finally {
      CURRENT.set(outer);
    }
  }

  /** A method that runs in the middle of a read uses its caches by hand. */
  static <T extends @Nullable Object> T aside(Callable<T> method) throws Exception {
    Caller outer = CURRENT.get();
    CURRENT.set(null);
    try {
      return method.call();
    } finally {
      CURRENT.set(outer);
    }
  }

  /** Null for one who uses the cache by hand. */
  public final @Nullable Invocation invocation() {
    return invocation;
  }

  /** Whether its writes are the results of misses, and not puts. */
  public boolean isLoading() {
    return false;
  }

  /** Null for a miss. */
  public @Nullable Stored read(KeyAccess access) {
    return access.isOffLimits() ? null : access.look().value();
  }

  /** The future completes on a thread that may run the application's code. */
  public CompletableFuture<@Nullable Stored> readAsync(KeyAccess access) {
    return access.isOffLimits()
        ? completedFuture(null)
        : access
            .lookAsync()
            .<@Nullable Stored>thenApplyAsync(HostedRead::value, Continuations.POOL);
  }

  /** Null stands for a value that cannot be kept. */
  public void write(KeyAccess access, @Nullable Stored value) {
    access.write(value);
    Transaction.keep(access);
    Transaction.evictOnRollback(access);
  }

  /** What is cached, or else what the loader gives, which is null if that cannot be kept. */
  public @Nullable Stored getOrLoad(KeyAccess access, Supplier<@Nullable Stored> loader) {
    return new LockingCaller(cache, invocation, true).getOrLoad(access, loader);
  }

  /**
   * {@link Cache#retrieve(Object, Supplier)} under the key's lock, for one who uses the cache by
   * hand.
   */
  public static <T> CompletableFuture<T> retrieve(
      Cache cache, Object key, Supplier<CompletableFuture<T>> method) {
    return new CallCache(cache, new LockingCaller(cache.getName(), null, true))
        .retrieve(key, method);
  }

  /** This caller is not to see the key's value, nor to store one. */
  public void bypass() {}

  /** Runs a put that is to wait for the commit. */
  void defer(Runnable put) {
    Commit.defer(null, put);
  }

  /**
   * Its read has failed. Returns whether that was over a value which it found, such as one of an
   * older class. That is then gone, and the key counts as a miss.
   */
  boolean discardUnreadable(boolean readsAgain) {
    return false;
  }

  /** Gives the way to make the read that follows once more, as another caller. */
  void onRead(Function<Caller, Cache.@Nullable ValueWrapper> again) {}

  /** The method has failed. */
  void fail(Object key, Throwable cause) {}
}
