package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMinutes;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Namespace;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import io.lettuce.core.ScoredValue;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * The loads in flight of hosted caches, so that clearing one needs no scan for its locks. A load is
 * listed before it begins, and until it has written. A clear that reads this list first then either
 * voids the load, or finds its value.
 *
 * <p>Beside it is a log of their evictions. A load that follows one may still read the old rows,
 * from a transaction's snapshot or a replica.
 */
record LoadList(RedisLink link, Namespace namespace) {
  private static final Script EVICTED = new Script(LoadList.class, "evicted");
  private static final Duration MEMORY = ofMinutes(10);
  private static final int MAX_EVICTIONS = 100_000;

  /** In the log, for an eviction whose keys do not show which cache it is of. */
  private static final String ANY = "any";

  private static final byte[] NAME = KeyNames.LOADS.getBytes(UTF_8);
  private static final int PAGE = 1_000;

  /**
   * An entry starts with this many digits from its lock's token, which tell two loads of a key
   * apart.
   */
  private static final int ID_LENGTH = 8;

  /** Completes with the least time that can have passed since the key's last eviction. */
  CompletableFuture<Duration> add(CacheDefinition cache, String key, String token) {
    String prefix = cache.keys().prefix();
    return Script.LOAD_LIST
        .run(
            link,
            new byte[][] {NAME, evictions()},
            entry(prefix + key, token),
            Limits.MAX_TIMEOUT.toMillis(),
            "key " + prefix + key,
            "all " + prefix,
            prefix.isEmpty() || cache.values().isTagged() ? ANY : "")
        .thenApply(
            reply -> Collections.min(List.of(MEMORY, Duration.ofNanos(1_000 * reply.number(0)))));
  }

  CompletableFuture<Boolean> noteEviction(String redisKey) {
    return note("key " + redisKey);
  }

  CompletableFuture<Boolean> noteClearing(String prefix) {
    return note("all " + prefix, ANY);
  }

  CompletableFuture<Boolean> noteTag() {
    return note(ANY);
  }

  /** A refusal must not stop the eviction itself. */
  private CompletableFuture<Boolean> note(String... names) {
    return EVICTED
        .run(
            link,
            new byte[][] {evictions()},
            Stream.concat(Stream.of(MEMORY.toMillis(), MAX_EVICTIONS), Stream.of(names)).toArray())
        .thenApply(reply -> true)
        .exceptionallyCompose(
            error ->
                Futures.unwrap(error) instanceof RedisCommandExecutionException
                    ? completedFuture(false)
                    : failedFuture(error));
  }

  private byte[] evictions() {
    return namespace.tagKey("evictions", KeyNames.tagged(KeyNames.LOADS)).getBytes(UTF_8);
  }

  /** Never fails, as an entry that stays behind expires. */
  CompletableFuture<?> remove(String redisKey, String token) {
    return link.call(redis -> redis.zrem(NAME, entry(redisKey, token))).exceptionally(error -> 0L);
  }

  private static byte[] entry(String redisKey, String token) {
    return ("%08x".formatted(token.hashCode()) + redisKey).getBytes(UTF_8);
  }

  /** Deletes the lock of each load whose Redis key fits the pattern. */
  CompletableFuture<?> voidAll(String glob) {
    return voidFrom(
        ScanCursor.INITIAL,
        ScanArgs.Builder.limit(PAGE).match(("?".repeat(ID_LENGTH) + glob).getBytes(UTF_8)));
  }

  private CompletableFuture<Void> voidFrom(ScanCursor from, ScanArgs arguments) {
    return link.call(redis -> redis.zscan(NAME, from, arguments))
        .thenCompose(
            page ->
                Futures.all(page.getValues().stream().map(this::unlock).toList())
                    .thenCompose(
                        done ->
                            page.isFinished() ? completedFuture(null) : voidFrom(page, arguments)));
  }

  private CompletableFuture<Long> unlock(ScoredValue<byte[]> entry) {
    String redisKey = new String(entry.getValue(), UTF_8).substring(ID_LENGTH);
    return link.call(
        redis -> redis.del(KeyNames.of(redisKey, link.hashTags()).get(1).getBytes(UTF_8)));
  }
}
