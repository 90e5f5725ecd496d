package dev.keepwarm.it;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.GatewayPort;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TeamWorker;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import io.lettuce.core.api.sync.RedisCommands;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Teams' files, in a Redis of their own or in the main one. */
class TeamsIT extends EnvironmentTest {
  private LocalRedis depot;
  private RedisCommands<String, String> depotRedis;

  @BeforeEach
  void startDepot() {
    depot = env.own(new LocalRedis(Local.freePort()));
    depotRedis = env.own(TestServers.connect(depot.url())).sync();
    env.topSettings += "\ngateway: {port: 0, token: master, drain: 0s}";
    env.ttl = ofMinutes(5);
  }

  private String depotFile(String cacheSettings) {
    return """
    owner: depot
    gatewayToken: of-depot
    redisServers: {depot: {url: '%s'}}
    origins: {depot-api: {http: {baseUrl: '%s'}}}
    caches: {stock: {origin: depot-api, redis: depot, path: '/items/{key}', %s}}
    """
        .formatted(depot.url(), origin.url(), cacheSettings);
  }

  private static HttpResponse<String> call(
      TeamWorker worker, String token, String path, String body) {
    return new GatewayPort(worker.node.gatewayPort())
        .send(
            body == null ? "GET" : "POST",
            "/v1/" + path,
            body == null
                ? HttpRequest.BodyPublishers.noBody()
                : HttpRequest.BodyPublishers.ofString(body.replace('\'', '"')),
            "Authorization",
            "Bearer " + token);
  }

  @Test
  void aCacheInAnotherRedisHasEverythingAndComesAndGoesLive() throws Exception {
    TeamWorker worker = new TeamWorker(env, "w", Map.of());
    worker.write("depot", depotFile("ttl: 5m, tags: ['of:{key}']"));
    await().until(() -> call(worker, "of-depot", "caches/stock/1", null).statusCode() == 200);
    assertThat(env.redis().exists("stock:1")).isZero();
    env.report("stock", "1", 100);
    await().until(() -> worker.admin.status().at("/caches/1/inDemand").asInt() == 1);
    assertThat(worker.admin.status().at("/caches/1/owner").asText()).isEqualTo("depot");
    assertThat(worker.admin.metric("keepwarm_keys_in_demand", "cache=\"stock\"", "owner=\"depot\""))
        .isEqualTo(1);
    for (Runnable loss :
        List.<Runnable>of(
            () ->
                env.kafka()
                    .send(env.namespace.invalidations(), "{\"cache\":\"stock\",\"key\":\"1\"}"),
            () -> env.kafka().send(env.namespace.invalidations(), "{\"tag\":\"of:1\"}"),
            () -> worker.cli("invalidate", "stock", "1"),
            () -> worker.cli("invalidate", "--tag", "of:1"),
            depotRedis::flushall)) {
      long version = origin.update("1");
      loss.run();
      await().until(() -> String.valueOf(depotRedis.get("stock:1")).startsWith(version + "|"));
    }
    await().until(() -> worker.cli("explain", "stock", "1").out().contains("is warm"));
    assertThat(worker.cli("check").out())
        .contains("Redis depot commands", "origin depot-api, cache stock")
        .doesNotContain("FAILED");
    assertThat(worker.cli("status").out()).contains("owner depot, in Redis depot", "depot.yaml");

    worker.write("depot", "caches: {stock: {origin: nowhere}}");
    await()
        .until(
            () ->
                worker.admin.metric("keepwarm_problems", "kind=\"file\"", "owner=\"depot\"") == 1);
    assertThat(worker.problems())
        .singleElement()
        .asString()
        .contains("depot.yaml:1", "last good version holds");
    await().until(() -> worker.cli("status").out().contains("owner: depot"));
    assertThat(worker.cli("check", "--offline").exit()).isEqualTo(1);
    assertThat(worker.cli("invalidate", "item", "1").exit()).isZero();
    worker.node.close();
    TeamWorker restarted = new TeamWorker(env, "w", Map.of());
    assertThat(call(restarted, "of-depot", "caches/stock/1", null).statusCode()).isEqualTo(200);

    Path notPem = env.file("depot", "not a certificate");
    restarted.load(
        "depot",
        "origins: {unused: {http: {baseUrl: 'https://localhost:1', caFile: '" + notPem + "'}}}");
    await().until(() -> restarted.problems().toString().contains("must be PEM"));

    restarted.write("depot", null);
    await()
        .until(
            () ->
                restarted.admin.status().get("caches").size() == 1
                    && restarted.problems().isEmpty());
    assertThat(restarted.admin.get("/metrics").body())
        .doesNotContain("cache=\"stock\"", "redis=\"depot\"")
        .doesNotContainPattern("(?m)^# HELP keepwarm_\\S+ *$");
  }

