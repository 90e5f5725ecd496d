package dev.keepwarm.core.store;

import static java.time.Duration.ofSeconds;

import dev.keepwarm.core.model.OriginLimits;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The record of one origin's slots that the whole fleet shares, as one process uses it. */
public interface SlotLedger {
  /** A slot is lost unless it is renewed within this time. */
  Duration LEASE = ofSeconds(5);

  /**
   * The answer to a request for slots.
   *
   * @param delays for each token that was granted, in order: how long until its call may start
   * @param contenders how many processes want slots, this one included
   * @param pausedMs for how much longer the origin wants no calls
   * @param limit the fleet's slots in all, of which it has {@code leased} so many, these included
   */
  record Grant(List<Duration> delays, int contenders, long pausedMs, int limit, int leased) {}

  /**
   * Leases as many of these tokens as it can. With none, it gives up its place in the queue.
   *
   * @param longestWait for the first token's start time
   */
  CompletableFuture<Grant> take(
      List<String> tokens, OriginLimits limits, Duration longestWait, Duration roundTrip);

  /** Renewals and releases take effect in the order of their calls. */
  void renew(Collection<String> tokens);

  void release(Collection<String> tokens);

  CompletableFuture<?> pause(long millis);
}
