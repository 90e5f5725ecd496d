package dev.keepwarm.worker.rebuilder;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.load.LoadPipeline;
import dev.keepwarm.core.load.Loaded;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.Claim;
import dev.keepwarm.core.store.OriginSlots;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.limit.AdaptiveLimit;
import dev.keepwarm.worker.limit.Limit;
import dev.keepwarm.worker.limit.LimitBoard;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import dev.keepwarm.worker.records.WorkerStatus;
import dev.keepwarm.worker.renewal.CacheRenewal;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Takes one origin's requests. What needs no load is answered at once, and the rest joins the
 * backlog, from which it is loaded or shed. Requests come from the consumer's thread, and from the
 * gateway's.
 */
final class Requests {
  static final int MAX_UNFINISHED = 20_000;

  static final String HELD = "the cache is paused, changed or only observed";
  static final String NO_ROOM = "the origin had no room before the deadline";

  private static final long SWEEP_MS = 250;

  /**
   * When it is full and this far behind, it makes room for any hotter keys that are still unread.
   */
  private static final long BEHIND_MS = 1_000;

  /** The planner has long since asked again, so a request this late needs no answer. */
  private static final long FORGOTTEN_MS = 60_000;

  /** What every origin's requests in one worker share. */
  record Context(
      Scheduler scheduler,
      LoadPipeline pipeline,
      Function<RebuildResult, CompletableFuture<?>> resultsTopic,
      Predicate<CacheConfig> paused,
      MeterRegistry meters) {}

  final Offsets offsets;
  private final Context worker;
  private final String origin;
  private final int maxConcurrency;
  private final OriginSlots slots;
  private final AdaptiveLimit limit;
  private final Function<String, @Nullable RebuiltCache> caches;
  private final Backlog backlog = new Backlog();
  private final ResultPublisher results;
  private final Dispatcher dispatcher;
  private final Counter unusable;
  private volatile boolean retired;
  private volatile long sweptAt;
  private volatile long newestRequestAt;

  Requests(
      Context worker,
      OriginConfig config,
      OriginSlots slots,
      LimitBoard board,
      Offsets offsets,
      Function<String, @Nullable RebuiltCache> caches) {
    this.offsets = offsets;
    this.worker = worker;
    this.slots = slots;
    this.caches = caches;
    origin = config.name();
    maxConcurrency = config.limits().maxConcurrency();
    results = new ResultPublisher(worker.resultsTopic(), worker.scheduler());
    limit = new AdaptiveLimit(config.limits(), slots, board, worker.scheduler(), worker.meters());
    dispatcher =
        new Dispatcher(
            config, worker.scheduler(), worker.pipeline(), slots, limit, backlog, results);
    Tags tags = Tags.of("origin", origin);
    MeterRegistry meters = worker.meters();
    meters.gauge("keepwarm.origin.slots.held", tags, slots, OriginSlots::held);
    meters.gauge("keepwarm.origin.slots.limit", tags, limit, same -> same.inForce().slots());
    meters.gauge(
        "keepwarm.origin.slots.ceiling", tags, config, same -> same.limits().maxConcurrency());
    meters.gauge(
        "keepwarm.origin.breaker.open", tags, dispatcher, same -> same.isBreakerOpen() ? 1 : 0);
    meters.gauge("keepwarm.origin.backlog", tags, backlog, Backlog::size);
    unusable = Counter.builder("keepwarm.requests.dropped").tags(tags).register(meters);
  }

  /** Takes a record's request, which is null if it could not be read. */
  void accept(@Nullable RebuildRequest request, Offsets.Place place) {
    long now = worker.scheduler().millis();
    RebuiltCache cache = request == null ? null : caches.apply(request.cache());
    if (request == null
        || cache == null
        || !cache.config.origin().name().equals(origin)
        || !cache.config.keys().accepts(request.key())
        || request.deadline() < now - FORGOTTEN_MS) {
      unusable.increment();
      place.finish();
      return;
    }
    newestRequestAt = request.at();
    Job job = Job.of(request, cache, place);
    if (request.deadline() < now || isHeld(job)) {
      results.shed(job, isHeld(job) ? HELD : "the request came after its deadline");
      return;
    }
    if (request.idleMs() == null) {
      cache.guard.probes.consider(request.key(), request.rate());
    }
    if (cache.renewal == null) {
      loadIfDue(job);
      return;
    }
    CacheRenewal.Renew likely = cache.guard.allowsRenewal() ? cache.renewal.presume(request) : null;
    if (likely == null) {
      examine(job);
    } else {
      results.renew(job, likely.value(), likely.rightAt(), this::examine);
    }
  }

