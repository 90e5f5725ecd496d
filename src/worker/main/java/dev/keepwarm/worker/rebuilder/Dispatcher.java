package dev.keepwarm.worker.rebuilder;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.load.LoadPipeline;
import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.OriginSlots;
import dev.keepwarm.core.store.Slot;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.limit.AdaptiveLimit;
import dev.keepwarm.worker.origin.OriginException;
import dev.keepwarm.worker.records.Problem;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Asks for as many slots as the backlog has calls ready, and chooses each call's keys when its slot
 * comes. It has no thread: it acts whenever a job arrives, a call starts or ends, or a batch is
 * due.
 */
final class Dispatcher {
  /** It then asks again, so under a low rate limit no start is booked further ahead than this. */
  private static final long SLOT_PATIENCE_NANOS = MILLISECONDS.toNanos(500);

  private final OriginLimits limits;
  private final Scheduler scheduler;
  private final LoadPipeline pipeline;
  private final Backlog backlog;
  private final RebuildCall.Context origin;

  @GuardedBy("this")
  private int slotsAskedFor;

  /** Keys whose last load failed may hang again, so they get half of the slots and no more. */
  @GuardedBy("this")
  private int runningSuspects;

  @GuardedBy("this")
  private long wakeAt = Long.MAX_VALUE;

  private volatile boolean stopped;

  Dispatcher(
      OriginConfig config,
      Scheduler scheduler,
      LoadPipeline pipeline,
      OriginSlots slots,
      AdaptiveLimit limit,
      Backlog backlog,
      ResultPublisher results) {
    limits = config.limits();
    this.scheduler = scheduler;
    this.pipeline = pipeline;
    this.backlog = backlog;
    origin =
        new RebuildCall.Context(
            scheduler, new Breakers(config, scheduler), slots, limit, results, this::enqueue);
  }

  void enqueue(Job job) {
    Job replaced = job.place().isRevoked() ? null : backlog.add(job, scheduler.millis());
    if (replaced != null) {
      replaced.place().finish();
    }
    dispatch();
  }

  boolean isBreakerOpen() {
    return origin.breakers().isOpen();
  }

  Optional<Problem> problem() {
    return origin.breakers().problem();
  }

  /** Starts no further calls. */
  void stop() {
    stopped = true;
  }

  private void dispatch() {
    if (stopped) {
      return;
    }
    for (boolean suspect : List.of(false, true)) {
      if (origin.breakers().remainingMs(suspect) > 0) {
        refuse(backlog.removeAll(suspect), origin.breakers().refusal(suspect));
      }
    }
    for (int wanted = slotsWanted(origin.limit().inForce().slots()); wanted > 0; wanted--) {
      AtomicReference<@Nullable RebuildCall> call = new AtomicReference<>();
      CompletableFuture<Slot> slot =
          origin.limit().take(limits, scheduler.nanos() + SLOT_PATIENCE_NANOS);
      Futures.whenDone(
          pipeline.run(
              slot,
              () -> {
                call.set(choose());
                return call.get();
              }),
          (done, error) -> {
            if (slot.isCompletedExceptionally()) {
              onNoSlot(requireNonNull(error));
            } else {
              onEnd(call.get(), error);
            }
          });
    }
  }

  private synchronized int roomForSuspects(int limit) {
    return Math.max(0, Math.max(1, limit / 2) - runningSuspects);
  }

  private synchronized int slotsWanted(int limit) {
    long now = scheduler.millis();
    long readyAt = backlog.nextReadyAt(now);
    if (readyAt < wakeAt) {
      wakeAt = readyAt;
      scheduler.after(ofMillis(readyAt - now), this::wake);
    }
    int wanted =
        Math.max(
            0,
            Math.min(limits.maxConcurrency(), backlog.readyCalls(now, roomForSuspects(limit)))
                - slotsAskedFor);
    slotsAskedFor += wanted;
    return wanted;
  }

  private void wake() {
    synchronized (this) {
      wakeAt = Long.MAX_VALUE;
    }
    dispatch();
  }

  private @Nullable RebuildCall choose() {
    List<Job> jobs;
    int limit = origin.limit().inForce().slots();
    synchronized (this) {
      slotsAskedFor--;
      jobs = stopped ? List.of() : backlog.take(scheduler.millis(), roomForSuspects(limit) > 0);
      if (jobs.isEmpty()) {
        return null;
      }
      runningSuspects += jobs.get(0).suspect() ? 1 : 0;
    }
    dispatch();
    return new RebuildCall(origin, jobs, null);
  }

  private void onEnd(@Nullable RebuildCall call, @Nullable Throwable error) {
    if (error != null) {
      Failures.report("A rebuild", error);
    }
    if (call != null && call.isSuspect()) {
      synchronized (this) {
        runningSuspects--;
      }
    }
    dispatch();
  }

  private void onNoSlot(Throwable cause) {
    synchronized (this) {
      slotsAskedFor--;
    }
    if (!(cause instanceof OriginSlots.NoSlotException none)) {
      backlog.removeIf(job -> true).forEach(job -> origin.results().shed(job, Text.of(cause)));
    } else if (none.pausedMs() > 0) {
      refuse(
          backlog.removeIf(job -> true), OriginException.ofOrigin(Text.of(none), none.pausedMs()));
    }
    dispatch();
  }

  private void refuse(List<Job> jobs, OriginException reason) {
    jobs.forEach(
        job ->
            Futures.detach(
                pipeline.run(
                    completedFuture(Slot.NONE),
                    () -> new RebuildCall(origin, List.of(job), reason))));
  }
}
