package dev.keepwarm.worker.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.core.store.Script;
import dev.keepwarm.worker.config.WorkerConfig;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** The lease in Redis that lets only one worker run with no Kafka, and says where its broker is. */
public record SingleLease(RedisBackend redis) {
  public static final Duration LIFE = ofSeconds(10);

  private static final Script SCRIPT = new Script(SingleLease.class, "single");
  private static final Duration LOG_KEPT = Duration.ofDays(30);
  private static final int CONNECT_MS = 1_000;

  /**
   * A worker that has it.
   *
   * @param place its machine and its folder, in which no other can run at the same time
   * @param port that of its broker
   */
  public record Holder(String place, String machine, int port) {}

  /** This one's name, by which a command knows that loopback leads to the worker. */
  public static String machine() {
    return ManagementFactory.getRuntimeMXBean().getName().split("@", 2)[1];
  }

  /** Takes or extends it. Completes with whoever has it afterwards. */
  public CompletableFuture<Holder> take(Holder own) {
    return run(own, LIFE)
        .thenApply(reply -> requireNonNull(Json.readOrNull(reply.bytes(0), Holder.class)));
  }

  public CompletableFuture<?> release(Holder own) {
    return run(own, Duration.ZERO);
  }

  private CompletableFuture<Script.Reply> run(Holder own, Duration life) {
    return SCRIPT.run(redis.link(), new byte[][] {leaseKey()}, Json.write(own), life.toMillis());
  }

  private byte[] leaseKey() {
    return redis.namespace().singleLeaseKey().getBytes(UTF_8);
  }

  private byte[] logKey() {
    return redis.namespace().singleLogKey().getBytes(UTF_8);
  }

  public CompletableFuture<Optional<Holder>> holder() {
    return redis
        .link()
        .call(commands -> commands.get(leaseKey()))
        .thenApply(held -> Optional.ofNullable(Json.readOrNull(held, Holder.class)));
  }

  /** The id of the last broker's log that a worker has run with no Kafka. */
  public CompletableFuture<Optional<String>> lastLog() {
    return redis
        .link()
        .call(commands -> commands.get(logKey()))
        .thenApply(held -> Optional.ofNullable(held).map(id -> new String(id, UTF_8)));
  }

  /** With null, a fleet has taken over. */
  public CompletableFuture<?> noteLog(@Nullable String id) {
    return id == null
        ? redis.link().call(commands -> commands.del(logKey()))
        : redis
            .link()
            .call(commands -> commands.psetex(logKey(), LOG_KEPT.toMillis(), id.getBytes(UTF_8)));
  }

  /** How a command reaches the worker's broker. Throws a {@link KafkaException} if it cannot. */
  public WorkerConfig.Kafka broker() {
    Holder holder =
        Futures.join(
                holder()
                    .exceptionally(
                        down -> {
                          throw new KafkaException(
                              "the worker's own broker is found through Redis, and "
                                  + Text.of(down));
                        }))
            .orElseThrow(
                () ->
                    new KafkaException(
                        "no worker is running, and with no kafka in the file its broker runs inside it"));
    if (!holder.machine().equals(machine())) {
      throw new KafkaException(
          "the worker runs its own broker on " + holder.machine() + ", so run this command there");
    }
    try (Socket probe = new Socket()) {
      probe.connect(
          new InetSocketAddress(InetAddress.getLoopbackAddress(), holder.port()), CONNECT_MS);
    } catch (IOException e) {
      throw new KafkaException("the worker is starting, or has just died");
    }
    return new WorkerConfig.Kafka(Broker.HOST + ":" + holder.port(), Map.of());
  }
}
