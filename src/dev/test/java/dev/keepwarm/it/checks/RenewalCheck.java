package dev.keepwarm.it.checks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.core.store.ServerInfo;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.FollowedDatabase;
import dev.keepwarm.it.support.GatewayPort;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.worker.Worker;
import io.lettuce.core.SetArgs;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.sync.RedisClusterCommands;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Values that outlive their TTL with no load, on each kind of proof, and what ends that. */
class RenewalCheck extends EnvironmentTest {
  private AdminPort admin;

  private Worker start() throws InterruptedException {
    env.ttl = ofSeconds(3);
    env.cacheSettings +=
        (env.cacheSettings.isEmpty() ? "" : ", ") + "renewFor: 1h, staleIfError: 3s";
    Worker worker = env.worker();
    admin = new AdminPort(worker.adminPort());
    return worker;
  }

  private double outcomes(String outcome) {
    return admin.metric("keepwarm_rebuilds_total", "outcome=\"" + outcome + "\"");
  }

  /** Beside the audits, which are counted when they begin. */
  private void awaitLoads(int count) {
    await()
        .until(() -> outcomes("rebuilt") - admin.metric("keepwarm_renewal_audits_total") == count);
  }

  private String stored(String key) {
    return env.redis().get(env.prefix + key);
  }

  private void awaitProof() {
    await().until(() -> admin.status().findValue("provenAt") != null);
  }

  private void awaitProblem(String words) {
    await()
        .untilAsserted(() -> assertThat(admin.status().get("problems").toString()).contains(words));
  }

  private void awaitRenewals(int more) {
    double before = outcomes("renewed");
    await().until(() -> outcomes("renewed") >= before + more);
  }

  @Test
  void aFeedKeepsWhatWasReadOnceUntilItChangesOrTheFeedHasAGap() throws Exception {
    FollowedDatabase db = new FollowedDatabase(env);
    env.cacheSettings += ", tags: ['item:{key}']";
    start();
    String reader = db.awaitReader(null);
    awaitProof();
    Keepwarm client = env.client(true);
    WarmCache<String> cache =
        env.cache(client)
            .staleIfError(ofSeconds(3))
            .readTimeout(ofSeconds(30))
            .tagsFrom((key, value) -> List.of("item:" + key))
            .build();
    cache.getAll(List.of("1", "2", "3", "4"));
    awaitRenewals(8);
    awaitLoads(4);
    assertThat(env.redis().pttl(env.prefix + "1")).isBetween(1L, 6_300L);
    db.sql("update item set name = 'new' where id = 1");
    client.invalidateTag("item:2");
    env.redis().set(env.prefix + "3", "another's", SetArgs.Builder.keepttl());
    await()
        .until(
            () -> stored("1") == null && stored("2") == null && !"another's".equals(stored("3")));
    // A read of a value that an audit has just loaded saves nothing, so it reads again.
    await()
        .until(
            () ->
                cache.get("4").equals("old")
                    && env.cli("status").out().matches("(?s).*Renewal: loads saved: [1-9].*"));
    db.sql(
        "select pg_terminate_backend("
            + reader
            + ", 10000); update item set name = 'missed' where id = 4");
    db.awaitReader(reader);
    await().until(() -> !"old".equals(stored("4")));
  }

  @Test
  void oneReadThroughTheGatewayIsEnoughAndANearCacheSeesTheChange() throws Exception {
    FollowedDatabase db = new FollowedDatabase(env);
    env.topSettings += "\ngateway: {port: 0, drain: 0s}";
    GatewayPort gateway = new GatewayPort(start().gatewayPort());
    db.awaitReader(null);
    awaitProof();
    assertThat(gateway.get("1").body()).isEqualTo("old");
    awaitRenewals(2);
    WarmCache<String> near = env.waiter().staleIfError(ofSeconds(3)).nearCache(1 << 20).build();
    await().until(() -> near.get("1").equals("old") && near.stats().nearHits() > 0);
    awaitRenewals(1);
    awaitLoads(1);
    db.sql("update item set name = 'new' where id = 1");
    await().until(() -> near.get("1").equals("new") && gateway.get("1").body().equals("new"));
  }

  @Test
  void aTimeProvesNothingWhileAnOpenTransactionCouldWriteAnEarlierOne() throws Exception {
    FollowedDatabase db = new FollowedDatabase(env);
    db.sql(
        "alter table item add changed timestamptz default '2020-01-01'; update item set slug = 'all'");
    env.fetch =
        "result: column, query: \"select string_agg(name, ',' order by id) from item where slug = :key and id < 3\"";
    env.cacheSettings =
        "alwaysWarm: [all], versionQuery: 'select slug as _key, max(changed) from item where slug in (:keys) group by slug'";
    start();
    awaitRenewals(1);
    try (Connection slow = DriverManager.getConnection(db.server.url());
        Statement statement = slow.createStatement()) {
      slow.setAutoCommit(false);
      statement.execute("update item set name = 'slow', changed = now() where id = 1");
      db.sql("update item set name = 'quick', changed = now() where id = 2");
      await().until(() -> "old,quick".equals(stored("all")));
      double renewed = outcomes("renewed");
      double loaded = outcomes("rebuilt");
      await().until(() -> outcomes("rebuilt") >= loaded + 3);
      assertThat(outcomes("renewed")).isEqualTo(renewed);
      slow.commit();
    }
    await().until(() -> "slow,quick".equals(stored("all")));
    awaitRenewals(1);
    assertThat(admin.status().get("problems").toString()).doesNotContain("no longer renewed");
  }