  @Test
  void aWatchedCacheInAnotherRedisIsKeptWarm() throws Exception {
    new TeamWorker(env, "w", Map.of())
        .load("depot", depotFile("ttl: 3s, watch: true, keyPattern: '[0-9]+'"));
    env.own(
        new Steady(
            30,
            turn -> {
              if (depotRedis.get("stock:7") == null) {
                depotRedis.psetex("stock:7", 3_000, "the service's");
              }
            }));
    await().until(() -> origin.begun("7") >= 2);
  }

  @Test
  void aTeamsTokenOpensOnlyItsOwnValuesEventsKeysAndTags() throws Exception {
    Function<String, String> team =
        name ->
            "{gatewayToken: of-%1$s, caches: {%1$s: {origin: main, keyPrefix: '%2$s%1$s:', path: '/items/{key}', ttl: 5m, tags: ['shared', '%1$s:{key}']}}}"
                .formatted(name, env.namespace.name());
    TeamWorker worker =
        new TeamWorker(env, "w", Map.of("a", team.apply("a"), "b", team.apply("b")));
    Function<String, String> stored = name -> env.redis().get(env.namespace.name() + name + ":1");
    Stream.of("a", "b")
        .forEach(
            name ->
                assertThat(call(worker, "of-" + name, "caches/" + name + "/1", null).statusCode())
                    .isEqualTo(200));
    assertThat(
            Stream.of(
                    call(worker, "of-a", "caches/b/1", null),
                    call(worker, "of-a", "caches/item/1", null),
                    call(worker, "of-a", "caches/none/1", null),
                    call(worker, "of-a", "events", "{'cache':'b','key':'1'}"),
                    call(
                        worker,
                        "of-a",
                        "invalidations",
                        "[{'cache':'a','key':'1'},{'cache':'b','key':'1'}]"),
                    call(worker, "of-a", "invalidations", "{'tag':'b:1'}"),
                    call(
                        worker, "of-a", "invalidations", "{'tag':'shared','onlyFiles':['b.yaml']}"))
                .map(HttpResponse::statusCode))
        .containsOnly(403);
    assertThat(call(worker, "of-nobody", "caches/a/1", null).statusCode()).isEqualTo(401);
    String ofA = stored.apply("a");
    String ofB = stored.apply("b");
    assertThat(call(worker, "of-a", "invalidations", "{'tag':'shared'}").statusCode())
        .isEqualTo(202);
    await()
        .until(
            () ->
                !ofA.equals(stored.apply("a"))
                    && env.kafka().lag(env, env.namespace.invalidatorGroup(0)) == 0);
    assertThat(stored.apply("b")).isEqualTo(ofB);
    assertThat(env.kafka().valid(env.namespace.invalidations(), "invalidation")).hasSize(1);
    assertThat(call(worker, "master", "invalidations", "{'tag':'shared'}").statusCode())
        .isEqualTo(202);
    await().until(() -> !ofB.equals(stored.apply("b")));
  }

