package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.store.KeyNames;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.core.store.Shard;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.SingleLease;
import dev.keepwarm.worker.status.StatusBoard;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.KeyScanCursor;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The keys that one namespace has made in one Redis. Locks are left, as they end within seconds and
 * a service's own have the same names.
 */
final class RedisLeftovers {
  private static final int PAGE = 1_000;

  private RedisLeftovers() {}

  static Leftovers.Finding find(WorkerConfig config, RedisBackend redis) {
    Map<String, Long> counts = new TreeMap<>();
    scan(config, redis, (kind, keys) -> counts.merge(kind, (long) keys.size(), Long::sum));
    List<String> running = new ArrayList<>();
    Futures.join(new StatusBoard(redis, config.namespace()).running())
        .forEach(worker -> running.add("worker " + worker.name() + " is running"));
    if (running.isEmpty()) {
      Futures.join(new SingleLease(redis).holder())
          .ifPresent(holder -> running.add("a worker is running on " + holder.machine()));
    }
    if (counts.containsKey("feed")) {
      running.add("a feed is running");
    }
    return new Leftovers.Finding(
        counts.isEmpty()
            ? List.of()
            : List.of(
                new Leftovers.Item(
                    (config.redis().isMain() ? "Redis" : "Redis " + config.redis().name())
                        + ": "
                        + Table.count(
                            counts.values().stream().mapToLong(Long::longValue).sum(), "key")
                        + counts.entrySet().stream()
                            .map(each -> each.getKey() + " " + each.getValue())
                            .collect(joining(", ", " (", ")")),
                    () ->
                        scan(
                            config,
                            redis,
                            (kind, keys) ->
                                Futures.join(
                                    Futures.all(
                                        keys.stream()
                                            .map(
                                                key ->
                                                    redis
                                                        .link()
                                                        .call(commands -> commands.unlink(key)))
                                            .toList()))))),
        running);
  }

  /** Passes on the keys of each page, by their kind. */
  private static void scan(
      WorkerConfig config, RedisBackend redis, BiConsumer<String, List<byte[]>> page) {
    for (String prefix : new TreeSet<>(List.of(config.namespace().name() + ":", "keepwarm:"))) {
      ScanArgs matching = ScanArgs.Builder.matches(KeyNames.glob(prefix)).limit(PAGE);
      for (Shard shard : Shard.all(redis.link())) {
        for (ScanCursor cursor = ScanCursor.INITIAL; !cursor.isFinished(); ) {
          ScanCursor from = cursor;
          KeyScanCursor<byte[]> found =
              Futures.join(shard.master().call(commands -> commands.scan(from, matching)));
          Map<String, List<byte[]>> byKind = new HashMap<>();
          for (byte[] key : found.getKeys()) {
            Optional.ofNullable(kindOf(new String(key, UTF_8), config, redis.hashTags()))
                .ifPresent(
                    kind -> byKind.computeIfAbsent(kind, first -> new ArrayList<>()).add(key));
          }
          byKind.forEach(page);
          cursor = found;
        }
      }
    }
  }

  /** Null for a key that is, or could be, the application's or another namespace's. */
  private static @Nullable String kindOf(String key, WorkerConfig config, boolean hashTags) {
    String marked = KeyNames.markedBy(key, hashTags);
    if (marked != null) {
      return config.caches().values().stream().anyMatch(cache -> config.owns(cache, marked))
          ? key.split(":", 3)[1]
          : null;
    }
    if ("service".equals(config.namespace().kindOf(key))) {
      return config.caches().keySet().stream()
              .map(config.namespace()::serviceKey)
              .anyMatch(key::equals)
          ? "service"
          : null;
    }
    // A cache that takes any key under so short a prefix would claim all of Keepwarm's.
    return config.caches().values().stream()
            .anyMatch(
                cache ->
                    cache.keys().prefix().length() > config.namespace().name().length() + 1
                        && config.owns(cache, key))
        ? null
        : config.namespace().kindOf(key);
  }
}
