package dev.keepwarm.spring.guard;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.LoadFailedException;
import dev.keepwarm.OverloadedException;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.internal.reader.HostedRead;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;

/**
 * One call's read of one cache. A miss takes the key's lock and keeps it until the put, so others
 * wait, and an eviction in between voids the put. A caller that could not have the lock runs the
 * method all the same, but its result is not stored.
 */
final class LockingCaller extends Caller {
  /** How long the caller of a method that returns a future waits to learn whose turn it is. */
  private static final Duration TURN_PATIENCE = ofSeconds(1);

  /** For a caller that holds another lock, which whoever holds this one may be waiting for. */
  private static final Duration CROSSED_PATIENCE = ofMillis(250);

  static final Duration CONNECTED_PATIENCE = ofMillis(2_500);

  private enum Outcome {
    NOT_ASKED,
    MISSED,

    FOUND,
    /** Whatever it puts is ignored. */
    DONE
  }

  private final boolean sync;
  private final AtomicReference<@Nullable HostedRead<Stored>> unresolved = new AtomicReference<>();
  private volatile Outcome outcome = Outcome.NOT_ASKED;
  private volatile @Nullable KeyAccess asked;
  private volatile @Nullable Reservation reservation;
  private volatile @Nullable Function<Stored, Runnable> recording;
  private volatile @Nullable Function<Caller, Cache.@Nullable ValueWrapper> reread;
  private final AtomicReference<@Nullable Runnable> leaving = new AtomicReference<>();
  private volatile boolean deferred;
  private volatile boolean discarded;
  private volatile @Nullable Long transactionBeganAt;

  LockingCaller(String cache, @Nullable Invocation invocation, boolean sync) {
    super(cache, invocation);
    this.sync = sync;
  }

  @Override
  public boolean isLoading() {
    return true;
  }

  @Override
  public void bypass() {
    outcome = Outcome.DONE;
  }

  private boolean isReactive() {
    Invocation call = invocation();
    return call != null && call.isReactive();
  }

  private boolean begin(KeyAccess access) {
    asked = access;
    outcome = access.isOffLimits() ? Outcome.DONE : Outcome.MISSED;
    return outcome == Outcome.MISSED;
  }

  @Override
  public @Nullable Stored read(KeyAccess access) {
    if (outcome != Outcome.NOT_ASKED) {
      return outcome == Outcome.DONE ? null : super.read(access);
    }
    if (!begin(access)) {
      return null;
    }
    HostedRead<Stored> look = access.look();
    Reservation reserved = follow(access, look, LoadChain.current());
    if (reserved == null) {
      return look.value();
    }
    if (Connections.areHeld()) {
      reserved.giveWayAfter(CONNECTED_PATIENCE);
    }
    try {
      reserved.turn.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      reserved.giveWay();
    } catch (ExecutionException e) {
      throw new IllegalStateException(e);
    }
    Stored found = take(reserved);
    if (reserved.isHeld()) {
      LoadChain.adopt(reserved.load());
    }
    return found;
  }

  /**
   * Spring calls the method on the thread that completes this. So the caller of a future stays for
   * its turn, to give the method its context. It does not stay for another's load.
   */
  @Override
  public CompletableFuture<@Nullable Stored> readAsync(KeyAccess access) {
    if (!begin(access)) {
      return completedFuture(null);
    }
    LoadChain outer = LoadChain.current();
    if (isReactive() || !Continuations.mayBlock()) {
      return access
          .lookAsync()
          .thenComposeAsync(
              look -> outcomeOf(look, follow(access, look, outer)), Continuations.POOL);
    }
    HostedRead<Stored> look = access.look();
    Reservation reserved = follow(access, look, outer);
    if (reserved != null && Connections.areHeld()) {
      reserved.giveWayAfter(CONNECTED_PATIENCE);
    }
    if (reserved != null
        && !(access.shelf().held.contains(access.key()) && !reserved.mayBeHeld())) {
      Futures.awaitQuietly(reserved.turn, TURN_PATIENCE);
    }
    return outcomeOf(look, reserved);
  }