  @Test
  void aRollingChangeOfAPrefixLosesNoInvalidation() throws Exception {
    env.worker();
    env.own(
            Worker.builder()
                .configText(env.yaml().replace(env.prefix, "new-" + env.prefix))
                .start())
        .awaitReady(ofSeconds(60));
    List<String> names = new ArrayList<>();
    for (String key : TestEnvironment.keys(40)) {
      Stream.of(env.prefix + key, "new-" + env.prefix + key)
          .forEach(
              name -> {
                names.add(name);
                env.redis().setex(name, 300, "old");
              });
      env.kafka()
          .send(
              env.namespace.invalidations(),
              key,
              "{\"cache\":\"item\",\"key\":\"" + key + "\"}",
              null);
    }
    await().until(() -> env.redis().exists(names.toArray(String[]::new)) == 0);
  }

  @Test
  void aTeamTestsItsFileAgainstTheRestWithoutTheirSecrets() throws Exception {
    Files.createDirectory(env.folder.resolve("teams"));
    env.file("teams/depot.yaml", depotFile("ttl: 5m"));
    env.file(
        "teams/other.yaml",
        "{origins: {theirs: {http: {baseUrl: '${OTHER_URL}'}}}, caches: {taken: {origin: theirs, path: /x, ttl: 1m}}}");
    env.topSettings += "\ninclude: [teams/*.yaml]";
    assertThat(env.cli("check", "--team", env.file("depot.yaml", depotFile("ttl: 1m")).toString()))
        .satisfies(
            run ->
                assertThat(run.out())
                    .contains("1 cache on 1 origin", "Redis depot")
                    .doesNotContain("OTHER_URL"),
            run -> assertThat(run.exit()).isZero());
    assertThat(
            env.cli(
                    "check",
                    "--team",
                    env.file(
                            "depot.yaml",
                            "caches: {mine: {origin: main, path: /x, ttl: 1m, keyPrefix: 'taken:'}}")
                        .toString())
                .err())
        .contains("could take the keys of cache taken", "other.yaml");
  }

  @Test
  void aTagReachesATeamsNewCacheThroughAWorkerThatLacksIt() throws Exception {
    String tagged = "{origin: depot-api, redis: depot, path: '/items/{key}', ttl: 5m, tags: [all]}";
    String before = depotFile("ttl: 5m, tags: [all]");
    TeamWorker behind = new TeamWorker(env, "behind", Map.of("depot", before));
    TeamWorker ahead =
        new TeamWorker(
            env,
            "ahead",
            Map.of("depot", before.replace("caches: {", "caches: {added: " + tagged + ", ")));
    WarmCache<String> added =
        env.own(Keepwarm.builder().redis(depot.url()).namespace(env.namespace.name()).build())
            .cache("added", Codec.text())
            .ttl(ofMinutes(5))
            .tagsFrom((key, value) -> List.of("all"))
            .build();
    TestEnvironment.keys(600).forEach(key -> added.put(key, "old"));
    await()
        .until(
            () ->
                call(behind, "of-depot", "invalidations", "{'cache':'added','key':'1'}")
                        .statusCode()
                    == 503);
    assertThat(call(behind, "of-depot", "invalidations", "{'tag':'all'}").statusCode())
        .isEqualTo(202);
    await().until(() -> depotRedis.keys("added:*").isEmpty());
    assertThat(ahead.admin.status().get("workers").findValuesAsText("file"))
        .containsExactly("depot.yaml", "depot.yaml");
  }

  @Test
  void aTokenFileThatGoesIsAProblemAndItsInvalidationsAreToBeRetried() throws Exception {
    Path token = env.file("depot", "of-depot");
    TeamWorker worker =
        new TeamWorker(
            env,
            "worker",
            Map.of("depot", depotFile("ttl: 5m").replace("of-depot", "{file: '" + token + "'}")));
    Files.delete(token);
    await().until(() -> worker.problems().toString().contains("opens nothing"));
    assertThat(
            call(worker, "of-depot", "invalidations", "{'cache':'stock','key':'1'}").statusCode())
        .isEqualTo(503);
  }
}
