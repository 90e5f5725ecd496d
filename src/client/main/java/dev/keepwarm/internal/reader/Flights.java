package dev.keepwarm.internal.reader;

import static java.time.Duration.ofNanos;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.LoadFailedException;
import dev.keepwarm.OverloadedException;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.InFlightLimiter;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.load.Loaded;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.Stamp;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Claim;
import dev.keepwarm.core.store.Due;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets this process's reads of a missing key share one flight. A flight asks Redis what is going
 * on, then loads the key or polls for whoever does, until the deadline of the read that started it.
 *
 * <p>With a {@code lockWait}, a load that takes longer is overtaken. The reads that joined its
 * flight leave it, and one that has waited so long loads beside it.
 *
 * <p>A load with no lock cannot answer a read that began after it, as an invalidation may lie
 * between them. Such reads leave its flight early, and share the next.
 */
final class Flights {
  static final int MAX_FLIGHTS = 100_000;

  private static final long FIRST_POLL_MS = 5;
  private static final long MAX_POLL_MS = 25;

  /** With many keys waiting, each polls less often, to stay under about 5,000 polls a second. */
  private static final int POLLS_PER_MS = 5;

  /**
   * Sent all at once, a burst of misses would make every reply on the connection late, and a busy
   * Redis would pass for one that is down.
   */
  private static final int MAX_UNANSWERED_LOOKS = 256;

  private static final long REMIND_FLEET_NANOS = SECONDS.toNanos(1);
  private static final int NO_LANE = -1;

  /**
   * Reads share a flight only if they would load it in the same lane. So a read with a loader never
   * waits behind one that has none, nor a loader's own read behind one that is queued for it.
   */
  private record Id(String key, int lane) {}

  private static final Logger log = LoggerFactory.getLogger(Flights.class);

  private final Throttle warnings = new Throttle();
  private final Backstop backstop;
  private final Scheduler scheduler;
  private final CacheStore store;
  private final String cache;
  private final ReaderLoads loads;
  private final ReadTable table;
  private final Duration lockWait;
  private final InFlightLimiter looks = new InFlightLimiter(MAX_UNANSWERED_LOOKS);
  private final Map<Id, Flight> flights = new ConcurrentHashMap<>();
  private volatile boolean closed;

  Flights(
      Scheduler scheduler,
      CacheStore store,
      ReaderLoads loads,
      ReadTable table,
      Backstop backstop) {
    this.backstop = backstop;
    this.scheduler = scheduler;
    this.store = store;
    this.loads = loads;
    this.table = table;
    cache = store.definition().name();
    lockWait = store.definition().get(Settings.LOCK_WAIT);
  }

  /** Joins each key's flight, starting those that are not under way. */
  Map<String, CompletableFuture<Answer>> join(Collection<String> keys, Read read) {
    int lane = read.loading.waitsForFleet() ? NO_LANE : loads.laneOf(read);
    Map<String, CompletableFuture<Answer>> answers = new HashMap<>();
    List<Flight> started = new ArrayList<>();
    for (String key : keys) {
      Id id = new Id(key, lane);
      if (flights.size() >= MAX_FLIGHTS && !flights.containsKey(id)) {
        answers.put(
            key,
            completedFuture(
                new Answer.Failure(
                    new OverloadedException(
                        "cache "
                            + cache
                            + " already has "
                            + MAX_FLIGHTS
                            + " keys waiting for a load"))));
        continue;
      }
      Flight fresh = new Flight(id, read);
      Flight existing = flights.putIfAbsent(id, fresh);
      answers.put(key, existing == null ? fresh.answer : existing.join(read));
      if (existing == null) {
        started.add(fresh);
      }
    }
    if (closed) {
      close();
    } else if (read.loading.bulk()) {
      advance(started);
    } else {
      started.forEach(flight -> advance(List.of(flight)));
    }
    return answers;
  }

  /** Fails every flight, now and from now on. */
  void close() {
    closed = true;
    Answer answer = new Answer.Failure(new KeepwarmException(ReaderCache.CLOSED, null));
    List.copyOf(flights.values()).forEach(flight -> flight.end(answer));
  }

  /** Looks before it queues for a load, so that only a key that needs the origin waits for it. */
  private void advance(List<Flight> group) {
    List<CompletableFuture<Boolean>> needLoad =
        group.stream().map(flight -> looks.run(flight::look)).toList();
    Futures.detach(
        Futures.all(needLoad)
            .thenRun(
                () -> {
                  List<Flight> toLoad =
                      IntStream.range(0, group.size())
                          .filter(i -> needLoad.get(i).join())
                          .mapToObj(group::get)
                          .toList();
                  if (!toLoad.isEmpty()) {
                    toLoad.forEach(Flight::limitJoiners);
                    loads.submit(toLoad, group.get(0).read, group.get(0).id.lane());
                  }
                }));
  }

  /** One step runs at a time, and each is handed to the next through a future or the scheduler. */
  private final class Flight implements ReaderLoads.Ticket {
    final CompletableFuture<Answer> answer = new CompletableFuture<>();
    private final CompletableFuture<Answer> joined = new CompletableFuture<>();
    private final CompletableFuture<Answer> joinedLate = new CompletableFuture<>();
    private volatile @Nullable Long unlockedAt;
    private final AtomicLong waitedSince;
    final Id id;
    final Read read;
    private long unusableExpiry;
    private long pollMs = FIRST_POLL_MS;
    private long remindAt = scheduler.nanos();
    private boolean waited;

