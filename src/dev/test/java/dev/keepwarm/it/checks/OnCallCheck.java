package dev.keepwarm.it.checks;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.dev.Local;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.Browser;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.FollowedDatabase;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.worker.Worker;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.openqa.selenium.By;

/**
 * The status page in Chromium, as one who is on call uses it: among many caches, and over each kind
 * of server.
 */
@Timeout(240)
class OnCallCheck extends EnvironmentTest {
  private Browser browser;

  private Worker open() throws InterruptedException {
    Worker worker = env.worker();
    browser = browser == null ? env.own(new Browser(env.folder)) : browser;
    browser.open("", worker.adminPort());
    return worker;
  }

  private void awaitText(String selector, String... words) {
    await()
        .atMost(ofSeconds(60))
        .ignoreExceptions()
        .untilAsserted(() -> assertThat(browser.text(selector)).contains(words));
  }

  private void click(String selector) {
    browser.run("document.querySelector('" + selector + "').click()");
  }

  private void lookUp(String key) {
    browser.driver.findElement(By.id("key")).clear();
    browser.driver.findElement(By.id("key")).sendKeys(key + "\n");
  }

  /** From now on the page gets the worker's status as this script leaves it. */
  private void tamper(String script) {
    browser.run(
        "window.real ??= fetch; window.fetch = async (...given) => { const status = await (await real(...given)).json(); "
            + script
            + "; return Response.json(status) }");
  }

  @Test
  void amongManyCachesTheFailingOneComesFirstAndAFailingOriginIsOneProblem() throws Exception {
    env.otherCaches =
        IntStream.range(0, 39)
            .mapToObj(
                i ->
                    "c%d: {origin: main, keyPrefix: '%sc%d:', ttl: 2s, path: '/items/c%d-{key}', alwaysWarm: [1]}"
                        .formatted(i, env.namespace.name(), i, i))
            .collect(joining("\n  "));
    origin.failing = "c25-1"::equals;
    open();
    awaitText("#overview tr:nth-child(2)", "c25", "rebuilds failing");
    assertThat(browser.text("#caches h2")).startsWith("Cache c25");
    assertThat(
            (Long)
                browser.run(
                    "return Math.round(document.querySelector('#overview tr:nth-child(9)').getBoundingClientRect().bottom)"))
        .isLessThan(800);
    browser.photograph("many-caches", 1280, "light");
    browser.driver.findElement(By.id("filter")).sendKeys("C3");
    assertThat(browser.text("#shown")).isEqualTo("10 of 40 caches");
    click("[data-column=\"0\"]");
    click("[data-column=\"0\"]");
    assertThat(browser.text("#overview tr:nth-child(2)")).startsWith("c38");
    click("[data-cache=c31]");
    assertThat(browser.text("#caches h2")).startsWith("Cache c31");

    browser.run("getSelection().selectAllChildren(document.querySelector('main'))");
    origin.failing = key -> true;
    awaitText("#problems", "The same goes for 39 caches of origin main");
    assertThat(browser.text("#verdict")).isEqualTo("Not healthy: 1 problem");

    browser.run("getSelection().removeAllRanges(); document.getElementById('filter').value = ''");
    tamper(
        "status.caches = Array.from({length: 1000}, (_, i) => ({...status.caches[1], name: 'k' + i, owner: 'team' + i % 50, originCalls: i}))");
    awaitText("#shown", "1,000 caches");
    click("[data-column=\"8\"]");
    assertThat(browser.text("#overview tr:nth-child(2)")).startsWith("k999");
    browser.driver.findElement(By.id("filter")).sendKeys("team49");
    assertThat(browser.text("#shown")).isEqualTo("20 of 1,000 caches");

    browser.run("window.fetch = async () => new Response('give admin.token', {status: 401})");
    awaitText("#verdict", "wants its token");
  }

