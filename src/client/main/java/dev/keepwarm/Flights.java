package dev.keepwarm;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.Claim;
import dev.keepwarm.internal.redis.Due;
import dev.keepwarm.internal.redis.Loaded;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One flight per missing key in this process. A flight asks Redis what is going on, then loads the
 * key or polls for whoever does, until the deadline of the read that started it.
 */
final class Flights {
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

  private final CacheStore store;
  private final Loads loads;
  private final ReadTable table;
  private final ScheduledExecutorService timer;
  private final Window looks;
  private final ConcurrentHashMap<String, Flight> flights = new ConcurrentHashMap<>();

  Flights(CacheStore store, Loads loads, ReadTable table, ScheduledExecutorService timer) {
    this.store = store;
    this.loads = loads;
    this.table = table;
    this.timer = timer;
    looks =
        new Window(
            "look-" + store.settings().name(), MAX_UNANSWERED_LOOKS, 2 * Loads.MAX_WAITING_KEYS);
  }

  /** Joins each key's flight, starting those that are not under way. */
  Map<String, CompletableFuture<Answer>> join(Collection<String> keys, Read read) {
    Map<String, CompletableFuture<Answer>> answers = new HashMap<>();
    List<Flight> started = new ArrayList<>();
    for (String key : keys) {
      if (flights.size() >= Loads.MAX_WAITING_KEYS && !flights.containsKey(key)) {
        answers.put(
            key,
            completedFuture(
                new Answer.Failure(
                    new OverloadedException(
                        "cache "
                            + store.settings().name()
                            + " already has "
                            + Loads.MAX_WAITING_KEYS
                            + " keys waiting for a load"))));
        continue;
      }
      Flight fresh = new Flight(key, read);
      Flight existing = flights.putIfAbsent(key, fresh);
      answers.put(key, (existing == null ? fresh : existing).answer);
      if (existing == null) {
        started.add(fresh);
      }
    }
    if (read.bulk) {
      advance(started, read);
    } else {
      started.forEach(flight -> advance(List.of(flight), read));
    }
    return answers;
  }

  /** Looks before it queues for a load, so that only a key that needs the origin waits for it. */
  private void advance(List<Flight> group, Read read) {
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
                    loads.submit(toLoad, read, false);
                  }
                }));
  }

  /** One step runs at a time, and each is handed to the next through a future or an executor. */
  private final class Flight implements Loads.Ticket {
    final CompletableFuture<Answer> answer = new CompletableFuture<>();
    private final String key;
    private final Read read;
    private long unusableExpiry;
    private long pollMs = FIRST_POLL_MS;
    private long remindAt = System.nanoTime();
    private boolean waited;

    Flight(String key, Read read) {
      this.key = key;
      this.read = read;
    }

    @Override
    public String key() {
      return key;
    }

    @Override
    public Due due() {
      return new Due(read.source == null ? Due.Role.WAITER : Due.Role.LOADER, 0, unusableExpiry);
    }

    /** Completes with true if this process should load the key. */
    CompletableFuture<Boolean> look() {
      long askedAt = System.nanoTime();
      return store
          .look(key, due())
          .handle(
              (claim, error) -> {
                if (error != null && read.source == null) {
                  end(
                      new Answer.Failure(
                          new KeepwarmException(
                              "cache "
                                  + store.settings().name()
                                  + " has no loader, and "
                                  + Text.of(error),
                              Futures.unwrap(error))));
                  return false;
                }
                if (read.source != null && (error != null || claim instanceof Claim.Vacant)) {
                  return true;
                }
                declined(claim, askedAt);
                return false;
              });
    }

    @Override
    public void declined(Claim claim, long askedAt) {
      if (claim instanceof Claim.Present present) {
        if (unusableExpiry == 0 && Arrays.equals(present.value(), read.undecodable.get(key))) {
          unusableExpiry = present.expiresAt();
          advance(List.of(this), read);
        } else {
          table.learn(key, new ReadTable.Probe(present.ttl(), askedAt), null, false);
          end(new Answer.Value(present.value(), askedAt, waited));
        }
      } else if (claim instanceof Claim.Absent) {
        end(new Answer.Value(null, askedAt, waited));
      } else if (claim instanceof Claim.Failed failed) {
        end(
            new Answer.Failure(
                new LoadFailedException(store.settings().name(), failed.error(), null)));
      } else {
        if (claim instanceof Claim.Vacant && askedAt - remindAt >= 0) {
          remindAt = askedAt + REMIND_FLEET_NANOS;
          table.waiting(key, unusableExpiry);
        }
        poll();
      }
    }

    private void poll() {
      waited = true;
      long delay = Math.max(pollMs, flights.size() / POLLS_PER_MS);
      pollMs = Math.min(MAX_POLL_MS, pollMs * 3 / 2);
      if (read.nanosLeft() <= 0) {
        end(Answer.AGAIN);
      } else {
        Threads.later(
            timer,
            Math.min(delay, NANOSECONDS.toMillis(read.nanosLeft()) + 1),
            () -> advance(List.of(this), read));
      }
    }

    @Override
    public void loaded(Loaded result) {
      if (result instanceof Loaded.Answered answered) {
        end(new Answer.Value(answered.value(), answered.asOf(), true));
      } else if (result instanceof Loaded.Failed failed) {
        Throwable cause = failed.cause();
        end(
            new Answer.Failure(
                cause instanceof RuntimeException || cause instanceof Error
                    ? cause
                    : new LoadFailedException(store.settings().name(), Text.of(cause), cause)));
      } else {
        end(Answer.AGAIN);
      }
    }

    @Override
    public void skipped(@Nullable RuntimeException cause) {
      end(cause == null ? Answer.AGAIN : new Answer.Failure(cause));
    }

    /** Leaves the table first: whoever goes round again must find a flight that began later. */
    private void end(Answer result) {
      flights.remove(key, this);
      answer.complete(result);
    }
  }
}
