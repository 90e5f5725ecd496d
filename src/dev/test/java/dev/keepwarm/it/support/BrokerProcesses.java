package dev.keepwarm.it.support;

import static java.time.Duration.ofMinutes;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.worker.kafka.KafkaClients;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Kafka brokers in processes of their own, of whichever version a class path holds. The first is
 * the controller.
 */
public final class BrokerProcesses implements AutoCloseable {
  public final List<ChildProcess> brokers = new ArrayList<>();
  private final List<String> addresses = new ArrayList<>();

  public BrokerProcesses(int count, String classPath, Path folder) throws IOException {
    String controller = Local.HOST + ":" + Local.freePort();
    List<String> java = TestServers.java(classPath, folder);
    for (int id = 1; id <= count; id++) {
      String address = Local.HOST + ":" + Local.freePort();
      addresses.add(address);
      Path file =
          Files.writeString(
              folder.resolve("broker-" + id),
              """
          node.id=%d
          process.roles=%s
          listeners=PLAINTEXT://%s
          controller.listener.names=CONTROLLER
          controller.quorum.voters=1@%s
          log.dirs=%s
          offsets.topic.replication.factor=%d
          offsets.topic.num.partitions=3
          auto.create.topics.enable=false
          group.initial.rebalance.delay.ms=0
          log.cleaner.dedupe.buffer.size=8388608
          log.index.size.max.bytes=1048576
          """
                  .formatted(
                      id,
                      id == 1 ? "broker,controller" : "broker",
                      address + (id == 1 ? ",CONTROLLER://" + controller : ""),
                      controller,
                      folder.resolve("data-" + id),
                      count));
      Local.run(
          Stream.concat(
                  java.stream(),
                  Stream.of(
                      "kafka.tools.StorageTool",
                      "format",
                      "--config",
                      file.toString(),
                      "--cluster-id",
                      "a2VlcHdhcm0tYnJva2Vycw"))
              .toList());
      brokers.add(
          new ChildProcess(
              Stream.concat(java.stream(), Stream.of("kafka.Kafka", file.toString())).toList(),
              Map.of(),
              folder.resolve("broker-" + id + ".log")));
    }
    try (TestKafka kafka = new TestKafka(servers())) {
      await()
          .atMost(ofMinutes(2))
          .ignoreExceptions()
          .until(() -> KafkaClients.result(kafka.admin.describeCluster().nodes()).size() == count);
    }
  }

  public String servers() {
    return String.join(",", addresses);
  }

  @Override
  public void close() {
    brokers.forEach(ChildProcess::close);
  }
}
