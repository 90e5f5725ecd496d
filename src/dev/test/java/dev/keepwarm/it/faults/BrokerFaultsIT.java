package dev.keepwarm.it.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.BrokerProcesses;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.worker.kafka.KafkaClients;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.NewTopic;
import org.junit.jupiter.api.Test;

class BrokerFaultsIT extends FaultTest {
  @Test
  void aPartitionsLeaderIsKilled() throws Exception {
    BrokerProcesses kafka =
        env.own(new BrokerProcesses(3, System.getProperty("java.class.path"), env.folder));
    env.kafkaServers = kafka.servers();
    // The third broker is the one to be killed, as the first is also the controller.
    String followed = "shop.public.item";
    KafkaClients.result(
        env.kafka()
            .admin
            .createTopics(
                List.of(
                    new NewTopic(followed, Map.of(0, List.of(1), 1, List.of(3))),
                    new NewTopic(env.namespace.invalidations(), Map.of(0, List.of(3, 1, 2)))))
            .all());
    env.cacheSettings = "follow: {topic: " + followed + "}";
    AdminPort admin = AdminPort.of(harness.addWorker(""));
    harness.startTraffic();
    harness.run(
        "One of three brokers killed, which led a partition of the invalidations",
        FaultHarness.Cost.NOTHING,
        () -> {
          List<String> keys =
              TestEnvironment.keys(200).stream().map(key -> "doomed-" + key).toList();
          keys.forEach(key -> env.redis().setex(env.prefix + key, 600, "old"));
          long at = System.nanoTime();
          for (String key : keys) {
            env.kafka()
                .send(
                    env.namespace.invalidations(),
                    "{\"cache\": \"item\", \"key\": \"" + key + "\"}");
            if (key.endsWith("-100")) {
              kafka.brokers.get(2).close();
            }
          }
          await().until(() -> env.redis().keys(env.prefix + "doomed-*").isEmpty());
          return at;
        });
    await()
        .untilAsserted(
            () -> {
              assertThat(admin.get("/status.json").body())
                  .contains("no leader, so their lag is unknown: " + followed + "-1 (since");
              assertThat(admin.metric("keepwarm_lag_records", followed, "partition=\"0\""))
                  .isZero();
              assertThat(admin.metric("keepwarm_lag_records", followed, "partition=\"1\"")).isNaN();
              assertThat(admin.get("/readyz").statusCode()).isEqualTo(200);
            });
  }
}
