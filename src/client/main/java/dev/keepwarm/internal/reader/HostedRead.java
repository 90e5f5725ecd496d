package dev.keepwarm.internal.reader;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.load.Borrower;
import dev.keepwarm.core.load.LoadChain;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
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

  /** Whether the origin is timing out, so that a host must not load beside the pipeline. */
  public boolean areLoadsRationed() {
    return misses.loads().isRationed();
  }

  /** Stops waiting. The future may then never complete. */
  public void abandon() {
    requireNonNull(read).abandoned = true;
  }
}
