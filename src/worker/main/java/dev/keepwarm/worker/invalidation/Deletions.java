package dev.keepwarm.worker.invalidation;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toSet;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.InFlightLimiter;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.invalidate.Invalidator;
import dev.keepwarm.core.model.Invalidation;
import dev.keepwarm.core.model.Scheduler;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sees invalidations through to their confirmation, without ever waiting. Each cache has steps of
 * its own, so none holds up another's, and only the step that failed is repeated.
 *
 * <p>Invalidations arrive in numbered batches. Each step remembers the earliest batch that it still
 * owes work for, which tells how far offsets may be committed. The monitor guards every step.
 */
final class Deletions {
  /** What does the work. */
  interface Means {
    /** Null if there is no longer such a cache. */
    @Nullable Invalidator of(String cache);

    /** Completes with the number of keys. */
    CompletableFuture<Long> apply(Targets.Target target);

    List<String> taggedCaches(String server);

    /** Whether a Redis that fails could hold up another. */
    boolean spanServers();
  }

  private static final Logger log = LoggerFactory.getLogger(Deletions.class);
  static final int MAX_UNDELETED = 20_000;

  /**
   * With several servers, so many may wait for those that fail. The most then give way to a sweep.
   */
  static final int MAX_FAILING = 100_000;

  /** Enough keys to name every node of a Cluster. */
  private static final int MAX_WITNESSES = 5_000;

  private static final int MAX_DELAYED = 200_000;
  private static final int TAGS_AT_ONCE = 16;
  private static final Duration RETRY = ofSeconds(1);

  /** A server that takes so long over one attempt is treated as one that fails. */
  private static final long SLOW_MS = 5_000;

  private static final long NONE = Long.MAX_VALUE;

  private final Scheduler scheduler;
  private final Means means;
  private final MeterRegistry meters;
  private final Counter tagsDone;

  /** Those with work to do, by cache and by server. */
  @GuardedBy("this")
  private final Map<String, CacheSteps> caches = new HashMap<>();

  @GuardedBy("this")
  private final Map<String, TagSteps> tags = new HashMap<>();

  private final AtomicInteger delayed = new AtomicInteger();
  private final Throttle warnings = new Throttle();

  @GuardedBy("this")
  private final Set<Step<?>> busy = new HashSet<>();

  @GuardedBy("this")
  private long lastBatch;

  Deletions(Means means, Scheduler scheduler, MeterRegistry meters) {
    this.means = means;
    this.scheduler = scheduler;
    this.meters = meters;
    tagsDone = meters.counter("keepwarm.tag.invalidations");
  }

  /** Starts on a batch, and returns its number. */
  long add(Collection<Targets.Target> targets) {
    long batch;
    synchronized (this) {
      batch = ++lastBatch;
      Set<Steps> working = busy.stream().map(step -> step.owner).collect(toSet());
      caches.values().retainAll(working);
    }
    Map<Step<String>, List<String>> keys = new HashMap<>();
    Map<String, List<Targets.Tag>> byServer = new HashMap<>();
    for (Targets.Target target : targets) {
      if (target instanceof Targets.InCache named) {
        CacheSteps cache = stepsOf(named.cache());
        keys.computeIfAbsent(
                named.key() == null ? cache.sweep : cache.delete, unused -> new ArrayList<>())
            .add(requireNonNullElse(named.key(), ""));
      } else if (target instanceof Targets.Tag tag) {
        byServer.computeIfAbsent(tag.server(), unused -> new ArrayList<>()).add(tag);
      }
    }
    keys.forEach((step, some) -> step.add(some, batch));
    byServer.forEach((server, some) -> tagStepsOf(server).first.add(some, batch));
    giveWay();
    return batch;
  }

  /** Starts on a batch after a delay. Until then it counts towards {@link #areFull}. */
  void addLater(Collection<Targets.Target> targets, Duration delay) {
    delayed.addAndGet(targets.size());
    scheduler.after(
        delay,
        () -> {
          delayed.addAndGet(-targets.size());
          add(targets);
        });
  }

