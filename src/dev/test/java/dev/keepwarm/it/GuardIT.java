package dev.keepwarm.it;

import static java.time.Duration.ofMinutes;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.it.support.Cli;
import dev.keepwarm.it.support.ServiceScenario;
import dev.keepwarm.it.support.TestEnvironment;
import io.lettuce.core.ScriptOutputType;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class GuardIT extends ServiceScenario {
  @Test
  void anOriginThatLacksAFieldWritesNothingUntilItIsMended() throws Exception {
    answers = key -> Answer.of("{\"id\":" + key + ",\"name\":\"Tea\"}");
    start();
    serve();
    assertThat(awaitProblem("form").asText())
        .contains("Cache item", "$.price")
        .doesNotContain("Tea");
    assertThat(env.cli("check", "--key", "item", "1").out())
        .contains("Your service wrote", "would leave this key to expire");
    assertThat(admin.status().at("/caches/0/state").asText()).isEqualTo("held");
    assertThat(admin.status().at("/caches/0/notWarm").isNull()).isTrue();
    assertThat(admin.status().at("/caches/0/hottest").findValuesAsText("state"))
        .doesNotContain("warm");
    env.awaitExplanation("1", "its cache is held");
    env.report("77", 50);
    env.awaitExplanation("77", "failed");
    assertThat(env.redis().exists(env.prefix + "77")).isZero();
    assertThat(served).allMatch(value -> value.contains("price"));

    answers = key -> Answer.of(row(key));
    awaitHealthy();
    await().until(() -> env.cli("check", "--key", "item", "1").out().contains("The fleet wrote"));
  }

  @Test
  void compareReportsTheShareThatIsEqualAndWritesNothing() {
    env.cacheSettings += ", mode: observe";
    servicesTtl = ofMinutes(10);
    assertThat(env.cli("compare", "item").out()).contains("nothing to compare with");
    TestEnvironment.keys(10).forEach(this::read);
    prices.putAll(Map.of("1", 11, "2", 12, "3", -1));
    Cli.Run run = env.cli("compare", "item");
    assertThat(run.out())
        .contains(
            "7 of 10 values (70%)", "$.price differs in 2", "in 1, the origin has no such row");
    assertThat(run.exit()).isEqualTo(1);
    prices.remove("3");
    assertThat(env.cli("compare", "item", "--ignore", "price").exit()).isZero();
    asked.clear();
    assertThat(env.cli("compare", "item", "--keys", "4", "--json").json().get("compared").asInt())
        .isEqualTo(4)
        .isEqualTo(asked.size());
    assertThat(env.redis().dbsize()).isEqualTo(10);
  }

  @Test
  void aBatchGetsAllItsRowsFromAnEndpointThatPagesAndRefusesLongPaths() throws Exception {
    env.ttl = ofMinutes(10);
    env.cacheSettings = "batchKey: id";
    env.fetch = "path: '/items/{keys}'";
    answers =
        keys ->
            keys.split(",", -1).length > 40
                ? new Answer(414, "")
                : Answer.of(
                    Stream.of(keys.split(","))
                        .map(this::row)
                        .filter(Objects::nonNull)
                        .limit(20)
                        .collect(joining(",", "[", "]")));
    prices.put("7", -1);
    start();
    assertThat(env.waiter().build().getAll(TestEnvironment.keys(60)))
        .hasSize(59)
        .doesNotContainKey("7");
    assertThat(
            env.cli(
                    "warm",
                    "item",
                    env.file(
                            "keys",
                            IntStream.range(100, 300)
                                .mapToObj(Integer::toString)
                                .collect(joining("\n")))
                        .toString())
                .exit())
        .isZero();
    assertThat(env.redis().keys("keepwarm:absent:*"))
        .isSubsetOf("keepwarm:absent:" + env.prefix + "7");
    asked.clear();
    env.cli(
        "warm",
        "item",
        env.file(
                "keys",
                IntStream.range(300, 400).mapToObj(Integer::toString).collect(joining("\n")))
            .toString());
    assertThat(asked).isNotEmpty().allMatch(keys -> keys.split(",", -1).length <= 20);
  }

  @Test
  void checkFailsOnAWatchThatCannotKeepUp() {
    env.topSettings += "\nwatch: {keysPerSecond: 100}";
    env.redis()
        .eval(
            "for i = 1, 3030 do redis.call('SET', 'other:' .. i, 'v') end", ScriptOutputType.VALUE);
    assertThat(env.cli("check").out())
        .contains("FAILED  watching", "watch.keysPerSecond from 100 to 4500");
  }

  @Test
  void tagsAreRefusedWhereTheServiceStoresItsOwnValues() {
    env.cacheSettings += ", tags: ['product:{key}']";
    assertThat(env.cli("check", "--offline").err()).contains("tags: cannot be used with watch");
  }
}
