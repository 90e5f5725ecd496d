package dev.keepwarm.it.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Codec;
import dev.keepwarm.WarmCache;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.dev.LocalPostgres;
import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.FollowedDatabase;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.invalidation.FeedPlan;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Follows tables through PostgreSQL's own logical replication. */
class TableFeedCheck extends EnvironmentTest {
  private String stored(String key) {
    return env.redis().get(env.prefix + key);
  }

  private String cache(String name, String settings) {
    return "%s: {origin: main, keyPrefix: '%s%s:', ttl: 10m, query: 'select :key', %s}\n  "
        .formatted(name, env.prefix, name, settings);
  }

  private static String problems(Worker worker) {
    return new AdminPort(worker.adminPort()).status().get("problems").toString();
  }

  private static ChangeLog.Version versionOfItem(ChangeLog log) throws SQLException {
    var unused = log.hasNewDefinitions();
    ChangeLog.Definitions definitions = log.definitions();
    assertThat(definitions.relation("item")).hasToString("public.item");
    return definitions.version();
  }

  @Test
  void aRewriteIsNoticedWheneverItCommits() throws Exception {
    FollowedDatabase db = new FollowedDatabase(env);
    try (ChangeLog log =
        FeedPlan.of(WorkerConfig.parse(env.yaml(), Map.of()))
            .get(0)
            .open(env.namespace, Clock.SYSTEM)) {
      ChangeLog.Version last = versionOfItem(log);
      for (int rewrite = 0; rewrite < 50; rewrite++) {
        CompletableFuture<String> commit =
            CompletableFuture.supplyAsync(
                () -> db.sql("alter table item alter name type text using name || 'x'"),
                task -> Threads.start("writer", task));
        boolean noticed = false;
        for (boolean committed = false; !committed; ) {
          committed = commit.isDone();
          ChangeLog.Version next = versionOfItem(log);
          noticed |= next.altersResultsOf(last);
          last = next;
        }
        commit.join();
        assertThat(noticed).as("rewrite %d", rewrite).isTrue();
      }
    }
  }

  @Test
  void everyKindOfChangeReachesItsKeysAndNoOthers() throws Exception {
    FollowedDatabase db = new FollowedDatabase(env);
    db.sql("alter table item replica identity full");
    env.cacheSettings += ", keyPattern: '[0-9]+'";
    env.otherCaches =
        cache("slug", "follow: {table: item, columns: {key: slug}}")
            + cache("page", "tags: ['item:{key}'], follow: {table: item, tag: 'item:{id}'}");
    Worker worker = env.worker();
    db.awaitReader(null);
    env.redis().setex(env.prefix + "9", 600, "untouched");
    WarmCache<String> pages =
        env.client(false)
            .cache("page", Codec.text())
            .keyPrefix(env.prefix + "page:")
            .ttl(env.ttl)
            .tagsFrom((key, value) -> List.of("item:1"))
            .build();
    pages.put("home", "old");
    db.assertInvalidates("update item set name = 'new' where id = 1", "1", "slug:slug1");
    await().until(() -> stored("page:home") == null);
    db.assertInvalidates(
        "update item set id = 20, slug = 'café' where id = 2",
        "2",
        "20",
        "slug:slug2",
        "slug:café");
    db.assertInvalidates(
        "delete from item where id = 3; insert into item values (30, null, 'new')",
        "3",
        "30",
        "slug:slug3");
    db.sql("begin; update item set name = 'undone'; rollback");
    db.sql("vacuum full item");
    db.sql("create index on item (slug)");
    String rewrittenAt = db.sql("select pg_current_xact_id()");
    await("two more heartbeats")
        .until(
            () ->
                db.sql(
                    "select pg_snapshot_xmin(pg_current_snapshot())::text::bigint - "
                        + rewrittenAt
                        + " > 2"),
            "t"::equals);
    db.assertInvalidates("update item set name = 'new' where id = 4", "4");
    assertThat(stored("9")).isEqualTo("untouched");
    db.assertInvalidates(
        "alter table item alter name type text using upper(name)", "9", "slug:slug9");
    db.assertInvalidates(
        "create table other (like item including all); alter table other replica identity full; drop table item; alter table other rename to item",
        "9");
    db.assertInvalidates("truncate item", "9");
    await().until(() -> !problems(worker).contains("follow"));
    worker.close();
    db.awaitNoSlot();
  }

