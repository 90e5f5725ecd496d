package dev.keepwarm.core.store;

import static java.time.Duration.ofMillis;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Settings;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;

/**
 * Finds and renews one cache's values. Renewals that come within a moment share a script, which
 * takes a third of Redis's time. Any thread may call it.
 */
final class RedisKnownValues implements KnownValues {
  private static final int MAX_BATCH = 100;
  private static final long MAX_LINGER_MS = 25;
  private static final int LINGERS_IN_A_TTL = 400;

  /** With a {@code life} of zero, it is only tested. */
  private record Asked(
      Known value, long rightAt, long life, CompletableFuture<Optional<Renewed>> answer) {}

  private final RedisCacheStore store;
  private final RedisCacheStore.Shared shared;
  private final CacheDefinition cache;

  @GuardedBy("this")
  private List<Asked> waiting = new ArrayList<>();

  RedisKnownValues(RedisCacheStore store, RedisCacheStore.Shared shared, CacheDefinition cache) {
    this.store = store;
    this.shared = shared;
    this.cache = cache;
  }

  @Override
  public CompletableFuture<Optional<Known>> find(String key) {
    return Script.NOTE_FIND
        .run(shared.link(), names(List.of(key)))
        .thenApply(
            reply ->
                reply.items().isEmpty()
                    ? Optional.empty()
                    : Optional.ofNullable(Notes.read(reply.bytes(3), reply.number(2) == 1))
                        .filter(note -> note.v() == 1)
                        .map(note -> new Known(key, reply.number(0), reply.number(1), note)));
  }

  @Override
  public CompletableFuture<Boolean> isIntact(Known value) {
    Asked asked = new Asked(value, 0, 0, new CompletableFuture<>());
    send(List.of(asked));
    return asked.answer().thenApply(Optional::isPresent);
  }

  /** The key is listed for longer first, so an invalidation finds it both before and after. */
  @Override
  public CompletableFuture<Optional<Renewed>> renew(Known value, long rightAt) {
    Asked asked = new Asked(value, rightAt, store.drawRenewal(), new CompletableFuture<>());
    return store
        .listAgain(value.key(), value.note().tags(), asked.life())
        .thenCompose(
            listed -> {
              enqueue(asked);
              return asked.answer();
            });
  }

  /** A script's keys must all be on one shard. */
  private void enqueue(Asked asked) {
    if (shared.link().hashTags()) {
      send(List.of(asked));
      return;
    }
    int count;
    synchronized (this) {
      waiting.add(asked);
      count = waiting.size();
    }
    if (count == MAX_BATCH) {
      sendWaiting();
    } else if (count == 1) {
      shared
          .scheduler()
          .after(
              ofMillis(Math.min(MAX_LINGER_MS, cache.lifetime().ttl() / LINGERS_IN_A_TTL)),
              this::sendWaiting);
    }
  }

  private void sendWaiting() {
    List<Asked> batch;
    synchronized (this) {
      batch = waiting;
      waiting = new ArrayList<>();
    }
    send(batch);
  }

  private void send(List<Asked> batch) {
    if (batch.isEmpty()) {
      return;
    }
    ByteBuffer numbers = ByteBuffer.allocate(batch.size() * 4 * Notes.TIME_BYTES);
    List<Object> arguments =
        new ArrayList<>(List.of(cache.get(Settings.WATCH) ? 1 : 0, numbers.array()));
    for (Asked each : batch) {
      LongStream.of(each.value().expiresAt(), each.value().note().at(), each.rightAt(), each.life())
          .forEach(number -> Notes.put(numbers, number, Notes.TIME_BYTES));
      arguments.add(each.value().note().basis());
    }
    Futures.whenDone(
        Script.NOTE_RENEW.run(
            shared.link(),
            names(batch.stream().map(each -> each.value().key()).toList()),
            arguments.toArray()),
        (reply, error) -> {
          if (reply == null) {
            batch.forEach(each -> each.answer().completeExceptionally(error));
          } else {
            answer(batch, reply);
          }
        });
  }

  private void answer(List<Asked> batch, Script.Reply reply) {
    int answered = reply.items().size() / 2;
    send(batch.subList(answered, batch.size()));
    for (int i = 0; i < answered; i++) {
      long expiresAt = reply.number(2 * i + 1);
      batch
          .get(i)
          .answer()
          .complete(
              expiresAt == 0
                  ? Optional.empty()
                  : Optional.of(
                      new Renewed(
                          expiresAt, expiresAt - reply.number(0), reply.number(2 * i + 2))));
    }
  }

  private byte[][] names(List<String> keys) {
    int count = keys.size();
    byte[][] names = new byte[4 * count][];
    for (int i = 0; i < count; i++) {
      String redisKey = cache.keys().prefix() + keys.get(i);
      byte[][] own = store.names(keys.get(i));
      names[i] = own[0];
      names[count + i] = own[3];
      names[2 * count + i] = shared.authors().mark(redisKey);
      names[3 * count + i] = shared.authors().marks(redisKey);
    }
    return names;
  }
}