  private synchronized CacheSteps stepsOf(String cache) {
    return caches.computeIfAbsent(cache, CacheSteps::new);
  }

  private synchronized TagSteps tagStepsOf(String server) {
    return tags.computeIfAbsent(server, TagSteps::new);
  }

  /** Clearing a cache stands for any number of its keys and tags, and takes no memory. */
  private void giveWay() {
    Step<?> fullest;
    Set<?> dropped;
    long since;
    synchronized (this) {
      List<Step<?>> failing = busy.stream().filter(this::mustNotHoldUp).toList();
      if (failing.stream().mapToInt(step -> step.queued.size()).sum() < MAX_FAILING) {
        return;
      }
      fullest = Collections.max(failing, Comparator.comparingInt(step -> step.queued.size()));
      since = fullest.queuedSince;
      dropped = Set.copyOf(fullest.queued);
    }
    for (String cache : fullest.owner.caches()) {
      log.warn(
          "Cache {} will be cleared, as too many of its invalidations wait for its Redis", cache);
      stepsOf(cache).sweep.add(List.of(""), since);
    }
    synchronized (this) {
      fullest.queued.removeAll(dropped);
    }
  }

  private synchronized boolean mustNotHoldUp(Step<?> step) {
    return means.spanServers()
        && (busy.contains(step.owner.retry()) || scheduler.millisSince(step.runningAt) > SLOW_MS);
  }

  /** Whether this batch and all earlier ones are done. */
  synchronized boolean isConfirmed(long batch) {
    return busy.stream().allMatch(step -> Math.min(step.queuedSince, step.runningSince) > batch);
  }

  synchronized boolean areFull() {
    return delayed.get() >= MAX_DELAYED
        || busy.stream()
                .filter(step -> step.limit > MAX_WITNESSES && !mustNotHoldUp(step))
                .mapToInt(step -> step.queued.size() + step.running)
                .sum()
            >= MAX_UNDELETED;
  }

  private interface Steps {
    Step<?> retry();

    /** Those whose clearing would do all this work. */
    List<String> caches();
  }

  /** One cache's steps. Each hands on its unfinished work before it reports that it has ended. */
  private final class CacheSteps implements Steps {
    final Step<String> delete = new Step<>(this, Integer.MAX_VALUE, this::delete);
    final Step<String> sweep = new Step<>(this, 1, this::sweep);
    private final Step<String> retry = new Step<>(this, Integer.MAX_VALUE, this::delete);
    private final Step<String> replicate = new Step<>(this, MAX_WITNESSES, this::replicate);
    private final String name;

    CacheSteps(String name) {
      this.name = name;
    }

    @Override
    public Step<?> retry() {
      return retry;
    }

    @Override
    public List<String> caches() {
      return List.of(name);
    }

    private CompletableFuture<?> delete(Set<String> keys, long batch) {
      return remove(new Invalidation.Keys(keys), batch);
    }

    private CompletableFuture<?> sweep(Set<String> marker, long batch) {
      return untilDone(remove(Invalidation.ALL, batch), () -> sweep.add(marker, batch));
    }

    private CompletableFuture<?> replicate(Set<String> witnesses, long batch) {
      Invalidator invalidator = means.of(name);
      return invalidator == null
          ? completedFuture(true)
          : untilDone(invalidator.replicate(witnesses), () -> replicate.add(witnesses, batch));
    }

    private CompletableFuture<?> remove(Invalidation what, long batch) {
      Invalidator invalidator = means.of(name);
      if (invalidator == null) {
        return completedFuture(true);
      }
      Counter deleted = meters.counter("keepwarm.invalidations", "cache", name);
      return invalidator
          .remove(what)
          .thenAccept(
              removal -> {
                deleted.increment((double) removal.deleted());
                removal.failures().values().stream().findAny().ifPresent(this::warn);
                retry.add(removal.failures().keySet(), batch);
                replicate.add(removal.witnesses(), batch);
              });
    }

