package dev.keepwarm.worker.cli;

import dev.keepwarm.internal.Threads;
import dev.keepwarm.internal.redis.RedisClients;
import dev.keepwarm.internal.redis.RedisLink;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.KafkaClients;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.RetriableException;
import org.jspecify.annotations.Nullable;

/** A command's connections, each opened when first asked for. */
final class Servers implements AutoCloseable {
  final KafkaClients kafka;
  final ScheduledExecutorService timer = Threads.timer("timer");
  private final WorkerConfig config;
  private RedisClients.@Nullable Connector connector;
  private @Nullable RedisLink link;
  private @Nullable Admin admin;

  Servers(WorkerConfig config) {
    this.config = config;
    kafka = new KafkaClients(config.kafka(), "keepwarm-command");
  }

  RedisClients.Connector connector() {
    if (connector == null) {
      connector = config.redis().connector();
    }
    return connector;
  }

  RedisLink redis() {
    if (link == null) {
      link = RedisLink.openQuietly(connector(), config.redis().timeout());
    }
    return link;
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
                + "; check kafka.bootstrapServers, and security.protocol in kafka.properties");
      }
    }
    return admin;
  }

  @Override
  public void close() {
    timer.shutdownNow();
    if (link != null) {
      link.close();
    }
    if (admin != null) {
      admin.close(Duration.ZERO);
    }
  }
}
