package dev.keepwarm.internal.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Lifetime;
import dev.keepwarm.internal.Text;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** The right to load one key. It renews its lock until it is ended, and ends only once. */
public final class Lease {
  /** How long a failure stays on record after its back-off, beyond one more attempt. */
  private static final long FAILURE_MEMORY_MS = 5_000;

  record Lock(byte[][] keys, String token, Due.Role role, long expiry, byte[] digest) {}

  private final CacheStore store;
  private final String key;
  private final @Nullable Lock lock;
  private final CompletableFuture<Loaded> outcome = new CompletableFuture<>();
  private final AtomicBoolean ended = new AtomicBoolean();
  private final long renewUntil;
  private volatile @Nullable ScheduledFuture<?> renewal;

  /** Stands in for a lock while Redis is down. What is loaded under it is never written. */
  public static Lease unguarded(CacheStore store, String key) {
    return new Lease(store, key, null);
  }

  Lease(CacheStore store, String key, @Nullable Lock lock) {
    this.store = store;
    this.key = key;
    this.lock = lock;
    renewUntil = System.nanoTime() + store.settings().loadTimeout().toNanos();
    if (lock != null) {
      scheduleRenewal(lock);
    }
  }

  public String key() {
    return key;
  }

  /** Completes, never exceptionally, once the lease has ended and Redis has been told. */
  public CompletableFuture<Loaded> outcome() {
    return outcome;
  }

  private void scheduleRenewal(Lock held) {
    long leaseMs = store.settings().lockLease().toMillis();
    renewal =
        store.timer.schedule(
            () -> {
              if (!ended.get() && System.nanoTime() - renewUntil < 0) {
                scheduleRenewal(held);
                Futures.detach(
                    Script.RENEW.run(
                        store.link, new byte[][] {held.keys()[1]}, held.token(), leaseMs));
              }
            },
            leaseMs / 3,
            MILLISECONDS);
  }

  /** Stores the origin's answer, unless the key has changed hands since the lock was taken. */
  void write(byte @Nullable [] value, long startedAt, long loadMs) {
    if (!end()) {
      return;
    }
    Loaded unwritten = new Loaded.Answered(value, Loaded.Write.FAILED, startedAt, loadMs, -2, -2);
    if (lock == null) {
      outcome.complete(unwritten);
      return;
    }
    Lifetime lifetime = store.settings().lifetime();
    RandomGenerator random = ThreadLocalRandom.current();
    Object[] arguments =
        value == null
            ? new Object[] {
              lock.token(), lock.expiry(), lock.digest(), lifetime.drawAbsentTtl(random)
            }
            : new Object[] {
              lock.token(), lock.expiry(), lock.digest(), lifetime.drawTtl(random), value
            };
    long sentAt = System.nanoTime();
    Futures.detach(
        Script.WRITE
            .run(store.link, lock.keys(), arguments)
            .whenComplete(
                (reply, error) -> {
                  if (error != null) {
                    store.abandon(lock.keys(), lock.token());
                    outcome.complete(unwritten);
                    return;
                  }
                  boolean stored = reply.number(0) == 1;
                  outcome.complete(
                      new Loaded.Answered(
                          value,
                          stored ? Loaded.Write.STORED : Loaded.Write.REFUSED,
                          stored ? sentAt : startedAt,
                          loadMs,
                          reply.number(1),
                          reply.number(2)));
                }));
  }

  /**
   * Frees the lock and, unless the back-off is zero, tells other readers not to try for so long.
   */
  public void fail(Throwable cause, long loadMs, long backoffMs) {
    Loaded failed = new Loaded.Failed(cause, loadMs);
    if (lock == null || backoffMs == 0) {
      release(failed);
    } else {
      long recordMs = backoffMs + store.settings().loadTimeout().toMillis() + FAILURE_MEMORY_MS;
      unlock(failed, lock.token(), lock.role().label(), Text.of(cause), backoffMs, recordMs);
    }
  }

  void release(Loaded result) {
    unlock(result, lock == null ? "" : lock.token());
  }

  private void unlock(Loaded result, Object... arguments) {
    if (!end()) {
      return;
    }
    if (lock == null) {
      outcome.complete(result);
    } else {
      Futures.detach(
          Script.RELEASE
              .run(store.link, lock.keys(), arguments)
              .whenComplete(
                  (reply, error) -> {
                    if (error != null) {
                      store.abandon(lock.keys(), lock.token());
                    }
                    outcome.complete(result);
                  }));
    }
  }

  private boolean end() {
    boolean first = ended.compareAndSet(false, true);
    ScheduledFuture<?> next = renewal;
    if (next != null) {
      next.cancel(false);
    }
    return first;
  }
}
