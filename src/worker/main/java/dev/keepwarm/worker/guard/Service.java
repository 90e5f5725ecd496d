package dev.keepwarm.worker.guard;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.store.Authors;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.records.Problem;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * What the fleet knows of the values that one cache's service writes itself. Workers share it
 * through Redis, and each reads it again when it needs it. Any thread may call it.
 */
public final class Service {
  private static final long FRESH_MS = 500;
  private static final long REPOST_MS = 3_600_000;
  private static final long MIN_SWEEP_MS = 500;

  private final CacheConfig cache;
  private final Keyspace keyspace;
  private final Clock clock;
  private final String keys;

  @GuardedBy("this")
  private ServiceForms forms = ServiceForms.NONE;

  @GuardedBy("this")
  private ServiceTtl ttl = ServiceTtl.UNKNOWN;

  @GuardedBy("this")
  private boolean matched;

  @GuardedBy("this")
  private boolean changed;

  @GuardedBy("this")
  private long postedAt;

  @GuardedBy("this")
  private long readAt;

  @GuardedBy("this")
  private CompletableFuture<?> reading = completedFuture(true);

  @GuardedBy("this")
  private long comparedAt;

  Service(CacheConfig cache, Keyspace keyspace, Clock clock) {
    this.cache = cache;
    this.keyspace = keyspace;
    this.clock = clock;
    keys = cache.keys().prefix() + " " + cache.keys().pattern();
  }

  /** Completes once it has the other workers' knowledge, as of half a second ago at most. */
  public synchronized CompletableFuture<?> refresh() {
    if (reading.isDone()
        && (Math.abs(clock.millis() - readAt) > FRESH_MS || reading.isCompletedExceptionally())) {
      readAt = clock.millis();
      reading = keyspace.readNotes().thenAccept(this::merge);
    }
    return reading;
  }

  private synchronized void merge(Optional<Keyspace.Notes> posted) {
    Keyspace.Notes theirs =
        posted
            .filter(notes -> notes.keys().equals(keys))
            .orElse(new Keyspace.Notes(keys, ServiceForms.NONE, ServiceTtl.UNKNOWN, false, 0));
    matched |= theirs.matched();
    comparedAt = Math.max(comparedAt, theirs.comparedAt());
    forms = forms.with(theirs.forms());
    ttl = theirs.ttl().seenAt() > ttl.seenAt() ? theirs.ttl() : ttl;
    changed =
        !theirs.equals(notes()) || (posted.isPresent() && clock.millis() - postedAt > REPOST_MS);
  }

  private synchronized Keyspace.Notes notes() {
    return new Keyspace.Notes(keys, forms, ttl, matched, comparedAt);
  }

  /** Tells the other workers what is new. */
  public void share() {
    if (hasNews()) {
      Futures.detach(refresh().thenCompose(merged -> keyspace.postNotes(takeNews())));
    }
  }

  private synchronized boolean hasNews() {
    return changed;
  }

  private synchronized Keyspace.Notes takeNews() {
    changed = false;
    postedAt = clock.millis();
    return notes();
  }

  synchronized ServiceForms forms() {
    return forms;
  }

  /** Whether the service's latest value is still in Redis, and has this answer's form. */
  synchronized boolean nowWritesLike(Form answer) {
    return forms.areCurrent(clock.millis())
        && Difference.fromAll(forms.forms().subList(0, 1), answer).isEmpty();
  }

  synchronized void wrote(String key, Authors.Held value, Form form) {
    learn(ServiceForms.of(key, value, form));
  }

  /** Keys that were left to the service have been filled by the fleet, for readers who waited. */
  synchronized void stoppedWriting() {
    learn(new ServiceForms(List.of(), clock.millis()));
  }

  private synchronized void learn(ServiceForms more) {
    forms = forms.with(more);
    changed = true;
  }

