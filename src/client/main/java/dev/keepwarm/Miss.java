package dev.keepwarm;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.redis.CacheStore;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Takes one read's missing keys through as many flights as they need, up to its deadline. */
final class Miss<V> {

  /** What a cache's misses share. */
  record Context<V>(
      ReaderSettings settings,
      Codec<V> codec,
      CacheStore store,
      Flights flights,
      CacheStats stats) {}

  private final Context<V> cache;
  private final Read read;
  private final Set<String> open;
  private final Map<String, V> values = new HashMap<>();
  private final Map<String, Throwable> failures = new LinkedHashMap<>();
  private final Set<String> waited = new HashSet<>();
  private final CompletableFuture<Map<String, V>> result = new CompletableFuture<>();

  private Miss(Context<V> cache, Read read, Collection<String> keys) {
    this.cache = cache;
    this.read = read;
    open = new LinkedHashSet<>(keys);
  }

  /** The keys' values, without those that have no row. */
  static <V> CompletableFuture<Map<String, V>> resolve(
      Context<V> cache, Read read, List<Lookup<V>> missed) {
    List<String> keys = missed.stream().map(lookup -> lookup.key).toList();
    Map<String, Lookup<V>> stale = new HashMap<>();
    for (Lookup<V> lookup : missed) {
      if (lookup.staleIfError) {
        stale.put(lookup.key, lookup);
      } else if (lookup.undecodable != null) {
        read.undecodable.put(lookup.key, lookup.undecodable);
      }
    }
    cache.stats().misses.add(keys.size());
    for (String key : keys) {
      if (read.chain != null && read.chain.isLoading(cache.store().settings().keyPrefix(), key)) {
        return CompletableFuture.failedFuture(
            new IllegalStateException(
                "the loader of cache "
                    + cache.settings().name()
                    + " read key "
                    + Text.quote(key)
                    + ", which it is loading"));
      }
    }
    Miss<V> miss = new Miss<>(cache, read, keys);
    // While loads are failing, a stale value is served at once instead of after each attempt.
    miss.withStale(
        stale.keySet(),
        true,
        key -> {
          miss.open.remove(key);
          requireNonNull(stale.get(key)).revalidate();
        },
        miss::round);
    return miss.result;
  }

  private void round() {
    if (open.isEmpty()) {
      withStale(
          cache.settings().lifetime().staleIfError() > 0 ? failures.keySet() : Set.of(),
          false,
          failures::remove,
          this::finish);
      return;
    }
    Map<String, CompletableFuture<Answer>> answers = cache.flights().join(open, read);
    then(
        Futures.all(answers.values()).completeOnTimeout(null, read.nanosLeft(), NANOSECONDS),
        () -> {
          answers.forEach((key, answer) -> settle(key, answer.getNow(Answer.AGAIN)));
          if (read.nanosLeft() <= 0) {
            open.forEach(key -> failures.put(key, timeout()));
            open.clear();
          }
          round();
        });
  }

  private void settle(String key, Answer answer) {
    if (!(answer instanceof Answer.Value value) || value.waited()) {
      waited.add(key);
    }
    if (answer instanceof Answer.Failure failure) {
      fail(key, failure.cause());
    } else if (answer instanceof Answer.Value value && value.asOf() - read.startedAt >= 0) {
      byte[] bytes = value.bytes();
      try {
        if (bytes != null) {
          values.put(key, cache.codec().decode(bytes));
        }
        open.remove(key);
      } catch (IOException | RuntimeException e) {
        // One bad value is a miss. If its replacement is as bad, loading more would not help.
        if (read.undecodable.put(key, bytes) != null && value.waited()) {
          fail(
              key,
              new LoadFailedException(
                  cache.settings().name(), "its value cannot be decoded: " + Text.of(e), e));
        }
      }
    }
  }

  private void fail(String key, Throwable cause) {
    failures.put(key, cause);
    open.remove(key);
  }

  /** Serves what Redis still holds for these keys within {@code staleIfError}, then goes on. */
  private void withStale(
      Collection<String> keys, boolean onlyIfFailing, Consumer<String> served, Runnable next) {
    if (keys.isEmpty()) {
      next.run();
      return;
    }
    Map<String, CompletableFuture<Optional<byte[]>>> found = new HashMap<>();
    keys.forEach(
        key ->
            found.put(
                key,
                cache.store().stale(key, onlyIfFailing).exceptionally(down -> Optional.empty())));
    then(
        Futures.all(found.values()),
        () -> {
          found.forEach(
              (key, future) ->
                  future
                      .join()
                      .ifPresent(
                          bytes -> {
                            try {
                              values.put(key, cache.codec().decode(bytes));
                              cache.stats().staleReads.increment();
                              served.accept(key);
                            } catch (IOException | RuntimeException e) {
                              read.undecodable.put(key, bytes);
                            }
                          }));
          next.run();
        });
  }

  private void finish() {
    cache.stats().waits.add(waited.size());
    if (failures.isEmpty()) {
      result.complete(values);
    } else {
      result.completeExceptionally(failures.values().iterator().next());
    }
  }

  private void then(CompletableFuture<?> after, Runnable step) {
    Futures.detach(
        after
            .thenRunAsync(
                () -> {
                  if (!read.abandoned) {
                    step.run();
                  }
                },
                read.executor)
            .whenComplete(
                (done, error) -> {
                  if (error != null) {
                    result.completeExceptionally(error);
                  }
                }));
  }

  private ReadTimeoutException timeout() {
    return new ReadTimeoutException(
        "no value for cache "
            + cache.settings().name()
            + " within "
            + Text.of(cache.settings().readTimeout())
            + (read.source == null
                ? ": it has no loader, so check that kafka(...) is set and that a worker serves this cache"
                : ": the load is slow, or is queued behind others"));
  }
}
