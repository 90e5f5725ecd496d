package dev.keepwarm.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Named daemon threads, so that the library never keeps a JVM alive. */
public final class Threads {
  private static final Logger log = LoggerFactory.getLogger(Threads.class);

  private Threads() {}

  public static ThreadFactory factory(String name) {
    AtomicInteger count = new AtomicInteger();
    return task -> {
      Thread thread = new Thread(task, "keepwarm-" + name + "-" + count.incrementAndGet());
      thread.setDaemon(true);
      return thread;
    };
  }

  public static Thread start(String name, Runnable task) {
    Thread thread = factory(name).newThread(task);
    thread.start();
    return thread;
  }

  /** One thread for short tasks that never block. Once shut down, it drops new tasks. */
  public static ScheduledExecutorService timer(String name) {
    var timer =
        new ScheduledThreadPoolExecutor(1, factory(name), new ThreadPoolExecutor.DiscardPolicy());
    timer.setRemoveOnCancelPolicy(true);
    return timer;
  }

  /** Runs a task once, after a delay, with no way to cancel it. */
  public static void later(ScheduledExecutorService timer, long delayMs, Runnable task) {
    var unused = timer.schedule(logged(task), delayMs, MILLISECONDS);
  }

  /** Runs a task until the timer is shut down, whatever it throws. */
  public static void every(ScheduledExecutorService timer, long periodMs, Runnable task) {
    var unused = timer.scheduleWithFixedDelay(logged(task), periodMs, periodMs, MILLISECONDS);
  }

  /** A pool whose threads end when idle. */
  public static ThreadPoolExecutor pool(String name, int threads, int queued) {
    var pool =
        new ThreadPoolExecutor(
            threads, threads, 60, SECONDS, new LinkedBlockingQueue<>(queued), factory(name));
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  public static void join(Thread thread, Duration limit) {
    try {
      thread.join(Math.max(1, limit.toMillis()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Stops a pool, interrupting what is still running after the grace period. */
  public static void drain(ExecutorService pool, Duration grace) {
    pool.shutdown();
    try {
      if (!pool.awaitTermination(grace.toMillis(), MILLISECONDS)) {
        pool.shutdownNow();
        pool.awaitTermination(1, SECONDS);
      }
    } catch (InterruptedException e) {
      pool.shutdownNow();
      Thread.currentThread().interrupt();
    }
  }

  private static Runnable logged(Runnable task) {
    return () -> {
      try {
        task.run();
      } catch (RuntimeException e) {
        log.warn("A timed task failed", e);
      }
    };
  }
}
