package dev.keepwarm.worker.limit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.store.Script;
import dev.keepwarm.worker.registry.OriginRuntime;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.commons.lang3.EnumUtils;

/**
 * Where the fleet keeps one origin's limit. One worker at a time leads, and so finds it from its
 * own calls.
 */
public interface LimitBoard {
  Duration LEASE = ofSeconds(3);

  /** Posts this limit, or completes with that of another worker which leads. */
  CompletableFuture<Optional<Limit>> offer(Limit own);

  /** Beside the origin's slots, whose script obeys it. */
  static LimitBoard inRedis(OriginRuntime origin, Namespace namespace) {
    Script script = new Script(LimitBoard.class, "limit");
    byte[][] keys = {namespace.originKey(origin.config.name(), "limit").getBytes(UTF_8)};
    UUID worker = UUID.randomUUID();
    return own ->
        script
            .run(
                origin.countingRedis().link(),
                keys,
                worker,
                LEASE.toMillis(),
                own.slots(),
                requireNonNullElse(own.cause(), ""),
                own.reason())
            .thenApply(
                reply ->
                    reply.items().isEmpty()
                        ? Optional.empty()
                        : Optional.of(
                            new Limit(
                                (int) reply.number(0),
                                EnumUtils.getEnum(
                                    Limit.Cause.class, reply.text(1), Limit.Cause.SLOW),
                                reply.text(2))));
  }
}