  private CompletableFuture<@Nullable Stored> outcomeOf(
      HostedRead<Stored> look, @Nullable Reservation reserved) {
    return reserved == null
        ? CompletableFuture.<@Nullable Stored>completedFuture(look.value())
        : reserved.turn.<@Nullable Stored>thenApplyAsync(
            own -> take(reserved), reserved.turn.isDone() ? Runnable::run : Continuations.POOL);
  }

  /**
   * Null if there is nothing to wait for. A publisher may never be subscribed to, so its miss waits
   * for {@link #resolve}.
   */
  private @Nullable Reservation follow(
      KeyAccess access, HostedRead<Stored> look, @Nullable LoadChain outer) {
    if (look.isHit()) {
      outcome = Outcome.FOUND;
      return null;
    }
    if (isReactive() && !sync) {
      unresolved.set(look);
      return null;
    }
    return reserve(access, look, outer);
  }

  private @Nullable Reservation reserve(
      KeyAccess access, HostedRead<Stored> miss, @Nullable LoadChain outer) {
    if (access.shelf().uncacheable.containsKey(access.key())
        || (access.shelf().isFollowed()
            && !access.shelf().all.following.sessions().canBeRecorded())) {
      return null;
    }
    Commit.free(access);
    transactionBeganAt = Transaction.beganAt();
    Invocation call = invocation();
    Reservation reserved = new Reservation(access, miss, outer);
    if (call != null && call.holdsALock()) {
      reserved.giveWayAfter(CROSSED_PATIENCE);
    }
    reservation = reserved;
    return reserved;
  }

  private @Nullable Stored take(Reservation reserved) {
    KeyAccess access = reserved.access;

    Invocation call = invocation();
    LoadChain load = reserved.load();
    Long beganAt = transactionBeganAt;
    if (load != null && beganAt != null && load.hold().wasEvictedSince(beganAt)) {
      // Its transaction may still see the rows from before that eviction.
      reserved.release();
      outcome = Outcome.DONE;
      return null;
    }
    if (load != null) {
      leaving.set(access.shelf().enter(load, call));
      recording = call == null ? null : access.shelf().rebuilder.record(access, call);
      return null;
    }
    Throwable failure = reserved.failure();
    if (failure instanceof OverloadedException
        || (sync
            && (failure instanceof Cache.ValueRetrievalException
                || failure instanceof LoadFailedException))) {
      throw (RuntimeException) failure;
    }
    Stored found = reserved.found();
    if (found == null) {
      reserved.refuseIfRationed();
      return null;
    }
    outcome = Outcome.FOUND;
    if (!access.shelf().route.isOpaque()) {
      return found;
    }
    byte[] bytes = access.readByWriter();
    return bytes == null ? null : new Stored(bytes, null, null);
  }

  /**
   * For a publisher that has been subscribed to: another caller's value, or null if it is to run
   * the method.
   */
  CompletableFuture<Cache.@Nullable ValueWrapper> resolve() {
    HostedRead<Stored> miss = unresolved.getAndSet(null);
    return miss == null
        ? completedFuture(null)
        : outcomeOf(miss, reserve(requireNonNull(asked), miss, null))
            .<Cache.@Nullable ValueWrapper>thenApply(this::decode);
  }

  private Cache.@Nullable ValueWrapper decode(@Nullable Stored found) {
    if (found == null) {
      return null;
    }
    Caller replay =
        new Caller(requireNonNull(asked).cache(), invocation()) {
          @Override
          public Stored read(KeyAccess access) {
            return found;
          }
        };
    try {
      Cache.ValueWrapper value = requireNonNull(reread).apply(replay);
      if (value != null) {
        bypass();
      }
      return value;
    } catch (RuntimeException e) {
      discardUnreadable(false);
      return null;
    }
  }

  @Override
  boolean discardUnreadable(boolean readsAgain) {
    KeyAccess access = asked;
    if (outcome != Outcome.FOUND || access == null) {
      return false;
    }
    access.discardUnreadable();
    // Instances of both versions may be writing, so it tries only once more.
    outcome = readsAgain && !discarded ? Outcome.NOT_ASKED : Outcome.DONE;
    discarded = true;
    reservation = null;
    return true;
  }