    private CompletableFuture<?> untilDone(CompletableFuture<?> attempt, Runnable again) {
      return attempt
          .thenApply(done -> true)
          .exceptionallyCompose(
              error -> {
                warn(error);
                again.run();
                return pause();
              });
    }

    private void warn(Throwable error) {
      if (warnings.allow(name)) {
        log.warn(
            "Invalidations of cache {} are not confirmed, and will be retried: {}",
            name,
            Text.of(error));
      }
    }
  }

  /** The steps of one server's tags, which belong to no one cache. */
  private final class TagSteps implements Steps {
    final Step<Targets.Tag> first = new Step<>(this, Integer.MAX_VALUE, this::invalidate);
    private final Step<Targets.Tag> retry = new Step<>(this, Integer.MAX_VALUE, this::invalidate);
    private final InFlightLimiter limiter = new InFlightLimiter(TAGS_AT_ONCE);
    private final String server;

    TagSteps(String server) {
      this.server = server;
    }

    @Override
    public Step<?> retry() {
      return retry;
    }

    @Override
    public List<String> caches() {
      return means.taggedCaches(server);
    }

    private CompletableFuture<?> invalidate(Set<Targets.Tag> names, long batch) {
      return Futures.all(
          names.stream()
              .map(
                  tag ->
                      limiter
                          .run(() -> means.apply(tag))
                          .handle(
                              (keys, error) -> {
                                if (error == null) {
                                  tagsDone.increment();
                                } else {
                                  if (warnings.allow()) {
                                    log.warn(
                                        "Invalidations of tags are not confirmed, and will be retried: {}",
                                        Text.of(error));
                                  }
                                  retry.add(List.of(tag), batch);
                                }
                                return tag;
                              }))
              .toList());
    }
  }

  private CompletableFuture<Boolean> pause() {
    CompletableFuture<Boolean> rested = new CompletableFuture<>();
    scheduler.after(RETRY, () -> rested.complete(true));
    return rested;
  }

  /** Runs one attempt at a time, with all the keys that have queued up meanwhile. */
  private final class Step<T> {
    final Steps owner;
    final int limit;
    final Set<T> queued = new HashSet<>();
    long queuedSince = NONE;
    long runningSince = NONE;
    int running;
    long runningAt;
    private final BiFunction<Set<T>, Long, CompletableFuture<?>> attempt;

    Step(Steps owner, int limit, BiFunction<Set<T>, Long, CompletableFuture<?>> attempt) {
      this.owner = owner;
      this.limit = limit;
      this.attempt = attempt;
    }

    void add(Collection<T> keys, long batch) {
      if (keys.isEmpty()) {
        return;
      }
      synchronized (Deletions.this) {
        keys.stream().limit(Math.max(0, limit - queued.size())).forEach(queued::add);
        queuedSince = Math.min(queuedSince, batch);
        if (!busy.add(this)) {
          return;
        }
        runningAt = scheduler.nanos();
      }
      next();
    }

    /** A retry waits first, with its keys still queued, where they can give way. */
    private void next() {
      boolean waits;
      synchronized (Deletions.this) {
        waits = equals(owner.retry()) && !queued.isEmpty();
        if (waits) {
          runningSince = NONE;
          running = 0;
        }
      }
      if (waits) {
        scheduler.after(RETRY, this::attempt);
      } else {
        attempt();
      }
    }

    private void attempt() {
      Set<T> keys;
      long batch;
      synchronized (Deletions.this) {
        keys = Set.copyOf(queued);
        batch = queuedSince;
        queued.clear();
        queuedSince = NONE;
        runningSince = batch;
        running = keys.size();
        runningAt = scheduler.nanos();
        if (keys.isEmpty()) {
          busy.remove(this);
          return;
        }
      }
      Futures.detach(attempt.apply(keys, batch).thenRun(this::next));
    }
  }
}
