package dev.keepwarm.bench;

import static java.time.Duration.ofMinutes;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.core.Threads;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.load.Latencies;
import dev.keepwarm.dev.load.Traffic;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.api.sync.RedisCommands;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;

/**
 * How soon a followed table's change reaches Redis, also beside an import, and what an idle feed
 * costs the database.
 */
final class FeedBench {
  private static final int ROWS = 1_000_000;
  private static final int ROWS_PER_COMMIT = 100;
  private static final int COMMITS_PER_SECOND = 50;
  private static final int WARM_UP_SECONDS = 10;
  private static final int MEASURED_SECONDS = 15;

  private static final int PARTITIONS = 2_000;
  private static final int IDLE_SECONDS = 20;
  private static final ReentrantLock POLLING = new ReentrantLock(true);

  private FeedBench() {}

  static void run(Stage stage, boolean onMariaDb) throws Exception {
    Database database = new Database(0, Duration.ZERO, onMariaDb);
    database.ask(
        "create table item as select id, 0 as version from "
            + database.series(1, ROWS)
            + "; alter table item add primary key (id); "
            + database.sql("analyze item", "analyze table item"));
    database.ask(
        "create table import (id int primary key, name text); create table unread (id int); create table part (id int primary key)"
            + database.sql(" partition by list (id)", ""));
    String item = cacheOf(database, "item") + ", " + cacheOf(database, "import");
    Worker worker = start(stage, database, item);
    RedisCommands<String, String> redis = stage.connect();
    Latencies delays = new Latencies();
    try (Traffic traffic = new Traffic()) {
      for (int commit = 0;
          commit < (WARM_UP_SECONDS + MEASURED_SECONDS) * COMMITS_PER_SECOND;
          commit++) {
        int last = (commit + 1) * ROWS_PER_COMMIT;
        boolean counts = commit >= WARM_UP_SECONDS * COMMITS_PER_SECOND;
        traffic.at(
            SECONDS.toNanos(commit) / COMMITS_PER_SECOND,
            scheduled -> {
              change(database, redis, last - ROWS_PER_COMMIT + 1, last);
              // A key from the feed's start may take 30 s to go, and would hold up later polls.
              if (counts) {
                delays.time(Clock.SYSTEM.nanos(), () -> awaitGone(redis, last));
              }
            });
      }
    }
    Stage.print(
        "From a commit to Redis, at " + ROWS_PER_COMMIT * COMMITS_PER_SECOND + " rows a second",
        new Table("p50 ms", "p99 ms")
            .row(Table.decimal(delays.millisAt(50), 0), Table.decimal(delays.millisAt(99), 0)));
    Stage.figure(database.sql("feedP99Ms", "feedMariaDbP99Ms"), delays.millisAt(99));
    besideAnImport(database, redis);

    Table idle =
        new Table(
            "Partitions followed",
            "Other writes a second",
            "% of a core, without a worker",
            "With one");
    for (int partitions : onMariaDb ? List.of(0) : List.of(0, PARTITIONS)) {
      worker.close();
      IntStream.range(0, partitions)
          .forEach(
              i ->
                  database.ask(
                      "create table part%d partition of part for values in (%<d)".formatted(i)));
      if (!onMariaDb) {
        database.ask("vacuum analyze");
        database.ask("checkpoint");
      }
      List<String> without = List.of(idleShare(database, 0), idleShare(database, 1));
      worker = start(stage, database, item + ", " + cacheOf(database, "part"));
      Thread.sleep(10_000);
      for (int writes : List.of(0, 1)) {
        idle.row(partitions, writes, without.get(writes), idleShare(database, writes));
      }
    }
    Stage.print("The database's processor time while no followed table changes", idle);
  }

  private static String cacheOf(Database database, String table) {
    return "%s: {origin: db, ttl: 10m, follow: auto, query: 'select * from %<s where id = %2$s'}"
        .formatted(table, database.key());
  }

  private static Worker start(Stage stage, Database database, String caches)
      throws InterruptedException {
    Worker worker =
        AtExit.close(
                Worker.builder()
                    .configText(
                        stage.config("keepwarm", "jdbc: {url: '" + database.url() + "'}", caches))
                    .start())
            .awaitReady(ofMinutes(2));
    database.awaitFeed();
    return worker;
  }

  /** One row of another table changes again and again, from the import's start to after its end. */
  private static void besideAnImport(Database database, RedisCommands<String, String> redis) {
    Table table =
        new Table(
            "Import",
            "It took, s",
            "Another table's longest delay, ms",
            "Live heap before, MB",
            "After");
    for (int rowsPerCommit : List.of(ROWS, 1_000)) {
      database.ask("truncate import");
      long before = liveMegabytes();
      long startedAt = Clock.SYSTEM.nanos();
      CompletableFuture<Long> tookMs =
          CompletableFuture.supplyAsync(
              () -> {
                for (int from = 0; from < ROWS; from += rowsPerCommit) {
                  database.ask(
                      "insert into import select id, concat('row ', id) from "
                          + database.series(from + 1, from + rowsPerCommit));
                }
                return Clock.SYSTEM.millisSince(startedAt);
              },
              task -> Threads.start("import", task));
      long longestMs = 0;
      while (!tookMs.isDone() || Clock.SYSTEM.millisSince(startedAt) < tookMs.join() + 3_000) {
        change(database, redis, 1, 1);
        long committedAt = Clock.SYSTEM.nanos();
        awaitGone(redis, 1);
        longestMs = Math.max(longestMs, Clock.SYSTEM.millisSince(committedAt));
        LockSupport.parkNanos(50_000_000);
      }
      table.row(
          ROWS / rowsPerCommit + " commits",
          Table.decimal((double) tookMs.join() / 1_000, 1),
          longestMs,
          before,
          liveMegabytes());
    }
    Stage.print("Beside an import of a million rows", table);
  }

  private static String idleShare(Database database, int writesPerSecond) throws Exception {
    long before = database.cpuMillis();
    for (int second = 0; second < IDLE_SECONDS; second++) {
      IntStream.range(0, writesPerSecond)
          .forEach(i -> database.ask("insert into unread values (1)"));
      Thread.sleep(1_000);
    }
    return Table.decimal((double) (database.cpuMillis() - before) / IDLE_SECONDS / 10, 2);
  }

  /** The last row's key is in Redis beforehand. */
  private static void change(
      Database database, RedisCommands<String, String> redis, int first, int last) {
    redis.setex("item:" + last, 600, "old");
    database.ask(
        "update item set version = version + 1 where id between " + first + " and " + last);
  }

  /** One thread polls at a time, or a short delay would set off a flood of polls. */
  private static void awaitGone(RedisCommands<String, String> redis, int key) {
    POLLING.lock();
    try {
      while (redis.exists("item:" + key) == 1) {
        LockSupport.parkNanos(2_000_000);
      }
    } finally {
      POLLING.unlock();
    }
  }

  private static long liveMegabytes() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 20;
  }
}
