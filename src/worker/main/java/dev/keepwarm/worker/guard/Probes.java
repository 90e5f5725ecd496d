package dev.keepwarm.worker.guard;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.Authors;
import io.micrometer.core.instrument.Counter;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets the service miss a key that the fleet keeps warm, to see what it writes today.
 *
 * <p>The value is hidden for a moment, and for longer each time until the service has filled the
 * key. So however hot it is, only a few reads miss. A key that nobody has read in all that time is
 * just removed. Each time it is loaded again at once, in case the service deleted it while it was
 * hidden, and again after the refill, to compare the two.
 */
public final class Probes {
  private static final List<Integer> HIDDEN_MS = List.of(0, 4, 16, 64);
  private static final long MAX_PAUSE_MS = 5_000;
  private static final long LEAST_LOAD_MS = 2_000;
  private static final long MAX_WAIT_MS = 45_000;
  private static final int MAX_CANDIDATES = 32;
  private static final int MAX_AT_ONCE = 1_000;

  /** A key that is read less often would keep its probe waiting. */
  private static final int READS_PER_TTL = 8;

  /** The cache's rebuilder. */
  public interface Loads {
    /** Loads the key, if its value has this expiry. */
    void replace(String key, long expiresAt);

    /** The same for a key that is about to be hidden, whose value it may look at first. */
    default CompletableFuture<LongConsumer> replacerOf(String key) {
      return completedFuture(expiresAt -> replace(key, expiresAt));
    }

    /** False while the cache is paused, or once it has changed. */
    boolean isAllowed();

    long typicalMs();
  }

  /** Who has filled a key. */
  enum Filler {
    SERVICE,
    FLEET,
    NOBODY
  }

  private final Service service;
  private final Keyspace keyspace;
  private final Scheduler scheduler;
  private final Counter count;
  private final Set<String> running = ConcurrentHashMap.newKeySet();

  /** The read rates of the keys that were last due. */
  @GuardedBy("this")
  private final Map<String, Double> candidates = new LinkedHashMap<>();

  private volatile @Nullable Loads loads;

  Probes(Service service, Keyspace keyspace, Scheduler scheduler, Counter count) {
    this.service = service;
    this.keyspace = keyspace;
    this.scheduler = scheduler;
    this.count = count;
  }

  public void loadWith(Loads rebuilder) {
    loads = rebuilder;
  }

  /** This key is kept warm for so many reads a second. */
  public synchronized void consider(String key, double rate) {
    candidates.remove(key);
    candidates.put(key, rate);
    if (candidates.size() > MAX_CANDIDATES) {
      candidates.remove(candidates.keySet().iterator().next());
    }
  }

  /** Probes the least read keys that are read often enough, and returns whether there were any. */
  synchronized boolean start(int keys) {
    double wanted = 1_000.0 * READS_PER_TTL / (double) service.ttlCapMs();
    List<String> chosen =
        candidates.entrySet().stream()
            .filter(each -> !running.contains(each.getKey()))
            .sorted(
                Comparator.<Map.Entry<String, Double>, Boolean>comparing(
                        each -> each.getValue() < wanted)
                    .thenComparingDouble(each -> Math.abs(each.getValue() - wanted)))
            .limit(keys)
            .map(Map.Entry::getKey)
            .toList();
    chosen.forEach(candidates::remove);
    chosen.forEach(this::probe);
    return !chosen.isEmpty();
  }

  void probe(String key) {
    once(
        key,
        () ->
            keyspace
                .peek(key, Authors.Reading.NONE)
                .thenCompose(
                    value -> {
                      if (value.isServices()) {
                        // Nobody knows how old it is, and its own rebuild will compare it.
                        start(1);
                        return completedFuture(Filler.NOBODY);
                      }
                      count.increment();
                      return round(key, 0);
                    }));
  }

  /** Follows a key that has been left to expire, until someone has filled it. */
  void await(String key, Authors.Held old, Consumer<Filler> outcome) {
    long leftMs = Math.max(0, old.expiresAt() - old.at());
    once(key, () -> awaitFill(key, old.expiresAt(), leftMs).thenAccept(outcome));
  }

  private void once(String key, Supplier<CompletableFuture<?>> steps) {
    if (running.size() < MAX_AT_ONCE && running.add(key)) {
      Futures.detach(
          completedFuture(steps)
              .thenCompose(Supplier::get)
              .whenComplete((done, error) -> running.remove(key)));
    }
  }

  private CompletableFuture<Filler> round(String key, int number) {
    Loads rebuilder = requireNonNull(loads);
    if (!rebuilder.isAllowed()) {
      return completedFuture(Filler.NOBODY);
    }
    if (number == HIDDEN_MS.size()) {
      return keyspace
          .drop(key)
          .thenCompose(dropped -> dropped ? awaitFill(key, 0, 0) : completedFuture(Filler.NOBODY));
    }
    long pauseMs =
        Math.max(3 * rebuilder.typicalMs(), Math.min(MAX_PAUSE_MS, service.ttlCapMs() / 10));
    long hiddenAt = scheduler.millis();
    return rebuilder
        .replacerOf(key)
        .thenCompose(
            replacer ->
                keyspace
                    .hide(
                        key,
                        HIDDEN_MS.get(number),
                        Math.max(LEAST_LOAD_MS, 4 * rebuilder.typicalMs()))
                    .thenCompose(
                        expiresAt -> {
                          if (expiresAt > 0) {
                            replacer.accept(expiresAt);
                          }
                          return look(key, new Wait(0, hiddenAt, hiddenAt + pauseMs, false));
                        }))
        .thenCompose(by -> by == Filler.SERVICE ? completedFuture(by) : round(key, number + 1));
  }

  /**
   * For a value other than the one with this expiry.
   *
   * @param since the last time at which there was none
   */
  private record Wait(long expiresAt, long since, long until, boolean ofAnyone) {}

  private CompletableFuture<Filler> awaitFill(String key, long expiresAt, long leftMs) {
    long now = scheduler.millis();
    long patienceMs = Math.min(MAX_WAIT_MS, leftMs + service.ttlCapMs() / 2);
    return look(key, new Wait(expiresAt, now, now + patienceMs, true));
  }

  private CompletableFuture<Filler> look(String key, Wait wait) {
    return keyspace
        .peek(key, Authors.Reading.NONE)
        .thenCompose(
            value -> {
              boolean isNew = value.exists() && value.expiresAt() != wait.expiresAt();
              if (isNew && value.isServices()) {
                if (value.expiresAt() > 0) {
                  if (service.probed(value, wait.since())) {
                    start(1);
                  }
                  requireNonNull(loads).replace(key, value.expiresAt());
                }
                return completedFuture(Filler.SERVICE);
              }
              long now = scheduler.millis();
              if ((isNew && wait.ofAnyone()) || now >= wait.until()) {
                return completedFuture(isNew ? Filler.FLEET : Filler.NOBODY);
              }
              CompletableFuture<Wait> later = new CompletableFuture<>();
              scheduler.after(
                  ofMillis(Math.min(Guards.TICK.toMillis(), service.ttlCapMs() / 50 + 1)),
                  () ->
                      later.complete(
                          new Wait(wait.expiresAt(), now, wait.until(), wait.ofAnyone())));
              return later.thenCompose(next -> look(key, next));
            });
  }
}
