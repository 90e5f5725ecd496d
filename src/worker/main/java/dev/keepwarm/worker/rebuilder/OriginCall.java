package dev.keepwarm.worker.rebuilder;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.LoadChain;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.redis.Claim;
import dev.keepwarm.internal.redis.GuardedLoad;
import dev.keepwarm.internal.redis.Lease;
import dev.keepwarm.internal.redis.Loaded;
import dev.keepwarm.internal.redis.OriginSlots;
import dev.keepwarm.worker.origin.OriginException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One call to an origin, for those of some jobs' keys that can be locked. */
final class OriginCall {
  /** What an origin's calls share. */
  record Context(Breakers breakers, OriginSlots slots, Answers answers, Consumer<Job> requeue) {}

  private final Context origin;
  private final RebuiltCache cache;
  private final List<Job> jobs;
  private final boolean suspect;
  private final Map<String, Job> locked = new HashMap<>();
  private final List<Lease> leases = new ArrayList<>();

  OriginCall(Context origin, List<Job> jobs) {
    this.origin = origin;
    this.jobs = jobs;
    cache = jobs.get(0).cache();
    suspect = jobs.get(0).suspect();
  }

  /** Returns when the origin has answered, with whether it did. The writes and results follow. */
  boolean run() {
    lock();
    if (leases.isEmpty()) {
      return false;
    }
    if (!origin.breakers().tryAcquire(suspect)) {
      leases.forEach(
          lease ->
              origin
                  .answers()
                  .refuse(
                      job(lease.key()),
                      lease,
                      origin.breakers().refusal(),
                      origin.breakers().remainingMs(suspect)));
      return false;
    }
    long startedAt = System.nanoTime();
    Throwable failure =
        new LoadChain(cache.store, locked.keySet(), true, null)
            .<@Nullable Throwable>during(
                () ->
                    GuardedLoad.run(
                        cache.store,
                        leases,
                        cache.fetcher.source(),
                        (key, cause) ->
                            splits(cause)
                                ? 0
                                : Math.max(retryAfterMs(cause), job(key).request().backoffMs())));
    cache.called(System.nanoTime() - startedAt, failure == null);
    if (failure == null || (failure instanceof OriginException known && known.keyOnly())) {
      origin.breakers().answered();
    } else {
      origin.breakers().failed(suspect, Text.of(failure));
      if (retryAfterMs(failure) > 0) {
        // Before this call's slot is freed, so that no other starts in between.
        origin.slots().pause(retryAfterMs(failure)).exceptionally(down -> null).join();
      }
    }
    leases.forEach(
        lease ->
            Futures.detach(
                lease
                    .outcome()
                    .thenAccept(loaded -> end(job(lease.key()), loaded, failure != null))));
    return failure == null;
  }

  private void lock() {
    long askedAt = System.currentTimeMillis();
    List<CompletableFuture<Claim>> claims =
        jobs.stream().map(job -> cache.store.claim(job.request().key(), job.due())).toList();
    for (int i = 0; i < jobs.size(); i++) {
      Job job = jobs.get(i);
      try {
        Claim claim = claims.get(i).join();
        if (claim instanceof Claim.Acquired acquired) {
          locked.put(job.request().key(), job);
          leases.add(acquired.lease());
        } else {
          origin.answers().declined(job, claim, null, askedAt);
        }
      } catch (CompletionException e) {
        origin.answers().declined(job, null, e, askedAt);
      }
    }
  }

  private void end(Job job, Loaded loaded, boolean callFailed) {
    if (loaded instanceof Loaded.Answered answered) {
      origin.answers().answered(job, answered);
    } else if (!(loaded instanceof Loaded.Failed failed)) {
      origin.answers().shed(job, "the load was interrupted");
    } else if (callFailed && splits(failed.cause())) {
      origin.requeue().accept(job.split(leases.size(), System.currentTimeMillis()));
    } else {
      origin.answers().failed(job, failed);
    }
  }

  /** Any one key of a failed batch may be the cause, unless the origin asked for a pause. */
  private boolean splits(Throwable cause) {
    return leases.size() > 1 && retryAfterMs(cause) == 0;
  }

  private static long retryAfterMs(Throwable cause) {
    return cause instanceof OriginException known ? known.retryAfterMs() : 0;
  }

  private Job job(String key) {
    return requireNonNull(locked.get(key));
  }
}
