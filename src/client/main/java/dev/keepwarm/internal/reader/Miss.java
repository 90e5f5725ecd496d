package dev.keepwarm.internal.reader;

import static java.time.Duration.ofNanos;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.keepwarm.Codec;
import dev.keepwarm.KeepwarmException;
import dev.keepwarm.LoadFailedException;
import dev.keepwarm.ReadTimeoutException;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.Stamp;
import dev.keepwarm.core.store.CacheStore;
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
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Takes one read's missing keys through as many flights as they need, up to its deadline. Its steps
 * run one after another on the read's executor.
 */
final class Miss<V> {
  /** What a cache's misses share. */
  record Context<V>(
      Scheduler scheduler,
      CacheStore store,
      Codec<V> codec,
      Flights flights,
      ReaderLoads loads,
      Backstop backstop,
      CacheCounters counters) {}

  private final Context<V> context;
  private final CacheDefinition cache;
  private final Read read;
  private final Map<String, Lookup<V>> lookups = new HashMap<>();
  private final Set<String> open = new LinkedHashSet<>();
  private final Map<String, Throwable> failures = new LinkedHashMap<>();
  private final Set<String> waited = new HashSet<>();
  private final CompletableFuture<Boolean> result = new CompletableFuture<>();

  Miss(Context<V> context, Read read, List<Lookup<V>> missed) {
    this.context = context;
    this.read = read;
    cache = context.store().definition();
    for (Lookup<V> lookup : missed) {
      lookups.put(lookup.key, lookup);
      open.add(lookup.key);
      if (lookup.undecodable != null) {
        read.undecodable.put(lookup.key, lookup.undecodable);
      }
    }
  }

  /** Completes when every lookup has its value, and fails with the first key's failure. */
  CompletableFuture<Boolean> resolve() {
    LoadChain outer = read.loading.outer();
    for (String key : open) {
      if (outer != null && outer.isLoading(cache.keys().prefix(), key)) {
        return failedFuture(
            new IllegalStateException(
                "the loader of cache "
                    + cache.name()
                    + " read key "
                    + Text.quote(key)
                    + ", which it is loading"));
      }
    }
    // While loads are failing, a stale value is served at once instead of after each attempt.
    serveStale(
        open.stream().filter(key -> lookup(key).staleIfError).toList(),
        key -> context.store().stale(key, true),
        key -> {
          open.remove(key);
          context.backstop().revalidate(key, lookup(key).entry, 0);
        },
        this::round);
    return result;
  }

  private void round() {
    if (open.isEmpty()) {
      serveStale(
          cache.lifetime().staleIfError() > 0 ? failures.keySet() : Set.of(),
          key -> context.store().stale(key, false),
          failures::remove,
          this::finish);
      return;
    }
    Map<String, CompletableFuture<Answer>> answers = context.flights().join(open, read);
    CompletableFuture<Void> all = Futures.all(answers.values());
    Scheduler.Alarm deadline =
        context
            .scheduler()
            .after(ofNanos(read.nanosLeft(context.scheduler())), () -> all.complete(null));
    then(
        all,
        () -> {
          deadline.cancel();
          answers.forEach((key, answer) -> settle(key, answer.getNow(Answer.AGAIN)));
          if (read.nanosLeft(context.scheduler()) <= 0) {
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
        lookup(key).value = bytes == null ? null : context.codec().decode(bytes);
        open.remove(key);
        lookup(key).isAnswered = true;
        noteUse(value.stamp());
      } catch (IOException | RuntimeException e) {
        // One bad value is a miss. If its replacement is as bad, loading more would not help.
        if (read.undecodable.put(key, bytes) != null && value.waited()) {
          fail(
              key,
              new LoadFailedException(
                  cache.name(), "its value cannot be decoded: " + Text.of(e), e));
        }
      }
    }
  }

  private void fail(String key, Throwable cause) {
    failures.put(key, cause);
    open.remove(key);
  }

  /** Serves those of these keys that {@code ask} finds a stale value for, then goes on. */
  private void serveStale(
      Collection<String> keys,
      Function<String, CompletableFuture<Optional<byte[]>>> ask,
      Consumer<String> served,
      Runnable next) {
    if (keys.isEmpty()) {
      next.run();
      return;
    }
    Map<String, CompletableFuture<Optional<byte[]>>> found = new HashMap<>();
    keys.forEach(key -> found.put(key, ask.apply(key).exceptionally(down -> Optional.empty())));
    then(
        Futures.all(found.values()),
        () -> {
          found.forEach(
              (key, stale) ->
                  stale
                      .join()
                      .filter(bytes -> useStale(key, bytes))
                      .ifPresent(bytes -> served.accept(key)));
          next.run();
        });
  }

  private boolean useStale(String key, byte[] bytes) {
    try {
      lookup(key).value = context.codec().decode(bytes);
      context.counters().staleReads.increment();
      lookup(key).isAnswered = true;
      noteUse(null);
      return true;
    } catch (IOException | RuntimeException e) {
      read.undecodable.put(key, bytes);
      return false;
    }
  }

  private void noteUse(@Nullable Stamp stamp) {
    LoadChain outer = read.loading.outer();
    LoadChain.noteUse(outer == null ? List.of() : outer.traces(), stamp);
  }

  private void finish() {
    context.counters().waits.add(waited.size());
    if (failures.isEmpty()) {
      result.complete(true);
    } else {
      result.completeExceptionally(failures.values().iterator().next());
    }
  }

  private void then(CompletableFuture<?> after, Runnable step) {
    Futures.whenDone(
        after.thenRunAsync(
            () -> {
              if (!read.abandoned) {
                step.run();
              }
            },
            read.executor),
        (done, error) -> {
          if (error != null) {
            result.completeExceptionally(error);
          }
        });
  }

  private Lookup<V> lookup(String key) {
    return requireNonNull(lookups.get(key));
  }

  private KeepwarmException timeout() {
    return new ReadTimeoutException(
        "no value for cache "
            + cache.name()
            + " within "
            + Text.of(cache.get(Settings.READ_TIMEOUT))
            + (read.loading.waitsForFleet()
                ? ": it has no loader, so check that kafka(...) is set, that a worker serves this cache, and that the key fits its keyPattern"
                : ": the load is slow, or is queued behind others"));
  }
}
