package dev.keepwarm.core.model;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Threads;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;

/** A scheduler with one thread of its own. Once closed, it drops its tasks. */
public final class ThreadScheduler implements Scheduler, AutoCloseable {
  private static final List<Long> BEATS_NANOS =
      List.of(MILLISECONDS.toNanos(500), MILLISECONDS.toNanos(250));

  /** It differs between processes, so that a fleet's tasks do not fall together. */
  private static final long FIRST_BEAT = Clock.SYSTEM.nanos();

  private final Clock clock;
  private final String taskName;
  private final ScheduledThreadPoolExecutor thread;

  public ThreadScheduler(String name, Clock clock) {
    this.clock = clock;
    taskName = "A task of the " + name + " thread";
    thread =
        new ScheduledThreadPoolExecutor(
            1, Threads.factory(name), new ThreadPoolExecutor.DiscardPolicy());
    thread.setRemoveOnCancelPolicy(true);
  }

  @Override
  public long nanos() {
    return clock.nanos();
  }

  @Override
  public long millis() {
    return clock.millis();
  }

  @Override
  public Alarm after(Duration delay, Runnable task) {
    ScheduledFuture<?> scheduled =
        thread.schedule(Failures.reported(taskName, task), delay.toNanos(), NANOSECONDS);
    return () -> scheduled.cancel(false);
  }

  /**
   * Waking costs an idle process more than most of its tasks do. So those whose pause is some whole
   * beats run on the process's beat, where they also share their round trips.
   */
  @Override
  public Duration untilNextTurn(Duration pause) {
    return onTheBeat(pause, Clock.SYSTEM.nanos() - FIRST_BEAT);
  }

  static Duration onTheBeat(Duration pause, long nanosSinceFirstBeat) {
    for (long beat : BEATS_NANOS) {
      if (pause.toNanos() >= beat && pause.toNanos() % beat == 0) {
        return pause.minusNanos(nanosSinceFirstBeat % beat);
      }
    }
    return pause;
  }

  public boolean isClosed() {
    return thread.isShutdown();
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
