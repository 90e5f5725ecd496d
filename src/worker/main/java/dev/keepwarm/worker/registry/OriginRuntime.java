package dev.keepwarm.worker.registry;

import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.store.OriginSlots;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.core.store.SlotLedger;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.origin.Origin;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One open origin, and the fleet's count of its calls. That is kept in the first of its servers
 * that is up, so one limit holds across them, and none of them can stop the others' loads.
 */
public final class OriginRuntime extends Running {
  public final OriginConfig config;
  public final Origin origin;

  private final Supplier<Scheduler> timer;
  private volatile List<ServerRuntime> servers = List.of();
  private @Nullable OriginSlots slots;

  OriginRuntime(OriginConfig config, Origin origin, Supplier<Scheduler> timer) {
    super(config.stamp());
    this.timer = timer;
    this.config = config;
    this.origin = origin;
  }

  /** In an order on which all workers agree. */
  void countIn(List<ServerRuntime> candidates) {
    servers = candidates;
  }

  /** Where its calls are counted now. */
  public RedisBackend countingRedis() {
    List<ServerRuntime> candidates = servers;
    return candidates.stream()
        .map(ServerRuntime::redis)
        .filter(RedisBackend::isUp)
        .findFirst()
        .orElseGet(candidates.get(0)::redis);
  }

  public synchronized OriginSlots slots() {
    if (slots == null) {
      slots = new OriginSlots(new Ledger(), timer.get());
    }
    return slots;
  }

  /** A renewal puts the slots that are in use on another server's record too. */
  private final class Ledger implements SlotLedger {
    /** The fleet tells its processes apart by this. */
    private final String process = UUID.randomUUID().toString();

    private SlotLedger current() {
      return countingRedis().ledger(config.name(), process);
    }

    @Override
    public CompletableFuture<Grant> take(
        List<String> tokens, OriginLimits limits, Duration longestWait, Duration roundTrip) {
      return current().take(tokens, limits, longestWait, roundTrip);
    }

    @Override
    public void renew(Collection<String> tokens) {
      current().renew(tokens);
    }

    @Override
    public void release(Collection<String> tokens) {
      current().release(tokens);
    }

    @Override
    public CompletableFuture<?> pause(long millis) {
      return current().pause(millis);
    }
  }

  @Override
  synchronized void close() {
    Optional.ofNullable(slots).ifPresent(OriginSlots::close);
    origin.close();
  }
}
