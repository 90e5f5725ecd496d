package dev.keepwarm.feed;

import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Scheduler;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Repeats one cache's steps in Redis until they succeed, or its reader stops. */
final class Attempts {
  private static final Logger log = LoggerFactory.getLogger(Attempts.class);
  static final Duration RETRY = ofSeconds(1);

  final Scheduler scheduler;
  private final String cache;
  private final Throttle warnings = new Throttle();
  private volatile @Nullable Long failedAt;
  private volatile boolean stopped;

  Attempts(String cache, Scheduler scheduler) {
    this.cache = cache;
    this.scheduler = scheduler;
  }

  /** It never completes if the reader stops first. */
  <T> CompletableFuture<T> untilDone(Supplier<CompletableFuture<T>> step) {
    CompletableFuture<T> done = new CompletableFuture<>();
    attempt(step, done);
    return done;
  }

  private <T> void attempt(Supplier<CompletableFuture<T>> step, CompletableFuture<T> done) {
    Futures.whenDone(
        completedFuture(step).thenCompose(Supplier::get),
        (result, error) -> {
          if (error == null) {
            done.complete(result);
          } else {
            failed(error, () -> attempt(step, done));
          }
        });
  }

  void failed(Throwable error, Runnable again) {
    failedAt = scheduler.nanos();
    if (!stopped) {
      if (warnings.allow()) {
        log.warn(
            "Invalidations of cache {} are not confirmed, and will be retried: {}",
            cache,
            Text.of(error));
      }
      scheduler.after(RETRY, again);
    }
  }

  boolean areFailing() {
    Long last = failedAt;
    return last != null && scheduler.millisSince(last) < 3 * RETRY.toMillis();
  }

  void stop() {
    stopped = true;
  }
}
