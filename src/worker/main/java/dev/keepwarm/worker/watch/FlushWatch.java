package dev.keepwarm.worker.watch;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.internal.model.Namespace;
import dev.keepwarm.internal.model.ThreadScheduler;
import dev.keepwarm.internal.store.RedisBackend;
import dev.keepwarm.internal.store.RedisLink;
import dev.keepwarm.internal.store.Shard;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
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

  private final Namespace namespace;
  private final RedisLink link;
  private final ToIntFunction<Predicate<String>> restore;
  private final Counter losses;
  private final ThreadScheduler thread;

  /** Each canary as last read, by its hash tag. */
  private final Map<String, String> canaries = new HashMap<>();

  /** {@code restore} is told which Redis keys are lost, and returns how many it will load again. */
  public FlushWatch(
      Namespace namespace,
      RedisBackend redis,
      ToIntFunction<Predicate<String>> restore,
      MeterRegistry meters) {
    this.namespace = namespace;
    this.restore = restore;
    link = redis.link();
    losses = meters.counter("keepwarm.redis.data.losses");
    thread = new ThreadScheduler("flush", redis.scheduler());
  }

  public void start() {
    thread.after(Duration.ZERO, this::look);
    thread.every(PERIOD, this::look);
  }

  private void look() {
    List<Shard> shards = Shard.all(link);
    List<CompletableFuture<String>> replies =
        shards.stream()
            .map(shard -> shard.canary(link, namespace).exceptionally(down -> ""))
            .toList();
    canaries.keySet().retainAll(shards.stream().map(Shard::hashTag).toList());
    List<Shard> lost = new ArrayList<>();
    for (int i = 0; i < shards.size(); i++) {
      String canary = replies.get(i).join();
      if (!canary.isEmpty()
          && !canary.equals(
              requireNonNullElse(canaries.put(shards.get(i).hashTag(), canary), canary))) {
        lost.add(shards.get(i));
      }
    }
    if (!lost.isEmpty()) {
      losses.increment(lost.size());
      int keys =
          restore.applyAsInt(key -> lost.stream().anyMatch(shard -> shard.holds().test(key)));
      log.warn(
          "{} has lost its data. This worker restores {} keys in demand, hottest first",
          String.join(" and ", lost.stream().map(Shard::name).toList()),
          keys);
    }
  }

  @Override
  public void close() {
    thread.close();
  }
}
