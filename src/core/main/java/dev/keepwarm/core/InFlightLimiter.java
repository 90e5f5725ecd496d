package dev.keepwarm.core;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a limited number of asynchronous calls in flight, and starts the others in turn. It never
 * blocks: a queued call starts on the thread that ends another. Its users bound the queue.
 */
public final class InFlightLimiter {
  @GuardedBy("this")
  private final Deque<Runnable> queue = new ArrayDeque<>();

  @GuardedBy("this")
  private int running;

  private final IntSupplier limit;

  /** Set while a thread starts queued calls, so that calls which end at once do not nest. */
  @GuardedBy("this")
  private boolean starting;

  public InFlightLimiter(int limit) {
    this(() -> limit);
  }

  /** A limit that has risen counts from the next call that comes or ends. */
  public InFlightLimiter(IntSupplier limit) {
    this.limit = limit;
  }

  /** The call's future must end in bounded time. */
  public <T> CompletableFuture<T> run(Supplier<CompletableFuture<T>> call) {
    CompletableFuture<Boolean> turn = new CompletableFuture<>();
    CompletableFuture<T> result =
        turn.thenCompose(unused -> call.get()).whenComplete((value, error) -> release());
    synchronized (this) {
      queue.add(() -> turn.complete(true));
    }
    startQueued();
    return result;
  }

  public synchronized int queued() {
    return queue.size();
  }

  public synchronized int running() {
    return running;
  }

  private void release() {
    synchronized (this) {
      running--;
    }
    startQueued();
  }

  private void startQueued() {
    for (Runnable next = next(false); next != null; next = next(true)) {
      next.run();
    }
  }

  private synchronized @Nullable Runnable next(boolean isStarter) {
    if (starting && !isStarter) {
      return null;
    }
    starting = running < limit.getAsInt() && !queue.isEmpty();
    if (!starting) {
      return null;
    }
    running++;
    return queue.remove();
  }
}