    Flight(Id id, Read read) {
      this.id = id;
      this.read = read;
      waitedSince = new AtomicLong(read.startedAt);
    }

    CompletableFuture<Answer> join(Read other) {
      waitedSince.accumulateAndGet(
          other.startedAt, (first, second) -> first - second < 0 ? first : second);
      Long unlocked = unlockedAt;
      return unlocked != null && other.startedAt - unlocked > 0 ? joinedLate : joined;
    }

    @Override
    public void onUnlocked(Duration gap) {
      unlockedAt = scheduler.nanos();
      Scheduler.Alarm alarm =
          scheduler.after(
              gap,
              () -> {
                flights.remove(id, this);
                joinedLate.complete(Answer.AGAIN);
              });
      Futures.whenDone(answer, (result, error) -> alarm.cancel());
    }

    void limitJoiners() {
      if (!lockWait.isZero()) {
        Scheduler.Alarm alarm = scheduler.after(lockWait, () -> dismissJoiners(Answer.AGAIN));
        Futures.whenDone(answer, (result, error) -> alarm.cancel());
      }
    }

    @Override
    public String key() {
      return id.key();
    }

    @Override
    public Due due() {
      return new Due(
          id.lane() == NO_LANE
              ? Due.Role.WAITER
              : read.loading.bulk() ? Due.Role.BULK : Due.Role.LOADER,
          0,
          unusableExpiry,
          !lockWait.isZero() && scheduler.nanos() - waitedSince.get() >= lockWait.toNanos());
    }

    /** Completes with true if this process should load the key. */
    CompletableFuture<Boolean> look() {
      if (closed) {
        return completedFuture(false);
      }
      long askedAt = scheduler.nanos();
      return store
          .look(key(), due())
          .handle(
              (claim, error) -> {
                if (claim instanceof Claim.Foreign && warnings.allow()) {
                  log.warn(
                      "Cache {} cannot hold one of the keys that are read: {}",
                      cache,
                      Claim.Foreign.REASON);
                }
                if (id.lane() != NO_LANE
                    && (error != null
                        || claim instanceof Claim.Vacant
                        || claim instanceof Claim.Foreign)) {
                  return true;
                }
                onOutcome(
                    error == null
                        ? new Loaded.Declined(claim, askedAt)
                        : new Loaded.Unreachable(Futures.unwrap(error)));
                return false;
              });
    }

    @Override
    public void onOutcome(Loaded outcome) {
      if (outcome instanceof Loaded.Answered answered) {
        LoadedValue value = answered.value();
        Stamp stamp = answered.stamp();
        CacheStore.Written written = answered.written();
        if (stamp != null && stamp.isPrivate() && (written == null || !written.stored())) {
          dismissJoiners(Answer.AGAIN);
        }
        end(new Answer.Value(value == null ? null : value.bytes(), answered.asOf(), true, stamp));
      } else if (outcome instanceof Loaded.Declined declined) {
        onDeclined(declined.claim(), declined.askedAt());
      } else if (outcome instanceof Loaded.Failed failed) {
        Throwable cause = failed.cause();
        end(
            new Answer.Failure(
                cause instanceof RuntimeException || cause instanceof Error
                    ? cause
                    : new LoadFailedException(cache, Text.of(cause), cause)));
      } else if (outcome instanceof Loaded.Unreachable down) {
        end(
            new Answer.Failure(
                new KeepwarmException(
                    "cache " + cache + " has no loader, and " + Text.of(down.cause()),
                    down.cause())));
      } else {
        end(Answer.AGAIN);
      }
    }

    private void onDeclined(Claim claim, long askedAt) {
      if (claim instanceof Claim.Present present) {
        if (unusableExpiry == 0 && Arrays.equals(present.value(), read.undecodable.get(key()))) {
          unusableExpiry = present.expiresAt();
          advance(List.of(this));
        } else {
          table.learn(key(), new ReadTable.Probe(present.ttl(), askedAt), null, false);
          end(new Answer.Value(present.value(), askedAt, waited, present.stamp()));
        }
      } else if (claim instanceof Claim.Foreign) {
        end(new Answer.Failure(new LoadFailedException(cache, Claim.Foreign.REASON, null)));
      } else if (claim instanceof Claim.Absent absent) {
        backstop.onAbsent(key(), absent.ttl());
        end(new Answer.Value(null, askedAt, waited, absent.stamp()));
      } else if (claim instanceof Claim.Failed failed) {
        end(new Answer.Failure(new LoadFailedException(cache, failed.error(), null)));
      } else {
        if (claim instanceof Claim.Vacant && askedAt - remindAt >= 0) {
          remindAt = askedAt + REMIND_FLEET_NANOS;
          table.waiting(key(), unusableExpiry);
        }
        poll();
      }
    }

    private void poll() {
      waited = true;
      long delayMs = Math.max(pollMs, flights.size() / POLLS_PER_MS);
      pollMs = Math.min(MAX_POLL_MS, pollMs * 3 / 2);
      long nanosLeft = read.nanosLeft(scheduler);
      if (nanosLeft <= 0) {
        end(Answer.AGAIN);
      } else {
        scheduler.after(
            ofNanos(Math.min(MILLISECONDS.toNanos(delayMs), nanosLeft)),
            () -> advance(List.of(this)));
      }
    }

    void end(Answer result) {
      dismissJoiners(result);
      answer.complete(result);
    }

    /** Leaves the table first: whoever goes round again must find a flight that began later. */
    private void dismissJoiners(Answer result) {
      flights.remove(id, this);
      joined.complete(result);
      joinedLate.complete(result);
    }
  }
}
