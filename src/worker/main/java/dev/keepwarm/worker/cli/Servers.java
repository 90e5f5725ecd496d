package dev.keepwarm.worker.cli;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.store.RedisBackend;
import dev.keepwarm.core.store.RedisLink;
import dev.keepwarm.worker.config.RedisConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.invalidation.Invalidators;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.SingleLease;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.RetriableException;
import org.jspecify.annotations.Nullable;

/** A command's connections, each opened when first asked for. */
final class Servers implements AutoCloseable {
  final KafkaClients kafka;

  private final WorkerConfig config;
  private final Map<String, RedisBackend> connections = new ConcurrentHashMap<>();
  private @Nullable Admin admin;

  Servers(WorkerConfig config) {
    this.config = config;
    kafka =
        new KafkaClients(
            () -> config.kafka().isOwn() ? new SingleLease(redis()).broker() : config.kafka(),
            "keepwarm-command");
  }

  /** The main one. */
  RedisBackend redis() {
    return redis(config.redis());
  }

  RedisBackend redis(RedisConfig server) {
    return connections.computeIfAbsent(
        server.name(),
        first -> server.connect(config.namespace(), Clock.SYSTEM, RedisLink.Logging.QUIET));
  }

  Invalidators invalidators(Consumer<AccessEvent> announce) {
    return new Invalidators(
        () -> config,
        name -> redis(requireNonNull(config.contents().servers().get(name))),
        announce);
  }

  /** The fleet's clock, which is Redis's. */
  Clock clock() {
    return redis().scheduler();
  }

  /** Has asked once, so that a Kafka that is down is named as such. */
  Admin admin() {
    if (admin == null) {
      admin = kafka.admin();
      try {
        KafkaClients.result(
            admin.describeCluster(new DescribeClusterOptions().timeoutMs(8_000)).nodes());
      } catch (RetriableException e) {
        throw new KafkaException(
            "no answer from "
                + config.kafka()
                + (config.kafka().isOwn()
                    ? ""
                    : "; check kafka.bootstrapServers, and security.protocol in kafka.properties"));
      }
    }
    return admin;
  }

  @Override
  public void close() {
    connections.values().forEach(RedisBackend::close);
    if (admin != null) {
      admin.close(Duration.ZERO);
    }
  }
}
