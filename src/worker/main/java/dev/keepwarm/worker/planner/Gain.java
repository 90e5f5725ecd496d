package dev.keepwarm.worker.planner;

import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.policy.Policy;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildResult;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;

/**
 * What the fleet's rebuilds of one cache have bought and cost, against a lock alone. Each key's
 * reads are played against the expiry that it would have behind a lock. Where that would have
 * passed while the fleet's value was there, a load and its waits were spared.
 */
final class Gain {
  private final Policy policy;
  private final long meanJitter;

  /** Whether each renewal is a call to the origin, which may cost it as much as a load. */
  private final boolean asksToRenew;

  private final Counter waitsSaved;
  private final Counter loadsSpared;
  private final Counter loadsAhead;
  private final Counter savedByRenewal;

  Gain(CacheConfig cache, Policy policy, MeterRegistry meters) {
    this.policy = policy;
    asksToRenew = cache.isRenewed() && !cache.isRenewedByFeed();
    Lifetime drawn = cache.definition().drawnLifetime();
    meanJitter = drawn.perValue() ? 0 : drawn.ttl() + drawn.jitter() / 2 - cache.lifetime().ttl();
    waitsSaved = meters.counter("keepwarm.waits.saved", "cache", cache.name());
    savedByRenewal = meters.counter("keepwarm.renewal.loads.saved", "cache", cache.name());
    loadsSpared = meters.counter("keepwarm.loads.spared", "cache", cache.name());
    loadsAhead = meters.counter("keepwarm.loads.ahead", "cache", cache.name());
  }

  /** Call it before the policy has seen the event. */
  void onEvent(TrackedKey key, AccessEvent event, long at) {
    if (event.type() == AccessEvent.Type.INVALIDATED) {
      key.lockFreshUntil = 0;
    } else if (event.count() > 0 && at >= key.lockFreshUntil) {
      long since = Math.min(at, key.lastReadAt());
      long missedAt =
          Math.min(at, Math.max(since, key.lockFreshUntil) + (at - since) / event.count());
      double loadMs = policy.loadMs(key);
      key.lockFreshUntil = missedAt + (long) loadMs + policy.demand().ttl(key) + meanJitter;
      if (key.isOwn()
          && !key.isAbsent()
          && at < key.freshUntil()
          && event.type() != AccessEvent.Type.MISSED) {
        loadsSpared.increment();
        savedByRenewal.increment(key.lastOutcome() == Outcome.RENEWED && !asksToRenew ? 1 : 0);
        waitsSaved.increment(1 + RecentRate.orLongTerm(key, at) * loadMs / 1_000);
      }
    }
  }

  /** Call it after the policy has taken the result. */
  void onResult(TrackedKey key, RebuildResult result) {
    boolean isAdded =
        switch (result.outcome()) {
          case REBUILT -> key.isUnread();
          case RENEWED -> asksToRenew;
          case FRESH, SUPERSEDED -> result.loadMs() != null;
          default -> false;
        };
    if (isAdded) {
      loadsAhead.increment();
    } else if (result.outcome().isSettled() && (result.loadMs() != null || !key.isOwn())) {
      // A lock alone would have made the same load.
      key.lockFreshUntil = key.freshUntil();
    }
  }

  /** The loads that a lock would have made where the fleet had renewed the value. */
  long loadsSavedByRenewal() {
    return Math.round(savedByRenewal.count());
  }

  long waitsSaved() {
    return Math.round(waitsSaved.count());
  }

  long loadsAdded() {
    return Math.round(loadsAhead.count());
  }

  long loadsSaved() {
    return Math.round(loadsSpared.count());
  }
}
