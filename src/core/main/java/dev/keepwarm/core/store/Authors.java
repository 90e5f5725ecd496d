package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.model.Namespace;
import io.lettuce.core.cluster.SlotHash;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Tells the values that the fleet wrote from those that a service did, by a mark that expires with
 * each of the fleet's.
 */
public record Authors(RedisLink link, Namespace namespace) {
  /** No more of a value is read to learn its form. */
  public static final int MAX_BYTES = 256 * 1024;

  /** How much of a key to read. Reading a value counts as a use of it. */
  public enum Reading {
    NONE,
    SERVICES_VALUE,
    ANY_VALUE,
    /** No value, but whether Redis shares it. */
    SHARING,
    /** No value, but when it was last used. */
    USE
  }

  /**
   * What Redis holds under a key.
   *
   * @param at Redis's time
   * @param expiresAt its {@code PEXPIRETIME}
   * @param shared whether it is a small integer, which has one idle time for all keys that hold it
   * @param start up to {@link #MAX_BYTES} of it, if that was asked for
   * @param usedAt the second of its last use, if that was asked for and is known; else zero
   */
  public record Held(
      long at, long expiresAt, boolean own, boolean shared, byte[] start, long usedAt) {
    public static final Held NOTHING = new Held(0, -2, false, false, new byte[0], 0);

    public boolean exists() {
      return expiresAt != -2;
    }

    public boolean isServices() {
      return exists() && !own;
    }
  }

  public CompletableFuture<Held> peek(String redisKey, Reading reading) {
    byte[][] keys = {
      redisKey.getBytes(UTF_8),
      KeyNames.of(redisKey, link.hashTags()).get(3).getBytes(UTF_8),
      mark(redisKey),
      marks(redisKey)
    };
    return Script.PEEK
        .run(
            link,
            keys,
            reading == Reading.SERVICES_VALUE || reading == Reading.ANY_VALUE ? MAX_BYTES : 0,
            reading == Reading.ANY_VALUE ? MAX_BYTES : 0,
            reading == Reading.SHARING ? 1 : reading == Reading.USE ? 2 : 0)
        .thenApply(
            reply ->
                new Held(
                    reply.number(0),
                    reply.number(1),
                    reply.number(2) == 1,
                    reply.number(3) == 1,
                    reply.bytes(4),
                    reply.number(5)));
  }

  /** Removes a value if it is the fleet's, and completes with whether it was. */
  public CompletableFuture<Boolean> drop(String redisKey) {
    return Script.HIDE.run(link, namesToHide(redisKey)).thenApply(reply -> reply.number(0) == 1);
  }

  /**
   * Hides a value of the fleet's until the pause ends, and leaves it at most this life. Completes
   * with its new expiry, or with zero if it is not back.
   */
  public CompletableFuture<Long> hide(String redisKey, Executor pause, long lifeMs) {
    byte[][] names = namesToHide(redisKey);
    UUID token = UUID.randomUUID();
    return Script.HIDE
        .run(link, names, token, lifeMs)
        .thenComposeAsync(
            hidden ->
                hidden.number(0) == 0
                    ? completedFuture(hidden)
                    : Script.SHOW.run(link, names, token),
            pause)
        .thenApply(reply -> reply.number(0));
  }

  private byte[][] namesToHide(String redisKey) {
    return new byte[][] {
      redisKey.getBytes(UTF_8),
      KeyNames.of(redisKey, link.hashTags()).get(1).getBytes(UTF_8),
      mark(redisKey),
      namespace.hiddenKey(KeyNames.tagged(redisKey)).getBytes(UTF_8),
      marks(redisKey)
    };
  }

  /** Behind a proxy, nothing says which keys are on one shard. */
  boolean sharesMarks() {
    return link.cluster() || !link.hashTags();
  }

  /** The hash that may have a value's mark, as {@code marks.lua} describes. */
  byte[] marks(String redisKey) {
    return sharesMarks()
        ? namespace
            .marksKey(KeyNames.hashTagOf(SlotHash.getSlot(redisKey.getBytes(UTF_8))))
            .getBytes(UTF_8)
        : mark(redisKey);
  }

  byte[] mark(String redisKey) {
    return namespace.ownKey(link.hashTags() ? KeyNames.tagged(redisKey) : redisKey).getBytes(UTF_8);
  }
}
