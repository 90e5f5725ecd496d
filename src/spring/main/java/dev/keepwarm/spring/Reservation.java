package dev.keepwarm.spring;

import dev.keepwarm.internal.Futures;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Stretches one guarded load over Spring's separate get and put. Its loader tells the caller that
 * the lock is theirs, then waits for the value that they offer.
 */
final class Reservation {
  /** The holder has no value to cache: its method threw, or {@code unless} held. */
  static final class DeclinedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    DeclinedException() {
      super("the method gave nothing to cache", null, false, false);
    }
  }

  final SharedCache cache;
  final String key;
  private final CompletableFuture<Boolean> turn = new CompletableFuture<>();
  private final CompletableFuture<Optional<Values.Stored>> offered = new CompletableFuture<>();
  private final CompletableFuture<Values.@Nullable Stored> read;

  Reservation(SharedCache cache, String key) {
    this.cache = cache;
    this.key = key;
    read =
        cache.warm.getAsync(
            key,
            unused -> {
              if (!turn.complete(true)) {
                throw new InterruptedException("the caller has left");
              }
              try {
                return offered.get().orElse(null);
              } catch (ExecutionException e) {
                throw new DeclinedException();
              }
            });
    Futures.detach(read.whenComplete((value, error) -> turn.complete(false)));
  }

  /**
   * Completes with true if the caller is to compute the value, and with false once {@link #read} is
   * done.
   */
  CompletableFuture<Boolean> turn() {
    return turn;
  }

  CompletableFuture<Values.@Nullable Stored> read() {
    return read;
  }

  boolean isHeld() {
    return turn.getNow(false) && !offered.isDone();
  }

  /** Returns once the value is stored, or refused because its key was evicted meanwhile. */
  void offer(Values.@Nullable Stored value) {
    offered.complete(Optional.ofNullable(value));
    read.exceptionally(error -> null).join();
  }

  void decline() {
    if (!turn.complete(false) && isHeld()) {
      cache.uncacheable.put(key, true);
      offered.completeExceptionally(new DeclinedException());
    }
  }
}
