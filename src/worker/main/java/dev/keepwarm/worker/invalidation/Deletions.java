package dev.keepwarm.worker.invalidation;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.Throttle;
import io.lettuce.core.RedisException;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sees invalidations through to their confirmation. Only the step that failed is repeated, and none
 * holds up another cache's.
 */
final class Deletions {
  private static final Logger log = LoggerFactory.getLogger(Deletions.class);
  private static final int MAX_UNDELETED = 20_000;

  /** Enough keys to name every node of a Cluster. */
  private static final int MAX_UNREPLICATED = 5_000;

  private static final long RETRY_MS = 1_000;

  private final Purge purge;
  private final Map<String, Counter> counters = new HashMap<>();
  private final Throttle warnings = new Throttle();
  private final Set<Targets.Target> undeleted = new HashSet<>();
  private final Map<String, Set<String>> unreplicated = new HashMap<>();

  /** A whole cache is found by scanning Redis, which can take minutes. */
  private final Map<String, CompletableFuture<?>> sweeps = new HashMap<>();

  private long retryAt;

  Deletions(Purge purge, Set<String> caches, MeterRegistry meters) {
    this.purge = purge;
    caches.forEach(
        cache -> counters.put(cache, meters.counter("keepwarm.invalidations", "cache", cache)));
  }

  boolean areConfirmed() {
    return undeleted.isEmpty() && unreplicated.isEmpty() && sweeps.isEmpty();
  }

  boolean areFull() {
    return undeleted.size() >= MAX_UNDELETED;
  }

  /** Applies new targets, and repeats what is owed if it is time to. */
  void apply(Set<Targets.Target> found, long now) {
    boolean retry = now >= retryAt;
    Set<Targets.Target> due = new HashSet<>(found);
    if (retry) {
      due.addAll(undeleted);
      undeleted.clear();
    }
    for (String cache : List.copyOf(sweeps.keySet())) {
      if (requireNonNull(sweeps.get(cache)).isDone()) {
        Futures.detach(
            requireNonNull(sweeps.remove(cache))
                .whenComplete(
                    (count, error) -> {
                      if (error != null) {
                        owe(new Targets.Target(cache, null), error);
                      }
                    }));
      }
    }
    due.stream().filter(target -> target.key() == null).forEach(this::sweep);
    due.stream()
        .filter(target -> target.key() != null)
        .collect(
            groupingBy(
                Targets.Target::cache,
                Collectors.mapping(target -> requireNonNull(target.key()), toSet())))
        .forEach(this::delete);
    if (retry) {
      unreplicated.entrySet().removeIf(owed -> isReplicated(owed.getKey(), owed.getValue()));
      retryAt = System.currentTimeMillis() + RETRY_MS;
    }
  }

  private void sweep(Targets.Target all) {
    if (sweeps.containsKey(all.cache())) {
      undeleted.add(all);
    } else {
      sweeps.put(
          all.cache(),
          CompletableFuture.runAsync(
              () -> counter(all.cache()).increment((double) purge.all(all.cache())),
              task -> Threads.start("sweep", task)));
    }
  }

  private void delete(String cache, Set<String> keys) {
    Map<String, Throwable> failures = purge.delete(cache, keys);
    failures.forEach((key, error) -> owe(new Targets.Target(cache, key), error));
    List<String> deleted = keys.stream().filter(key -> !failures.containsKey(key)).toList();
    counter(cache).increment(deleted.size());
    if (unreplicated.containsKey(cache) || !isReplicated(cache, deleted)) {
      Set<String> owed = unreplicated.computeIfAbsent(cache, unused -> new HashSet<>());
      deleted.stream().limit(MAX_UNREPLICATED - owed.size()).forEach(owed::add);
    }
  }

  private boolean isReplicated(String cache, Collection<String> keys) {
    try {
      purge.awaitReplicas(cache, keys);
      return true;
    } catch (RedisException e) {
      warn(cache, e);
      return false;
    }
  }

  private void owe(Targets.Target target, Throwable error) {
    undeleted.add(target);
    warn(target.cache(), error);
  }

  private void warn(String cache, Throwable error) {
    if (warnings.allow()) {
      log.warn(
          "Invalidations of cache {} are not confirmed, and will be retried: {}",
          cache,
          Text.of(error));
    }
  }

  private Counter counter(String cache) {
    return requireNonNull(counters.get(cache));
  }
}
