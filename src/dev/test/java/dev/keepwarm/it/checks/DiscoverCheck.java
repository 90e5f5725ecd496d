package dev.keepwarm.it.checks;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.store.ServerInfo;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.Cli;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.worker.config.WorkerConfig;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DiscoverCheck extends EnvironmentTest {
  private static final String SECRET = "do-not-print";

  private static void fill(RedisClusterCommands<String, String> redis) {
    for (int id = 0; id < 200; id++) {
      redis.setex("product:" + id, 600, "{\"name\":\"" + SECRET + "\"}");
      redis.setex("it's ${odd}\n:" + id + ":" + id % 7, 60, "a:1:{i:0;s:12:\"" + SECRET + "\";}");
      redis.setex("session:" + new UUID(id, id), 3_600, SECRET);
      redis.set("setting:" + id, SECRET);
      redis.hset("cart:" + id, "item", SECRET);
    }
  }

  private Map<String, JsonNode> discover(String url) throws IOException {
    return Json.MAPPER
        .readTree(Cli.run("discover", "--redis", url, "--watch", "3s", "--json").out())
        .valueStream()
        .collect(toMap(family -> family.get("keyPrefix").asText(), family -> family));
  }

  @Test
  void onAClusterItGivesEachFamilyAndAFileThatPassesCheck() throws Exception {
    TestCluster cluster = env.own(new TestCluster(2, slot -> slot % 2));
    String url = cluster.nodes.get(0).url();
    RedisClusterCommands<String, String> redis =
        env.own(RedisClusterClient.create(url)).connect().sync();
    fill(redis);
    env.own(new Steady(100, turn -> redis.get("product:" + turn % 50)));
    Map<String, JsonNode> found = discover(url);
    assertThat(found.values()).hasSize(5).allMatch(family -> family.get("keys").asInt() == 200);
    assertThat(found.values())
        .filteredOn(family -> family.get("cacheable").asBoolean())
        .map(family -> family.get("keyPrefix").asText())
        .containsExactlyInAnyOrder("product:", "it's ${odd}\n:", "session:");
    assertThat(found.values())
        .filteredOn(family -> family.get("worthWarming").asBoolean())
        .containsExactly(found.get("product:"));
    assertThat(
            Stream.of("readShare", "ttlMs", "bytes", "origin")
                .map(field -> found.get("product:").get(field).asText()))
        .containsExactly("0.25", "600000", "23", "sql");
    String file = Cli.run("discover", "--redis", url, "--watch", "2s").out();
    assertThat(file)
        .contains("cluster: true", "mode: observe", "it needs an endpoint", "suggests state")
        .doesNotContain(SECRET);
    assertThat(Cli.run("check", "--offline", "-c", env.file("found.yaml", file).toString()).out())
        .isEqualToIgnoringNewLines("ok      config: 2 caches on 2 origins");
    assertThat(WorkerConfig.parse(file, Map.of()).caches().values())
        .anyMatch(cache -> cache.keys().claims("it's ${odd}\n:8:1"));
  }

  @Test
  void aMillionKeysAreSampledByAUserWhoMayOnlyRead() throws Exception {
    LocalRedis server =
        env.own(
            new LocalRedis(
                Local.freePort(), "user reader on >" + SECRET + " ~* +@read +@connection +info"));
    env.redisUrl = server.url();
    env.redis()
        .eval(
            "for id = 1, 1000000 do redis.call('SETEX', (id % 10 == 0 and 'brand.' or 'item_') .. id, 3600, '{}') end",
            ScriptOutputType.STATUS);
    String url = server.url().replace("//", "//reader:" + SECRET + "@");
    long before =
        new ServerInfo(env.redis().info("stats")).number("total_commands_processed").orElseThrow();
    Map<String, JsonNode> found = discover(url);
    assertThat(found.get("item_").get("keys").asInt()).isBetween(880_000, 920_000);
    assertThat(found.get("brand.").get("keys").asInt()).isBetween(95_000, 105_000);
    assertThat(
            new ServerInfo(env.redis().info("stats"))
                    .number("total_commands_processed")
                    .orElseThrow()
                - before)
        .isLessThan(25_000);
    env.redis().flushall();
    env.redis().setex("item:1", 60, "{}");
    assertThat(Cli.run("discover", "--redis", url, "--watch", "2s").out())
        .contains("user: 'reader'", "${REDIS_PASSWORD}", "url: '" + server.url())
        .doesNotContain(SECRET);
    assertThat(Cli.run("discover", "--redis", url + "/3").out())
        .contains("Database 3 is empty", "1 key in database 0");
    assertThat(Cli.run("discover", "--redis", url.replace("@", "x@")).toString())
        .contains("WRONGPASS")
        .doesNotContain(SECRET);
  }
}
