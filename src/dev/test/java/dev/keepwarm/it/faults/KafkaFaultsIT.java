package dev.keepwarm.it.faults;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalKafka;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.Relay;
import dev.keepwarm.it.support.Scene;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class KafkaFaultsIT extends DrillTest {
  private LocalKafka kafka;
  private Relay relay;

  @BeforeAll
  void start() throws IOException {
    int port = Local.freePort();
    relay = scene.own(new Relay(port));
    scene.kafkaServers = Local.HOST + ":" + relay.port();
    kafka =
        scene.own(
            new LocalKafka(port, Map.of("advertised.listeners", "CLIENT://" + scene.kafkaServers)));
    drill.addWorker("");
    drill.startTraffic();
  }

  @Test
  void down() throws Exception {
    drill.run(
        "Kafka down",
        Drill.Cost.NOTHING,
        () -> {
          kafka.stop();
          Drill.endure(2);
          kafka.start();
          return System.nanoTime();
        });
    assertThat(history.callsOf("hot-a")).anyMatch(call -> !call.byFleet());
  }

  @Test
  void stalled() throws Exception {
    drill.run(
        "Kafka stalled on open sockets",
        Drill.Cost.NOTHING,
        () -> {
          relay.silent = true;
          Drill.endure(2);
          relay.silent = false;
          return System.nanoTime();
        });
  }

  /** The worker's resolver is a hosts file, so no name leaves this machine. */
  @Test
  void unresolvableAtStart() throws Exception {
    drill.run(
        "Kafka's name unresolvable when a worker starts",
        Drill.Cost.NOTHING,
        () -> {
          drill.stop(drill.workers.get(0));
          Path hosts = scene.file("hosts", "127.0.0.1 localhost\n");
          String servers = scene.kafkaServers;
          scene.kafkaServers = "kafka.test:" + relay.port();
          ChildProcess worker =
              scene.process(
                  "", "-Djdk.net.hosts.file=" + hosts, "-Dsun.net.inetaddr.negative.ttl=0");
          scene.kafkaServers = servers;
          drill.workers.add(worker.awaitOutput("Still trying"));
          assertThat(AdminPort.of(worker).get("/readyz").statusCode()).isEqualTo(503);
          assertThat(AdminPort.of(worker).get("/healthz").statusCode()).isEqualTo(200);
          scene.file("hosts", "127.0.0.1 localhost kafka.test\n");
          return System.nanoTime();
        });
  }

  @Test
  void aClientWithoutKafkaDropsAndCountsItsReports() {
    try (Keepwarm keepwarm =
        Keepwarm.builder()
            .redis(scene.redisUrl())
            .kafka(Local.HOST + ":" + Local.freePort())
            .build()) {
      WarmCache<String> cache =
          keepwarm
              .cache("unreported", Codec.text())
              .keyPrefix(scene.prefix + "unreported:")
              .ttl(ofMinutes(1))
              .loader(key -> key)
              .build();
      Scene.keys(100).forEach(key -> assertThat(cache.get(key)).isEqualTo(key));
      await().until(() -> cache.stats().droppedReports() >= 100);
      assertThat(keepwarm.isReporting()).isFalse();
    }
  }
}
