package dev.keepwarm.testing;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.store.SlotLedger;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** An origin's slots in memory, on a manual clock. It has no rate limit and no queue. */
public final class FakeLedger implements SlotLedger {
  public final Set<String> leased = new HashSet<>();
  public long roundTripMs;
  public int contenders = 1;
  private final ManualScheduler clock;
  private long pausedUntil;

  public FakeLedger(ManualScheduler clock) {
    this.clock = clock;
  }

  @Override
  public CompletableFuture<Grant> take(
      List<String> tokens, OriginLimits limits, Duration longestWait, Duration roundTrip) {
    return clock.remote(
        roundTripMs,
        () -> {
          long pausedMs = Math.max(0, pausedUntil - clock.millis());
          List<String> granted =
              tokens.stream()
                  .limit(
                      pausedMs > 0
                          ? 0
                          : Math.max(0, limits.maxConcurrency() / contenders - leased.size()))
                  .toList();
          leased.addAll(granted);
          return new Grant(
              Collections.nCopies(granted.size(), Duration.ZERO),
              contenders,
              pausedMs,
              limits.maxConcurrency(),
              leased.size() * contenders);
        });
  }

  @Override
  public void renew(Collection<String> tokens) {
    leased.addAll(tokens);
  }

  @Override
  public void release(Collection<String> tokens) {
    Futures.detach(clock.remote(roundTripMs, () -> leased.removeAll(tokens)));
  }

  @Override
  public CompletableFuture<?> pause(long millis) {
    return clock.remote(roundTripMs, () -> pausedUntil = clock.millis() + millis);
  }
}
