package dev.keepwarm.core.load;

import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Claim;
import dev.keepwarm.core.store.Due;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One call that a reader or a rebuilder wants made. Only the source runs on a thread that may
 * block; every other method must return at once.
 */
public interface OriginCall {
  CacheStore store();

  Source source();

  /** If there is one, it loads in place of the source. */
  default @Nullable Borrower borrower() {
    return null;
  }

  /** The keys, each with the value that it should replace. */
  Map<String, Due> keys();

  /** For how many milliseconds readers should leave a key alone after this failure. */
  long backoffMs(String key, Loaded.Failed failure);

  /** Called once for each key. */
  void onOutcome(String key, Loaded outcome);

  /**
   * Called when the origin has answered, failed or timed out, before the keys' outcomes. The slot
   * is held until the future ends.
   */
  CompletableFuture<?> onReturn(@Nullable Throwable failure, long nanos);

  /** Asked just before the origin is called. A refusal fails the keys instead. */
  default @Nullable Exception refusal() {
    return null;
  }

  /**
   * Asked before each value, or with null "no such row", is written. It completes with what to
   * write. A failure fails the key.
   */
  default CompletableFuture<@Nullable LoadedValue> approve(
      Claim.Acquired lock, @Nullable LoadedValue value) {
    return CompletableFuture.<@Nullable LoadedValue>completedFuture(value);
  }

  /**
   * Whether the source has left this key out because it needs no load, and not for want of a row.
   */
  default boolean skips(String key) {
    return false;
  }

  /** The likely duration; zero if unknown. */
  default long expectedMs() {
    return 0;
  }

  /** Whether to load a key, and not store it, when Redis is down or its name is taken. */
  default boolean loadsWithoutLock() {
    return false;
  }

  /** The key is about to be loaded with no lock. */
  default void onUnlocked(String key) {}

  /** Where the source runs, if not on one of the pipeline's threads. */
  default @Nullable Executor callersThread() {
    return null;
  }

  /** Where one of the pipeline's threads passes the source on to. What it throws fails the keys. */
  default Executor executor() {
    return Runnable::run;
  }

  /** False once the caller whose thread the source needs has left. */
  default boolean isWanted() {
    return true;
  }

  /** The loads that this one is a part of. */
  default @Nullable LoadChain outer() {
    return null;
  }
}