  /**
   * Takes note of a key's form, if the service wrote its value. That counts as a read of the key.
   */
  public CompletableFuture<?> sample(String key) {
    return keyspace
        .peek(key, Authors.Reading.SERVICES_VALUE)
        .thenAccept(
            value -> {
              if (value.isServices()) {
                wrote(key, value, Form.of(value));
              }
            });
  }

  /**
   * A sweep has found a value of the service's, which was not there at {@code absentAt}; zero if
   * that is unknown. Times are Redis's.
   */
  public synchronized void found(long expiresAt, long now, long absentAt) {
    ttl =
        ttl.with(
            expiresAt - now,
            absentAt == 0 ? ServiceTtl.UNBOUNDED : expiresAt - absentAt,
            cache.lifetime(),
            now);

    changed = true;
  }

  /** The same for a value that a probe has called forth. Returns whether its TTL is in doubt. */
  synchronized boolean probed(Authors.Held value, long absentAt) {
    if (ttl.isFarFrom(value.expiresAt() - value.at(), value.expiresAt() - absentAt)) {
      ttl = ServiceTtl.UNKNOWN;
    }
    found(value.expiresAt(), value.at(), absentAt);
    return cache.isWatched() && ttl.isDoubtful(cache.lifetime());
  }

  /** An answer has been compared with a value from this time, or is about to be. */
  synchronized void compared(long writtenAt) {
    changed |= writtenAt > comparedAt;
    comparedAt = Math.max(comparedAt, writtenAt);
  }

  /** Whether what it writes has gone unseen for so many TTLs. */
  synchronized boolean isUnseenFor(double ttls) {
    return (double) (clock.millis() - comparedAt) > ttls * (double) ttlCapMs();
  }

  /** A sweep has found one of the cache's keys, whoever wrote it. */
  public synchronized void matched() {
    changed |= !matched;
    matched = true;
  }

  public synchronized boolean hasMatched() {
    return matched;
  }

  public synchronized boolean hasForms() {
    return !forms.samples().isEmpty();
  }

  /** Whether a value of the service's has ever been seen. */
  public synchronized boolean isSeen() {
    return ttl.atLeast() > 0 || hasForms();
  }

  /** The longest TTL that the fleet may give a value. */
  public synchronized long ttlCapMs() {
    return cache.isWatched() ? ttl.cap(cache.lifetime()) : cache.lifetime().ttl();
  }

  /**
   * Whether a value that had so long left when first found may have a far shorter TTL than the
   * others. Age counts for one sweep at most: an old value cannot be told from a brief one.
   */
  public boolean mayGiveLess(double leftMs) {
    return ServiceTtl.TOLERANCE * (leftMs + (double) sweepMs()) < (double) ttlCapMs();
  }

  /** The time between sweeps, which follows a TTL that is known to be shorter than the cache's. */
  public synchronized long sweepMs() {
    return ttl.isShorterThan(cache.lifetime())
        ? Math.min(
            cache.sweepMs(), Math.max(MIN_SWEEP_MS, ttl.atMost() / CacheConfig.SWEEPS_PER_TTL))
        : cache.sweepMs();
  }

  /** Whether a key must be left to expire, so that a sweep sees the service write it. */
  synchronized boolean mustShowItsTtl(Authors.Held old) {
    return cache.isWatched()
        && old.expiresAt() > 0
        && old.isServices()
        && !ttl.isKnown(cache.lifetime());
  }

  synchronized Optional<Problem> problem() {
    Lifetime own = cache.lifetime();
    return !cache.isWatched() || !ttl.differsFrom(own)
        ? Optional.empty()
        : Optional.of(
            Problem.Kind.TTL.of(
                cache.name(),
                "Cache "
                    + cache.name()
                    + " has a ttl of "
                    + Text.ofMillis(own.ttl())
                    + ", but its service gives its values a TTL of "
                    + ttl.describe()
                    + ". The fleet's get the shorter one. Set ttl to the service's"));
  }
}