  @Override
  void onRead(Function<Caller, Cache.@Nullable ValueWrapper> again) {
    reread = again;
  }

  boolean hasUnresolvedMiss() {
    return unresolved.get() != null;
  }

  boolean holdsTheLock() {
    Reservation reserved = reservation;
    return reserved != null && reserved.isHeld();
  }

  /** The value goes to the key that was read, which on another thread could have another prefix. */
  @Override
  public void write(KeyAccess given, @Nullable Stored value) {
    KeyAccess access = requireNonNullElse(asked, given);
    Shelf shelf = access.shelf();
    if (outcome == Outcome.DONE) {
      return;
    }
    if (value == null) {
      shelf.uncacheable.put(access.key(), true);
      end(true);
      return;
    }
    shelf.uncacheable.remove(access.key());
    if (shelf.isStrict() && !shelf.isFollowed() && Commit.isPending()) {
      defer(() -> store(access, value));
    } else if (Continuations.mayBlock() || !shelf.route.isOpaque()) {
      store(access, value);
    } else {
      deferred = true;
      Continuations.detach(() -> store(access, value));
    }
  }

  private void store(KeyAccess access, Stored value) {
    Reservation reserved = reservation;
    LoadChain load = reserved == null ? null : reserved.load();
    if (reserved != null && load != null) {
      try {
        if (load.hold().isRefused() && !access.shelf().isStrict() && !access.shelf().isFollowed()) {
          access.writeByWriter(value);
        }
        access.beforeStoring(load, value);
        Function<Stored, Runnable> call = recording;
        if (call != null) {
          reserved.afterwards(call.apply(value));
        }
        reserved.offer(value);
        access.countPut();
        if (!access.shelf().isFollowed()) {
          Transaction.evictOnRollback(access);
        }
      } finally {
        reserved.decline(false);
      }
      reserved.settle();
    } else if (outcome == Outcome.NOT_ASKED || (isReactive() && outcome == Outcome.MISSED)) {
      // For a future, Spring asks only the first of several caches, and then fills them all.
      access.fill(value);
    }
  }

  @Override
  public @Nullable Stored getOrLoad(KeyAccess access, Supplier<@Nullable Stored> loader) {
    LoadChain outer = LoadChain.current();
    try {
      Stored found = read(access);
      if (found != null) {
        return found;
      }
      Stored value;
      try {
        value = loader.get();
      } catch (Cache.ValueRetrievalException e) {
        Stored stale = share(e);
        if (stale == null) {
          throw e;
        }
        return stale;
      }
      write(access, value);
      return value;
    } finally {
      LoadChain.adopt(outer);
      end(false);
    }
  }

  @Override
  void fail(Object key, Throwable cause) {
    share(new Cache.ValueRetrievalException(key, () -> key, cause));
    end(false);
  }

  /** Returns a stale value that may be served in place of the failure. */
  private @Nullable Stored share(Cache.ValueRetrievalException failure) {
    Reservation reserved = reservation;
    if (reserved == null || !reserved.isHeld() || !reserved.access.shelf().sharesFailures()) {
      return null;
    }
    reserved.fail(failure);
    reserved.settle();
    return reserved.found();
  }

  /**
   * A followed value is serialized while its statements are recorded, and shows only what is
   * committed.
   */
  @Override
  void defer(Runnable put) {
    KeyAccess access = asked;
    if (access != null && access.shelf().isFollowed()) {
      put.run();
      return;
    }
    deferred = true;
    Commit.defer(reservation, put);
  }

  /** Frees a lock that no put has followed. */
  void end(boolean vetoed) {
    Optional.ofNullable(leaving.getAndSet(null)).ifPresent(Runnable::run);
    Reservation reserved = reservation;
    if (reserved != null && !deferred) {
      boolean held = reserved.isHeld();
      reserved.decline(vetoed);
      if (held) {
        reserved.settle();
      }
    }
  }
}
