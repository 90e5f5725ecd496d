package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.CacheDefinition;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Scans Redis for the keys of some caches, in the same passes. Locks are scanned first: a load in
 * flight is then either found, or has already written a value that the later pass finds.
 */
record KeyScan(RedisLink link, List<Visitor> visitors) {
  private static final int PAGE = 1_000;

  /** It is given a cache's keys a page at a time, until it has had all or has failed. */
  record Visitor(
      CacheDefinition cache,
      Function<List<String>, CompletableFuture<?>> page,
      CompletableFuture<Boolean> finished) {
    Visitor(CacheDefinition cache, Function<List<String>, CompletableFuture<?>> page) {
      this(cache, page, new CompletableFuture<>());
    }

    String prefix() {
      return cache.keys().prefix();
    }

    /** A cache named "lock" has values that only their contents tell from other caches' locks. */
    boolean isAmongLocks() {
      return cache.host().authorship() != null && prefix().startsWith(KeyNames.LOCK);
    }
  }

  /** The name of a value, and whether it stands where a side key does. */
  private record Found(String redisKey, boolean isSideKey) {}

  /** Each key that has a value, a lock or a marker. */
  void all() {
    finish(
        pass(
                KeyNames.LOCK + (link.hashTags() ? "{*" : "") + glob(),
                name -> beside(name, KeyNames.LOCK))
            .thenCompose(done -> markersAndValues()));
  }

  /** The same in one pass, which can miss a load in flight. */
  void once() {
    finish(markersAndValues());
  }

  void values() {
    finish(pass(glob(), KeyScan::value));
  }

  private CompletableFuture<Boolean> markersAndValues() {
    return pass(
        "*" + glob(),
        name ->
            name.startsWith(KeyNames.ABSENT)
                ? beside(name, KeyNames.ABSENT)
                : name.startsWith(KeyNames.FAILED) ? beside(name, KeyNames.FAILED) : value(name));
  }

  private Found beside(String name, String side) {
    return new Found(KeyNames.valueKey(name.substring(side.length()), link.hashTags()), false);
  }

  private static Found value(String name) {
    return new Found(name, KeyNames.isSideKey(name));
  }

  private String glob() {
    return visitors.size() == 1 ? KeyNames.glob(visitors.get(0).prefix()) : "*";
  }

  private void finish(CompletableFuture<Boolean> passes) {
    Futures.whenDone(
        passes,
        (done, error) ->
            visitors.forEach(
                visitor -> {
                  if (error == null) {
                    visitor.finished().complete(true);
                  } else {
                    visitor.finished().completeExceptionally(error);
                  }
                }));
  }

  private CompletableFuture<Boolean> pass(String glob, Function<String, Found> meaning) {
    CompletableFuture<Boolean> ended = new CompletableFuture<>();
    next(
        ScanCursor.INITIAL,
        ScanArgs.Builder.limit(PAGE).match(glob.getBytes(UTF_8)),
        meaning,
        ended);
    return ended;
  }

  private void next(
      ScanCursor from,
      ScanArgs arguments,
      Function<String, Found> meaning,
      CompletableFuture<Boolean> ended) {
    if (from.isFinished() || visitors.stream().allMatch(each -> each.finished().isDone())) {
      ended.complete(true);
      return;
    }
    Futures.whenDone(
        link.call(redis -> redis.scan(from, arguments))
            .thenCompose(
                page -> {
                  List<Found> found =
                      page.getKeys().stream()
                          .map(name -> new String(name, UTF_8))
                          .map(meaning)
                          .toList();
                  return Futures.all(visitors.stream().map(each -> visit(each, found)).toList())
                      .thenApply(done -> page);
                }),
        (cursor, error) -> {
          if (cursor == null) {
            ended.completeExceptionally(error);
          } else {
            next(cursor, arguments, meaning, ended);
          }
        });
  }

  /** One that fails holds up no other. */
  private static CompletableFuture<?> visit(Visitor visitor, List<Found> found) {
    if (visitor.finished().isDone()) {
      return completedFuture(true);
    }
    String prefix = visitor.prefix();
    List<String> keys =
        found.stream()
            .filter(each -> each.redisKey().startsWith(prefix))
            .filter(each -> !each.isSideKey() || visitor.isAmongLocks())
            .map(each -> each.redisKey().substring(prefix.length()))
            .toList();
    return completedFuture(keys)
        .thenCompose(visitor.page()::apply)
        .handle((done, error) -> error != null && visitor.finished().completeExceptionally(error));
  }
}
