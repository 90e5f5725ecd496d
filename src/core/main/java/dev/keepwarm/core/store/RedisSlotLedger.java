package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofNanos;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.OriginLimits;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs the scripts behind an origin's limits. */
final class RedisSlotLedger implements SlotLedger {
  private final RedisLink link;
  private final byte[][] keys;
  private final String process;

  RedisSlotLedger(RedisLink link, Namespace namespace, String origin, String process) {
    this.process = process;
    this.link = link;
    keys =
        Stream.of("slots", "queue", "seen", "pace", "limit")
            .map(part -> namespace.originKey(origin, part).getBytes(UTF_8))
            .toArray(byte[][]::new);
  }

  @Override
  public CompletableFuture<Grant> take(
      List<String> tokens, OriginLimits limits, Duration longestWait, Duration roundTrip) {

    return Script.SLOT_TAKE
        .run(
            link,
            keys,
            arguments(
                tokens,
                process,
                LEASE.toMillis(),
                limits.maxConcurrency(),
                limits.gapMicros(),
                longestWait.toMillis(),
                roundTrip.toMillis()))
        .thenApply(
            reply ->
                new Grant(
                    IntStream.range(4, reply.items().size())
                        .mapToObj(i -> ofNanos(1_000 * reply.number(i)))
                        .toList(),
                    (int) reply.number(1),
                    reply.number(0),
                    (int) reply.number(2),
                    (int) reply.number(3)));
  }

  @Override
  public void renew(Collection<String> tokens) {
    Futures.detach(
        link.call(
            redis ->
                Script.SLOT_KEEP.send(
                    redis, new byte[][] {keys[0]}, arguments(tokens, LEASE.toMillis()))));
  }

  @Override
  public void release(Collection<String> tokens) {
    byte[][] members = tokens.stream().map(this::member).toArray(byte[][]::new);
    Futures.detach(link.call(redis -> redis.zrem(keys[0], members)));
  }

  @Override
  public CompletableFuture<?> pause(long millis) {
    return Script.SLOT_PAUSE.run(link, new byte[][] {keys[3]}, millis);
  }

  private Object[] arguments(Collection<String> tokens, Object... first) {
    return Stream.concat(Stream.of(first), tokens.stream().map(this::member)).toArray();
  }

  private byte[] member(String token) {
    return (process + "-" + token).getBytes(UTF_8);
  }
}
