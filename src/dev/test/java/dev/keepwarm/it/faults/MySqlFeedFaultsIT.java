package dev.keepwarm.it.faults;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.LocalMySql;
import dev.keepwarm.it.support.ChangingRows;
import dev.keepwarm.it.support.FollowedCaches;
import dev.keepwarm.it.support.FollowedMySql;
import dev.keepwarm.it.support.Relay;
import dev.keepwarm.it.support.TestServers;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The feed of the MariaDB or the MySQL that {@code keepwarm.mysql} names. */
@EnabledIfSystemProperty(
    named = "keepwarm.mysql",
    matches = ".+",
    disabledReason = "bin/faults mysql runs it")
@Execution(ExecutionMode.CONCURRENT)
class MySqlFeedFaultsIT extends FeedDrills {
  /** The drills run in two lines, which is all that two cores can take. */
  private static final String READER = "the drills of MySQL's reader";

  private static final String SERVER = "the drills of MySQL's server";

  private final FollowedMySql db = new FollowedMySql(env, System.getProperty("keepwarm.mysql"));
  private int versions;

  @BeforeEach
  void nameTheServer() {
    title = db.server.isMariaDb() ? "MariaDB: " : "MySQL: ";
  }

  /** A short run has only the TTL that shows every loss. */
  static IntStream ttls() {
    return Boolean.getBoolean("keepwarm.faults.long")
        ? IntStream.of(2, 3_600)
        : IntStream.of(3_600);
  }

  private String changeAll() {
    return "update item set name = 'all" + ++versions + "'";
  }

  @ParameterizedTest
  @MethodSource("ttls")
  @ResourceLock(READER)
  void aSuccessorResumesUnlessTheLogIsGone(int ttlSeconds) throws Throwable {
    start(db, 2, db.url(), ttlSeconds);
    newReader();
    JsonNode epoch = proof().get("epoch");
    survive(
        "The feed cut",
        () -> {
          String sender = db.awaitReader(null);
          db.sql("kill " + sender + "; " + changeAll());
          db.awaitReader(sender);
        });
    loseTheReader(db);
    assertThat(proof().get("epoch")).as("no gap").isEqualTo(epoch);

    survive(
        "A purged log",
        () -> {
          workers.get(0).signal("STOP");
          db.sql("kill " + db.awaitReader(null) + "; do sleep(0.2); " + changeAll());
          String changed = db.sql("show binary logs");
          await()
              .until(
                  () -> {
                    db.sql("flush binary logs; purge binary logs before now() + interval 1 hour");
                    return !db.sql("show binary logs").equals(changed);
                  });
          workers.get(0).signal("CONT");
        });
    assertThat(proof().get("epoch")).as("a gap").isNotEqualTo(epoch);
    survive(
        "The server restarted",
        () -> {
          db.server.restart();
          db.sql(changeAll());
        });
  }

  @ParameterizedTest
  @MethodSource("ttls")
  @ResourceLock(SERVER)
  void noValueOutlivesItsBound(int ttlSeconds) throws Throwable {
    Relay address = env.own(new Relay(db.server.port()));
    env.originKind = FollowedMySql.originAt(address.port());
    start(db, 1, db.url(), ttlSeconds);
    survive(
        "A semi-synchronous commit that stalls",
        () -> {
          String setting =
              db.server.isMariaDb() ? "rpl_semi_sync_master_" : "rpl_semi_sync_source_";
          db.sql(
              db.server.isMariaDb()
                  ? "do 0"
                  : "install plugin rpl_semi_sync_source soname 'semisync_source.so'");
          db.sql(
              "set global %1$swait_point = AFTER_SYNC, global %1$stimeout = 60000"
                  .formatted(setting));
          // The rows are locked first, so that no other write is the one that stalls.
          String sql = "begin; " + changeAll() + "; set global " + setting + "enabled = on; commit";
          CompletableFuture<String> commit =
              CompletableFuture.supplyAsync(
                  () -> db.sql(sql), task -> Threads.start("writer", task));
          outlastTheBound();
          assertThat(commit).isNotDone();
          db.sql("set global " + setting + "enabled = off");
          commit.join();
        });
    survive(
        "The feed stalled",
        () -> {
          address.roundTripMs = 4_000;
          outlastTheBound();
          address.roundTripMs = 0;
        });
    survive(
        "The feed behind a transaction of 100,000 rows",
        () ->
            db.sql(
                "begin; insert into item (id) select 1000 + 250 * a.id + b.id from item a, item b; insert into item (id) select id + 100000 from item where id > 1000 limit 10000; delete from item where id > 1000; commit"));
    survive(
        "`TRUNCATE`", () -> db.sql("truncate item; " + ChangingRows.insert("item", 150, "anew")));
    survive("A changed key column", () -> db.sql("update item set id = id + 150 where id <= 50"));
    survive(
        "DDL that rewrites the table",
        () -> db.sql("alter table item drop name, add name varchar(200) default 'altered' first"));
    survive(
        "A table swapped by `RENAME`",
        () ->
            db.sql(
                "create table fresh (id bigint primary key, name varchar(200)); "
                    + ChangingRows.insert("fresh", 200, "swapped")
                    + "; rename table item to aside, fresh to item"));
    survive(
        "A session that logs statements",
        () -> db.sql("set binlog_format = STATEMENT; " + changeAll()));
  }

  @Test
  @ResourceLock(SERVER)
  @EnabledIfSystemProperty(
      named = "keepwarm.faults.long",
      matches = "true",
      disabledReason = "a short run has it on PostgreSQL")
  void aRollingRestartAndAnotherCachesArrivalAreNoGap() throws Throwable {
    restartInTurn(db);
  }

  @ParameterizedTest
  @MethodSource("ttls")
  @ResourceLock(READER)
  void whatALaggingReplicaGaveIsNotRenewedOnceItHasCaughtUp(int ttlSeconds) throws Throwable {
    LocalMySql replica = db.replica(env);
    env.otherOrigins = "primary: {" + env.originKind + "}";
    env.originKind = FollowedMySql.originAt(replica.port());
    env.cacheSettings = "follow: {origin: primary}";
    start(db, 1, replica.url(), ttlSeconds);
    // Its threads run on, and wait for the lock.
    survive(
        "Loads from a replica that lags by 4 s",
        () -> {
          CompletableFuture<String> lock =
              CompletableFuture.supplyAsync(
                  () -> TestServers.sql(replica.url(), "lock table item read; do sleep(4)"),
                  task -> Threads.start("lock", task));
          Thread.sleep(1_000);
          db.sql(changeAll() + "; flush binary logs");
          lock.join();
        });
  }

  @Test
  @ResourceLock(SERVER)
  void afterAFailoverTheFeedLeavesAnOldPrimaryThatStillRuns() throws Throwable {
    LocalMySql next = db.replica(env);
    Relay address = env.own(new Relay(db.server.port()));
    env.originKind = FollowedMySql.originAt(address.port());
    FollowedCaches caches = new FollowedCaches(env);
    env.worker();
    caches.awaitApplied();
    assertThat(caches.get("item", "1")).isEqualTo("old");
    TestServers.sql(next.url(), "stop replica; reset replica all");
    address.target = next.port();
    for (String name : List.of("new", "newer")) {
      TestServers.sql(next.url(), "update item set name = '" + name + "'");
      await().atMost(ofSeconds(35)).until(() -> caches.get("item", "1"), name::equals);
    }
  }
}
