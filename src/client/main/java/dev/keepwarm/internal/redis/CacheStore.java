package dev.keepwarm.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Lifetime;
import dev.keepwarm.internal.Threads;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisException;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;

/** One cache's keys in Redis. Every future fails with a {@link RedisException}, in bounded time. */
public final class CacheStore {
  /** How a cache is laid out and locked. */
  public record Settings(
      String name,
      String keyPrefix,
      Lifetime lifetime,
      Duration lockLease,
      Duration loadTimeout,
      int maxValueBytes) {
    public static final Duration DEFAULT_LEASE = Duration.ofSeconds(5);
    public static final Duration DEFAULT_LOAD_TIMEOUT = Duration.ofSeconds(10);
  }

  private static final int RELEASE_ATTEMPTS = 80;
  private static final long RELEASE_RETRY_MS = 250;

  final RedisLink link;
  final ScheduledExecutorService timer;
  private final Settings settings;

  public CacheStore(RedisLink link, ScheduledExecutorService timer, Settings settings) {
    this.link = link;
    this.timer = timer;
    this.settings = settings;
  }

  public Settings settings() {
    return settings;
  }

  public byte[] redisKey(String key) {
    return (settings.keyPrefix() + key).getBytes(UTF_8);
  }

  /** Says what {@link #claim} would find, without locking. */
  public CompletableFuture<Claim> look(String key, Due due) {
    return claim(key, due, "");
  }

  /** Locks the key if it is due and nobody else holds it. */
  public CompletableFuture<Claim> claim(String key, Due due) {
    String token = UUID.randomUUID().toString();
    return claim(key, due, token)
        .whenComplete(
            (claim, error) -> {
              if (error != null && !(Futures.unwrap(error) instanceof RedisConnectionException)) {
                // It was sent, and only its reply may have been lost.
                abandon(keys(key), token);
              }
            });
  }

  private CompletableFuture<Claim> claim(String key, Due due, String token) {
    byte[][] keys = keys(key);
    long dueTtl = settings.lifetime().staleWindow() + due.lead();
    return Script.CLAIM
        .run(
            link,
            keys,
            token,
            settings.lockLease().toMillis(),
            dueTtl,
            due.expiresAt(),
            due.role().label())
        .thenApply(
            reply ->
                switch (reply.text(0)) {
                  case "present" ->
                      new Claim.Present(reply.bytes(3), reply.number(1), reply.number(2));
                  case "absent" -> new Claim.Absent(reply.number(1), reply.number(2));
                  case "failed" -> new Claim.Failed(reply.text(1));
                  case "locked" -> new Claim.Locked();
                  case "vacant" -> new Claim.Vacant();
                  default ->
                      new Claim.Acquired(
                          new Lease(
                              this,
                              key,
                              new Lease.Lock(
                                  keys, token, due.role(), reply.number(1), reply.bytes(2))));
                });
  }

  /**
   * The value, if it is within {@code staleIfError}.
   *
   * @param onlyIfFailing whether a failed load must be on record
   */
  public CompletableFuture<Optional<byte[]>> stale(String key, boolean onlyIfFailing) {
    Lifetime lifetime = settings.lifetime();
    return Script.STALE
        .run(
            link,
            keys(key),
            lifetime.staleWindow() - lifetime.staleIfError(),
            onlyIfFailing ? 1 : 0)
        .thenApply(
            reply -> reply.items().isEmpty() ? Optional.empty() : Optional.of(reply.bytes(0)));
  }

  public CompletableFuture<?> put(String key, byte[] value) {
    checkSize(value);
    return Script.REPLACE.run(
        link, keys(key), settings.lifetime().drawTtl(ThreadLocalRandom.current()), value);
  }

  public CompletableFuture<?> invalidate(String key) {
    return Script.REPLACE.run(link, keys(key));
  }

  /**
   * Frees a lock that may be held, as soon as Redis answers again, so that nobody waits out its
   * lease.
   */
  void abandon(byte[][] keys, String token) {
    abandon(keys, token, RELEASE_ATTEMPTS);
  }

  private void abandon(byte[][] keys, String token, int attempts) {
    Futures.detach(
        Script.RELEASE
            .run(link, keys, token)
            .whenComplete(
                (reply, error) -> {
                  if (error != null && attempts > 1) {
                    Threads.later(
                        timer, RELEASE_RETRY_MS, () -> abandon(keys, token, attempts - 1));
                  }
                }));
  }

  void checkSize(byte[] value) {
    if (value.length > settings.maxValueBytes()) {
      throw new IllegalArgumentException(
          "the value is "
              + value.length
              + " bytes; maxValueSize of cache "
              + settings.name()
              + " is "
              + settings.maxValueBytes());
    }
  }

  byte[][] keys(String key) {
    return KeyNames.of(settings.keyPrefix() + key, link.cluster()).stream()
        .map(name -> name.getBytes(UTF_8))
        .toArray(byte[][]::new);
  }
}
