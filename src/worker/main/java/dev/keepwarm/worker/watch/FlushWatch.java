package dev.keepwarm.worker.watch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.ThreadScheduler;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.core.store.Script;
import dev.keepwarm.core.store.ServerInfo;
import dev.keepwarm.core.store.Shard;
import dev.keepwarm.worker.registry.ServerRuntime;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices that a master has lost its data, by the loss of a key that the fleet keeps on it. Every
 * worker looks for itself.
 */
public final class FlushWatch implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(FlushWatch.class);
  private static final Duration PERIOD = Duration.ofMillis(250);
  private static final int QUIET_LOOKS = 4;

  private static final Script CANARY = new Script(FlushWatch.class, "canary");

  private final Namespace namespace;
  private final ServerRuntime server;
  private final RedisLink link;
  private final ToIntFunction<Predicate<String>> restore;
  private final Counter losses;
  private final ThreadScheduler thread;
  private long turns;

  /**
   * A master's canary, its count of evictions, and its count of flushes when that canary was new.
   * The counts are negative if it does not give them.
   */
  record Look(String canary, long evicted, long flushes) {
    static final Look NONE = new Look("", -1, -1);

    /** A full Redis can evict the canary. It can also be flushed and fill again between looks. */
    boolean showsLossSince(Look before) {
      boolean mayBeEvicted = evicted > before.evicted && flushes >= 0 && flushes == before.flushes;
      return !canary.equals(before.canary) && !mayBeEvicted;
    }
  }

  /** Each canary as last read, by its hash tag. */
  private final Map<String, Look> canaries = new HashMap<>();

  /** {@code restore} is told which Redis keys are lost, and returns how many it will load again. */
  public FlushWatch(
      ServerRuntime server,
      ToIntFunction<Predicate<String>> restore,
      BooleanSupplier hasNothingToRestore,
      MeterRegistry meters) {
    this.server = server;
    RedisBackend redis = server.redis();
    namespace = server.share().namespace();
    this.restore = restore;
    link = redis.link();
    losses = Counter.builder("keepwarm.redis.data.losses").tags(server.tags).register(meters);
    thread = new ThreadScheduler("flush", redis.scheduler());
    thread.after(Duration.ZERO, this::look);
    thread.every(
        PERIOD,
        () -> {
          // With no key in demand, a loss is only counted, so there is no hurry.
          if (++turns % QUIET_LOOKS == 0 || !hasNothingToRestore.getAsBoolean()) {
            look();
          }
        });
  }

  private void look() {
    List<Shard> shards = Shard.all(link);
    List<CompletableFuture<Look>> replies =
        shards.stream()
            .map(shard -> look(shard, canaries.getOrDefault(shard.hashTag(), Look.NONE)))
            .toList();
    canaries.keySet().retainAll(shards.stream().map(Shard::hashTag).toList());
    List<Shard> lost = new ArrayList<>();
    for (int i = 0; i < shards.size(); i++) {
      Look look = replies.get(i).join();
      if (!look.canary().isEmpty()
          && look.showsLossSince(
              requireNonNullElse(canaries.put(shards.get(i).hashTag(), look), look))) {
        lost.add(shards.get(i));
      }
    }
    if (!lost.isEmpty()) {
      losses.increment(lost.size());
      int keys =
          restore.applyAsInt(key -> lost.stream().anyMatch(shard -> shard.holds().test(key)));
      log.warn(
          "{} has lost its data. This worker restores {} keys in demand, hottest first",
          String.join(" and ", lost.stream().map(server.config::titleOf).toList()),
          keys);
    }
  }

  /**
   * The canary's value, which is planted if it is missing. It is empty if Redis refuses to store
   * it.
   */
  private CompletableFuture<String> canary(Shard shard) {
    return CANARY
        .run(
            link,
            new byte[][] {namespace.canaryKey(shard.hashTag()).getBytes(UTF_8)},
            UUID.randomUUID(),
            Duration.ofDays(1).toMillis())
        .thenApply(reply -> reply.text(0));
  }

  private CompletableFuture<Look> look(Shard shard, Look before) {
    return canary(shard)
        .thenCompose(
            canary ->
                ServerInfo.of(shard.master(), "stats")
                    .thenCombine(
                        canary.equals(before.canary())
                            ? completedFuture(before.flushes())
                            : flushes(shard),
                        (stats, flushes) ->
                            new Look(canary, stats.number("evicted_keys").orElse(-1L), flushes)))
        .exceptionally(down -> Look.NONE);
  }

  private static CompletableFuture<Long> flushes(Shard shard) {
    return ServerInfo.of(shard.master(), "commandstats")
        .thenApply(info -> info.calls("flushall", "flushdb", "swapdb").orElse(-1L));
  }

  @Override
  public void close() {
    thread.close();
  }
}
