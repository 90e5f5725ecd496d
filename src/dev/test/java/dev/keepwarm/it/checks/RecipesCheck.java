package dev.keepwarm.it.checks;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalMySql;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.Cli;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.FollowedMySql;
import dev.keepwarm.it.support.RealTime;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.origin.Origin;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The adoption guide's recipes, each with its real library and its own configuration file. */
class RecipesCheck extends EnvironmentTest {
  private static final Path EXAMPLES = Local.home().resolve("examples");
  private static final int TTL_SECONDS = 4;
  private static final String TOKEN = "of this test";

  private final AdminPort service = new AdminPort(Local.freePort());
  private final Map<String, String> environment = new HashMap<>();
  private ChildProcess process;
  private AdminPort worker;

  private ChildProcess workerProcess;

  /** The variables that a recipe has otherwise than the rest. */
  private Map<String, String> own = Map.of();

  /** Stands in for the recipe's file while it is set. */
  private Path mistaken;

  private List<String> keepwarm(String recipe, String... arguments) {
    return Stream.of(
            Stream.of(Local.home().resolve("bin/keepwarm").toString()),
            Stream.of(arguments),
            Stream.of(
                "-c",
                requireNonNullElse(mistaken, EXAMPLES.resolve(recipe + "/keepwarm.yaml"))
                    .toString()))
        .flatMap(words -> words)
        .toList();
  }

  private void start(String recipe, String... command) throws IOException {
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    TestServers.sql(Files.readString(EXAMPLES.resolve("product.sql")));
    environment.putAll(
        Map.of(
            "KEEPWARM_NAMESPACE",
            env.namespace.name(),
            "KAFKA_SERVERS",
            env.kafkaServers(),
            "REDIS_URL",
            env.redisUrl,
            "JDBC_URL",
            TestServers.postgres(),
            "DB_URL",
            TestServers.postgres().substring("jdbc:".length()),
            "ADMIN_PORT",
            "0",
            "KEEPWARM_TOKEN",
            TOKEN,
            "GATEWAY_PORT",
            "" + Local.freePort(),
            "PORT",
            "" + service.port(),
            "TTL_SECONDS",
            "" + TTL_SECONDS));
    environment.putAll(own);
    process =
        env.own(new ChildProcess(List.of(command), environment, env.folder.resolve("service.log")));
    startWorker(recipe);
    await()
        .atMost(ofSeconds(90))
        .ignoreExceptions()
        .until(() -> service.get("/products/1").statusCode() == 200);
    if (Files.readString(EXAMPLES.resolve(recipe + "/keepwarm.yaml"))
        .contains("/uncached/products/")) {
      assertThat(
              Stream.of(
                  service.get("/uncached/products/1"),
                  service.get("/uncached/products/1", "Keepwarm-Token", "a guess")))
          .allMatch(answer -> answer.statusCode() == 403);
      if (!recipe.equals("flask")) {
        assertLoadsBatches(recipe);
      }
    }
  }

  private void startWorker(String recipe) {
    workerProcess =
        env.own(
            new ChildProcess(
                keepwarm(recipe, "worker"),
                environment,
                env.folder.resolve("worker-" + UUID.randomUUID())));
    worker = AdminPort.of(workerProcess.awaitOutput("Ready"));
  }

  private String[] command(String recipe) {
    return switch (recipe) {
      case "keyv" -> new String[] {"node", EXAMPLES.resolve("keyv/server.js").toString()};
      case "rails" -> new String[] {"ruby", EXAMPLES.resolve("rails/shop.rb").toString()};
      case "laravel" ->
          new String[] {
            "php",
            "-S",
            Local.HOST + ":" + service.port(),
            EXAMPLES.resolve("laravel/index.php").toString()
          };
      case "flask" ->
          new String[] {"/usr/bin/python3", EXAMPLES.resolve("flask/shop.py").toString()};
      case "go" ->
          new String[] {
            "env",
            "GO111MODULE=off",
            "GOPATH=/usr/share/gocode",
            "GOCACHE=" + env.folder.resolve("go"),
            "PGSSLMODE=disable",
            "go",
            "run",
            EXAMPLES.resolve("go/main.go").toString()
          };
      default ->
          new String[] {
            Local.home().resolve(".tools/django/bin/python").toString(),
            EXAMPLES.resolve("django/shop.py").toString()
          };
    };
  }

