package dev.keepwarm.it.checks;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.FollowedCaches;
import dev.keepwarm.it.support.FollowedDatabase;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import io.lettuce.core.cluster.RedisClusterClient;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A value goes with any change of what it read, whether or not that has a row's event. */
class AutoFollowCheck extends EnvironmentTest {
  private FollowedDatabase db;
  private FollowedCaches caches;

  @BeforeEach
  void start() {
    db = new FollowedDatabase(env);
    caches = new FollowedCaches(env);
  }

  private void assertShows(String cache, String key, String before, String change, String after) {
    await(cache + " before").until(() -> Objects.equals(caches.get(cache, key), before));
    db.sql(change);
    await(change).until(() -> Objects.equals(caches.get(cache, key), after));
  }

  @Test
  void aChangeReachesEveryValueThatReadItsRow() throws Exception {
    db.sql(
"""
create table label (id int, locale text, text text, primary key (id, locale)); insert into label values (1, 'en', 'tea');
create domain small as int; create domain smaller as small;
create table event (id smaller primary key, at timestamptz, day date, done bool, token uuid, item_id bigint, name text);
insert into event values (42, '2027-03-01 12:00Z', '2027-03-01', true, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 3, 'a')""");
    Map<String, String> spelt =
        Map.of(
            "id = :key::int", "000042",
            "at = :key::timestamptz", "2027-03-01T14:00:00+02:00",
            "day = :key::date", "20270301",
            "done = :key::bool", "1",
            "token = :key::uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11",
            "at::date = :key::date", "2027-03-01");
    List<String> conditions = List.copyOf(spelt.keySet());
    for (int i = 0; i < conditions.size(); i++) {
      caches.add(
          "spelt" + i,
          "select name from event where " + conditions.get(i),
          "follow: {table: event}, keyPattern: '.{" + spelt.get(conditions.get(i)).length() + "}'");
    }
    caches
        .add(
            "label",
            "select text from label where id = :id::int and locale in (:locale, 'en') order by locale = 'en' limit 1",
            "key: '{id}:{locale}', follow: auto")
        .add("slug", "select name from item where slug = :key", "follow: {table: item}")
        .add(
            "joined",
            "select i.name from event e join item i on i.id = e.item_id where e.id = :key::int")
        .add("count", "select count(*) from event where item_id = :key::bigint");
    Worker worker = env.worker();
    caches.awaitApplied();

    for (int i = 0; i < conditions.size(); i++) {
      assertShows(
          "spelt" + i,
          spelt.get(conditions.get(i)),
          "a" + "x".repeat(i),
          "update event set name = name || 'x'",
          "a" + "x".repeat(i + 1));
    }
    assertShows("label", "1:de", "tea", "update label set text = 'chai'", "chai");
    assertShows("label", "1:de", "chai", "insert into label values (1, 'de', 'Tee')", "Tee");
    assertShows("slug", "slug1", "old", "update item set slug = 'moved' where id = 1", null);
    assertShows("joined", "42", "old", "update item set name = 'third' where id = 3", "third");
    assertThat(caches.get("count", "3")).isEqualTo("1");
    assertShows("joined", "42", "third", "update event set item_id = 4", "old");
    await().until(() -> caches.get("count", "3"), "0"::equals);

    caches.awaitApplied();
    assertThat(List.of(caches.get("joined", "42"), caches.get("item", "6"))).containsOnly("old");
    db.sql("update item set name = 'unread' where id = 5");
    caches.awaitApplied();
    assertThat(caches.isKept("joined", "42")).isTrue();
    assertThat(
            new AdminPort(worker.adminPort())
                .metric("keepwarm_follow_statements_total", "\"item\""))
        .isZero();
    env.awaitStatus(
        "Reads public.label: by row; invalidations: ", "public.event: as a whole table");
    env.awaitExplanation("6", "public.item: by row");
  }

