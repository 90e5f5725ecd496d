package dev.keepwarm.worker.rebuilder;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.load.Loaded;
import dev.keepwarm.core.load.OriginCall;
import dev.keepwarm.core.load.Source;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Claim;
import dev.keepwarm.core.store.Due;
import dev.keepwarm.core.store.OriginSlots;
import dev.keepwarm.worker.guard.CheckedCall;
import dev.keepwarm.worker.limit.AdaptiveLimit;
import dev.keepwarm.worker.limit.Ending;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.origin.OriginException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One call to an origin for some jobs of one cache, and what its outcomes mean for them. */
final class RebuildCall implements OriginCall {
  /** What an origin's calls share. */
  record Context(
      Clock clock,
      Breakers breakers,
      OriginSlots slots,
      AdaptiveLimit limit,
      ResultPublisher results,
      Consumer<Job> requeue) {}

  private final Context origin;
  private final RebuiltCache cache;
  private final Map<String, Job> jobs = new LinkedHashMap<>();
  private final boolean suspect;
  private final @Nullable OriginException refusal;
  private final AtomicInteger unsettled;
  private final LoadMemory.Reservation room;
  private final CheckedCall checked;
  private final @Nullable ProvenLoad proven;
  private final boolean isProbe;
  private volatile boolean begun;
  private volatile boolean held;
  private volatile AdaptiveLimit.Timing timing = AdaptiveLimit.Timing.NONE;

  /**
   * With a refusal the origin is not called. The keys are still locked, so that the failure goes on
   * record in Redis and their readers need not wait to hear of it.
   */
  RebuildCall(Context origin, List<Job> jobs, @Nullable OriginException refusal) {
    this.origin = origin;
    this.refusal = refusal;
    jobs.forEach(job -> this.jobs.put(job.request().key(), job));
    cache = jobs.get(0).cache();
    suspect = jobs.get(0).suspect();
    unsettled = new AtomicInteger(jobs.size());
    room = cache.roomFor(jobs.size());
    isProbe = jobs.get(0).probed();
    proven =
        cache.renewal == null
            ? null
            : new ProvenLoad(cache.renewal, cache.guard.fetcher, this.jobs, origin.clock());
    checked = cache.guard.begin();
  }

  boolean isSuspect() {
    return suspect;
  }

  @Override
  public CacheStore store() {
    return cache.store;
  }

  @Override
  public Source source() {
    return keys -> {
      Map<String, LoadedValue> values =
          proven == null ? load(keys) : proven.load(keys, checked, cache.index, room);
      long bytes = values.values().stream().mapToLong(value -> value.bytes().length).sum();
      cache.measured(bytes, keys.size());
      room.shrink(bytes);
      return values;
    };
  }

  private Map<String, LoadedValue> load(List<String> keys) throws Exception {
    var unused = cache.index.prepare(keys);
    return checked.load(keys, cache.guard.fetcher.source(), room);
  }

  @Override
  public Map<String, Due> keys() {
    Map<String, Due> keys = new LinkedHashMap<>();
    jobs.forEach((key, job) -> keys.put(key, job.due()));
    return keys;
  }

  @Override
  public CompletableFuture<@Nullable LoadedValue> approve(
      Claim.Acquired lock, @Nullable LoadedValue value) {
    return checked.approve(lock.key(), value, lock.expiry() == -2, job(lock.key()).want());
  }

  @Override
  public boolean skips(String key) {
    return proven != null && proven.skips(key);
  }

  @Override
  public long expectedMs() {
    return cache.typicalLoadMs();
  }

  @Override
  public @Nullable Exception refusal() {
    begun = true;
    OriginException hold = refusal != null || isProbe ? null : cache.guard.refusal();
    if (hold != null) {
      held = true;
      return hold;
    }
    if (refusal != null || !origin.breakers().tryAcquire(suspect)) {
      return requireNonNullElseGet(refusal, () -> origin.breakers().refusal(suspect));
    }
    // A bad key is slow by its own fault.
    timing = suspect ? AdaptiveLimit.Timing.NONE : origin.limit().begin();
    return null;
  }

  @Override
  public CompletableFuture<?> onReturn(@Nullable Throwable failure, long nanos) {
    if (failure instanceof LoadMemory.NoRoomException || checked.isRedisFailure(failure)) {
      origin.breakers().abandoned(suspect);
      return completedFuture(true);
    }
    cache.called(nanos, failure == null);
    if (failure == null || (failure instanceof OriginException known && known.keyOnly())) {
      timing.end(Ending.ANSWERED);
      origin.breakers().answered();
      return completedFuture(true);
    }
    timing.end(
        nanos >= cache.config.origin().timeout().toNanos() / 10 * 9
            ? Ending.TIMED_OUT
            : Ending.FAILED);
    origin.breakers().failed(suspect, Text.of(failure));
    long pauseMs = OriginException.retryAfterMs(failure);
    return pauseMs > 0 ? origin.slots().pause(pauseMs) : completedFuture(true);
  }

  @Override
  public long backoffMs(String key, Loaded.Failed failure) {
    return splits(failure) || failure.cause() instanceof LoadMemory.NoRoomException
        ? 0
        : Math.max(
            1,
            Math.max(
                OriginException.retryAfterMs(failure.cause()), job(key).request().backoffMs()));
  }

  @Override
  public void onOutcome(String key, Loaded outcome) {
    Job job = job(key);
    if (unsettled.decrementAndGet() == 0) {
      room.close();
      timing.end(Ending.UNTELLING);
    }
    if (proven != null && proven.settles(key, outcome, origin.results())) {
      return;
    }
    if (outcome instanceof Loaded.Failed failed
        && failed.cause() instanceof LoadMemory.NoRoomException full) {
      if (full.hasTooManyKeys()) {
        cache.overflowed(failed.suspects());
      }
      origin
          .requeue()
          .accept(
              job.inBatchOf(
                  Math.min(
                      cache.batchSize(),
                      full.hasTooManyKeys() ? (failed.suspects() + 1) / 2 : job.batchSize())));
    } else if (outcome instanceof Loaded.Failed failed && splits(failed)) {
      origin.requeue().accept(job.split(failed.suspects(), origin.clock().millis()));
    } else if (outcome instanceof Loaded.Cancelled && !begun) {
      origin.requeue().accept(job);
    } else {
      if (outcome instanceof Loaded.Cancelled && refusal == null && !held) {
        origin.breakers().abandoned(suspect);
      }
      origin.results().publish(job, outcome);
      if (outcome instanceof Loaded.Answered answered && answered.written() != null) {
        checked.wrote(key, answered.written(), job.want());
      }
    }
  }

  /** Any one key of a failed batch may be the cause, unless the origin asked for a pause. */
  private static boolean splits(Loaded.Failed failure) {
    return failure.suspects() > 1 && OriginException.retryAfterMs(failure.cause()) == 0;
  }

  private Job job(String key) {
    return requireNonNull(jobs.get(key));
  }
}
