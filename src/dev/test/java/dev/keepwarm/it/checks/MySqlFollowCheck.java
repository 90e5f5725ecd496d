package dev.keepwarm.it.checks;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Codec;
import dev.keepwarm.WarmCache;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.FollowedCaches;
import dev.keepwarm.it.support.FollowedMySql;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the oracle does not draw: set-ups, rights, and the rarer things in a binary log. */
class MySqlFollowCheck extends EnvironmentTest {
  private FollowedMySql db;
  private FollowedCaches caches;

  private void assertShows(String sql, String cache, String key, String value) {
    String before = caches.get(cache, key);
    assertThat(before).as(sql).isNotEqualTo(value);
    db.sql(sql);
    caches.awaitApplied();
    assertThat(caches.get(cache, key)).as(sql).isEqualTo(value);
  }

  private void assertKeeps(String sql, String cache, String key) {
    await()
        .until(
            () -> {
              var unused = caches.get(cache, key);
              caches.awaitApplied();
              return caches.isKept(cache, key);
            });
    db.sql(sql);
    // New definitions are read at the heartbeat after their statement.
    caches.awaitApplied();
    caches.awaitApplied();
    assertThat(caches.isKept(cache, key)).as(sql).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {FollowedMySql.MARIADB, FollowedMySql.MYSQL})
  void everyChangeArrivesAndNoOtherValueGoes(String kind) throws Exception {
    db = new FollowedMySql(env, kind, "max-allowed-packet=64M");
    String uuid = db.server.isMariaDb() ? "uuid" : "char(36)";
    db.sql(
        """
        create table review (id int primary key, itemId bigint, body longtext, doc json, foreign key (itemId) references item (id) on delete cascade);
        insert into item values (4, 'Straße', 'street'), (5, 'five', 'five'); insert into review values (1, 1, '', '{"a": "b"}'), (2, 2, '', '{}'), (3, 5, '', '{}');
        create table word (word varchar(20) collate utf8mb4_unicode_ci primary key, n int); insert into word values ('Straße', 1), ('other', 1);
        create table token (id %s primary key, n int); insert into token values ('123e4567-e89b-12d3-a456-426614174000', 1), ('01890a5d-ac96-774b-bcce-b302099a8057', 1);
        create view shown as select id, name from item; create database tenant; create table tenant.item (id int)"""
            .formatted(uuid));
    caches =
        new FollowedCaches(env)
            .add(
                "reviews",
                "select concat(count(*), coalesce(max(json_value(doc, '$.a')), '')) from review where itemId = :key")
            .add("word", "select concat(n) from word where word = :key")
            .add("token", "select concat(n) from token where id = :key")
            .add(
                "shown", "select name from shown where id = :key and name <> \"none\" # a comment");
    env.worker();
    caches.awaitApplied();
    Stream.of("item", "reviews", "word", "token", "shown")
        .forEach(
            name ->
                assertThat(caches.proofOf(name).findValuesAsText("rung"))
                    .as(caches.proofOf(name).toString())
                    .containsOnly("rows"));

    assertShows("update word set n = 2 where word = 'straße'", "word", "STRASSE\u00a0", "2");
    assertKeeps("update word set n = 3 where word = 'straße'", "word", "OTHER");
    assertShows(
        "update token set n = 2 where id like '123%'",
        "token", "123E4567-E89B-12D3-A456-426614174000", "2");
    assertShows(
        "update token set n = 2 where id like '018%'",
        "token", "01890a5d-ac96-774b-bcce-b302099a8057", "2");
    assertShows("delete from item where id = 2", "reviews", "2", "0");
    assertKeeps("delete from item where id = 5", "reviews", "1");
    assertKeeps(
        "truncate tenant.item; use tenant; drop table item; use shop; create table aside like item; alter table aside add item int; analyze table item; grant select on item to fleet@'127.0.0.1';"
            + " set binlog_format = STATEMENT; delete from mysql.servers where server_name = 'none'",
        "item",
        "1");
    assertShows(
        (db.server.isMariaDb() ? "" : "set binlog_row_value_options = PARTIAL_JSON; ")
            + "update review set doc = json_replace(doc, '$.a', 'c') where id = 1",
        "reviews",
        "1",
        "1c");
    assertShows(
        "insert into review values (4, 3, repeat('x', 40000000), '{}')", "reviews", "3", "1");
    assertShows(
        "set binlog_row_image = MINIMAL; delete from review where id = 4", "reviews", "3", "0");
    assertShows(
        "create or replace view shown as select id, slug as name from item", "shown", "1", "slug1");

    db.sql(
        "xa start 'a', 'b'; update item set name = 'xa' where id = 1; xa end 'a', 'b'; xa prepare 'a', 'b'");
    caches.awaitApplied();
    assertShows("xa commit 'a', 'b'", "item", "1", "xa");
    assertShows(
        "xa start 'c'; update item set name = 'one' where id = 1; xa end 'c'; xa commit 'c' one phase",
        "item",
        "1",
        "one");
  }

