package dev.keepwarm.it.checks;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.Release;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each release's worker and client beside today's, with the rights that the released worker asks
 * for.
 */
@ParameterizedClass
@ValueSource(strings = {"0f7a37d", "624a300"})
class UpgradeCheck extends EnvironmentTest {
  @Parameter private String commit;
  private Release released;
  private LocalRedis redis;

  private String urlOf(String user) {
    return redis.url().replace("//", "//" + env.namespace.name() + "-" + user + ":secret@");
  }

  /** {@code SecuredCheck} shows that the Kafka rights which are printed today are enough. */
  @BeforeEach
  void grantTheReleasedRights() {
    released = new Release(commit, env);
    redis = env.own(new LocalRedis(Local.freePort()));
    env.redisUrl = redis.url();
    String printed = Local.run(released.command("topics", "--print"));
    String today = env.cli("topics", "--print").out();
    UnaryOperator<String> kafkaRights =
        text ->
            text.substring(
                text.indexOf("# Consumer groups"), text.indexOf("# Kafka ACLs for pause"));
    assertThat(kafkaRights.apply(today)).isEqualTo(kafkaRights.apply(printed));
    printed
        .lines()
        .filter(line -> line.startsWith("ACL SETUSER"))
        .forEach(line -> TestServers.command(redis, (Object[]) (line + " >secret").split(" ")));
    env.redisUrl = urlOf("worker");
    env.client = builder -> builder.redis(urlOf("reader"));
  }

  /**
   * Without these, failovers and origins that read the cache are harder to see, and all else works.
   */
  @AfterEach
  void nothingElseWasRefused() {
    assertThat(
            TestServers.command(redis, "ACL", "LOG")
                .replaceAll("object, (client\\|\\w+|info|type|object\\|idletime)", ""))
        .doesNotContain("object,");
  }

  @Test
  void oldAndNewWorkersAndClientsRunTogetherAndRollBothWays() throws Exception {
    env.ttl = ofSeconds(4);
    ChildProcess oldWorker = released.worker();
    ChildProcess oldReader =
        env.own(
                new ChildProcess(
                    released.java(
                        Local.home()
                            .resolve("src/dev/test/resources/ReleasedReader.java")
                            .toString(),
                        urlOf("reader"),
                        env.kafkaServers(),
                        env.namespace.name(),
                        env.prefix,
                        env.ttl.toString()),
                    Map.of(),
                    env.folder.resolve("reader")))
            .awaitOutput("read 0|");
    WarmCache<String> reader = env.waiter().build();
    List<String> keys = TestEnvironment.keys(12);
    env.traffic(
        List.of(reader), 200, () -> keys.get(ThreadLocalRandom.current().nextInt(keys.size())));
    Runnable invalidateAndSee =
        () -> {
          origin.update("old", () -> reader.invalidate("old"));
          long version = origin.update("old");
          env.kafka().send(env.namespace.invalidations(), "{\"cache\":\"item\",\"key\":\"old\"}");
          oldReader.awaitOutput("read " + version + "|");
          long since = System.nanoTime();
          await()
              .until(
                  () ->
                      keys.stream()
                          .allMatch(
                              key ->
                                  history.callsOf(key).stream()
                                      .anyMatch(call -> call.start() > since)));
        };
    invalidateAndSee.run();

    ChildProcess newWorker = env.process("").awaitOutput("Ready");
    env.awaitFleet(2);
    invalidateAndSee.run();
    // The posts of workers from before 0.2.0 are not read.
    env.awaitStatus("Healthy: 2 workers", "the number of its keys is unknown");
    // A release sets Jackson up on Redis's I/O thread, which holds up replies on a busy machine.
    env.redisSettings = "timeout: 20s";
    assertThat(Local.run(released.command("status"))).contains("13 keys in demand");
    env.redisSettings = "";

    Release.stop(oldWorker);
    invalidateAndSee.run();
    released.worker();
    Release.stop(newWorker);
    invalidateAndSee.run();
    Guarantees.answered(history, ofSeconds(30));
    history.calls.removeIf(call -> call.keys().contains("old"));
    Guarantees.singleFlight(history, Duration.ZERO);
  }

  @ParameterizedTest(name = "from its own folder: {0}")
  @ValueSource(booleans = {true, false})
  void theReleasedPlannersStateIsRestoredWhole(boolean keepFolder) throws Exception {
    env.ttl = ofMinutes(10);
    env.topSettings += keepFolder ? "\nstateDir: " + env.folder.resolve("state") : "";
    ChildProcess oldWorker = released.worker();
    List<String> keys = TestEnvironment.keys(50);
    keys.forEach(key -> env.report(key, 100 + Integer.parseInt(key)));
    await()
        .until(
            () ->
                history.calls.size() == keys.size()
                    && env.cli("explain", "item", "49").out().contains("rebuilt"));
    Release.stop(oldWorker);

    try (Worker worker = env.worker()) {
      AdminPort admin = new AdminPort(worker.adminPort());
      await().until(() -> admin.status().at("/caches/0/inDemand").asInt() == keys.size());
      assertThat(admin.status().at("/caches/0/hottest/0/key").asText()).isEqualTo("49");
      history.clear();
      TestServers.command(redis, "FLUSHALL");
      await().until(() -> history.calls.size() == keys.size());
    }
  }
}
