package dev.keepwarm;

import dev.keepwarm.internal.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Supplier;

/** Keeps a number of calls unanswered at most, and starts the others in turn. It never blocks. */
final class Window {
  private final Semaphore places;
  private final ThreadPoolExecutor line;

  Window(String name, int size, int queued) {
    places = new Semaphore(size);
    line = Threads.pool(name, 1, queued);
  }

  /** The call must not throw, and its future must end in bounded time. */
  <T> CompletableFuture<T> run(Supplier<CompletableFuture<T>> call) {
    if (line.getQueue().isEmpty() && places.tryAcquire()) {
      return start(call);
    }
    return CompletableFuture.runAsync(places::acquireUninterruptibly, line)
        .thenCompose(turn -> start(call));
  }

  private <T> CompletableFuture<T> start(Supplier<CompletableFuture<T>> call) {
    return call.get().whenComplete((result, error) -> places.release());
  }
}
