package dev.keepwarm.dev;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.failsafe.Failsafe;
import dev.failsafe.RetryPolicy;
import dev.keepwarm.core.Text;
import dev.keepwarm.worker.ConfigException;
import dev.keepwarm.worker.cli.Main;
import dev.keepwarm.worker.cli.WorkerCommand;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.KafkaClients;
import dev.keepwarm.worker.kafka.TopicPlan;
import io.lettuce.core.RedisCredentials;
import io.lettuce.core.RedisURI;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.common.errors.RetriableException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;

/** Everything that a read service needs on a developer's machine. */
@Command(
    name = "dev",
    description =
        "Run a local Redis, and any Kafka, at the file's loopback addresses, and a worker.",
    footer =
        "%nA server that already listens at its address is used as it is. Kafka also takes two free loopback ports for itself.")
public final class DevCommand extends WorkerCommand implements Main.Extension {
  private static final Logger log = LoggerFactory.getLogger(DevCommand.class);

  @Override
  protected int run(WorkerConfig config) throws InterruptedException {
    RedisURI redis = config.redis().addresses().get(0);
    if (config.redis().cluster()
        || redis.isSsl()
        || redis.getHost() == null
        || !Objects.toString(config.kafka().properties().get("security.protocol"), "PLAINTEXT")
            .equals("PLAINTEXT")) {
      throw new ConfigException(
          "dev runs one plain Redis and one plain Kafka; use worker for Cluster, Sentinel, TLS or SASL");
    }
    requireLoopback("redis.url", redis.getHost());
    if (!config.kafka().isOwn()) {
      startKafka(config);
    }
    start("Redis", redis.getPort(), () -> new LocalRedis(redis.getPort(), login(redis)));
    try {
      return serve(config, AtExit.handOver(true));
    } catch (RuntimeException e) {
      AtExit.handOver(false).run();
      throw e;
    }
  }

  private static void startKafka(WorkerConfig config) {
    String kafka = config.kafka().bootstrapServers().split(",", 2)[0].replaceFirst(".*://", "");
    int kafkaPort = Integer.parseInt(kafka.substring(kafka.lastIndexOf(':') + 1));
    requireLoopback("kafka.bootstrapServers", kafka.substring(0, kafka.lastIndexOf(':')));
    start("Kafka", kafkaPort, () -> new LocalKafka(kafkaPort));
    Admin admin = new KafkaClients(config.kafka(), "keepwarm-dev").admin();
    try {
      TopicPlan plan = new TopicPlan(config);
      // A broker that has only just started is slow to answer on a busy machine.
      Failsafe.with(
              RetryPolicy.builder()
                  .handle(RetriableException.class)
                  .withMaxRetries(-1)
                  .withDelay(Duration.ofMillis(500))
                  .withMaxDuration(Duration.ofMinutes(2))
                  .build())
          .run(() -> plan.create(admin, plan.existing(admin), new CreateTopicsOptions()));
    } finally {
      admin.close(Duration.ZERO);
    }
  }

  private static void requireLoopback(String setting, String host) {
    if (!host.equals("localhost") && !host.equals(Local.HOST)) {
      throw new ConfigException(
          setting + ": dev needs localhost or " + Local.HOST + ", but found " + Text.quote(host));
    }
  }

  /** Makes the local Redis accept the file's user and password. */
  private static String login(RedisURI redis) {
    RedisCredentials given =
        requireNonNull(redis.getCredentialsProvider().resolveCredentials().block());
    return given.hasPassword()
        ? "user "
            + quoted(requireNonNullElse(given.getUsername(), "default"))
            + " on "
            + quoted(">" + new String(given.getPassword()))
            + " ~* &* +@all"
        : "";
  }

  private static String quoted(String text) {
    return '"' + HexFormat.of().withPrefix("\\x").formatHex(text.getBytes(UTF_8)) + '"';
  }

  private static void start(String name, int port, Supplier<?> server) {
    if (Local.isFree(port)) {
      var unused = server.get();
      log.info("{} is at {}:{}", name, Local.HOST, Integer.toString(port));
    } else {
      log.info("Port {} is in use, so the {} that is there is used", Integer.toString(port), name);
    }
  }
}
