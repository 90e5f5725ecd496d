package dev.keepwarm.it.faults;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalPostgres;
import dev.keepwarm.it.support.FollowedCaches;
import dev.keepwarm.it.support.FollowedDatabase;
import dev.keepwarm.it.support.Relay;
import dev.keepwarm.it.support.TestServers;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** PostgreSQL's feed. */
class FeedFaultsIT extends FeedDrills {
  /** The drills run in two lines, which is all that two cores can take. */
  private static final String LONG = "the long feed drills";

  private static final String SHORT = "the short feed drills";

  private final FollowedDatabase db = new FollowedDatabase(env, "synchronous_commit=local");

  @BeforeEach
  void createVersions() {
    db.sql("create sequence version");
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3_600})
  @Execution(ExecutionMode.CONCURRENT)
  @ResourceLock(LONG)
  void noValueOutlivesItsBoundAndNoSlotItsReader(int ttlSeconds) throws Throwable {
    env.cacheSettings = "follow: auto";
    start(db, 2, db.server.url(), ttlSeconds);
    newReader();
    survive(
        "The feed cut",
        () -> {
          String pid = db.awaitReader(null);
          db.sql(
              "select pg_terminate_backend("
                  + pid
                  + ", 10000); update item set name = nextval('version')");
          db.awaitReader(pid);
        });
    loseTheReader(db);
    survive(
        "The feed stalled",
        () -> {
          String sender = db.awaitReader(null);
          Local.run(List.of("sh", "-c", "kill -s STOP $0; sleep 4; kill -s CONT $0", sender));
        });
    survive(
        "The feed behind a transaction of 100,000 rows",
        () ->
            db.sql(
                "insert into item select n from generate_series(1001, 51000) n; delete from item where id > 1000"));
    survive("PostgreSQL restarted", db.server::restart);
    survive(
        "A synchronous standby that does not answer",
        () -> {
          db.sql("alter system set synchronous_standby_names = absent");
          db.sql("select pg_reload_conf(), pg_sleep(0.2)");
          CompletableFuture<String> commit =
              CompletableFuture.supplyAsync(
                  () ->
                      db.sql(
                          "set synchronous_commit = on; update item set name = nextval('version')"),
                  task -> Threads.start("writer", task));
          outlastTheBound();
          assertThat(
                  db.sql(
                      "select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'"))
              .isEqualTo("t");
          commit.join();
        });
    survive(
        "`TRUNCATE`",
        () ->
            db.sql(
                "truncate item; insert into item select n, null, nextval('version') from generate_series(1, 150) n"));
    survive("A changed key column", () -> db.sql("update item set id = id + 150 where id <= 50"));
    survive(
        "DDL that rewrites the table",
        () -> db.sql("alter table item alter name type text using name || 'x'"));
    survive(
        "The table replaced by a partitioned one",
        () ->
            db.sql(
                """
        create table other (id bigint primary key, slug text, name text) partition by range (id);
        create table low partition of other for values from (1) to (50);
        create table high partition of other for values from (50) to (1000);
        insert into other select n, null, nextval('version') from generate_series(1, 200) n;
        drop table item; alter table other rename to item"""));
    survive("A partition detached", () -> db.sql("alter table item detach partition low"));
    workers.get(0).close();
    db.awaitNoSlot();
  }

  @Test
  @Execution(ExecutionMode.CONCURRENT)
  @ResourceLock(SHORT)
  void aRollingRestartAndAnotherCachesArrivalAreNoGap() throws Throwable {
    restartInTurn(db);
  }

  @Test
  @Execution(ExecutionMode.CONCURRENT)
  @ResourceLock(SHORT)
  void afterASwitchoverTheFeedLeavesAnOldPrimaryThatStillRuns() throws Throwable {
    LocalPostgres next = env.own(db.server.replica());
    Relay address = env.own(new Relay(db.server.port()));
    env.originKind =
        env.originKind.replace(":" + db.server.port() + "/", ":" + address.port() + "/");
    FollowedCaches caches = new FollowedCaches(env);
    env.worker();
    caches.awaitApplied();
    assertThat(caches.get("item", "1")).isEqualTo("old");
    TestServers.sql(next.url(), "select pg_promote()");
    address.target = next.port();
    for (String name : List.of("new", "newer")) {
      TestServers.sql(next.url(), "update item set name = '" + name + "'");
      await().atMost(ofSeconds(35)).until(() -> caches.get("item", "1"), name::equals);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3_600})
  @Execution(ExecutionMode.CONCURRENT)
  @ResourceLock(SHORT)
  void whatALaggingReplicaGaveIsNotRenewedOnceItHasCaughtUp(int ttlSeconds) throws Throwable {
    LocalPostgres replica = env.own(db.server.replica());
    env.otherOrigins = "primary: {" + env.originKind + "}";
    env.originKind = "jdbc: {url: '" + replica.url() + "'}";
    env.cacheSettings = "follow: {origin: primary}";
    start(db, 1, replica.url(), ttlSeconds);
    survive(
        "Loads from a replica that lags by 4 s",
        () -> {
          TestServers.sql(replica.url(), "select pg_wal_replay_pause()");
          outlastTheBound();
          TestServers.sql(replica.url(), "select pg_wal_replay_resume()");
        });
  }
}
