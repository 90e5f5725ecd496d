package dev.keepwarm.it.checks;

import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.Cli;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.GatewayPort;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import io.lettuce.core.api.sync.RedisCommands;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A worker with no Kafka, from its first start to a fleet and to its removal. */
@Timeout(240)
class SingleWorkerCheck extends EnvironmentTest {
  private static final List<String> HOT = TestEnvironment.keys(6);

  private LocalRedis redis;

  @BeforeEach
  void withNoKafka() {
    redis = env.own(new LocalRedis(Local.freePort()));
    env.redisUrl = redis.url();
    env.singlesState = env.folder.resolve("first");
    env.topSettings = "admin: {port: 0}";
    env.ttl = ofSeconds(4);
    env.cacheSettings = "watch: true, keyPattern: '[0-9]+'";
  }

  private ChildProcess ready() {
    return env.process("").awaitOutput("Ready");
  }

  private void awaitWarm() throws InterruptedException {
    await()
        .atMost(ofSeconds(60))
        .until(
            () ->
                HOT.stream()
                    .allMatch(
                        key ->
                            history.callsOf(key).stream().filter(History.Call::byFleet).count()
                                > 1));
  }

  private long inDemand() {
    return env.cli("status", "--json").json().at("/caches/0/inDemand").asLong();
  }

  private void change(WarmCache<String> cache, String key) {
    long start = System.nanoTime();
    long version = origin.update(key);
    cache.invalidate(key);
    history.invalidations.add(new History.Invalidation(key, version, start, System.nanoTime()));
  }

  @Test
  void itKeepsItsGuaranteesComesBackWithItsDemandAndMovesToAFleet() throws Exception {
    int port = Local.freePort();
    env.cacheSettings = "keyPattern: '[0-9]+'";
    env.topSettings += "\ngateway: {port: " + port + ", drain: 0s}";
    ChildProcess single = ready();
    assertThat(env.awaitStatus("Healthy").out()).contains("Mode: single");
    assertThat(env.cli("check").exit()).isZero();
    WarmCache<String> cache = env.alone().build();
    env.traffic(List.of(cache), 30, () -> HOT.get(ThreadLocalRandom.current().nextInt(HOT.size())));
    Steady reports =
        env.own(
            new Steady(
                2,
                turn ->
                    new GatewayPort(port)
                        .post(
                            "events",
                            HOT.stream()
                                .map(
                                    key ->
                                        "{\"cache\":\"item\",\"key\":\"" + key + "\",\"count\":5}")
                                .collect(joining("\n")))));
    awaitWarm();
    long since = System.nanoTime();
    Thread.sleep(2 * env.ttl.toMillis());
    Guarantees.warm(history, HOT, since);
    Guarantees.singleFlight(history, env.ttl.dividedBy(2));
    Guarantees.boundedCost(history, History.Call::byFleet, 16, 0, env.ttl);
    reports.close();

    Steady changes = env.own(new Steady(4, turn -> change(cache, HOT.get(turn % HOT.size()))));
    single.close();
    single = ready();
    single.signal("TERM");
    assertThat(single.awaitExit(ofSeconds(60))).isZero();
    assertThat(single.output()).doesNotContain("whose log this one lacks", "waits, as");

    env.singlesState = null;
    env.cacheSettings = "watch: true, keyPattern: '[0-9]+'";
    env.topSettings = "admin: {port: 0}\ntopics: {partitions: 3}";

    ready().awaitOutput("whose log this one lacks");
    env.worker();
    env.awaitFleet(2);
    changes.close();
    long moved = System.nanoTime();
    await()
        .atMost(ofSeconds(60))
        .until(
            () -> history.calls.stream().anyMatch(call -> call.byFleet() && call.start() > moved));
    env.awaitStatus("Mode: fleet");
    Guarantees.noStaleWrite(history);
    Guarantees.boundedAge(history, env.ttl.multipliedBy(11).dividedBy(10));
    Guarantees.answered(history, ofSeconds(15));
  }