  @Test
  void aKeyIsShownAsItIsAndItsAnswerSaysWhenAndWhere() throws Exception {
    env.ttl = ofMinutes(1);
    env.cacheSettings = "staleIfError: 1h";
    env.otherCaches =
        "main: {origin: main, keyPrefix: '"
            + env.prefix
            + "-', ttl: 2s, path: '/items/{key}', mode: observe}";
    Worker worker = open();
    String start = "x".repeat(40);
    Stream.of(start + "a" + start, start + "b" + start, "e" + "\u0301".repeat(30))
        .forEach(key -> env.report(key, 50));
    env.own(new Steady(2, turn -> env.report("main", "observed", 20)));
    awaitText("#caches", "(81 characters)", "\\u{301}", "waits it would save");
    await()
        .until(
            () ->
                browser.run(
                    "return new Set([...document.querySelectorAll('summary')].map((each) => each.innerText)).size"),
            Long.valueOf(2)::equals);
    click("summary");
    assertThat(browser.text("details[open] .whole")).matches(start + "[ab]" + start);
    AdminPort admin = new AdminPort(worker.adminPort());
    await().until(() -> admin.metric("keepwarm_observed_loads_total", "with=\"keepwarm\"") >= 2);
    assertThat(admin.status().at("/caches/1/hottest/0").has("loadMs")).isFalse();

    env.redis().setex(env.prefix + "stale", 600, "old");
    lookUp("stale");
    awaitText("#explanation", "In cache item, at", "none: it is stale");
    assertThat(browser.text("#explanation")).doesNotContain("look it up again");
    click("[data-cache=main]");
    assertThat(browser.text("#explanation")).contains("In cache item", "look it up again");
    click("[data-cache=item]");
    lookUp(env.prefix + "stale");
    awaitText("#explanation", "without its prefix");

    browser.run(
        "const real = fetch; window.fetch = async (url, more) => { if (`${url}`.includes('key=slow')) { await new Promise((end) => window.answerSlow = end); window.asked = real(url, more); return asked } return real(url, more) }");
    lookUp("slow");
    lookUp("quick");
    awaitText("#explanation", "quick");
    browser.driver.executeAsyncScript(
        "answerSlow(); setTimeout(() => asked.then(() => setTimeout(arguments[0], 200)))");
    assertThat(browser.text("#explanation")).contains("quick");

    assertThat(
            Pattern.compile("<a href=\"([^\"#]+)")
                .matcher(admin.get("/runbook").body())
                .results()
                .map(link -> link.group(1))
                .distinct())
        .hasSizeGreaterThan(5)
        .allMatch(page -> admin.get("/" + page).statusCode() == 200);
    browser.view(390, 600, "light");
    browser.driver.get("http://" + Local.HOST + ":" + worker.adminPort() + "/runbook");
    assertThat((Long) browser.run("return document.documentElement.scrollWidth"))
        .isLessThanOrEqualTo(390);
  }

  @Test
  void theFiguresOfAFollowedTableOnAClusterAreRightAndAMissedKeyOutlivesItsWorker()
      throws Exception {
    TestCluster cluster = env.own(new TestCluster(2, slot -> slot % 2));
    env.redisUrl = cluster.nodes.get(0).url();
    env.redisSettings = "cluster: true";
    FollowedDatabase db = new FollowedDatabase(env);
    env.ttl = ofSeconds(2);
    env.cacheSettings += ", renewFor: 1h, alwaysWarm: [1, 2, 3]";
    db.sql("create table unfollowed as select 1 as n");
    env.otherCaches =
        "plain: {origin: main, keyPrefix: '"
            + env.prefix
            + "-', ttl: 2s, invalidatedWithin: 1s, alwaysWarm: [hidden], query: 'select n, cast(:key as text) from unfollowed'}";
    Worker worker = open();
    AdminPort admin = new AdminPort(worker.adminPort());
    env.own(new Steady(2, turn -> env.report("1", 5)));
    await()
        .atMost(ofSeconds(60))
        .until(
            () ->
                admin.status().at("/caches/0/renewal/loadsSaved").asLong() > 0
                    && admin.status().at("/caches/1/accuracy/compared").asLong() > 0);
    awaitText(
        "#caches", "Loads saved by renewal: ", "Age of the last proof: ", "0 missed invalidations");
    await()
        .untilAsserted(
            () -> {
              JsonNode caches = admin.status().get("caches");
              assertThat(caches).map(cache -> cache.get("inDemand").asInt()).containsExactly(3, 1);
              assertThat(caches)
                  .map(cache -> cache.get("originCalls").asDouble())
                  .containsExactly(
                      admin.metric("keepwarm_load_seconds_count", "cache=\"item\""),
                      admin.metric("keepwarm_load_seconds_count", "cache=\"plain\""));
              assertThat(browser.text("#overview tr:nth-child(2)") + browser.text("#fleet"))
                  .containsPattern("item\\s+–\\s+warm\\s+3\\s+0\\s")
                  .contains(" of 16");
            });
    db.sql("update unfollowed set n = 2");
    awaitText("#caches", "1 missed invalidation, such as hidden");
    worker.close();
    open();
    awaitText("main", "1 missed invalidation, such as hidden", "changed with no invalidation");
  }
}
