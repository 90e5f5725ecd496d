package dev.keepwarm.spring.guard;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.keepwarm.OverloadedException;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.load.Borrower;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.core.load.VetoException;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.internal.reader.HostedRead;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Stretches one guarded load over Spring's separate get and put. The pipeline lends it the key's
 * lock, or gives it another caller's value. So the method runs on its caller's thread, and nothing
 * here can fail or interrupt it.
 */
final class Reservation implements Borrower {
  /** The holder has no value to cache: its method threw, or else its result was not cacheable. */
  private static final class DeclinedException extends VetoException {
    private static final long serialVersionUID = 1;
    final boolean vetoed;

    DeclinedException(boolean vetoed) {
      super("the method gave nothing to cache");
      this.vetoed = vetoed;
    }

    @Override
    public boolean followsAFailure() {
      return !vetoed;
    }
  }

  final KeyAccess access;

  /** True once the lock is this caller's; false once its wait has ended without it. */
  final CompletableFuture<Boolean> turn = new CompletableFuture<>();

  private final CompletableFuture<Map<String, LoadedValue>> offered = new CompletableFuture<>();
  private final HostedRead<Stored> miss;
  private final CompletableFuture<@Nullable Stored> read;
  private volatile @Nullable LoadChain chain;

  Reservation(KeyAccess access, HostedRead<Stored> miss, @Nullable LoadChain outer) {
    this.access = access;
    this.miss = miss;
    read = miss.resolve(this, outer);
    Futures.whenDone(read, (value, error) -> turn.complete(false));
  }

  @Override
  public CompletableFuture<Map<String, LoadedValue>> borrow(LoadChain load) {
    chain = load;
    access.shelf().held.add(access.key());
    CompletableFuture<Map<String, LoadedValue>> lent =
        turn.complete(true)
            ? offered
            // The caller has left, or has offered a value that cannot be read back.
            : failedFuture(
                turn.join() ? new DeclinedException(false) : new CancellationException());
    return lent.whenComplete((values, error) -> access.shelf().held.remove(access.key()));
  }

  /** Null unless the lock is this caller's. */
  @Nullable LoadChain load() {
    return isHeld() ? chain : null;
  }

  /** Whether the lock has been lent, so that its turn follows at once. */
  boolean mayBeHeld() {
    return chain != null;
  }

  boolean isHeld() {
    return turn.getNow(false) && !offered.isDone();
  }

  void giveWayAfter(Duration patience) {
    Futures.whenDone(
        turn.copy().orTimeout(patience.toMillis(), MILLISECONDS), (own, late) -> giveWay());
  }

  /** Stops waiting, unless the wait is over. */
  void giveWay() {
    if (turn.complete(false)) {
      miss.abandon();
    }
  }

  /** What the load has left for this caller; null if it is to run the method. */
  @Nullable Stored found() {
    if (failure() instanceof DeclinedException declined && declined.vetoed) {
      access.shelf().uncacheable.put(access.key(), true);
    }
    return read.isDone() && !read.isCompletedExceptionally()
        ? requireNonNullElse(read.join(), Stored.ABSENT)
        : null;
  }

  /** Why the load that this caller waited for has failed; null if none has. */
  @Nullable Throwable failure() {
    return read.handle((value, error) -> error == null ? null : Futures.unwrap(error)).getNow(null);
  }

  /**
   * A caller whose wait has failed, or was interrupted, would run the method beside the limit on
   * loads, for a result that is not stored. That would keep an overloaded origin from recovering.
   */
  void refuseIfRationed() {
    Throwable failure = failure();
    boolean isUncacheable = failure instanceof DeclinedException declined && declined.vetoed;
    if (miss.areLoadsRationed()
        && !isUncacheable
        && (failure != null || Thread.currentThread().isInterrupted())) {
      throw new OverloadedException(
          "loads of cache " + access.cache() + " are timing out, and this call did not get a turn");
    }
  }

  /** The value is stored, unless its key has been evicted meanwhile. */
  void offer(Stored value) {
    Shelf shelf = access.shelf();
    try {
      LoadedValue loaded = value.isAbsent() ? null : shelf.encoder.encode(access.key(), value);
      shelf.definition.check(access.key(), loaded);
      offered.complete(loaded == null ? Map.of() : Map.of(access.key(), loaded));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Runs a step that must not block, once the value has been stored or refused. */
  void afterwards(Runnable step) {
    Futures.whenDone(read, (value, error) -> step.run());
  }

  /** Those who wait run the method themselves. */
  void decline(boolean vetoed) {
    fail(new DeclinedException(vetoed));
  }

  /** Those who wait get this failure. */
  void fail(RuntimeException failure) {
    giveWay();
    if (turn.join()) {
      offered.completeExceptionally(failure);
    }
  }

  /** One of those who wait gets the lock. */
  void release() {
    if (isHeld()) {
      miss.abandon();
      offered.cancel(false);
    }
  }

  /**
   * Waits until what was offered is in Redis, or the lock is free, so that the caller's next call
   * starts afresh.
   */
  void settle() {
    if (offered.isDone() && !offered.isCancelled() && Continuations.mayBlock()) {
      Futures.awaitQuietly(read, access.shelf().definition.get(Settings.READ_TIMEOUT));
    }
  }
}
