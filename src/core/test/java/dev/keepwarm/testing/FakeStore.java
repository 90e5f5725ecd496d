package dev.keepwarm.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.ChangeListener;
import dev.keepwarm.core.store.Claim;
import dev.keepwarm.core.store.Due;
import dev.keepwarm.core.store.MemoryStore;
import dev.keepwarm.core.store.PendingReply;
import dev.keepwarm.core.store.Watch;
import io.lettuce.core.RedisException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A {@link MemoryStore} as if it were a Redis some way off, on a manual clock. */
public final class FakeStore implements CacheStore {
  /** Made once, as stack traces would take most of the time of a test in which many keys fail. */
  private final CompletionException outage =
      new CompletionException(new RedisException("Redis is down"));

  public final List<String> commands = new ArrayList<>();
  public long roundTripMs;
  public Predicate<String> down = key -> false;
  public int replicas;

  /**
   * How long the news of a change takes. It is not in order with replies, which is harsher than
   * Redis.
   */
  public LongSupplier pushMs = () -> 0;

  private final ManualScheduler clock;
  private final CacheDefinition cache;
  private final MemoryStore memory;
  private final Map<String, Claim.Acquired> granted = new HashMap<>();
  private ChangeListener listener;
  private Watch watch;
  private boolean silent;

  public FakeStore(ManualScheduler clock, CacheDefinition cache) {
    this.clock = clock;
    this.cache = cache;
    memory = new MemoryStore(cache, clock::millis);
  }

  public void set(String key, String value, long ttlMs) {
    memory.set(key, value.getBytes(UTF_8), ttlMs);
    changed(key, true);
  }

  public String get(String key) {
    byte[] value = memory.read(List.of(key), i -> false).future().join().get(0).value();
    return value == null ? null : new String(value, UTF_8);
  }

  public void forget(String key) {
    changed(key, memory.invalidate(key, 0).join());
  }

  /** Takes a key's lock, as another process would. */
  public void lock(String key) {
    granted(memory.claim(key, new Due(Due.Role.REBUILDER, Long.MAX_VALUE / 2, 0)).join());
  }

  public Set<String> locked() {
    return granted.keySet().stream()
        .filter(
            key ->
                memory.look(key, new Due(Due.Role.REBUILDER, Long.MAX_VALUE / 2, 0)).join()
                    instanceof Claim.Locked)
        .collect(toSet());
  }

  private Claim granted(Claim claim) {
    if (claim instanceof Claim.Acquired lock) {
      granted.put(lock.key(), lock);
    }
    return claim;
  }

  /** From now on no change is reported, and no heartbeat answered. */
  public void goSilent() {
    silent = true;
  }

  public void loseWatch() {
    if (watch != null) {
      watch.end(clock.nanos());
      watch = null;
      listener.onLost();
    }
  }

  public void startWatch() {
    loseWatch();
    silent = false;
    watch = new Watch(clock.nanos());
    watch.confirm(clock.nanos());
  }

  private <T> T changed(String key, T result) {
    if (watch != null && !silent) {
      clock.after(ofMillis(pushMs.getAsLong()), () -> listener.onChange(key));
    }
    return result;
  }

  private <T> CompletableFuture<T> run(String command, String key, Supplier<T> step) {
    commands.add(command + " " + key);
    return clock.remote(
        roundTripMs,
        () -> {
          if (down.test(key)) {
            throw outage;
          }
          return step.get();
        });
  }

  @Override
  public CacheDefinition definition() {
    return cache;
  }

  @Override
  public PendingReply<List<Stored>> read(List<String> keys, IntPredicate withTtl) {
    Set<Integer> probed =
        IntStream.range(0, keys.size())
            .filter(i -> listener != null || withTtl.test(i))
            .boxed()
            .collect(toSet());
    Watch over = watch;
    CompletableFuture<List<Stored>> reply =
        run(
            "read",
            keys.get(0),
            () -> {
              List<Stored> found = memory.read(keys, withTtl).future().join();
              return IntStream.range(0, keys.size())
                  .mapToObj(
                      i ->
                          new Stored(
                              found.get(i).value(),
                              probed.contains(i) ? found.get(i).ttl() : null,
                              over))
                  .toList();
            });
    return new PendingReply<>() {
      @Override
      public List<Stored> await() {
        clock.pass(roundTripMs);
        return Futures.join(reply);
      }

      @Override
      public CompletableFuture<List<Stored>> future() {
        return reply;
      }
    };
  }

  @Override
  public CompletableFuture<?> subscribe(ChangeListener subscriber) {
    listener = subscriber;
    startWatch();
    clock.every(
        ofMillis(200),
        () -> {
          if (watch != null && !silent) {
            watch.confirm(clock.nanos());
          }
        });
    return completedFuture(true);
  }

  @Override
  public Watch watchOf(String key) {
    return watch;
  }

  @Override
  public CompletableFuture<Claim> look(String key, Due due) {
    return run("look", key, () -> memory.look(key, due).join());
  }

  @Override
  public CompletableFuture<Claim> claim(String key, Due due) {
    return run("claim", key, () -> granted(memory.claim(key, due).join()));
  }

  @Override
  public CompletableFuture<Boolean> renew(Claim.Acquired lock) {
    return run("renew", lock.key(), () -> true);
  }

  @Override
  public CompletableFuture<Written> write(Claim.Acquired lock, LoadedValue value) {
    return run("write", lock.key(), () -> changed(lock.key(), memory.write(lock, value).join()));
  }

  @Override
  public CompletableFuture<?> release(Claim.Acquired lock, Failure failure) {
    return run("release", lock.key(), () -> memory.release(lock, failure).join());
  }

  @Override
  public CompletableFuture<Optional<byte[]>> stale(String key, boolean onlyIfFailing) {
    return run("stale", key, () -> memory.stale(key, onlyIfFailing).join());
  }

  @Override
  public CompletableFuture<Boolean> put(String key, LoadedValue value) {
    return run("put", key, () -> changed(key, memory.put(key, value).join()));
  }

  @Override
  public CompletableFuture<?> shorten(String key, long longestMs, long longestAbsentMs) {
    return run(
        "shorten", key, () -> changed(key, memory.shorten(key, longestMs, longestAbsentMs).join()));
  }

  @Override
  public CompletableFuture<Removed> invalidate(String key, long graceMs) {
    return run("delete", key, () -> changed(key, memory.invalidate(key, graceMs).join()));
  }

  @Override
  public CompletableFuture<?> scan(Function<List<String>, CompletableFuture<?>> page) {
    return run("scan", "*", () -> true).thenCompose(up -> memory.scan(page));
  }

  @Override
  public CompletableFuture<?> awaitReplicas(Collection<String> keys) {
    commands.add("wait");
    boolean enough = replicas >= cache.get(Settings.WAIT_FOR_REPLICAS);
    return clock.remote(
        enough ? roundTripMs : cache.millis(Settings.REPLICA_TIMEOUT),
        () -> {
          if (!enough) {
            throw new RedisException("too few replicas");
          }
          return true;
        });
  }
}
