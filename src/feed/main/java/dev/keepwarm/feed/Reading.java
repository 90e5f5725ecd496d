package dev.keepwarm.feed;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A reader at work. Any thread may ask. */
interface Reading {
  /** Whether the reader before it can stop. */
  boolean isCovering();

  boolean needsSuccessor();

  /** Why it has ended; null while it runs. */
  @Nullable String failure();

  /** By cache, why its changes do not all arrive. */
  Map<String, List<String>> faults();

  /** Its successor waits for it. */
  void hurry();

  /** Completes once it has left the database. */
  CompletableFuture<?> retire();
}
