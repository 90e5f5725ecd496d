package dev.keepwarm.spring.guard;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.core.Failures;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import reactor.core.scheduler.Schedulers;

/** The threads on which the application's code goes on after a wait that blocked nobody. */
public final class Continuations {
  private static final int THREADS = 32;

  /** While threads wait for futures, further ones start, up to this many. */
  private static final int MAX_THREADS = 256;

  private static final ClassLoader CLASSES = Thread.currentThread().getContextClassLoader();

  static final Executor POOL =
      new ForkJoinPool(
          THREADS, Continuations::thread, null, true, 0, MAX_THREADS, 1, full -> true, 30, SECONDS);

  private Continuations() {}

  private static ForkJoinWorkerThread thread(ForkJoinPool pool) {
    ForkJoinWorkerThread thread = ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool);
    thread.setName("keepwarm-spring-" + thread.getName().replaceAll(".*-", ""));
    thread.setContextClassLoader(CLASSES);
    return thread;
  }

  /** False on an event loop. */
  public static boolean mayBlock() {
    return !(Thread.currentThread() instanceof FastThreadLocalThread)
        && !Schedulers.isInNonBlockingThread();
  }

  public static void detach(Runnable write) {
    POOL.execute(Failures.reported("A write to a cache", write));
  }

  public static CompletableFuture<?> run(Runnable step) {
    return CompletableFuture.runAsync(step, POOL);
  }

  public static void after(Duration delay, Runnable step) {
    CompletableFuture.delayedExecutor(delay.toMillis(), MILLISECONDS, Continuations::detach)
        .execute(step);
  }
}
