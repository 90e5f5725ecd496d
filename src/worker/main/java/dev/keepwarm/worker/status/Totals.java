package dev.keepwarm.worker.status;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.store.PostedHash;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.worker.records.Tally;
import dev.keepwarm.worker.records.WorkerStatus;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Each cache's totals since the start of yesterday, in UTC. Every run of a worker posts its own
 * share of each day, so a post can be repeated, a restart loses nothing, and running workers put
 * their shares back after a flush.
 */
public final class Totals {
  private static final Duration KEPT = Duration.ofDays(2);

  /**
   * One run's counts for one day, by cache and by a {@link Tally}'s name, and its latest missed
   * invalidations.
   */
  record Share(
      long since,
      Map<String, Map<String, Long>> caches,
      Map<String, List<WorkerStatus.MissedKey>> missed) {
    Share {
      missed = requireNonNullElse(missed, Map.of());
    }
  }

  /** The fleet's shares. */
  record Sum(List<Share> shares) {
    long of(String cache, Tally tally) {
      return shares.stream()
          .mapToLong(
              share -> share.caches().getOrDefault(cache, Map.of()).getOrDefault(tally.name(), 0L))
          .sum();
    }

    Stream<WorkerStatus.MissedKey> missed(String cache) {
      return shares.stream()
          .flatMap(share -> share.missed().getOrDefault(cache, List.of()).stream());
    }

    /** Null if nothing has been counted. */
    @Nullable Long since() {
      return shares.stream().map(Share::since).min(Long::compare).orElse(null);
    }
  }

  private final RedisBackend redis;
  private final Namespace namespace;
  private final String run = UUID.randomUUID().toString();
  private final NavigableMap<LocalDate, Share> own = new TreeMap<>();

  public Totals(RedisBackend redis, Namespace namespace) {
    this.redis = redis;
    this.namespace = namespace;
  }

  /** Takes what this worker has counted since its last post. */
  public synchronized CompletableFuture<?> post(
      Map<String, Map<Tally, Long>> counts, Map<String, List<WorkerStatus.MissedKey>> missed) {
    long now = redis.scheduler().millis();
    LocalDate today = dayOf(now);
    own.headMap(today.minusDays(1)).clear();
    Share share =
        own.computeIfAbsent(today, day -> new Share(now, new HashMap<>(), new HashMap<>()));
    missed.forEach(
        (cache, keys) ->
            share
                .missed()
                .put(cache, keys.stream().filter(key -> dayOf(key.at()).equals(today)).toList()));
    counts.forEach(
        (cache, tallies) ->
            tallies.forEach(
                (tally, added) ->
                    share
                        .caches()
                        .computeIfAbsent(cache, unused -> new HashMap<>())
                        .merge(tally.name(), added, Long::sum)));
    return Futures.all(
        own.entrySet().stream()
            .filter(day -> !day.getValue().caches().isEmpty())
            .map(day -> hash(day.getKey()).post(run, day.getValue()))
            .toList());
  }

  CompletableFuture<Sum> read() {
    LocalDate today = dayOf(redis.scheduler().millis());
    return hash(today.minusDays(1))
        .read()
        .thenCombine(
            hash(today).read(),
            (first, second) ->
                new Sum(Stream.concat(first.values().stream(), second.values().stream()).toList()));
  }

  private PostedHash<Share> hash(LocalDate day) {
    return new PostedHash<>(redis.link(), namespace.totalsKey(day), Share.class, KEPT);
  }

  private static LocalDate dayOf(long millis) {
    return LocalDate.ofInstant(Instant.ofEpochMilli(millis), ZoneOffset.UTC);
  }
}
