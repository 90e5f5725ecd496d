package dev.keepwarm.worker.renewal;

import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.RedisState;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.Running;
import dev.keepwarm.worker.registry.ServerRuntime;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Knows how much room each Redis has for cold keys: those that are only renewed, or are read less
 * than once per TTL. It asks only where a cache keeps such keys.
 */
public final class MemoryWatch {
  private static final Duration PERIOD = ofSeconds(1);

  private final Registry registry;
  private final Set<CacheRuntime> keepers = ConcurrentHashMap.newKeySet();
  private final Map<ServerRuntime, RedisState> states = new ConcurrentHashMap<>();

  public MemoryWatch(Registry registry) {
    this.registry = registry;
    registry.caches.attach(
        cache ->
            (cache.config.isRenewed()
                    || (!cache.config.isObserved()
                        && cache.config.get(Settings.MIN_READS_PER_TTL) < 1))
                && keepers.add(cache));
  }

  public void start() {
    survey();
    registry.mainRedis().scheduler().every(PERIOD, this::survey);
  }

  private void survey() {
    keepers.removeIf(Running::isRetired);
    Set<ServerRuntime> servers = keepers.stream().map(cache -> cache.server).collect(toSet());
    states.keySet().retainAll(servers);
    servers.forEach(
        server ->
            Futures.whenDone(
                RedisState.of(server.redis().link()),
                (state, error) -> states.compute(server, (same, before) -> state)));
  }

  /** Null while its Redis does not say. */
  @Nullable RedisState stateOf(CacheRuntime cache) {
    return states.get(cache.server);
  }

  /** From 1 while there is room for all, to 0 when there is room for no cold key. */
  public double roomOf(CacheRuntime cache) {
    RedisState state = stateOf(cache);
    return state == null ? 1 : state.room();
  }

  public List<Problem> problems() {
    return keepers.stream()
        .flatMap(
            cache ->
                Stream.ofNullable(stateOf(cache))
                    .filter(state -> state.room() < 1)
                    .map(
                        state ->
                            Problem.Kind.MEMORY.of(
                                cache.name(),
                                "Cache "
                                    + cache.name()
                                    + " gives way: its Redis is "
                                    + Math.round(100 * state.fill())
                                    + "% full, so its least read keys are left to expire")))
        .toList();
  }
}
