package dev.keepwarm.worker.guard;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.Authors;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.origin.OriginException;
import dev.keepwarm.worker.records.Problem;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stands between one cache's origin and Redis, for every load that a worker makes.
 *
 * <p>When a check finds the cache as a whole at fault, it is <em>held</em>: the fleet writes
 * nothing to it, removes what it wrote, and a trial load now and then shows when the cause has
 * gone.
 */
public final class CacheGuard {
  private static final Logger log = LoggerFactory.getLogger(CacheGuard.class);
  private static final int SAMPLES = 8;
  private static final long FIRST_SCAN_GAP_MS = 1_000;
  private static final long MAX_SCAN_GAP_MS = 600_000;
  private static final long TRIAL_GAP_MS = 1_000;

  /** By then the other workers have stopped writing too. */
  private static final int TICKS_TO_SPREAD = 5;

  final CacheConfig cache;
  final Keyspace keyspace;
  final Clock clock;
  public final Origin.Fetcher fetcher;
  final Service service;
  final FormCheck forms;
  final Likeness likeness;
  final AbsenceProof absence;
  final EchoCheck echo;
  final WholeBatches batches;
  final Counter furtherCalls;
  final Counter left;
  public final Probes probes;

  /** It differs between workers, so that one probes for all. */
  private final double unseenTtls;

  /** Only the ticks' thread uses these two. */
  private long distrustedTicks;

  private CompletableFuture<?> dropping = completedFuture(true);

  volatile Readers readers;
  private volatile List<Problem> own = List.of();
  private volatile List<Problem> others = List.of();

  @GuardedBy("this")
  private long triedAt;

  @GuardedBy("this")
  private long scanGapMs;

  @GuardedBy("this")
  private long scannedAt;

  @GuardedBy("this")
  private CompletableFuture<?> scan = completedFuture(true);

  CacheGuard(
      CacheConfig cache,
      Origin.Fetcher fetcher,
      Keyspace keyspace,
      Scheduler clock,
      RandomGenerator random,
      MeterRegistry meters) {
    this.cache = cache;
    this.fetcher = fetcher;
    this.keyspace = keyspace;
    this.clock = clock;
    unseenTtls = random.nextDouble(1.25, 1.5);
    service = new Service(cache, keyspace, clock);
    probes =
        new Probes(
            service,
            keyspace,
            clock,
            meters.counter("keepwarm.check.probes", "cache", cache.name()));
    forms = new FormCheck(service, probes, clock);
    likeness = new Likeness(clock);
    absence = new AbsenceProof(cache, keyspace, clock);
    echo = new EchoCheck(cache.lifetime().ttl(), clock);
    batches = new WholeBatches(clock);
    readers = new Readers(cache, List.of());
    furtherCalls = meters.counter("keepwarm.check.calls", "cache", cache.name());

    left = meters.counter("keepwarm.rebuilds.left", "cache", cache.name());
  }

  public Service service() {
    return service;
  }

  /** The longest TTL that the fleet may give a value. */
  public long ttlCapMs() {
    return Math.min(service.ttlCapMs(), readers.ttlCapMs());
  }

  /** The most keys that the origin is known to take in one call. */
  public int batchSize() {
    return batches.size();
  }

  /** The calls that the checks have made, beyond each load's first. */
  public long furtherCalls() {
    return (long) furtherCalls.count();
  }

  public CheckedCall begin() {
    return new CheckedCall(this);
  }

  /** Why the origin should not be called now; null if it should, if only as a trial. */
  public @Nullable OriginException refusal() {
    Problem hold = hold();
    return hold == null || (own.contains(hold) && takeTrial())
        ? null
        : OriginException.ofKey(hold.cause());
  }

  private synchronized boolean takeTrial() {
    long now = clock.millis();
    boolean due = Math.abs(now - triedAt) >= TRIAL_GAP_MS;
    triedAt = due ? now : triedAt;
    return due;
  }

  /** Why the fleet writes nothing to the cache; null if it does. */
  @Nullable Problem hold() {
    return own.isEmpty() && others.isEmpty()
        ? null
        : Stream.concat(own.stream(), others.stream())
            .filter(problem -> problem.holds(cache.name()))
            .findFirst()
            .orElse(null);
  }

