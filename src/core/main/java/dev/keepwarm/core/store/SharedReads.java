package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.InFlightLimiter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;

/**
 * Reads values for very many callers, with a bound on the bytes in flight. Redis counts its replies
 * towards {@code maxmemory}, and would evict keys to make room for them.
 *
 * <p>A key has one read in flight. Callers that come meanwhile share the next, as the one in flight
 * may be from before an invalidation that they know of.
 */
final class SharedReads {
  private static final int SMALL_BYTES = 16 << 10;
  private static final int BYTES_PER_LANE = 2 << 20;

  private final RedisLink link;

  /** By the most bytes that a reply in it may have. Each is eight times the one before. */
  private final Map<Long, InFlightLimiter> lanes = new ConcurrentHashMap<>();

  /** The keys with a read in flight, and the read that follows it if one is wanted. */
  @GuardedBy("this")
  private final Map<String, Optional<CompletableFuture<CacheStore.Stored>>> flights =
      new HashMap<>();

  SharedReads(RedisLink link) {
    this.link = link;
  }

  PendingReply<List<CacheStore.Stored>> read(List<String> redisKeys) {
    List<CompletableFuture<CacheStore.Stored>> replies =
        redisKeys.stream().map(this::join).toList();
    CompletableFuture<List<CacheStore.Stored>> all =
        Futures.all(replies)
            .thenApply(done -> replies.stream().map(CompletableFuture::join).toList());
    return new PendingReply<>() {
      @Override
      public List<CacheStore.Stored> await() {
        return Futures.join(all);
      }

      @Override
      public CompletableFuture<List<CacheStore.Stored>> future() {
        return all;
      }
    };
  }

  private CompletableFuture<CacheStore.Stored> join(String key) {
    synchronized (this) {
      Optional<CompletableFuture<CacheStore.Stored>> next =
          flights.putIfAbsent(key, Optional.empty());
      if (next != null) {
        CompletableFuture<CacheStore.Stored> shared = next.orElseGet(CompletableFuture::new);
        flights.put(key, Optional.of(shared));
        return shared;
      }
    }
    return fly(key);
  }

  private CompletableFuture<CacheStore.Stored> fly(String key) {
    return fetch(key, SMALL_BYTES)
        .whenComplete(
            (stored, error) ->
                landed(key)
                    .ifPresent(
                        next ->
                            Futures.whenDone(
                                fly(key),
                                (again, failure) -> {
                                  if (failure == null) {
                                    next.complete(again);
                                  } else {
                                    next.completeExceptionally(failure);
                                  }
                                })));
  }

  private synchronized Optional<CompletableFuture<CacheStore.Stored>> landed(String key) {
    Optional<CompletableFuture<CacheStore.Stored>> next = requireNonNull(flights.remove(key));
    next.ifPresent(wanted -> flights.put(key, Optional.empty()));
    return next;
  }

  private CompletableFuture<CacheStore.Stored> fetch(String key, long room) {
    return lanes
        .computeIfAbsent(
            room, first -> new InFlightLimiter((int) Math.max(1, BYTES_PER_LANE / room)))
        .run(() -> Script.READ.run(link, new byte[][] {key.getBytes(UTF_8)}, room))
        .thenCompose(
            reply ->
                reply.number(1) > room
                    ? fetch(
                        key,
                        LongStream.iterate(room, size -> 8 * size)
                            .filter(size -> size >= reply.number(1))
                            .findFirst()
                            .orElseThrow())
                    : completedFuture(
                        new CacheStore.Stored(
                            reply.number(1) < 0 ? null : reply.bytes(2), reply.number(0), null)));
  }
}
