package dev.keepwarm;

import dev.keepwarm.internal.LoadChain;
import dev.keepwarm.internal.redis.GuardedLoad;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** One call that missed: its keys' clock, its loader, and where its next steps run. */
final class Read {
  final long startedAt;
  final long deadline;

  /** Null if the read must wait for the fleet. */
  final GuardedLoad.@Nullable Source source;

  /** Whether the source takes several keys in one call. */
  final boolean bulk;

  /** Decodes values and completes the read. */
  final Executor executor;

  /** Whether loads run on {@link #executor}, the caller's thread, instead of the cache's pool. */
  final boolean inline;

  /** The loads that this read is part of, if a loader made it. */
  final @Nullable LoadChain chain;

  /** The values that this read has seen and could not decode. */
  final Map<String, byte[]> undecodable = new ConcurrentHashMap<>();

  /** Set when a blocking caller has left. */
  volatile boolean abandoned;

  Read(
      long startedAt,
      Duration timeout,
      GuardedLoad.@Nullable Source source,
      boolean bulk,
      Executor executor,
      boolean inline,
      @Nullable LoadChain chain) {
    this.chain = chain;
    this.startedAt = startedAt;
    this.source = source;
    this.bulk = bulk;
    this.executor = executor;
    this.inline = inline;
    deadline = startedAt + timeout.toNanos();
  }

  /** A load that nobody waits for. */
  static Read background(ReaderSettings settings) {
    return new Read(
        System.nanoTime(),
        settings.readTimeout(),
        settings.source(),
        false,
        Runnable::run,
        false,
        null);
  }

  long nanosLeft() {
    return deadline - System.nanoTime();
  }
}
