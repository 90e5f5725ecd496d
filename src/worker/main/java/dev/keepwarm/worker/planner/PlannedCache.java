package dev.keepwarm.worker.planner;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.policy.Policy;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.Tally;
import dev.keepwarm.worker.records.WorkerStatus;
import dev.keepwarm.worker.registry.CacheRuntime;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One cache's policy and meters, shared by this worker's tasks. */
final class PlannedCache {
  private static final Logger log = LoggerFactory.getLogger(PlannedCache.class);

  final CacheRuntime runtime;
  final CacheConfig config;
  final String placement;
  final String requestTopic;
  final Policy policy;
  final RequestBudget budget;
  final AtomicInteger tracked = new AtomicInteger();
  final AtomicInteger inDemand = new AtomicInteger();
  final Counter events;
  final Counter reads;
  final Counter rebuildsRead;
  final Counter rebuildsUnread;
  final Counter evictions;
  final Gain gain;
  final Changes changes;

  /** The time between sweeps; zero unless the cache is watched. */
  final long sweepMs;

  private final Predicate<CacheConfig> paused;
  private final Function<CacheRuntime, WorkerStatus.@Nullable Renewal> renewal;
  private final @Nullable Observer observer;
  private final Counter requests;
  private final DistributionSummary scores;
  private final AtomicBoolean warnedOfLead = new AtomicBoolean();

  PlannedCache(
      CacheRuntime runtime, RequestBudget budget, Planner.Setup setup, MeterRegistry meters) {
    this.budget = budget;
    paused = setup.paused();
    renewal = setup.renewal();
    this.runtime = runtime;
    config = runtime.config;
    placement = config.placement();
    requestTopic = runtime.server.share().namespace().rebuildRequests(config.origin().name());
    budget.allowFor(
        config.origin().limits().maxConcurrency()
            * (runtime.fetcher.bulk() ? config.get(WorkerSettings.BATCH_SIZE) : 1));
    policy =
        new Policy(
            config.lifetime(),
            config.get(Settings.MIN_READS_PER_TTL),
            runtime.fetcher.bulk() ? config.get(WorkerSettings.BATCH_WAIT).toMillis() : 0,
            config.renewForMs(),
            () -> setup.room().applyAsDouble(runtime));
    observer = config.isObserved() ? new Observer(config, policy, meters) : null;
    gain = new Gain(config, policy, meters);
    changes = new Changes(config.name(), meters);
    sweepMs = config.isWatched() ? config.sweepMs() : 0;
    Tags tags = Tags.of("cache", config.name());
    meters.gauge("keepwarm.keys.tracked", tags, tracked);
    meters.gauge("keepwarm.keys.in.demand", tags, inDemand);
    events = Counter.builder("keepwarm.events").tags(tags).register(meters);
    reads = Counter.builder("keepwarm.reported.reads").tags(tags).register(meters);
    requests = Counter.builder("keepwarm.requests").tags(tags).register(meters);
    evictions = Counter.builder("keepwarm.keys.evicted").tags(tags).register(meters);
    rebuildsRead =
        Counter.builder("keepwarm.rebuilt.values").tags(tags.and("read", "true")).register(meters);
    rebuildsUnread =
        Counter.builder("keepwarm.rebuilt.values").tags(tags.and("read", "false")).register(meters);
    scores =
        DistributionSummary.builder("keepwarm.xfetch.score")
            .tags(tags)
            .serviceLevelObjectives(0.001, 0.01, 0.1, 0.5, 0.9, 0.99)
            .register(meters);
    runtime.tallies.add(this::tallies);
  }

  boolean isPaused() {
    return paused.test(config);
  }

  void onEvent(TrackedKey key, TimedEvent timed, long now) {
    RecentRate.count(key, timed.event().count(), timed.at());
    if (observer == null) {
      gain.onEvent(key, timed.event(), timed.at());
    }
    policy.onEvent(
        key,
        observer == null ? timed.event() : observer.play(key, timed.event(), timed.at()),
        timed.at(),
        now);
  }

  WorkerStatus.CacheStatus status(
      List<WorkerStatus.HotKey> hottest, int demanded, int notWarm, int failing) {
    return new WorkerStatus.CacheStatus(
        config.name(),
        isPaused(),
        tracked.get(),
        demanded,
        (long) rebuildsRead.count(),
        (long) rebuildsUnread.count(),
        observer == null ? null : observer.status(),
        hottest,
        new WorkerStatus.Details(
            config.team().isMain() ? null : config.team().file(),
            config.team().owner(),
            config.redis().isMain() ? null : config.redis().name(),
            config.origin().name(),
            config.lifetime().ttl(),
            config.isWatched(),
            notWarm,
            failing,
            config.invalidatedWithinMs() > 0 ? changes.examples() : null,
            config.isRenewed() ? renewal.apply(runtime) : null));
  }

  Map<Tally, Long> tallies() {
    if (observer != null) {
      WorkerStatus.Observed observed = observer.status();
      return Map.of(
          Tally.OBSERVED_WAITS_SAVED,
          observed.waitsSaved(),
          Tally.OBSERVED_LOADS_ADDED,
          observed.loadsAdded(),
          Tally.OBSERVED_LOADS_SAVED,
          observed.loadsSavedVsCacheAside());
    }
    return Map.of(
        Tally.WAITS_SAVED,
        gain.waitsSaved(),
        Tally.LOADS_ADDED,
        gain.loadsAdded(),
        Tally.LOADS_SAVED,
        gain.loadsSaved(),
        Tally.LOADS_SAVED_BY_RENEWAL,
        gain.loadsSavedByRenewal(),
        Tally.REBUILDS_READ,
        (long) rebuildsRead.count(),
        Tally.REBUILDS_UNREAD,
        (long) rebuildsUnread.count(),
        Tally.COMPARED,
        (long) (changes.same.count() + changes.changed.count()),
        Tally.CHANGED,
        (long) changes.changed.count(),
        Tally.MISSED_INVALIDATIONS,
        (long) changes.missed.count());
  }

  /** The request that is due; null if the cache is only observed, where it is answered at once. */
  @Nullable RebuildRequest request(TrackedKey state, long now) {
    RebuildRequest request = policy.request(KeyId.parse(state.id), state, now);
    if (observer != null) {
      policy.onResult(state, observer.answer(state, request, now), now);
      return null;
    }
    requests.increment();
    if (request.expiresAt() > 0) {
      scores.record(policy.score(state, now));
      if (policy.lead(state, now) >= config.lifetime().ttl() && !warnedOfLead.getAndSet(true)) {
        log.warn(
            "Cache {} is rebuilt back to back: a load of {} leaves no room in a ttl of {}. Raise the ttl, or set staleWhileRevalidate",
            config.name(),
            Text.ofMillis((long) policy.loadMs(state)),
            Text.ofMillis(config.lifetime().ttl()));
      }
    }
    return request;
  }
}