  /** Takes a job that did not come through Kafka, and that no renewal can stand in for. */
  void acceptProbe(Job job) {
    loadIfDue(job.asProbe());
  }

  private void examine(Job job) {
    Futures.whenDone(
        requireNonNull(job.cache().renewal)
            .stepFor(job.request(), job.cache().guard.allowsRenewal()),
        (step, error) -> {
          if (step == null) {
            results.publish(job, new Loaded.Unreachable(requireNonNull(error)));
          } else {
            take(job.taking(step));
          }
        });
  }

  private void take(Job job) {
    if (job.step() instanceof CacheRenewal.Renew renew) {
      results.renew(job, renew.value(), renew.rightAt(), this::loadUnproven);
    } else if (job.step() instanceof CacheRenewal.Wait) {
      results.publish(job, new Loaded.Declined(new Claim.Locked(), worker.scheduler().nanos()));
    } else if (job.step() instanceof CacheRenewal.Load load && load.onlyIfHeld()) {
      Futures.whenDone(
          job.cache().store.ttlOf(job.request().key()),
          (ttl, error) -> {
            if (ttl != null && ttl == -2) {
              loadIfDue(job.taking(new CacheRenewal.Lapse()));
            } else {
              loadIfDue(job);
            }
          });
    } else {
      loadIfDue(job);
    }
  }

  /** Its value was touched just before it would have been renewed. */
  private void loadUnproven(Job job) {
    take(job.taking(new CacheRenewal.Load(job.request().idleMs() != null)));
  }

  private void loadIfDue(Job job) {
    long askedAt = worker.scheduler().nanos();
    Futures.whenDone(
        job.cache().store.look(job.request().key(), job.due()),
        (claim, error) -> {
          if (claim instanceof Claim.Vacant && retired) {
            results.shed(job, HELD);
          } else if (claim instanceof Claim.Vacant && job.step() instanceof CacheRenewal.Lapse) {
            results.lapse(job);
          } else if (claim instanceof Claim.Vacant) {
            dispatcher.enqueue(job);
          } else {
            results.publish(
                job,
                claim == null
                    ? new Loaded.Unreachable(requireNonNull(error))
                    : new Loaded.Declined(claim, askedAt));
          }
        });
  }

  boolean isFull() {
    return offsets.unfinished() >= MAX_UNFINISHED;
  }

  /** Sheds the jobs that are held, late, or in the way. */
  void sweep() {
    long now = worker.scheduler().millis();
    if (Math.abs(now - sweptAt) < SWEEP_MS) {
      return;
    }
    sweptAt = now;
    backlog.removeIf(this::isHeld).forEach(job -> results.shed(job, HELD));
    backlog.removeIf(job -> job.deadline() < now).forEach(job -> results.shed(job, NO_ROOM));
    if (isFull() && now - newestRequestAt > BEHIND_MS && backlog.size() > MAX_UNFINISHED / 2) {
      backlog
          .removeLeastReadQuarter()
          .forEach(job -> results.shed(job, "the backlog is full of keys that are read more"));
    }
  }

  private boolean isHeld(Job job) {
    return retired
        || !job.cache().equals(caches.apply(job.request().cache()))
        || job.cache().config.isObserved()
        || worker.paused().test(job.cache().config);
  }

  void forget(Collection<TopicPartition> partitions) {
    offsets.forget(partitions);
    backlog.removeIf(job -> job.place().isRevoked());
  }

  void stop() {
    dispatcher.stop();
  }

  /** Answers what it will never load, so that the planner asks again. */
  void retire() {
    retired = true;
    stop();
    backlog.removeIf(job -> true).forEach(job -> results.shed(job, HELD));
  }

  WorkerStatus.OriginStatus status() {
    Limit inForce = limit.inForce();
    return new WorkerStatus.OriginStatus(
        origin,
        slots.held(),
        backlog.size(),
        dispatcher.isBreakerOpen(),
        maxConcurrency,
        inForce.slots(),
        inForce.cause() == null ? null : inForce.reason());
  }

  List<Problem> problems(List<RebuiltCache> own) {
    long now = worker.scheduler().millis();
    return Stream.concat(
            own.stream().flatMap(cache -> cache.trouble.problems(now).stream()),
            dispatcher.problem().stream())
        .toList();
  }
}
