package dev.keepwarm.internal.reader;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.InFlightLimiter;
import dev.keepwarm.core.load.Loaded;
import dev.keepwarm.core.load.Source;
import dev.keepwarm.core.load.VetoException;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.Stamp;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Due;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the followed values that this process has read in Redis for {@code renewFor}, with no load.
 * Each gets a new TTL when half of its last has passed, if its stamp still holds.
 *
 * <p>A loader may depend on more than its statements. So once in each TTL a value is loaded in
 * place of its renewal, as an audit. Nothing is renewed until that has agreed, and nothing at all
 * once one has found a change that its stamp missed.
 */
final class Renewals {
  private static final Logger log = LoggerFactory.getLogger(Renewals.class);
  private static final long MAX_BYTES = 16 << 20;
  private static final int KEY_BYTES = 150;
  private static final int MAX_UNANSWERED = 256;
  private static final long ROOM_CHECK_MS = 5_000;

  /** Times are the clock's nanos. */
  private static final class Kept {
    volatile long readAt;
    volatile long dueAt;

    Kept(long readAt, long dueAt) {
      this.readAt = readAt;
      this.dueAt = dueAt;
    }
  }

  private final ReaderContext context;
  private final CacheStore store;
  private final CacheDefinition cache;
  private final ReaderLoads loads;
  private final Loaders<?> loaders;
  private final @Nullable Source source;
  private final long renewForMs;
  private final long ttlMs;
  private final Map<String, Kept> kept =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumWeight(MAX_BYTES)
          .<String, Kept>weigher((key, value) -> KEY_BYTES + 2 * key.length())
          .build()
          .asMap();
  private final InFlightLimiter steps = new InFlightLimiter(MAX_UNANSWERED);
  private final AtomicBoolean auditing = new AtomicBoolean();
  private volatile @Nullable Long agreedAt;
  private volatile @Nullable String obstacle;
  private volatile double room = 1;
  private long roomCheckedAt;

  Renewals(
      ReaderContext context,
      CacheStore store,
      ReaderLoads loads,
      Loaders<?> loaders,
      @Nullable Source source) {
    this.context = context;
    this.store = store;
    this.loads = loads;
    this.loaders = loaders;
    this.source = source;
    cache = store.definition();
    renewForMs = cache.millis(Settings.READERS_RENEW_FOR);
    ttlMs = cache.lifetime().ttl();
    roomCheckedAt = context.scheduler().nanos();
  }

  boolean isOn() {
    return renewForMs > 0;
  }

  /** How often {@link #renewDue} is to be called. */
  Duration period() {
    return ofMillis(Math.max(10, Math.min(1_000, ttlMs / 16)));
  }

  /** Why it has stopped; null if it has not. */
  @Nullable String obstacle() {
    return obstacle;
  }

  void onRead(String key) {
    if (renewForMs == 0 || obstacle != null) {
      return;
    }
    long now = context.scheduler().nanos();
    Kept known = kept.get(key);
    if (known == null) {
      kept.put(key, new Kept(now, now + MILLISECONDS.toNanos(ttlMs / 8)));
    } else {
      known.readAt = now;
    }
  }

  void renewDue() {
    Clock clock = context.scheduler();
    if (clock.millisSince(roomCheckedAt) >= ROOM_CHECK_MS) {
      roomCheckedAt = clock.nanos();
      Futures.detach(store.room().thenAccept(share -> room = share));
    }
    long now = clock.nanos();
    kept.forEach(
        (key, value) -> {
          // On a Redis that is filling up, the keys that have gone unread for longest give way
          // first.
          if (clock.millisSince(value.readAt) > renewForMs * room) {
            kept.remove(key, value);
          } else if (now - value.dueAt >= 0) {
            value.dueAt = now + MILLISECONDS.toNanos(ttlMs / 8);
            Futures.detach(steps.run(() -> consider(key, value)));
          }
        });
  }

