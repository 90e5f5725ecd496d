package dev.keepwarm;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.Throttle;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.KeySweep;
import io.lettuce.core.RedisException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A cache's puts and invalidations, and the delayed repeats of the latter. */
final class Writes {
  private static final Logger log = LoggerFactory.getLogger(Writes.class);
  private static final int MAX_REPEATS = 100_000;
  private static final long TICK_MS = 25;
  private static final long RETRY_NANOS = SECONDS.toNanos(1);

  private final Services services;
  private final ReaderSettings settings;
  private final CacheStore store;
  private final ReadTable table;
  private final Throttle warnings = new Throttle();

  /** When each key is to be invalidated again. A later invalidation moves its repeat. */
  private final ConcurrentHashMap<String, Long> repeats = new ConcurrentHashMap<>();

  Writes(Services services, ReaderSettings settings, CacheStore store, ReadTable table) {
    this.services = services;
    this.settings = settings;
    this.store = store;
    this.table = table;
    if (!settings.secondInvalidation().isZero()) {
      Threads.every(services.housekeeping, TICK_MS, () -> Futures.detach(repeat(false)));
    }
  }

  void put(String key, byte[] value) {
    confirm("put", () -> Futures.join(store.put(key, value)));
  }

  void invalidate(List<String> keys) {
    if (!settings.secondInvalidation().isZero()) {
      // Booked first: if this attempt fails, the repeat is all the more needed.
      long dueAt = System.nanoTime() + settings.secondInvalidation().toNanos();
      keys.forEach(key -> book(key, dueAt));
    }
    confirm(
        "invalidation", () -> services.invalidator.invalidate(store, keys, settings.replicas()));
    keys.forEach(table::invalidated);
  }

  void clear() {
    confirm("clear", () -> new KeySweep(store, services.keySpaces()).run(this::invalidate));
  }

  private void book(String key, long dueAt) {
    if (repeats.size() < MAX_REPEATS || repeats.containsKey(key)) {
      repeats.merge(key, dueAt, (first, second) -> first - second > 0 ? first : second);
    } else if (warnings.allow()) {
      log.warn(
          "Cache {} has {} second invalidations waiting, and is skipping more",
          settings.name(),
          MAX_REPEATS);
    }
  }

  private CompletableFuture<?> repeat(boolean all) {
    long now = System.nanoTime();
    List<CompletableFuture<?>> sent = new ArrayList<>();
    repeats.forEach(
        (key, dueAt) -> {
          if ((all || now - dueAt >= 0) && repeats.remove(key, dueAt)) {
            sent.add(
                store
                    .invalidate(key)
                    .handle(
                        (reply, error) -> {
                          if (error == null) {
                            table.invalidated(key);
                          } else {
                            book(key, now + RETRY_NANOS);
                          }
                          return key;
                        }));
          }
        });
    return Futures.all(sent);
  }

  private void confirm(String what, Runnable write) {
    try {
      write.run();
    } catch (RedisException e) {
      throw new WriteUnconfirmedException(
          "the " + what + " in cache " + settings.name() + " is not confirmed: " + Text.of(e), e);
    }
  }

  void close() {
    repeat(true).join();
  }
}
