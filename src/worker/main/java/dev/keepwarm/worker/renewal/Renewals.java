package dev.keepwarm.worker.renewal;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Invalidation;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.PostedHash;
import dev.keepwarm.feed.FeedProof;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.guard.Guards;
import dev.keepwarm.worker.invalidation.Invalidators;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.WorkerStatus;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.Running;
import dev.keepwarm.worker.registry.Runtimes;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A worker's renewed caches, which it keeps told of their feeds' proofs, their Redis's memory and
 * the fleet's audits.
 */
public final class Renewals {
  private static final Logger log = LoggerFactory.getLogger(Renewals.class);
  private static final Duration TICK = ofMillis(50);
  private static final long SURVEY_MS = 1_000;
  private static final Duration FAILED_FOR = ofDays(1);

  /** The key that failed an audit, and when. */
  record FailedAudit(String key, long at) {}

  private final MemoryWatch memory;
  private final Invalidators invalidators;
  private final Scheduler scheduler;
  private final Runtimes<CacheRuntime>.Part<Optional<CacheRenewal>> caches;
  private final PostedHash<FeedProof> proofs;
  private final PostedHash<FailedAudit> audits;

  /** By {@link CacheConfig#proofStamp}. Each worker remembers them, in case Redis does not. */
  private final Map<String, FailedAudit> failed = new ConcurrentHashMap<>();

  private final Map<CacheRuntime, CacheRenewal> renewed = new ConcurrentHashMap<>();
  private final AtomicBoolean reading = new AtomicBoolean();
  private long readAt;
  private long surveyedAt;

  public Renewals(Registry registry, Guards guards, MemoryWatch memory, Invalidators invalidators) {
    this.invalidators = invalidators;
    this.memory = memory;
    scheduler = registry.mainRedis().scheduler();
    proofs = FeedProof.board(registry.mainRedis().link(), registry.config().namespace());
    audits =
        new PostedHash<>(
            registry.mainRedis().link(),
            registry.config().namespace().auditsKey(),
            FailedAudit.class,
            FAILED_FOR);
    readAt = scheduler.nanos() - MILLISECONDS.toNanos(SURVEY_MS);
    surveyedAt = readAt;
    caches =
        registry.caches.attach(
            cache -> {
              if (!cache.config.isRenewed()) {
                return Optional.empty();
              }
              CacheRenewal renewal =
                  new CacheRenewal(
                      cache.config, guards.storeOf(cache).known(), scheduler, registry.meters);
              renewed.put(cache, renewal);
              return Optional.of(renewal);
            });
  }

  public void start() {
    scheduler.after(
        renewed.isEmpty() ? TICK.multipliedBy(10) : TICK,
        () -> {
          start();
          tick();
        });
  }

  /** Null for a cache that is not renewed. */
  public @Nullable CacheRenewal of(CacheRuntime cache) {
    return caches.of(cache).orElse(null);
  }

  public WorkerStatus.@Nullable Renewal statusOf(CacheRuntime cache) {
    return caches.of(cache).map(CacheRenewal::status).orElse(null);
  }

  public List<Problem> problems() {
    return caches.all().stream()
        .flatMap(Optional::stream)
        .flatMap(renewal -> renewal.problem().stream())
        .toList();
  }

  private void tick() {
    renewed.keySet().removeIf(Running::isRetired);
    Map<CacheRuntime, CacheRenewal> all = Map.copyOf(renewed);
    if (!all.isEmpty() && scheduler.millisSince(surveyedAt) >= SURVEY_MS) {
      surveyedAt = scheduler.nanos();
      survey(all);
    }
    if (all.keySet().stream()
            .anyMatch(
                cache ->
                    cache.config.isRenewedByFeed()
                        && scheduler.millisSince(readAt)
                            >= FeedProof.periodMs(cache.config.lifetime().ttl()) / 2)
        && reading.compareAndSet(false, true)) {
      readAt = scheduler.nanos();
      Futures.whenDone(
          proofs.read(),
          (posted, error) -> {
            reading.set(false);
            if (posted != null) {
              all.values().forEach(renewal -> renewal.onProofs(posted));
            }
          });
    }
    all.forEach(
        (cache, renewal) -> {
          renewal.onRedis(memory.stateOf(cache));
          renewal.judgeAudits(key -> fail(cache, renewal, key));
        });
  }

  private void survey(Map<CacheRuntime, CacheRenewal> all) {

    Futures.detach(
        audits
            .read()
            .thenAccept(
                posted -> {
                  failed.putAll(posted);
                  failed
                      .values()
                      .removeIf(audit -> scheduler.millis() - audit.at() > FAILED_FOR.toMillis());
                  failed.forEach(
                      (stamp, audit) -> {
                        if (!posted.containsKey(stamp)) {
                          Futures.detach(audits.post(stamp, audit));
                        }
                      });
                  all.forEach(
                      (cache, renewal) ->
                          renewal.onFailedAudit(
                              Optional.ofNullable(failed.get(cache.proofStamp))
                                  .map(FailedAudit::key)
                                  .orElse(null)));
                }));
  }

  private void fail(CacheRuntime cache, CacheRenewal renewal, String key) {
    FailedAudit audit = new FailedAudit(key, scheduler.millis());
    failed.put(renewal.cache.proofStamp(), audit);
    renewal.onFailedAudit(key);
    Futures.detach(audits.post(renewal.cache.proofStamp(), audit));
    clear(cache);
    log.error(
        "Cache {} is no longer renewed, as a value changed with no sign of it in its proof. The status names the key",
        renewal.cache.name());
  }

  /** What it has renewed may be wrong too. */
  private void clear(CacheRuntime cache) {
    Futures.whenDone(
        invalidators.of(cache.config, cache.redis()).apply(new Invalidation.All(true)),
        (keys, error) -> {
          if (error != null && !cache.isRetired()) {
            scheduler.after(ofMillis(SURVEY_MS), () -> clear(cache));
          }
        });
  }
}