  @ParameterizedTest
  @ValueSource(strings = {FollowedMySql.MARIADB, FollowedMySql.MYSQL})
  void checkNamesWhatIsLackingAndItsRemedyWorks(String kind) {
    db = new FollowedMySql(env, kind, "binlog-ignore-db=ignored");
    env.cacheSettings = "follow: auto, renewFor: 1h";
    db.sql(
        """
        create database owners; create table owners.owner (id bigint primary key); insert into owners.owner values (1), (2), (3); create database ignored; create table ignored.item like item;
        alter table item add foreign key (id) references owners.owner (id) on delete cascade; grant select on ignored.* to fleet@'127.0.0.1';
        revoke select, show view on shop.* from fleet@'127.0.0.1'; revoke replication slave, replication client on *.* from fleet@'127.0.0.1'; set global binlog_format = MIXED""");
    Pattern remedy = Pattern.compile("run ((?:GRANT|SET) [^,;]+(?:, [A-Z][^,;]+)*)");
    for (int remedies : List.of(1, 2, 1)) {
      String out = env.cli("check").out();
      assertThat(remedy.matcher(out).results().map(found -> found.group(1)).distinct())
          .as(out)
          .hasSize(remedies)
          .allSatisfy(db::sql);
    }
    assertThat(env.cli("check").out())
        .contains("a heartbeat has come through it", "`shop`.`item`: by row")
        .doesNotContain("FAILED");

    db.sql("revoke replication slave on *.* from fleet@'127.0.0.1'");
    assertThat(env.cli("check").out()).contains("GRANT REPLICATION SLAVE");
    db.sql(
        "grant replication slave on *.* to fleet@'127.0.0.1'; create table plain (id int primary key) engine = MyISAM");
    Map.of(
            "select id from ignored.item where id = :key",
            "binlog_ignore_db",
            "select id from plain where id = :key",
            "not a plain InnoDB table",
            "select now() from item where id = :key",
            "now()")
        .forEach(
            (query, cause) -> {
              env.fetch = "query: '" + query + "'";
              assertThat(env.cli("check").out()).contains("FAILED", cause);
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {FollowedMySql.MARIADB, FollowedMySql.MYSQL})
  void aBatchFindsEveryCompositeKeyThatAnEqualityWould(String kind) throws Exception {
    db = new FollowedMySql(env, kind);
    db.sql(
        "create table label (id bigint unsigned, part varchar(9), name varchar(9), primary key (id, part)) charset latin1; insert into label values (1, 'é', 'found'), (18446744073709551615, 'a', 'found')");
    env.fetch =
        "key: '{id}:{part}', result: column, batchQuery: 'select id as _id, part as _part, name from label where (id, part) in (:keys)'";
    for (String key : List.of("1:é", "18446744073709551615:a")) {
      assertThat(env.load(key)).isEqualTo(env.load(key, "2:b")).isEqualTo(Map.of(key, "found"));
    }
  }

  @Test
  void anotherDatabaseOfTheSameServerIsFollowedWithNoRightToReplicaStatus() throws Exception {
    db = new FollowedMySql(env, FollowedMySql.MARIADB);
    db.sql(
        "create database stock; create table stock.level (id bigint primary key); grant select on stock.* to fleet@'127.0.0.1'; revoke slave monitor on *.* from fleet@'127.0.0.1'");
    caches = new FollowedCaches(env);
    env.otherOrigins = "stock: {" + env.originKind.replace("/shop", "/stock") + "}";
    env.cacheSettings = "follow: [{table: level, origin: stock}]";
    env.worker();
    String sender = db.awaitReader(null);
    // The reader inspects its servers every 5 s.
    Thread.sleep(7_000);
    caches.awaitApplied();
    assertThat(db.awaitReader(null)).isEqualTo(sender);
  }

  @Test
  void aReplicaThatDoesNotLogWhatItAppliesIsRefused() {
    db = new FollowedMySql(env, FollowedMySql.MARIADB);
    env.originKind = FollowedMySql.originAt(db.replica(env).port());
    assertThat(env.cli("check").out()).contains("FAILED", "log_slave_updates=ON");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "follow: [{table: item, origin: db, columns: {key: Slug}}]",
        "follow: [{table: item, origin: db, wholeTable: true}]",
        "versionQuery: {origin: db, query: 'select slug as _key, name from item where slug in (:keys)'}"
      })
  void aLoadersValueIsRenewedUntilItsRowChanges(String proof) throws Exception {
    db = new FollowedMySql(env, FollowedMySql.MARIADB);
    env.otherOrigins = "db: {" + env.originKind + "}";
    env.originKind = "java: {}";
    env.fetch = "renewFor: 1h";
    env.cacheSettings = proof;
    assertThat(env.cli("check").out()).containsPattern("ok +(origin db|the feed of origin db)");
    AtomicInteger loads = new AtomicInteger();
    AdminPort worker =
        new AdminPort(
            env.worker(
                    builder ->
                        builder.loader(
                            "item",
                            Codec.text(),
                            key -> {
                              loads.incrementAndGet();
                              return db.sql("select name from item where slug = 'slug1'");
                            }))
                .adminPort());
    WarmCache<String> cache = env.waiter().build();
    // The database takes each for the row's own key.
    List<String> keys =
        List.of("slug1", "SLUG1", "Slug1", "sLug1", "slúg1", "slUg1", "sluG1", "SLug1");
    env.traffic(
        List.of(cache), 40, () -> keys.get(ThreadLocalRandom.current().nextInt(keys.size())));
    await()
        .atMost(ofSeconds(60))
        .until(
            () -> worker.metric("keepwarm_rebuilds_total", "renewed") > Math.max(20, loads.get()));

    db.sql("update item set name = 'new' where id = 1");
    await()
        .atMost(ofSeconds(5))
        .until(() -> keys.stream().allMatch(key -> "new".equals(cache.get(key))));
    assertThat(worker.status().get("problems")).isEmpty();
  }
}