  @Test
  void afterAKillItKnowsItsDemandAndAnEmptyLogIsAGap() {
    env.ttl = Duration.ofMinutes(10);
    env.cacheSettings = "keyPattern: '[0-9]+'";
    int port = Local.freePort();
    env.topSettings += "\ngateway: {port: " + port + ", drain: 0s}";
    ChildProcess first = ready();
    HOT.forEach(
        key ->
            new GatewayPort(port)
                .post("events", "{\"cache\":\"item\",\"key\":\"" + key + "\",\"count\":50}"));
    env.awaitExplanation("5", "warm: ");
    first.close();
    ChildProcess second = ready();
    await().until(() -> inDemand() == HOT.size());
    assertThat(env.redis().ttl(env.prefix + "1")).isGreaterThan(60);

    second.signal("TERM");
    second.awaitExit(ofSeconds(60));
    env.singlesState = env.folder.resolve("empty");
    ready();
    await().until(() -> env.redis().ttl(env.prefix + "1") < 30);
  }

  @Test
  void aSecondDoesNothingUntilItHasTheLeaseAndOneThatLosesItExits() throws Exception {
    ChildProcess first = ready();
    env.singlesState = env.folder.resolve("second");
    ChildProcess second =
        env.process("").awaitOutput("another worker with no Kafka holds the lease");
    env.redis().flushall();
    Thread.sleep(5_000);
    assertThat(first.isAlive()).as("a flush is no loss of the lease").isTrue();
    assertThat(env.singlesState.resolve("broker")).doesNotExist();
    assertThat(env.cli("status", "--json").json().get("workers")).hasSize(1);

    first.signal("STOP");
    second.awaitOutput("Ready");
    first.signal("CONT");
    assertThat(first.awaitExit(ofSeconds(90))).isEqualTo(1);
    assertThat(first.output()).contains("has taken its lease");
    assertThat(env.cli("pause", "--all").exit()).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aWatchedKeyIsRenewedFromItsFirstMissAndUninstallLeavesOnlyTheValues(boolean single)
      throws Exception {
    env.singlesState = single ? env.singlesState : null;
    String table = env.namespace.name() + "_rows";
    TestServers.sql(
        "create table %1$s as select id, 'row ' || id as body from generate_series(0, 999) id; alter table %1$s add primary key (id)"
            .formatted(table));
    env.sql("query", "select body from " + table + " where id = cast(:key as int)");
    env.cacheSettings += ", result: column, follow: auto, renewFor: 1h";
    Worker worker = env.worker();
    RedisCommands<String, String> keys = env.redis();
    String own = env.namespace.name() + ":service:of-the-application";
    keys.set(own, "stays");
    for (int id = 0; id < 30; id++) {
      keys.psetex(env.prefix + id, env.ttl.toMillis(), "row " + id);
      Thread.sleep(300);
    }
    await()
        .during(env.ttl.multipliedBy(2))
        .atMost(ofSeconds(30))
        .until(() -> keys.keys(env.prefix + "*").size() >= 12);

    Cli.Run refused = env.cli("uninstall", "--apply");
    assertThat(refused.exit()).isEqualTo(1);
    assertThat(refused.err()).contains("nothing was removed", "is running");
    worker.close();
    keys.set(env.prefix + "500", "a value");
    assertThat(env.cli("uninstall").out())
        .contains(
            "Redis: ",
            single ? "This machine: " : "Kafka: topic",
            "publication keepwarm_" + env.namespace.name(),
            "Nothing has been changed");
    await().until(() -> env.cli("uninstall", "--apply").exit() == 0);
    assertThat(keys.keys("*").stream().filter(key -> !key.startsWith(env.prefix)))
        .containsExactly(own);
    assertThat(keys.get(env.prefix + "500")).isEqualTo("a value");
    await().until(() -> env.cli("uninstall").out().startsWith("Nothing of namespace"));
  }

  @Test
  void whatNeedsKafkaIsRefused() {
    assertThat(env.cli("pause", "--all").err()).contains("no worker is running");
    env.cacheSettings = "follow: [{topic: changes}]";
    env.topSettings = "topics: {create: false}";
    assertThat(env.cli("check", "--offline").err())
        .contains(
            "names a topic, so the file needs the kafka that has it",
            "nobody else can create the topics");
  }
}
