package dev.keepwarm.it.checks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalKafka;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.Browser;
import dev.keepwarm.it.support.RealTime;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.openqa.selenium.By;

/**
 * The status page in Chromium, with a token, over a fleet of two processes that is broken in one
 * way after another.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Timeout(240)
@RealTime
class StatusPageCheck {
  private static final String TOKEN = "sésame";
  private static final Duration IN_TIME = ofSeconds(15);
  private static final List<String> ODD_KEYS =
      List.of(
          "42",
          " 42",
          "a" + (char) 0x202e + "bc",
          "<img src=x onerror=alert(1)>",
          "x".repeat(1_000));

  @AutoClose private final TestEnvironment env = new TestEnvironment();
  private LocalRedis redis;
  private LocalKafka kafka;
  private ChildProcess first;
  private ChildProcess second;
  private Browser browser;
  private volatile boolean reporting = true;

  @BeforeAll
  void start() {
    Awaitility.setDefaultTimeout(ofSeconds(60));
    redis = env.own(new LocalRedis(Local.freePort()));
    kafka = env.own(new LocalKafka(Local.freePort()));
    env.redisUrl = redis.url();
    env.kafkaServers = kafka.servers();
    env.topSettings = "admin: {port: 0, token: " + TOKEN + "}\ntopics: {partitions: 3}";
    env.originSettings = "timeout: 3s, maxConcurrency: 4";
    env.otherOrigins = "db: {jdbc: {url: '" + TestServers.postgres() + "'}}";
    env.otherCaches = "steady: {origin: db, ttl: 2s, query: 'select :key'}";
    first = env.process("", "-DKEEPWARM_LOG_FORMAT=json");
    second = env.process("");
    Stream.of(first, second).forEach(worker -> worker.awaitOutput("Ready"));
    env.own(
        new Steady(
            2,
            turn -> {
              if (reporting) {
                env.report("hot", 50);
                ODD_KEYS.forEach(key -> env.report(key, 5));
                TestEnvironment.keys(20)
                    .forEach(
                        key ->
                            env.kafka()
                                .send(
                                    env.namespace.accessEvents(),
                                    "{\"cache\":\"steady\",\"key\":" + key + ",\"count\":3}"));
              }
            }));
    browser = env.own(new Browser(env.folder));
    browser.open(TOKEN, AdminPort.of(first).port());
  }

  @BeforeEach
  void awaitHealth() {
    await()
        .untilAsserted(
            () ->
                assertThat(browser.text("main") + browser.text("#banner"))
                    .contains("Healthy", "2 workers")
                    .doesNotContain("missing"));
  }

  private JsonNode status() {
    return AdminPort.of(first)
        .status(
            "Authorization",
            "Basic " + Base64.getEncoder().encodeToString((":" + TOKEN).getBytes(UTF_8)));
  }

  private void assertProblem(String name, String... words) throws IOException {
    await()
        .atMost(IN_TIME)
        .untilAsserted(
            () ->
                assertThat(status().get("problems").valueStream().map(JsonNode::asText))
                    .anySatisfy(
                        line -> assertThat(line).contains(words).contains("since 2", "runbook")));
    await()
        .untilAsserted(
            () ->
                assertThat(browser.text("#banner") + browser.text("#problems"))
                    .contains("Not healthy", "Since", "What to do")
                    .contains(words));
    inspect(name);
    assertThat(env.awaitStatus("NOT HEALTHY").exit()).isEqualTo(1);
  }

  /** Nothing is cut off, and the verdict stays in view. */
  private void inspect(String name) throws IOException {
    for (int width : List.of(390, 1280)) {
      for (String scheme : List.of("dark", "light")) {
        browser.photograph(name + "-" + width + "-" + scheme, width, scheme);
      }
      browser.view(width, 600, "light");
      assertThat(
              browser.run(
                  "return [document.documentElement, ...document.querySelectorAll('.scroll')].every((box) => box.scrollWidth <= Math.min(box.clientWidth, "
                      + width
                      + "))"))
          .isEqualTo(true);
      assertThat(
              browser.run(
                  "scrollTo(0, 9999); const top = document.getElementById('banner').getBoundingClientRect().top; scrollTo(0, 0); return Math.round(top)"))
          .isEqualTo(0L);
    }
  }

  @Test
  @Order(1)
  void aHealthyFleetShowsItsWorthAndKeepsKeysApart() throws IOException {
    await()
        .untilAsserted(
            () ->
                assertThat(browser.text("#caches"))
                    .contains(
                        "the TTL could be longer",
                        "\" 42\"",
                        "\"a\\u{202E}bc\"",
                        "(1,000 characters)",
                        "<img src=x"));
    // The page can show all that after a key's first reports, before its rate has settled.
    await()
        .untilAsserted(
            () -> {
              JsonNode item = status().at("/caches/0");
              assertThat(item.at("/hottest/0/key").asText()).isEqualTo("hot");
              assertThat(item.at("/hottest/0/recentRate").asDouble()).isBetween(90.0, 110.0);
              assertThat(item.get("waitsSaved").asLong()).isPositive();
              assertThat(item.get("originCalls").asLong()).isPositive();
              assertThat(item.at("/accuracy/changed").asLong())
                  .isPositive()
                  .isEqualTo(item.at("/accuracy/compared").asLong());
            });
    assertThat(browser.run("return document.images.length")).isEqualTo(0L);
    assertThat(env.awaitStatus("Healthy: 2 workers").exit()).isZero();

    browser.driver.findElement(By.id("key")).sendKeys(" 42\n");
    await()
        .untilAsserted(
            () ->
                assertThat(browser.text("#explanation")).contains("\" 42\" is warm", "partition"));
    inspect("healthy");

    browser.run(
        "scrollTo(0, 200); getSelection().selectAllChildren(document.querySelector('#caches td .key'))");
    String asOf = browser.text("#summary");
    await().until(() -> !browser.text("#summary").equals(asOf));
    assertThat(browser.run("return getSelection().toString() + ' ' + scrollY"))
        .isEqualTo("hot 200");
    browser.run(
        "getSelection().removeAllRanges(); document.getElementById('explanation').replaceChildren()");
    assertThat(AdminPort.of(first).get("/runbook").body())
        .contains("id=\"keepwarmlaghigh\"", "id=\"a-worker-died\"");
  }

  @Test
  @Order(2)
  void aCacheThatOnlyReadersKnowIsNamed() {
    env.kafka().send(env.namespace.accessEvents(), "{\"cache\":\"itmes\",\"key\":1}");
    await().untilAsserted(() -> assertThat(browser.text("#notes")).contains("report cache itmes"));
    env.awaitStatus("report cache \"itmes\"");
  }

  @Test
  @Order(3)
  void aKeyThatAlwaysFailsIsMarkedAndLogged() throws IOException {
    env.origin.failing = "hot"::equals;
    assertProblem("failing", "cache item", "\"hot\"", "HTTP 503");
    assertThat(status().at("/caches/0/hottest/0/state").asText()).isEqualTo("failing");
    assertThat(first.output() + second.output()).contains("A load for cache item failed");
    assertThat(first.output().lines())
        .allMatch(
            line -> Json.readOrNull(line.getBytes(UTF_8), JsonNode.class).has("formattedMessage"));
    env.origin.failing = key -> false;
  }

  @Test
  @Order(4)
  void aHangingOrigin() throws IOException {
    env.origin.hanging = key -> true;
    assertProblem("hanging", "cache item", "3s");
    env.origin.hanging = key -> false;
  }

  @Test
  @Order(5)
  void anOriginWithNoRoom() throws IOException {
    env.origin.loadMs = key -> 1_000;
    TestEnvironment.keys(300).forEach(key -> env.report("flood-" + key, 50));
    assertProblem("shedding", "cache item are shed");
    env.origin.loadMs = key -> 20;
  }

  @Test
  @Order(6)
  void aFullRedis() throws IOException {
    TestServers.command(redis, "CONFIG", "SET", "maxmemory", "1");
    assertProblem("redis-full", "Redis refuses writes", "OOM");
    assertThat(status().at("/caches/1/inDemand").asInt()).isEqualTo(20);
    TestServers.command(redis, "CONFIG", "SET", "maxmemory", "0");
  }

  @Test
  @Order(7)
  void withRedisDownAPauseStillShowsAndCountsAreUnknown() throws IOException {
    env.cli("pause", "--all");
    await().untilAsserted(() -> assertThat(browser.text("#fleet")).contains("paused"));
    long saved = status().at("/caches/0/waitsSaved").asLong();
    redis.kill();
    assertProblem("redis-down", "Redis is unreachable");
    JsonNode status = status();
    assertThat(status.at("/caches/1/state").asText()).isEqualTo("paused");
    assertThat(
            Stream.of("/caches/0/inDemand", "/caches/0/waitsSaved", "/origins/1/breakersOpen")
                .map(status::at))
        .allMatch(JsonNode::isNull);
    assertThat(env.cli("status").out()).contains("Cache steady (paused)", "unknown");
    redis.start();
    env.cli("pause", "db");
    assertThat(env.cli("resume", "item").out()).contains("Still paused: all");
    assertThat(env.cli("resume", "--all").out()).doesNotContain("Still");
    await().until(() -> status().at("/caches/0/waitsSaved").asLong() >= saved);
  }

  @Test
  @Order(8)
  void withKafkaDownTheLagIsShownAsOld() throws IOException {
    reporting = false;
    kafka.stop();
    assertProblem("kafka-down", "Kafka at", "does not answer");
    assertThat(browser.text("#fleet h2")).contains("as of");
    assertThat(status().at("/caches/0/state").asText()).isEqualTo("unknown");
    assertThat(Stream.of("notWarm", "inDemand").map(status().at("/caches/0")::get))
        .allMatch(JsonNode::isNull);
    assertThat(status().at("/caches/0/hottest").findValues("recentRate")).isEmpty();
    kafka.start();
    reporting = true;
  }

  @Test
  @Order(9)
  void aDeathIsReportedAndShrinksNoTotal() throws IOException {
    long saved = status().at("/caches/0/waitsSaved").asLong();
    second.close();
    assertProblem("died", "died");
    assertThat(status().at("/caches/0/waitsSaved").asLong()).isGreaterThanOrEqualTo(saved);

    second =
        env.process("  extra: {origin: db, ttl: 1m, query: 'select :key'}\n").awaitOutput("Ready");
    assertProblem("other-cache", "Cache extra is not in the configuration");
    assertThat(browser.text("main")).contains("Cache extra", "died at");

    first.close();
    await()
        .untilAsserted(
            () -> assertThat(browser.text("#banner")).contains("Unknown", "What is shown is from"));
    inspect("no-answer");
  }
}