  @Test
  void theIndexWorksOnAClusterAndLoadsMayGoThroughAPooler() throws Exception {
    env.redisUrl = env.own(new TestCluster(2, slot -> slot % 2)).nodes.get(0).url();
    env.redisSettings = "cluster: true";
    env.client = builder -> builder.redis(env.own(RedisClusterClient.create(env.redisUrl)));
    int port = Local.freePort();
    Path settings =
        env.file(
            "pgbouncer.ini",
            """
            [databases]
            postgres = host=%1$s port=%2$d user=postgres
            [pgbouncer]
            listen_addr = %1$s
            listen_port = %3$d
            unix_socket_dir =
            auth_type = any
            pool_mode = transaction
            %4$s
            """
                .formatted(
                    Local.HOST,
                    db.server.port(),
                    port,
                    System.getProperty("user.name").equals("root") ? "user = nobody" : ""));
    env.own(
            new ChildProcess(
                List.of(Local.tool("pgbouncer").toString(), settings.toString()),
                Map.of(),
                env.folder.resolve("pgbouncer.log")))
        .awaitOutput("listening on");
    env.otherOrigins = "direct: {" + env.originKind + "}";
    env.originKind = env.originKind.replace(":" + db.server.port() + "/", ":" + port + "/");
    env.cacheSettings = "follow: {origin: direct}, renewFor: 1d";
    caches.add("slug", "select name from item where slug = :key", "follow: {origin: direct}");
    assertThat(env.cli("check").out()).contains("public.item: by row").doesNotContain("FAILED");
    Worker worker = env.worker();
    await()
        .until(() -> new AdminPort(worker.adminPort()).status().findValues("provenAt").size() == 2);
    assertShows("slug", "slug1", "old", "delete from item where id = 1", null);
    assertShows("slug", "slug1", null, "update item set slug = 'slug1' where id = 2", "old");
  }

  @Test
  void aValueOfTooManyRowsGoesWithAnyChangeAndSaysSo() throws Exception {
    db.sql("insert into item select n, 'many', 'old' from generate_series(100, 1200) n");
    caches.add("count", "select count(*) from item where slug = :key");
    env.worker();
    caches.awaitApplied();
    assertShows("count", "many", "1101", "delete from item where id = 1200", "1100");
    env.awaitStatus("for the values that read too many of its rows");
  }

  @Test
  void aChangeOfADefinitionReachesItsCachesAndNoOthers() throws Exception {
    db.sql(
"""
create type mood as enum ('sad'); create type pair as (a int);
create table typed (id int primary key, moods mood[], pair pair); insert into typed values (1, '{sad}', row(1));
create table word (id int primary key, text text); insert into word values (1, 'a');
create view shown as select id, text from word;
create function unrelated() returns int language sql as 'select 1';
create schema later; create table later.word (like word including all); insert into later.word values (1, 'later')""");
    caches
        .add("typed", "select moods::text || to_json(pair) from typed where id = :key::int")
        .add("shown", "select text from shown where id = :key::int")
        .add("word", "select text from word where id = :key::int");
    env.worker();
    caches.awaitApplied();
    assertThat(caches.get("item", "1")).isEqualTo("old");
    JsonNode epoch = caches.proofOf("item").get("epoch");

    assertShows(
        "typed",
        "1",
        "{sad}{\"a\":1}",
        "alter type mood rename value 'sad' to 'glad'",
        "{glad}{\"a\":1}");
    assertShows(
        "typed",
        "1",
        "{glad}{\"a\":1}",
        "alter type pair rename attribute a to b",
        "{glad}{\"b\":1}");
    assertShows(
        "shown",
        "1",
        "a",
        "create or replace view shown as select id, upper(text) as text from word",
        "A");
    assertShows(
        "shown",
        "1",
        "A",
        "create or replace view shown as select id, text from later.word",
        "later");
    assertShows("shown", "1", "later", "update later.word set text = 'moved'", "moved");
    db.sql(
        "alter table typed enable row level security; grant execute on function unrelated to public");
    db.sql("create temporary view passing as select 1; select pg_sleep(1.5)");
    await().until(() -> caches.proofOf("typed").path("obstacle").asText().contains("row security"));
    assertThat(caches.proofOf("item").get("epoch")).isEqualTo(epoch);
    assertThat(caches.isKept("item", "1")).isTrue();

    assertThat(caches.get("word", "1")).isEqualTo("a");
    db.sql("alter role postgres set search_path = later, public");
    await().atMost(ofSeconds(40)).until(() -> caches.get("word", "1"), "moved"::equals);
  }