  @Test
  void noWriteFailsAndEachGapInWhatIsFollowedNamesItsRemedy() throws Exception {
    FollowedDatabase db = new FollowedDatabase(env);
    db.sql(
"""
create table part (id int, day date) partition by list (id);
create table part1 partition of part for values in (1);
alter table part1 replica identity full;
insert into part values (1, '2027-03-01');
create table late (id int primary key deferrable);
insert into late values (1)""");
    env.cacheSettings += ", keyPattern: '[0-9]+'";
    env.otherCaches =
        cache("day", "follow: {table: part, columns: {key: day}}")
            + cache("late", "follow: {table: late}")
            + cache("slug", "follow: {table: item, columns: {key: slug}}")
            + cache("typo", "follow: {table: itme}");
    Worker worker = env.worker();
    db.awaitReader(null);
    db.assertInvalidates("update part set day = '2027-03-02'", "day:2027-03-01", "day:2027-03-02");
    db.assertInvalidates("truncate part1", "day:any");
    db.assertInvalidates(
        "create table part2 partition of part for values in (2); insert into part values (2, '2027-03-03'); update part set day = null",
        "day:any");
    List<String> remedies =
        List.of(
            "public.part2 REPLICA IDENTITY FULL",
            "public.late REPLICA IDENTITY FULL",
            "public.item REPLICA IDENTITY FULL",
            "no such table");
    await().untilAsserted(() -> assertThat(problems(worker)).contains(remedies));
    assertThat(env.cli("check").out()).contains(remedies);
    assertThat(
            Stream.of("late", "part")
                .map(table -> db.sql("update " + table + " set id = 2 returning id")))
        .containsOnly("2");
    db.sql(
        "create table former (id int primary key); insert into former values (1); alter publication keepwarm_"
            + env.namespace.name()
            + " add table former; alter table former drop constraint former_pkey");
    await().ignoreExceptions().until(() -> db.sql("delete from former returning id"), "1"::equals);
    db.sql("alter table item drop constraint item_pkey");
    await()
        .ignoreExceptions()
        .until(() -> db.sql("delete from item where id = 1 returning id"), "1"::equals);
  }

  @Test
  void checkGivesTheSqlThatARoleWithFewRightsNeeds() throws Exception {
    FollowedDatabase db = new FollowedDatabase(env);
    db.sql("create role cache login; grant select on item to cache");
    env.originKind = env.originKind.replace("user=postgres", "user=cache");
    Matcher remedies = Pattern.compile("(ALTER|CREATE) [^;]+;").matcher(env.cli("check").out());
    List<String> statements = remedies.results().map(MatchResult::group).toList();
    assertThat(statements).hasSize(3);
    Worker worker = env.worker();
    await().untilAsserted(() -> assertThat(problems(worker)).contains(statements.get(0)));
    statements.forEach(db::sql);
    db.awaitReader(null);
    assertThat(env.cli("check").out()).doesNotContain("FAILED");
    db.assertInvalidates("update item set name = 'new' where id = 1", "1");
  }

  @Test
  void aChangeWaitsUntilALoadWouldSeeIt() throws Exception {
    FollowedDatabase db =
        new FollowedDatabase(env, "synchronous_standby_names=absent", "synchronous_commit=local");
    LocalPostgres replica = env.own(db.server.replica());
    env.otherOrigins = "replica: {jdbc: {url: '" + replica.url() + "'}}";
    env.cacheSettings += ", keyPattern: '[0-9]+'";
    env.otherCaches =
        cache("far", "follow: {table: item, origin: main}")
            .replace("{origin: main,", "{origin: replica,");
    Worker worker = env.worker();
    await()
        .until(
            () -> db.sql("select count(*) from pg_stat_replication where state = 'streaming'"),
            "3"::equals);
    TestServers.sql(replica.url(), "select pg_wal_replay_pause()");
    await()
        .until(
            () -> TestServers.sql(replica.url(), "select pg_get_wal_replay_pause_state()"),
            "paused"::equals);
    Stream.of("far:1", "2").forEach(key -> env.redis().setex(env.prefix + key, 600, "old"));
    db.assertInvalidates("update item set name = 'new' where id = 1", "1");
    CompletableFuture<String> commit =
        CompletableFuture.supplyAsync(
            () -> db.sql("set synchronous_commit = on; update item set name = 'new' where id = 2"),
            task -> Threads.start("writer", task));
    await()
        .untilAsserted(
            () ->
                assertThat(problems(worker))
                    .contains("Cache item follows", "Cache far follows", "stalled"));
    assertThat(Stream.of("far:1", "2").map(this::stored)).containsOnly("old");
    db.sql("select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'");
    commit.join();
    TestServers.sql(replica.url(), "select pg_wal_replay_resume()");
    await()
        .until(
            () ->
                stored("far:1") == null
                    && stored("2") == null
                    && !problems(worker).contains("follows"));
  }

  @Test
  void aChangeIsRepeatedForACacheThatAsks() throws Exception {
    FollowedDatabase db = new FollowedDatabase(env);
    env.cacheSettings += ", secondInvalidation: 500ms";
    AdminPort admin = new AdminPort(env.worker().adminPort());
    db.awaitReader(null);
    db.assertInvalidates("update item set name = 'new' where id = 1", "1");
    await().until(() -> admin.metric("keepwarm_invalidations_total") == 2);
  }
}
