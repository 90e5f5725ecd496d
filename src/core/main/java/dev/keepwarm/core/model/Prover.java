package dev.keepwarm.core.model;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether a followed cache's values are still what the database would give. Each is stored
 * with the {@link Stamp} of its load, and is judged when it is read.
 */
public interface Prover {
  /** For a load of this cache that is about to start. */
  LoadTrace begin(String cache);

  /** The Redis key that changes with whatever may refute a stamp. */
  byte[] versionKey();

  /** Completes once stamps are judged by this value of that key, or by a later one. */
  CompletableFuture<?> catchUp(byte @Nullable [] version);

  /** Null unless it is a stamp's {@link Stamp#bytes}. */
  @Nullable Stamp read(byte[] bytes);

  /** Whether this thread has made changes that are not committed, and that values may show. */
  boolean hasUncommittedWrites();

  /** Waits a little for every commit so far to reach the stamps, and returns whether it has. */
  boolean awaitCommits();
}
