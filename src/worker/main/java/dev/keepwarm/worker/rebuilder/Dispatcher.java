package dev.keepwarm.worker.rebuilder;

import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.redis.OriginSlots;
import dev.keepwarm.worker.config.OriginConfig;
import io.lettuce.core.RedisException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Starts an origin's calls. It chooses the keys only once it holds a slot, so the choice is never
 * out of date.
 */
final class Dispatcher {
  private static final long PATIENCE_MS = 100;

  /** Also how late another worker's Retry-After can be noticed. */
  private static final long REUSE_MS = 100;

  private final OriginConfig config;
  private final Backlog backlog;
  private final OriginCall.Context origin;
  private final ExecutorService pool;
  private final Semaphore threads;

  /** Keys that hang may take half of the slots, and no more. */
  private final Semaphore suspects;

  private volatile boolean stopping;
  private @Nullable Thread thread;

  Dispatcher(OriginConfig config, Backlog backlog, OriginCall.Context origin) {
    this.config = config;
    this.backlog = backlog;
    this.origin = origin;
    int concurrency = config.limits().maxConcurrency();
    pool = Threads.pool("load-" + config.name(), concurrency, concurrency);
    threads = new Semaphore(concurrency);
    suspects = new Semaphore(Math.max(1, concurrency / 2));
  }

  void start(Consumer<Throwable> died) {
    thread =
        Threads.start(
            "dispatch-" + config.name(),
            () -> {
              try {
                while (!stopping) {
                  step();
                }
              } catch (Throwable e) {
                if (!stopping) {
                  died.accept(e);
                }
              }
            });
  }

  private void step() throws InterruptedException {
    boolean ready = backlog.awaitReady(PATIENCE_MS, this::admitsSuspects);
    if (origin.breakers().isOpen()) {
      for (boolean suspect : List.of(false, true)) {
        long remainingMs = origin.breakers().remainingMs(suspect);
        if (remainingMs > 0) {
          refuse(job -> job.suspect() == suspect, origin.breakers().refusal(), remainingMs);
        }
      }
      ready = backlog.awaitReady(1, this::admitsSuspects);
    }
    if (!ready || !threads.tryAcquire(PATIENCE_MS, MILLISECONDS)) {
      return;
    }
    boolean started = false;
    try {
      OriginSlots.Slot slot =
          origin
              .slots()
              .take(config.limits(), System.nanoTime() + MILLISECONDS.toNanos(5 * PATIENCE_MS));
      started = slot != null && call(slot);
    } catch (OriginSlots.PausedException e) {
      refuse(job -> true, Text.of(e), e.remainingMs());
    } catch (RedisException e) {
      backlog.removeIf(job -> true).forEach(job -> origin.answers().shed(job, Text.of(e)));
    } finally {
      if (!started) {
        threads.release();
      }
    }
  }

  private boolean admitsSuspects() {
    return suspects.availablePermits() > 0;
  }

  private void refuse(Predicate<Job> which, String reason, long retryAfterMs) {
    backlog.removeIf(which).forEach(job -> origin.answers().refuse(job, reason, retryAfterMs));
  }

  private boolean call(OriginSlots.Slot slot) {
    List<Job> jobs = backlog.take(System.currentTimeMillis(), admitsSuspects());
    if (jobs.isEmpty()) {
      slot.close();
      return false;
    }
    boolean suspect = jobs.get(0).suspect() && suspects.tryAcquire();
    pool.execute(
        () -> {
          try (slot) {
            callWhileFresh(jobs);
          } finally {
            threads.release();
            if (suspect) {
              suspects.release();
              backlog.wake();
            }
          }
        });
    return true;
  }

  /**
   * Asking Redis for a slot takes a tenth of a fast load's time, so a new slot serves several
   * calls. A rate limit needs each to be booked.
   */
  private void callWhileFresh(List<Job> first) {
    long until = System.nanoTime() + MILLISECONDS.toNanos(REUSE_MS);
    List<Job> jobs = first;
    while (!jobs.isEmpty()
        && new OriginCall(origin, jobs).run()
        && config.limits().maxLoadsPerSecond() == 0
        && System.nanoTime() - until < 0
        && !stopping
        && !origin.slots().hasPaused()) {
      // Not past a suspect: only the dispatcher admits those.
      jobs = backlog.takeUnlessSuspect(System.currentTimeMillis(), admitsSuspects());
    }
  }

  void stop() {
    stopping = true;
    if (thread != null) {
      thread.interrupt();
      Threads.join(thread, ofSeconds(3));
    }
  }

  /** Lets the running calls land, which they do within the origin's timeout. */
  void drain(Duration limit) {
    Threads.drain(pool, limit);
  }
}