  @Test
  void whatThePublicationLeftOutIsAGap() throws Exception {
    db.sql("create table part (id int primary key, name text) partition by list (id)");
    caches.add("part", "select name from part where id = :key::int");
    env.worker();
    caches.awaitApplied();
    assertThat(caches.get("item", "1")).isEqualTo("old");
    db.sql(
        "alter publication keepwarm_%s drop table item; update item set name = 'unseen'"
            .formatted(env.namespace.name()));
    await().until(() -> !caches.isKept("item", "1"));

    caches.awaitApplied();
    try (Connection writer = DriverManager.getConnection(db.server.url());
        Statement statement = writer.createStatement()) {
      db.sql(
          "create table part1 partition of part for values in (1); insert into part values (1, 'first')");
      writer.setAutoCommit(false);
      statement.execute("update part set name = 'open'");
      await()
          .until(
              () -> db.sql("select count(*) from pg_publication_tables where tablename = 'part1'"),
              "1"::equals);
      await().until(() -> caches.get("part", "1"), "first"::equals);
      assertShows(
          "item", "20", null, "insert into item values (20, null, 'meanwhile')", "meanwhile");
      writer.commit();
    }
    await().atMost(ofSeconds(40)).until(() -> caches.get("part", "1"), "open"::equals);
    caches.awaitApplied();
    assertShows("part", "1", "open", "update part set name = 'later'", "later");
  }

  @Test
  void aCacheThatLacksItsFollowForAWhileHasAGapThoughItsOldReaderGoesOn() throws Exception {
    env.topSettings += "\ninclude: ['" + env.folder + "/team*.yaml']";
    String team =
        "caches: {slug: {origin: main, keyPrefix: '%s-slug:', ttl: 1h, result: column, query: 'select name from item where slug = :key'%s}}";
    env.file("team.yaml", team.formatted(env.namespace.name(), ", follow: auto"));
    Worker worker = env.worker();
    caches.awaitApplied("item", "slug");
    try (Connection writer = DriverManager.getConnection(db.server.url());
        Statement statement = writer.createStatement()) {
      writer.setAutoCommit(false);
      statement.execute("create table slow (id int)");
      JsonNode epoch = caches.proofOf("slug").get("epoch");
      env.file("team.yaml", team.formatted(env.namespace.name(), ""));
      await().until(() -> !epoch.equals(caches.proofOf("slug").get("epoch")));
      assertThat(caches.get("slug", "slug1")).isEqualTo("old");
      assertShows("item", "2", "old", "update item set name = 'new' where id = 2", "new");
      env.file("team.yaml", team.formatted(env.namespace.name(), ", follow: auto"));
      await().until(() -> !caches.isKept("slug", "slug1"));
    }
    assertThat(worker.isReady()).isTrue();
  }

  @Test
  void aTableIsPublishedOnlyWhileItIsFollowedAndItsWritesCannotFail() throws Exception {
    db.sql(
        "create table priced (id int primary key, gross int generated always as (id * 2) stored); alter table priced replica identity full; insert into priced values (1)");
    caches.add("priced", "select gross from priced where id = :key::int");
    Worker worker = env.worker();
    caches.awaitApplied();
    String published = "select string_agg(tablename, ',') from pg_publication_tables";
    assertThat(db.sql(published)).isEqualTo("item");
    assertThat(env.cli("check").out())
        .contains("REPLICA IDENTITY DEFAULT")
        .doesNotContain("IDENTITY FULL");
    worker.close();
    assertThat(db.sql(published)).isNull();
    assertThat(db.sql("alter table item drop constraint item_pkey; update item set name = 'new'"))
        .isNull();
  }