  @ParameterizedTest
  @CsvSource({"rails,Ruby Marshal", "django,a Python pickle", "keyv,$.value"})
  void aWorkerThatGivesTheWrongFormBreaksNoReadAndWarmsTheCacheOnceCorrected(
      String recipe, String named) throws Exception {
    // The README's query, which gives a row as JSON.
    mistaken =
        env.file(
            "mistaken.yaml",
            Files.readString(EXAMPLES.resolve(recipe + "/keepwarm.yaml"))
                .replaceFirst("http:\\s+baseUrl: .*\\s+headers: .*", "jdbc: {url: '\\${JDBC_URL}'}")
                .replaceFirst("\\n +expect: .*", "")
                .replaceFirst(
                    "(path|query): .*",
                    "query: select id, name, price from recipe_product where id = cast(:key as int)"));
    start(recipe, command(recipe));
    await()
        .pollInSameThread()
        .until(
            () -> {
              readForTtls(1, 4);
              return worker.metric("keepwarm_problems", "kind=\"form\"") == 1;
            });
    assertThat(worker.status().get("problems"))
        .singleElement()
        .asString()
        .contains("Cache product", named);
    try (Steady unused = new Steady(20, turn -> service.get("/products/" + (1 + turn % 4)))) {
      assertThat(check(recipe, "compare", "product").output()).contains("(0%)", named);
    }
    env.redis().del(env.redis().keys("*product:[0-9]").toArray(String[]::new));
    readForTtls(1, 4);
    assertThat(worker.metric("keepwarm_rebuilds_total", "outcome=\"rebuilt\"")).isZero();

    workerProcess.signal("TERM");
    workerProcess.awaitExit(ofSeconds(40));
    mistaken = null;
    startWorker(recipe);
    awaitWarm();
  }

  /** The endpoint for a batch gives a key the same bytes as the one for a single key. */
  private void assertLoadsBatches(String recipe) throws IOException {
    String single = Files.readString(EXAMPLES.resolve(recipe + "/keepwarm.yaml"));
    String batch =
        single.replace("/{key}", "?ids={keys}").replaceFirst("expect: .*", "valueEncoding: base64");
    assertThat(load(batch, "1", "2"))
        .containsAllEntriesOf(load(single, "1"))
        .containsAllEntriesOf(load(single, "2"))
        .hasSize(2);
    assertThat(service.get("/uncached/products?ids=1").statusCode()).isEqualTo(403);
  }