  boolean othersFindNoRows() {
    return others.stream().anyMatch(Problem.Kind.NO_ROWS::matches);
  }

  /** What this worker's checks have found, which the other workers must know. */
  List<Problem> findings() {
    return own;
  }

  void heed(List<Problem> findings) {
    others = findings;
  }

  /** Brings the findings up to date. */
  synchronized void review() {
    String name = "Cache " + cache.name();
    List<Problem> found = new ArrayList<>();
    Optional.ofNullable(forms.commonDifference())
        .or(() -> Optional.ofNullable(likeness.commonReason()))
        .ifPresent(
            reason ->
                found.add(
                    Problem.Kind.FORM.of(
                        cache.name(),
                        name
                            + " is not kept warm, as its values would change their form: "
                            + reason)));
    if (echo.isProven()) {
      found.add(
          Problem.Kind.ORIGIN_READS_CACHE.of(
              cache.name(),
              name
                  + " is not kept warm: origin "
                  + cache.origin().name()
                  + " reads the cache, and so hands the old value back. Give it an endpoint that does not"));
    }
    if (absence.isDoubted()) {
      found.add(
          Problem.Kind.NO_ROWS.of(
              cache.name(), "Loads of cache " + cache.name() + " fail: " + absence.reason()));
    }
    found.stream()
        .filter(problem -> own.stream().noneMatch(before -> before.id().equals(problem.id())))
        .forEach(problem -> log.warn("{}", problem.cause()));
    if (found.isEmpty() && !own.isEmpty()) {
      log.info("{} is kept warm again", name);
    }
    own = List.copyOf(found);
  }

  void tick() {
    review();
    // An origin that gives no values at all casts no doubt on those that it gave.
    distrustedTicks = forms.commonDifference() != null || echo.isProven() ? distrustedTicks + 1 : 0;
    if (distrustedTicks == 1
        || distrustedTicks == TICKS_TO_SPREAD
        || (distrustedTicks > 0 && dropping.isCompletedExceptionally())) {
      dropping = keyspace.dropAll();
    }
    if (cache.isWatched()
        && !cache.isRebuiltByItsService()
        && hold() == null
        && service.isUnseenFor(unseenTtls)
        && probes.start(1)) {
      service.compared(clock.millis());
    }
    service.share();
  }

  /**
   * While none of the service's values is known, looks for some, less and less often. A missing key
   * has none of its own to compare with.
   */
  synchronized CompletableFuture<?> lookAround() {
    long now = clock.millis();
    if (scan.isDone()
        && !service.hasForms()
        && (Math.abs(now - scannedAt) >= scanGapMs || scan.isCompletedExceptionally())) {
      scannedAt = now;
      scanGapMs = Math.min(MAX_SCAN_GAP_MS, Math.max(FIRST_SCAN_GAP_MS, 2 * scanGapMs));
      scan =
          keyspace
              .someKeys(4 * SAMPLES)
              .thenCompose(
                  keys -> {
                    AtomicInteger read = new AtomicInteger();
                    return Futures.all(
                        keys.stream()
                            .map(
                                key ->
                                    keyspace
                                        .peek(key, Authors.Reading.NONE)
                                        .thenCompose(value -> sample(key, value, read)))
                            .toList());
                  });
    }
    return scan.isCompletedExceptionally() && service.hasForms() ? completedFuture(true) : scan;
  }

  /**
   * A sweep would take a look at one of the fleet's own values for a read, and so keep it in
   * demand.
   */
  private CompletableFuture<?> sample(String key, Authors.Held value, AtomicInteger read) {
    if (value.isServices()) {
      return read.incrementAndGet() > SAMPLES ? completedFuture(true) : service.sample(key);
    }
    return cache.isWatched() || likeness.knowsEnough()
        ? completedFuture(true)
        : keyspace
            .peek(key, Authors.Reading.ANY_VALUE)
            .thenAccept(
                held -> {
                  if (held.own()) {
                    likeness.learn(key, Form.of(held));
                  }
                });
  }

  /** A renewal writes too, and gives the workers' stale window. */
  public boolean allowsRenewal() {
    return hold() == null && !readers.labelTheirValues() && !readers.haveShorterStaleWindow();
  }
}
