package dev.keepwarm.core.model;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/** A clock that also runs tasks later, one at a time. What a task throws is logged. */
public interface Scheduler extends Clock {
  /** A task that has yet to run. */
  interface Alarm {
    void cancel();
  }

  Alarm after(Duration delay, Runnable task);

  /**
   * Runs a task again and again, with at most this pause in between, whatever it throws, until the
   * result is cancelled.
   */
  default Alarm every(Duration pause, Runnable task) {
    AtomicBoolean cancelled = new AtomicBoolean();
    after(
        pause,
        new Runnable() {
          @Override
          public void run() {
            if (!cancelled.get()) {
              try {
                task.run();
              } finally {
                after(untilNextTurn(pause), this);
              }
            }
          }
        });
    return () -> cancelled.set(true);
  }

  /** The pause itself, or less where that lets several tasks wake together. */
  default Duration untilNextTurn(Duration pause) {
    return pause;
  }
}
