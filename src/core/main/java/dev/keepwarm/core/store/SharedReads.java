package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.InFlightLimiter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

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

  @GuardedBy("this")
  private final Deque<Wanted> small = new ArrayDeque<>();

  @GuardedBy("this")
  private boolean isReadingSmall;

  private record Wanted(String key, CompletableFuture<CacheStore.Stored> answer) {}

  SharedReads(RedisLink link) {
    this.link = link;
  }

  PendingReply<List<CacheStore.Stored>> read(List<String> redisKeys) {
    CompletableFuture<List<CacheStore.Stored>> all =
        redisKeys.size() == 1 ? join(redisKeys.get(0)).thenApply(List::of) : joinAll(redisKeys);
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

  private CompletableFuture<List<CacheStore.Stored>> joinAll(List<String> redisKeys) {
    List<CompletableFuture<CacheStore.Stored>> replies =
        redisKeys.stream().map(this::join).toList();
    return Futures.all(replies)
        .thenApply(done -> replies.stream().map(CompletableFuture::join).toList());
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
    return fetch(key)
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

  /**
   * The small reads that come while a script is in flight share the next, if Redis is not sharded.
   */
  private CompletableFuture<CacheStore.Stored> fetch(String key) {
    Wanted read = new Wanted(key, new CompletableFuture<>());
    if (link.hashTags()) {
      fetchAlone(read, SMALL_BYTES);
      return read.answer();
    }
    boolean starts;
    synchronized (this) {
      small.add(read);
      starts = !isReadingSmall;
      isReadingSmall = true;
    }
    if (starts) {
      readSmall();
    }
    return read.answer();
  }

  private void readSmall() {
    List<Wanted> batch = new ArrayList<>();
    synchronized (this) {
      while (!small.isEmpty() && batch.size() < BYTES_PER_LANE / SMALL_BYTES) {
        batch.add(small.remove());
      }
      isReadingSmall = !batch.isEmpty();
    }
    if (!batch.isEmpty()) {
      Futures.whenDone(
          send(batch, SMALL_BYTES),
          (reply, error) -> {
            if (error != null) {
              // Those that waited for it would each wait out another timeout.
              synchronized (this) {
                batch.addAll(small);
                small.clear();
              }
            }
            readSmall();
            answer(batch, reply, error);
          });
    }
  }

  private void fetchAlone(Wanted read, long room) {
    Futures.whenDone(
        lanes
            .computeIfAbsent(
                room, first -> new InFlightLimiter((int) Math.max(1, BYTES_PER_LANE / room)))
            .run(() -> send(List.of(read), room)),
        (reply, error) -> answer(List.of(read), reply, error));
  }

  private CompletableFuture<Script.Reply> send(List<Wanted> batch, long room) {
    byte[][] keys = new byte[batch.size()][];
    Arrays.setAll(keys, i -> batch.get(i).key().getBytes(UTF_8));
    return Script.READ.run(link, keys, room);
  }

  private void answer(List<Wanted> batch, Script.@Nullable Reply reply, @Nullable Throwable error) {
    for (int i = 0; i < batch.size(); i++) {
      Wanted read = batch.get(i);
      if (reply == null) {
        read.answer().completeExceptionally(error);
      } else if (reply.items().get(2 * i + 1) instanceof Long size && size >= 0) {
        fetchAlone(
            read,
            LongStream.iterate(SMALL_BYTES, room -> 8 * room)
                .filter(room -> room >= size)
                .findFirst()
                .orElseThrow());
      } else {
        read.answer()
            .complete(
                new CacheStore.Stored(
                    reply.items().get(2 * i + 1) instanceof byte[] value ? value : null,
                    reply.number(2 * i),
                    null));
      }
    }
  }
}