  @Test
  void aFloodCostsAFewCommands() throws Exception {
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    db.sql(
        "create table other (id int primary key, name text); insert into other values (1, 'old')");
    IntStream.range(0, 3)
        .forEach(i -> caches.add("also" + i, "select name from item where slug = :key"));
    caches.add("other", "select name from other where id = :key::int");
    env.worker();
    caches.awaitApplied();
    assertThat(caches.get("item", "1")).isEqualTo("old");
    LongSupplier scripts =
        () ->
            Long.parseLong(
                env.redis()
                    .info("commandstats")
                    .replaceFirst("(?s).*cmdstat_evalsha:calls=(\\d+).*", "$1"));
    long before = scripts.getAsLong();
    db.sql(
        "insert into item select n, 'new' || n, '' from generate_series(100, 50100) n; update item set name = 'new' where id = 1");
    assertShows("other", "1", "old", "update other set name = 'new'", "new");
    caches.awaitApplied();
    assertThat(scripts.getAsLong() - before).isLessThan(5_000);
    assertThat(!caches.isKept("item", "1") || caches.get("item", "1").equals("new")).isTrue();
  }

  @Test
  void anIndexThatRedisMayHaveEvictedIsNotReliedOn() throws Exception {
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    caches.add("slug", "select name from item where slug = :key");
    env.worker();
    caches.awaitApplied();
    assertThat(List.of(caches.get("slug", "slug1"), caches.get("item", "2"))).containsOnly("old");
    // The keys that are nearest to their end go first, and the listings are among those here.
    env.redis().keys("*:reads:*").stream()
        .filter(name -> env.redis().type(name).equals("zset"))
        .forEach(name -> env.redis().pexpire(name, 1));
    env.redis().setrange("filler", 30 << 20, "x");
    env.redis().pexpire("filler", 500);
    env.redis()
        .configSet(
            Map.of(
                "maxmemory-policy",
                "volatile-ttl",
                "maxmemory-samples",
                "64",
                "maxmemory",
                "20mb"));
    await().until(() -> !env.redis().info("stats").contains("evicted_keys:0"));
    assertShows("slug", "slug1", "old", "delete from item where id = 1", null);
    assertThat(caches.isKept("item", "2")).isTrue();
  }

  @Test
  void noRowOfAnySizeOrEncodingStopsTheFeed() throws Exception {
    db.sql("create database bytes encoding 'SQL_ASCII' template template0");
    db.sql("alter database bytes set extra_float_digits = 0");
    String url = db.server.url().replace("/postgres?", "/bytes?");
    TestServers.sql(
        url,
        "create table item (id bigint primary key, name text, note text, body bytea, weight real default 1234567); insert into item values (1, 'old'), (2, 'old')");
    env.originKind = "jdbc: {url: '" + url + "'}";
    caches.add("weight", "select weight::text from item where id = :key::int");
    ChildProcess worker = env.process("", "-Xmx200m");
    caches.awaitApplied();
    assertThat(caches.get("weight", "1")).isEqualTo("1.234567e+06");
    JsonNode epoch = caches.proofOf("item").get("epoch");
    for (String column :
        List.of(
            "note = convert_from('\\xe9', 'SQL_ASCII')", "body = repeat('x', 110000000)::bytea")) {
      String before = caches.get("item", "1");
      TestServers.sql(url, "update item set name = name || '+', " + column + " where id = 1");
      await(column)
          .atMost(ofSeconds(30))
          .until(() -> caches.get("item", "1"), (before + "+")::equals);
    }
    assertThat(worker.isAlive()).isTrue();
    assertThat(caches.proofOf("item").get("epoch")).isEqualTo(epoch);
  }
}