  private Map<String, ByteBuffer> load(String yaml, String... keys) {
    CacheConfig cache = WorkerConfig.parse(yaml, environment).cache("product");
    try (Origin origin = Origin.open(cache.origin(), Map.of(), Clock.SYSTEM)) {
      return origin.fetcher(cache).loadAlone(List.of(keys)).entrySet().stream()
          .collect(toMap(Map.Entry::getKey, each -> ByteBuffer.wrap(each.getValue().bytes())));
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }

  @Test
  @RealTime
  void djangoOnMySqlIsRenewedUntilARowChanges() throws Exception {
    LocalMySql db = env.own(new LocalMySql(FollowedMySql.programOf(FollowedMySql.MYSQL)));
    TestServers.sql(db.url(), Files.readString(EXAMPLES.resolve("django-mysql/product.sql")));
    String gateway = "" + Local.freePort();
    own =
        Map.of(
            "JDBC_URL",
            db.url(),
            "DB_URL",
            "mysql://root@" + Local.HOST + ":" + db.port() + "/shop",
            "GATEWAY_PORT",
            gateway,
            "GATEWAY_URL",
            "http://" + Local.HOST + ":" + gateway);
    start(
        "django-mysql",
        Local.home().resolve(".tools/django/bin/python").toString(),
        EXAMPLES.resolve("django-mysql/shop.py").toString());
    assertThat(service.get("/products/404").statusCode()).isEqualTo(404);
    await()
        .atMost(ofSeconds(60))
        .pollInSameThread()
        .until(
            () -> {
              readForTtls(1, 3);
              return worker.metric("keepwarm_rebuilds_total", "outcome=\"renewed\"") >= 2;
            });
    TestServers.sql(db.url(), "update shop_product set name = 'Changed' where id = 2");
    await().atMost(ofSeconds(3)).until(() -> service.get("/products/2").body().contains("Changed"));
    assertThat(worker.status().get("problems")).isEmpty();

    // The feed misses this, as it would a table that is not listed.
    readForTtls(1, 1);
    TestServers.sql(db.url(), "set sql_log_bin = 0; update shop_product set price = 11");
    await()
        .atMost(ofSeconds(30))
        .pollInSameThread()
        .until(
            () -> {
              Stream.of(1, 2, 3).forEach(id -> service.get("/products/" + id));
              return worker.metric("keepwarm_problems", "kind=\"audit\"") == 1;
            });
  }

  private void awaitWarm() {
    await()
        .atMost(ofSeconds(60))
        .pollInSameThread()
        .until(
            () -> {
              long loads = servicesLoads();
              double rebuilt = worker.metric("keepwarm_rebuilds_total", "outcome=\"rebuilt\"");
              readForTtls(2, 4);
              // Cache-aside would load 8 times, and probes cause up to 3.
              return servicesLoads() - loads <= 3
                  && worker.metric("keepwarm_rebuilds_total", "outcome=\"rebuilt\"") >= rebuilt + 6;
            });
    assertThat(worker.status().get("problems")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "laravel, laravel_database_laravel_cache:product:, PHP serialization, endpoint",
    "flask, flask_cache_product:, a Python pickle, endpoint",
    "go, product:, JSON, sql"
  })
  void aRecipesKeysAreDiscoveredAndKeptWarm(
      String recipe, String prefix, String format, String origin) throws Exception {
    start(recipe, command(recipe));
    try (Steady unused = new Steady(20, turn -> service.get("/products/" + (1 + turn % 4)))) {
      assertThat(
              Json.MAPPER.readTree(
                  Cli.run("discover", "--redis", env.redisUrl, "--watch", "2s", "--json").out()))
          .filteredOn(family -> family.get("keyPrefix").asText().equals(prefix))
          .singleElement()
          .matches(
              family ->
                  family.get("format").asText().equals(format)
                      && family.get("origin").asText().equals(origin));
    }
    awaitWarm();
    assertThat(servicesLoads()).isGreaterThanOrEqualTo(4);
  }

  @Test
  @RealTime
  void rails() throws Exception {
    start("rails", command("rails"));
    env.redis().persist("product:1");
    assertThat(check("rails", "check", "--key", "product", "1").output())
        .contains("Both are Ruby Marshal", "Your service wrote");
    assertThat(service.get("/uncached/products/1", "Keepwarm-Token", TOKEN).body())
        .isNotEmpty()
        .isEqualTo(service.get("/uncached/products/1", "Keepwarm-Token", TOKEN).body());
    String[] keys = {"product:1", "product:2", "product:3"};
    Stream.of(keys).forEach(key -> env.redis().set(key, "\u0004\bo:\u000eOtherName\u0000"));
    assertThat(check("rails", "check", "--key", "product", "1").output())
        .contains("A worker would leave this key to expire", "lacks a name");
    env.redis().del(keys);
    assertWarmFromTheThirdTtl(3);
  }

  private void readForTtls(int ttls, int keys) throws InterruptedException {
    for (long end = System.nanoTime() + SECONDS.toNanos((long) ttls * TTL_SECONDS);
        System.nanoTime() < end;
        Thread.sleep(50)) {
      for (int id = 1; id <= keys; id++) {
        assertThat(service.get("/products/" + id).body()).contains("\"Product " + id + "\"");
      }
    }
  }

  private long servicesLoads() {
    return process.output().lines().filter(line -> line.endsWith("by the service")).count();
  }

  private void assertWarmFromTheThirdTtl(int keys) throws InterruptedException {
    readForTtls(2, keys);
    long loads = servicesLoads();
    assertThat(loads).isGreaterThanOrEqualTo(keys);
    readForTtls(3, keys);
    // Only a key that a probe has removed may miss.
    assertThat(
            process
                .output()
                .lines()
                .filter(line -> line.endsWith("by the service"))
                .skip(loads)
                .distinct()
                .count())
        .isLessThanOrEqualTo((long) worker.metric("keepwarm_check_probes_total"));
    assertThat(worker.metric("keepwarm_rebuilds_total", "outcome=\"rebuilt\""))
        .isGreaterThanOrEqualTo(2.0 * keys);
  }

  private ChildProcess check(String recipe, String... arguments) {
    ChildProcess check =
        new ChildProcess(keepwarm(recipe, arguments), environment, env.folder.resolve("check.log"));
    check.awaitExit(ofSeconds(60));
    return check;
  }

  @Test
  @RealTime
  void cacheManagerWithKeyv() throws Exception {
    start("keyv", command("keyv"));
    env.redis().persist("product:1");
    assertThat(check("keyv", "check", "--key", "product", "1").output())
        .contains("$.expires: Redis has");
    assertThat(check("keyv", "check", "--key", "product", "1", "--ignore", "expires").output())
        .contains("the same JSON");
    // A 4 s TTL leaves half a second of lead, too little for a new JVM's first 40 loads and the
    // connections that they open. These keys have no row, so the service's keys stay cold.
    for (int id = 900_000; id < 900_040; id++) {
      env.report("product", Integer.toString(id), 10);
    }
    await().until(() -> worker.metric("keepwarm_rebuilds_total", "outcome=\"absent\"") >= 40);
    assertWarmFromTheThirdTtl(40);
  }

  @Test
  @RealTime
  void django() throws Exception {
    start("django", command("django"));
    env.redis().expire(":1:product:1", 60);
    assertThat(check("django", "check", "--key", "product", "1").output()).contains("identical");
    env.redis().del(":1:product:1");
    assertWarmFromTheThirdTtl(3);
  }

  @Test
  @RealTime
  void phpWithTheGateway() throws Exception {
    start(
        "php",
        "php",
        "-S",
        Local.HOST + ":" + service.port(),
        EXAMPLES.resolve("php/index.php").toString());
    assertThat(service.get("/products/404").statusCode()).isEqualTo(404);
    readForTtls(2, 3);
    double misses = worker.metric("keepwarm_gateway_requests_seconds_count");
    double rebuilt = worker.metric("keepwarm_rebuilds_total", "outcome=\"rebuilt\"");
    readForTtls(3, 3);
    assertThat(misses).isGreaterThanOrEqualTo(4);
    assertThat(worker.metric("keepwarm_rebuilds_total", "outcome=\"rebuilt\""))
        .isGreaterThanOrEqualTo(rebuilt + 9);
    // Only a probe takes a key away, and each does so at most five times.
    assertThat(worker.metric("keepwarm_gateway_requests_seconds_count") - misses)
        .isLessThanOrEqualTo(5 * worker.metric("keepwarm_check_probes_total"));
  }
}
