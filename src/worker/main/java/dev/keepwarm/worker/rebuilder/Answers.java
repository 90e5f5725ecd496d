package dev.keepwarm.worker.rebuilder;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Namespace;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.Throttle;
import dev.keepwarm.internal.redis.Claim;
import dev.keepwarm.internal.redis.Lease;
import dev.keepwarm.internal.redis.Loaded;
import dev.keepwarm.worker.kafka.Outbox;
import dev.keepwarm.worker.origin.OriginException;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ends jobs: publishes each one's result, and only then lets its offset be committed. */
final class Answers {
  private static final Logger log = LoggerFactory.getLogger(Answers.class);

  private final Outbox outbox;
  private final String topic;
  private final Throttle warnings = new Throttle();

  Answers(Outbox outbox, Namespace namespace) {
    this.outbox = outbox;
    topic = namespace.rebuildResults();
  }

  void shed(Job job, String reason) {
    send(
        job,
        RebuildResult.unsettled(
            job.request(), Outcome.SHED, System.currentTimeMillis(), null, reason));
  }

  /** Answers with what Redis said instead of "go ahead". */
  void declined(Job job, @Nullable Claim claim, @Nullable Throwable error, long askedAt) {
    RebuildRequest request = job.request();
    if (error != null) {
      shed(job, Text.of(error));
    } else if (claim instanceof Claim.Present present) {
      send(
          job,
          RebuildResult.settled(
              request, Outcome.FRESH, askedAt, present.ttl(), present.expiresAt(), null));
    } else if (claim instanceof Claim.Absent absent) {
      send(
          job,
          RebuildResult.settled(
              request, Outcome.ABSENT, askedAt, absent.ttl(), absent.expiresAt(), null));
    } else {
      send(job, RebuildResult.unsettled(request, Outcome.LOCKED, askedAt, null, null));
    }
  }

  void answered(Job job, Loaded.Answered load) {
    long at = System.currentTimeMillis() - NANOSECONDS.toMillis(System.nanoTime() - load.asOf());
    send(
        job,
        switch (load.write()) {
          case STORED ->
              RebuildResult.settled(
                  job.request(),
                  load.value() == null ? Outcome.ABSENT : Outcome.REBUILT,
                  at,
                  load.ttl(),
                  load.expiresAt(),
                  load.loadMs());
          case REFUSED ->
              RebuildResult.unsettled(job.request(), Outcome.SUPERSEDED, at, load.loadMs(), null);
          case FAILED ->
              RebuildResult.failed(
                  job.request(),
                  System.currentTimeMillis(),
                  load.loadMs(),
                  0,
                  false,
                  "Redis did not take the write");
        });
  }

  void failed(Job job, Loaded.Failed load) {
    String error = Text.of(load.cause());
    if (warnings.allow()) {
      log.warn("A load for cache {} failed, and will be retried: {}", job.request().cache(), error);
    }
    long retryAfterMs = load.cause() instanceof OriginException known ? known.retryAfterMs() : 0;
    send(
        job,
        RebuildResult.failed(
            job.request(),
            System.currentTimeMillis(),
            load.loadMs(),
            retryAfterMs,
            retryAfterMs == 0 || job.suspect(),
            error));
  }

  /**
   * Fails a key without a load, and on record in Redis, so that its readers need not wait to hear
   * it.
   */
  void refuse(Job job, Lease lease, String reason, long retryAfterMs) {
    lease.fail(
        OriginException.ofOrigin(reason, retryAfterMs),
        0,
        Math.max(1, Math.max(retryAfterMs, job.request().backoffMs())));
    send(
        job,
        RebuildResult.failed(
            job.request(), System.currentTimeMillis(), null, retryAfterMs, job.suspect(), reason));
  }

  void refuse(Job job, String reason, long retryAfterMs) {
    long askedAt = System.currentTimeMillis();
    Futures.detach(
        job.cache()
            .store
            .claim(job.request().key(), job.due())
            .whenComplete(
                (claim, error) -> {
                  if (claim instanceof Claim.Acquired acquired) {
                    refuse(job, acquired.lease(), reason, retryAfterMs);
                  } else {
                    declined(job, claim, error, askedAt);
                  }
                }));
  }

  /** A result that is lost is asked for again by the planner. */
  private void send(Job job, RebuildResult result) {
    job.cache().answered(job.request(), result);
    Futures.detach(
        outbox
            .send(topic, result.id(), result)
            .whenComplete((sent, error) -> job.place().finish()));
  }
}
