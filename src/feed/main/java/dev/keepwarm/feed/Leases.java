package dev.keepwarm.feed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.core.store.Script;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;

/**
 * Chooses the reader of each version of a feed. Two at once do no harm, so nothing but the number
 * of connections rests on it.
 */
public interface Leases {
  Duration LIFE = ofSeconds(2);

  enum Intent {
    /** It takes or keeps the lease if it can, and does not yet cover its caches. */
    WAIT,
    READ,
    LEAVE,
    LOOK
  }

  /**
   * A lease as it is afterwards.
   *
   * @param holder empty if nobody has it
   * @param covering whether the reader before the holder can stop
   * @param wanted whether another process waits for it
   */
  record Lease(String holder, boolean covering, boolean wanted) {}

  CompletableFuture<Lease> ask(String version, String reader, Intent intent);

  static Leases inRedis(RedisLink link, Namespace namespace) {
    Script script = new Script(Leases.class, "lease");
    return (version, reader, intent) ->
        script
            .run(
                link,
                new byte[][] {namespace.feedKey(version).getBytes(UTF_8)},
                reader,
                LIFE.toMillis(),
                intent.name().toLowerCase(Locale.ROOT))
            .thenApply(
                reply -> new Lease(reply.text(0), reply.number(1) == 1, reply.number(2) == 1));
  }
}
