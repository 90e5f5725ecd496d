package dev.keepwarm.internal.reader;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.OverloadedException;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.load.Borrower;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One look at a key, which a host can follow with a load on its own thread. */
public final class HostedRead<V> {
  private final Miss.Context<V> misses;
  private final Executor steps;
  private final Lookup<V> lookup;
  private volatile @Nullable Read read;

  HostedRead(Miss.Context<V> misses, Executor steps, Lookup<V> lookup) {
    this.misses = misses;
    this.steps = steps;
    this.lookup = lookup;
  }

  public boolean isHit() {
    return lookup.isHit;
  }

  /** Null unless it is a hit. */
  public @Nullable V value() {
    return lookup.isHit ? lookup.value : null;
  }

  /**
   * Waits for another's load of the missing key, or else lends its lock, if there is a borrower.
   * The future completes on a thread that must not block, with null for "no such row".
   */
  public CompletableFuture<@Nullable V> resolve(
      @Nullable Borrower borrower, @Nullable LoadChain outer) {
    Read started =
        new Read(
            misses.store().definition(),
            misses.scheduler().nanos(),
            new Read.Loading(null, borrower, false, false, outer),
            steps);
    read = started;
    return new Miss<>(misses, started, List.of(lookup))
        .resolve()
        .<@Nullable V>thenApply(done -> lookup.value);
  }

  /**
   * The same for misses of one cache, on this thread. Those that it can lock are loaded in one
   * call, which waits for no other lock, so overlapping lists cannot deadlock. It returns when each
   * has an answer or has failed, or when it has waited for so long.
   *
   * @param load gives a value or {@link LoadedValue#VETO} for each of its chain's keys
   */
  public static <V> void resolveAll(
      List<HostedRead<V>> misses,
      Function<LoadChain, Map<String, LoadedValue>> load,
      Duration patience)
      throws InterruptedException {
    Miss.Context<V> context = misses.get(0).misses;
    CallerThreadExecutor thisThread = new CallerThreadExecutor();
    CompletableFuture<Boolean> ended = new CompletableFuture<>();
    Borrower borrower =
        chain ->
            CompletableFuture.completedFuture(chain)
                .thenComposeAsync(
                    same ->
                        ended.isDone()
                            ? CompletableFuture.failedFuture(new CancellationException())
                            : completedFuture(load.apply(chain)),
                    thisThread);
    Read read =
        new Read(
            context.store().definition(),
            context.scheduler().nanos(),
            new Read.Loading(null, borrower, true, false, LoadChain.current()),
            thisThread);
    Scheduler.Alarm alarm = context.scheduler().after(patience, () -> ended.complete(true));
    Futures.whenDone(
        new Miss<>(context, read, misses.stream().map(miss -> miss.lookup).toList()).resolve(),
        (done, error) -> {
          if (error instanceof OverloadedException) {
            ended.completeExceptionally(error);
          } else {
            ended.complete(true);
          }
        });
    try {
      thisThread.await(read, ended);
    } finally {
      ended.complete(true);
      alarm.cancel();
    }
  }

  /** After {@link #resolveAll}: whether {@link #answer} is known. */
  public boolean isAnswered() {
    return lookup.isHit || lookup.isAnswered;
  }

  /** Null for "no such row". */
  public @Nullable V answer() {
    return lookup.value;
  }

  /** Whether the origin is timing out, so that a host must not load beside the pipeline. */
  public boolean areLoadsRationed() {
    return misses.loads().isRationed();
  }

  /** Stops waiting. The future may then never complete. */
  public void abandon() {
    requireNonNull(read).abandoned = true;
  }
}