  @Test
  void aVersionQueryRenewsAndAnAuditFindsTheWriteThatMovesNoVersion() throws Exception {
    FollowedDatabase db = new FollowedDatabase(env);
    db.sql("alter table item add version int default 1");
    env.cacheSettings = "versionQuery: 'select id as _key, version from item where id in (:keys)'";
    start();
    WarmCache<String> cache = env.waiter().staleIfError(ofSeconds(3)).build();
    cache.getAll(List.of("1", "2", "3", "4"));
    awaitRenewals(4);
    awaitLoads(4);
    db.sql("update item set name = 'new', version = case id when 1 then 2 else 1 end");
    awaitProblem("is no longer renewed");
    await().until(() -> Stream.of("1", "2", "3", "4").map(this::stored).noneMatch("old"::equals));
  }

  @ParameterizedTest
  @CsvSource({
    "ETag, If-None-Match, \"a\", \"b\"",
    "Last-Modified, If-Modified-Since, 'Mon, 02 Mar 2020 12:00:00 GMT', 'Tue, 03 Mar 2020 12:00:00 GMT'"
  })
  void aConditionalRequestRenews(String header, String condition, String first, String second)
      throws Exception {
    AtomicReference<String> version = new AtomicReference<>(first);
    AtomicInteger bodies = new AtomicInteger();
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            String current = version.get();
            exchange.getResponseHeaders().set(header, current);
            if (current.equals(exchange.getRequestHeaders().getFirst(condition))) {
              exchange.sendResponseHeaders(304, -1);
            } else {
              bodies.incrementAndGet();
              exchange.sendResponseHeaders(200, 0);
              exchange.getResponseBody().write(current.getBytes(UTF_8));
            }
          }
        });
    server.start();
    env.own(() -> server.stop(0));
    env.originKind =
        "http: {baseUrl: 'http://" + Local.HOST + ":" + server.getAddress().getPort() + "'}";
    env.cacheSettings = "alwaysWarm: [1]";
    start();
    awaitRenewals(1);
    awaitLoads(1);
    version.set(second);
    await().until(() -> second.equals(stored("1")));
    await().until(() -> bodies.get() - admin.metric("keepwarm_renewal_audits_total") <= 2);
  }

  @Test
  void aServicesOwnValueIsLoadedOnceAndAFullRedisEndsItsRenewal() throws Exception {
    LocalRedis redis = env.own(new LocalRedis(Local.freePort()));
    env.redisUrl = redis.url();
    FollowedDatabase db = new FollowedDatabase(env);
    start();
    db.awaitReader(null);
    awaitProof();
    env.redis().psetex(env.prefix + "1", 6_000, "old");
    env.report("1", 1);
    awaitRenewals(1);
    awaitLoads(1);
    fillRedisTo94Percent();
    awaitProblem("% full");
    await().until(() -> stored("1") == null);
  }

  @Test
  void aWatchedServicesValueIsRenewedOnACluster() throws Exception {
    TestCluster cluster = env.own(new TestCluster(2, slot -> slot % 2));
    env.redisUrl = cluster.nodes.get(0).url();
    env.redisSettings = "cluster: true";
    FollowedDatabase db = new FollowedDatabase(env);
    env.cacheSettings += ", watch: true, keyPattern: '[0-9]+'";
    start();
    db.awaitReader(null);
    awaitProof();
    RedisClusterCommands<String, String> service =
        env.own(RedisClusterClient.create(env.redisUrl)).connect().sync();
    String key = env.prefix + "1";
    env.own(
        new Steady(
            10,
            turn -> {
              if (service.get(key) == null) {
                service.psetex(key, 6_000, db.sql("select name from item where id = 1"));
              }
            }));
    await().atMost(ofSeconds(60)).until(() -> outcomes("renewed") >= 2);
    db.sql("update item set name = 'new' where id = 1");
    await().until(() -> "new".equals(service.get(key)));
  }

  @Test
  void aLongTailGivesWayOnAFullRedisAndSaysSo() throws Exception {
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    env.ttl = ofSeconds(2);
    env.cacheSettings = "minReadsPerTtl: 0.02";
    admin = new AdminPort(env.worker().adminPort());
    env.report("crawled", 3);
    env.report("hot", 10_000);
    await().until(() -> origin.begun("crawled") >= 2);
    fillRedisTo94Percent();
    awaitProblem("Cache item gives way");
    await().until(() -> stored("crawled") == null);
    int rebuilds = origin.begun("hot");
    int lapsed = origin.begun("crawled");
    await().until(() -> origin.begun("hot") >= rebuilds + 2);
    assertThat(origin.begun("crawled")).isEqualTo(lapsed);
  }

  private void fillRedisTo94Percent() {
    env.redis()
        .configSet(
            "maxmemory",
            Long.toString(
                new ServerInfo(env.redis().info("memory")).number("used_memory").orElseThrow()
                    * 100
                    / 94));
  }
}
