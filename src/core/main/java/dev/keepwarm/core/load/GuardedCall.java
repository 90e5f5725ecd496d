package dev.keepwarm.core.load;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.LoadTrace;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Prover;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.Stamp;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Claim;
import dev.keepwarm.core.store.Due;
import dev.keepwarm.core.store.Slot;
import io.lettuce.core.RedisCommandExecutionException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One call's way through the pipeline, from its locks to its outcomes. The loader's return, the
 * deadline and a cancellation race to {@link #end} it, and only the first acts.
 */
final class GuardedCall implements LoadChain.Hold {
  private static final Logger log = LoggerFactory.getLogger(GuardedCall.class);
  private static final Throttle WARNINGS = new Throttle();
  private static final Duration PATIENCE_AFTER_INTERRUPT = ofSeconds(3);

  /** Completes when every key has its outcome. */
  final CompletableFuture<Boolean> settled = new CompletableFuture<>();

  private final OriginCall call;
  private final CacheStore store;
  private final CacheDefinition cache;
  private final Slot slot;
  private final Scheduler scheduler;
  private final Executor threads;
  private final HungLoads hung;
  private final Map<String, Due> asked;
  private final AtomicInteger unsettled;
  private final CompletableFuture<Boolean> slotFree = new CompletableFuture<>();

  /**
   * The keys to load. One has no lock if Redis is down or its name is taken, and is then not
   * stored.
   */
  @GuardedBy("this")
  private final Map<String, Claim.@Nullable Acquired> locks = new LinkedHashMap<>();

  @GuardedBy("this")
  private boolean ended;

  @GuardedBy("this")
  private Scheduler.@Nullable Alarm renewal;

  @GuardedBy("this")
  private @Nullable Thread loader;

  @GuardedBy("this")
  private boolean timedOut;

  private volatile boolean refused;
  private volatile @Nullable LoadTrace trace;

  GuardedCall(OriginCall call, Slot slot, Scheduler scheduler, Executor threads, HungLoads hung) {
    this.call = call;
    this.slot = slot;
    this.scheduler = scheduler;
    this.threads = threads;
    this.hung = hung;
    store = call.store();
    cache = store.definition();
    asked = call.keys();
    unsettled = new AtomicInteger(asked.size());
  }

  /** Completes when the slot is no longer needed. */
  CompletableFuture<Boolean> start() {
    long askedAt = scheduler.nanos();
    Map<String, CompletableFuture<Claim>> claims = new LinkedHashMap<>();
    asked.forEach((key, due) -> claims.put(key, store.claim(key, due)));
    Futures.whenDone(
        Futures.all(claims.values()),
        (done, anyError) -> {
          claims.forEach(
              (key, reply) ->
                  Futures.whenDone(reply, (claim, error) -> admit(key, claim, error, askedAt)));
          if (keys().isEmpty()) {
            cancel();
          } else {
            keepLocks();
            Futures.whenDone(slot.turn(), (ours, error) -> begin(Boolean.TRUE.equals(ours)));
          }
        });
    return slotFree;
  }

  private void admit(String key, @Nullable Claim claim, @Nullable Throwable error, long askedAt) {
    if (claim == null && !call.loadsWithoutLock()) {
      settle(key, new Loaded.Unreachable(requireNonNull(error)));
      return;
    }
    if (claim != null
        && !(claim instanceof Claim.Acquired)
        && !(claim instanceof Claim.Foreign && call.loadsWithoutLock())) {
      settle(key, new Loaded.Declined(claim, askedAt));
      return;
    }
    refused |= error instanceof RedisCommandExecutionException;
    Claim.Acquired lock = claim instanceof Claim.Acquired acquired ? acquired : null;
    Exception obstacle = call.borrower() == null ? hung.obstacle(cache.name(), key) : null;
    if (obstacle != null) {
      fail(key, lock, new Loaded.Failed(obstacle, null, 1));
    } else if (!hold(key, lock)) {
      release(key, lock, null, new Loaded.Cancelled());
    } else if (lock == null) {
      call.onUnlocked(key);
    }
  }

  private synchronized boolean hold(String key, Claim.@Nullable Acquired lock) {
    if (!ended) {
      locks.put(key, lock);
    }
    return !ended;
  }

  private synchronized List<String> keys() {
    return List.copyOf(locks.keySet());
  }

  /**
   * Until the last write has landed, as those of a large batch with tags can take longer than a
   * lease.
   */
  private synchronized void keepLocks() {
    if (!locks.isEmpty()) {
      renewal =
          scheduler.after(
              Duration.ofMillis(
                  cache.lockLeaseMs(
                          asked.values().stream().anyMatch(due -> due.role() == Due.Role.REBUILDER))
                      / 3),
              this::renewLocks);
    }
  }

  private void renewLocks() {
    Futures.detach(confirm());
    keepLocks();
  }

  @Override
  public CompletableFuture<Boolean> confirm() {
    List<Claim.Acquired> held;
    synchronized (this) {
      held = locks.values().stream().filter(Objects::nonNull).toList();
    }
    List<CompletableFuture<Boolean>> renewed = held.stream().map(store::renew).toList();
    return Futures.all(renewed)
        .handle(
            (done, error) ->
                error == null
                    && !renewed.isEmpty()
                    && renewed.stream().allMatch(CompletableFuture::join));
  }

  @Override
  public synchronized boolean wasEvictedSince(long nanos) {
    return locks.values().stream().anyMatch(lock -> lock != null && lock.evictedAt() - nanos >= 0);
  }

  @Override
  public boolean isRefused() {
    return refused;
  }

  @Override
  public void freeSlot() {
    slotFree.complete(true);
  }

  private void begin(boolean slotIsOurs) {
    if (!slotIsOurs) {
      cancel();
      return;
    }
    Exception refusal = call.refusal();
    if (refusal != null) {
      end().forEach((key, lock) -> fail(key, lock, new Loaded.Failed(refusal, null, 1)));
      slotFree.complete(true);
      return;
    }
    long startedAt = scheduler.nanos();
    Borrower borrower = call.borrower();
    Duration limit = borrower == null ? cache.get(Settings.LOAD_TIMEOUT) : Limits.MAX_TIMEOUT;
    Scheduler.Alarm deadline = scheduler.after(limit, () -> timeOut(startedAt, limit));
    Futures.whenDone(slotFree, (done, error) -> deadline.cancel());
    slot.calling(call.expectedMs());
    try {
      Executor caller = call.callersThread();
      if (borrower != null) {
        lend(borrower, startedAt);
      } else if (caller != null) {
        caller.execute(() -> load(startedAt));
      } else {
        threads.execute(() -> handOver(startedAt));
      }
    } catch (RejectedExecutionException e) {
      cancel();
    }
  }

  /**
   * The user's executor may block, or run the task in place, so it is never called on an I/O
   * thread.
   */
  private void handOver(long startedAt) {
    try {
      call.executor().execute(() -> load(startedAt));
    } catch (RuntimeException e) {
      end().forEach((key, lock) -> fail(key, lock, new Loaded.Failed(e, null, 1)));
      slotFree.complete(true);
    }
  }

  private void lend(Borrower borrower, long startedAt) {
    LoadChain chain = chain(keys());
    Futures.whenDone(
        completedFuture(chain).thenCompose(borrower::borrow),
        (values, failure) -> {
          chain.end();
          if (failure instanceof CancellationException) {
            cancel();
          } else {
            finish(end(), values == null ? Map.of() : values, failure, startedAt);
          }
        });
  }

  private LoadChain chain(List<String> keys) {
    Prover prover = cache.prover();
    trace = prover == null ? null : LoadChain.beginTrace(prover, cache.name());
    return new LoadChain(
        cache.keys().prefix(), Set.copyOf(keys), slot != Slot.NONE, this, trace, call.outer());
  }

  private void load(long startedAt) {
    if (!call.isWanted() || !enter()) {
      cancel();
      return;
    }
    List<String> keys = keys();
    Map<String, LoadedValue> values = Map.of();
    Throwable failure = null;
    LoadChain before = LoadChain.current();
    LoadChain chain = chain(keys);
    try {
      LoadChain.adopt(chain);
      values = call.source().load(keys);
    } catch (Throwable e) {
      failure = e;
    } finally {
      chain.end();
      LoadChain.adopt(before);
    }
    if (leave()) {
      hung.remove(cache.name(), Set.copyOf(keys));
      Thread.interrupted();
    } else if (failure instanceof InterruptedException
        || (failure != null && Thread.currentThread().isInterrupted())) {
      cancel();
      Thread.currentThread().interrupt();
    } else {
      finish(end(), values, failure, startedAt);
    }
  }

  private synchronized boolean enter() {
    loader = ended ? null : Thread.currentThread();
    return !ended;
  }

  /** Returns whether the deadline came first, and so has interrupted this thread. */
  private synchronized boolean leave() {
    loader = null;
    return timedOut;
  }

  private void timeOut(long startedAt, Duration limit) {
    Map<String, Claim.@Nullable Acquired> held;
    synchronized (this) {
      held = end();
      if (loader != null && !held.isEmpty()) {
        timedOut = true;
        hung.add(cache.name(), Set.copyOf(held.keySet()));
        loader.interrupt();
        scheduler.after(PATIENCE_AFTER_INTERRUPT, this::warnIfHung);
      }
    }
    finish(
        held,
        Map.of(),
        new TimeoutException("the load took longer than " + Text.of(limit)),
        startedAt);
  }

  private synchronized void warnIfHung() {
    if (loader != null && WARNINGS.allow(cache.name())) {
      log.warn(
          "A loader of cache {} has ignored its timeout. Its key is not loaded here again until it returns from {}",
          cache.name(),
          Stream.of(loader.getStackTrace())
              .filter(frame -> frame.getModuleName() == null)
              .limit(3)
              .toList());
    }
  }

  /** Frees the locks without a verdict on the keys. */
  void cancel() {
    end().forEach((key, lock) -> release(key, lock, null, new Loaded.Cancelled()));
    slotFree.complete(true);
  }

  /** Returns the locks to the first caller, and none to any later one. */
  private synchronized Map<String, Claim.@Nullable Acquired> end() {
    Map<String, Claim.@Nullable Acquired> held = ended ? Map.of() : new LinkedHashMap<>(locks);
    ended = true;
    return held;
  }

  private void finish(
      Map<String, Claim.@Nullable Acquired> held,
      Map<String, LoadedValue> values,
      @Nullable Throwable failure,
      long startedAt) {
    if (held.isEmpty()) {
      return;
    }
    long loadMs = scheduler.millisSince(startedAt);
    LoadTrace read = trace;
    Stamp stamp = read == null || failure != null ? null : read.end();
    // Whatever the caller's bookkeeping throws, the locks and the slot must be freed.
    CompletableFuture<?> noted =
        completedFuture(true)
            .thenCompose(
                unused ->
                    call.onReturn(
                        failure instanceof VetoException ? null : failure,
                        scheduler.nanos() - startedAt));
    held.forEach(
        (key, lock) -> {
          if (failure == null && call.skips(key)) {
            release(key, lock, null, new Loaded.Skipped());
          } else if (failure == null) {
            write(key, lock, values.get(key), stamp, startedAt, loadMs);
          } else {
            fail(key, lock, new Loaded.Failed(failure, loadMs, held.size()));
          }
        });
    Futures.detach(noted.whenComplete((done, error) -> slotFree.complete(true)));
  }

  private void write(
      String key,
      Claim.@Nullable Acquired lock,
      @Nullable LoadedValue value,
      @Nullable Stamp stamp,
      long startedAt,
      long loadMs) {
    if (value != null && value.isVeto()) {
      fail(
          key,
          lock,
          new Loaded.Failed(
              new VetoException("its batch gave nothing to cache for it"), loadMs, 1));
      return;
    }
    try {
      cache.check(key, value);
    } catch (IllegalArgumentException e) {
      fail(key, lock, new Loaded.Failed(e, loadMs, 1));
      return;
    }
    if (lock == null) {
      settle(key, new Loaded.Answered(value, startedAt, loadMs, null, stamp));
      return;
    }
    Futures.whenDone(
        completedFuture(lock).thenCompose(held -> call.approve(held, value)),
        (approved, refusal) -> {
          if (refusal == null) {
            store(lock, approved, stamp, startedAt, loadMs);
          } else {
            fail(key, lock, new Loaded.Failed(refusal, loadMs, 1));
          }
        });
  }

  private void store(
      Claim.Acquired lock,
      @Nullable LoadedValue value,
      @Nullable Stamp stamp,
      long startedAt,
      long loadMs) {
    long sentAt = scheduler.nanos();
    Futures.whenDone(
        stamp == null ? store.write(lock, value) : store.write(lock, value, stamp),
        (written, error) -> {
          if (error != null && WARNINGS.allow("write " + cache.name())) {
            log.warn(
                "A loaded value of cache {} may not have been stored: {}",
                cache.name(),
                Text.of(error));
          }
          settle(
              lock.key(),
              new Loaded.Answered(
                  value,
                  written != null && written.stored() ? sentAt : startedAt,
                  loadMs,
                  written,
                  stamp));
        });
  }

  private void fail(String key, Claim.@Nullable Acquired lock, Loaded.Failed failure) {
    long backoffMs = failure.cause() instanceof VetoException ? 0 : call.backoffMs(key, failure);
    release(
        key,
        lock,
        backoffMs == 0 ? null : new CacheStore.Failure(Text.of(failure.cause()), backoffMs),
        failure);
  }

  private void release(
      String key,
      Claim.@Nullable Acquired lock,
      CacheStore.@Nullable Failure record,
      Loaded outcome) {
    if (lock == null) {
      settle(key, outcome);
    } else {
      Futures.whenDone(store.release(lock, record), (reply, error) -> settle(key, outcome));
    }
  }

  private void settle(String key, Loaded outcome) {
    synchronized (this) {
      locks.remove(key);
      if (locks.isEmpty() && renewal != null) {
        renewal.cancel();
      }
    }
    Failures.reported("Reporting a load's outcome", () -> call.onOutcome(key, outcome)).run();
    if (unsettled.decrementAndGet() == 0) {
      settled.complete(true);
    }
  }
}