  private CompletableFuture<?> consider(String key, Kept value) {
    return store
        .findStamped(key)
        .thenCompose(
            found -> {
              CacheStore.Stamped stamped =
                  found.filter(each -> each.stamp().isRenewable()).orElse(null);
              if (stamped == null) {
                // Its next read loads it, and brings it back here. That load may have begun.
                if (context.scheduler().millisSince(value.readAt)
                        > cache.millis(Settings.LOAD_TIMEOUT)
                    || found.filter(each -> each.stamp().isRefuted()).isPresent()) {
                  kept.remove(key, value);
                }
                return completedFuture(true);
              }
              long freshMs = stamped.ttl() - cache.lifetime().staleWindow();
              if (freshMs > ttlMs / 2) {
                dueIn(value, freshMs - ttlMs / 2);
                return completedFuture(true);
              }
              return renew(key, value, stamped);
            });
  }

  private void dueIn(Kept value, long millis) {
    value.dueAt = context.scheduler().nanos() + MILLISECONDS.toNanos(millis);
  }

  private CompletableFuture<Boolean> renew(String key, Kept value, CacheStore.Stamped stamped) {
    Long agreed = agreedAt;
    long sinceAuditMs = agreed == null ? Long.MAX_VALUE : context.scheduler().millisSince(agreed);
    boolean isOld =
        stamped.stamp().ageMs() > renewForMs
            && context.scheduler().millisSince(value.readAt) < stamped.stamp().ageMs() - renewForMs;
    if (isOld || (sinceAuditMs >= ttlMs && !auditing.getAndSet(true))) {
      reload(key, value, stamped, !isOld);
      return completedFuture(true);
    }
    if (sinceAuditMs >= 2 * ttlMs) {
      dueIn(value, 0);
      return completedFuture(true);
    }
    return store
        .renewStamped(stamped)
        .thenApply(
            ttl -> {
              dueIn(value, ttl - cache.lifetime().staleWindow() - ttlMs / 2);
              return true;
            });
  }

  /** Loads it while it is served, and compares the two. */
  private void reload(String key, Kept value, CacheStore.Stamped before, boolean isAudit) {
    CompletableFuture<Loaded> loaded = new CompletableFuture<>();
    Futures.whenDone(
        store
            .read(List.of(key), i -> false)
            .future()
            .thenCompose(
                held -> {
                  loads.refresh(
                      new Reload(key, new Due(Due.Role.LOADER, before.ttl(), 0), loaded),
                      requireNonNull(source),
                      false);
                  return loaded.thenAcceptAsync(
                      outcome -> judge(key, value, held.get(0), outcome), context.callbacks());
                }),
        (done, error) -> {
          if (isAudit) {
            auditing.set(false);
          }
        });
  }

  private record Reload(String key, Due due, CompletableFuture<Loaded> outcome)
      implements ReaderLoads.Ticket {
    @Override
    public void onOutcome(Loaded loaded) {
      outcome.complete(loaded);
    }
  }

  private void judge(String key, Kept value, CacheStore.Stored before, Loaded outcome) {
    byte[] old = before.value();
    Stamp stamp = before.stamp();
    if (old == null || stamp == null) {
      return;
    }
    boolean differs;
    if (outcome instanceof Loaded.Answered answered) {
      differs = answered.value() == null || !loaders.areAlike().test(old, answered.value().bytes());
    } else if (outcome instanceof Loaded.Failed failed) {
      kept.remove(key, value);
      differs = failed.cause() instanceof VetoException veto && veto.foundADifference();
    } else {
      return;
    }
    if (!differs && outcome instanceof Loaded.Answered) {
      agreedAt = context.scheduler().nanos();
    } else if (differs && requireNonNull(cache.prover()).awaitCommits() && stamp.isRenewable()) {
      obstacle = "an audit loaded another value, though none of its rows had changed";
      kept.clear();
      log.warn(
          "Cache {} is no longer renewed here, as {}. Its loads depend on more than their statements",
          cache.name(),
          obstacle);
    }
  }
}
