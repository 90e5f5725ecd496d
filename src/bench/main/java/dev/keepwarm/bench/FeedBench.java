package dev.keepwarm.bench;

import static java.time.Duration.ofMinutes;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.load.Latencies;
import dev.keepwarm.dev.load.Traffic;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.api.sync.RedisCommands;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * How soon a followed table's change reaches Redis, and what one very large transaction costs the
 * worker.
 */
final class FeedBench {
  private static final int ROWS = 1_000_000;
  private static final int ROWS_PER_COMMIT = 100;
  private static final int COMMITS_PER_SECOND = 50;
  private static final int WARM_UP_SECONDS = 10;
  private static final int MEASURED_SECONDS = 15;

  private static final ReentrantLock POLLING = new ReentrantLock(true);

  private FeedBench() {}

  static void awaitFeed(Database database) {
    Stage.await(
        "the feed",
        () -> database.ask("select state from pg_stat_replication").equals("streaming"));
  }

  static void run(Stage stage) throws Exception {
    Database database = new Database(0, Duration.ZERO);
    database.ask(
        "create table item as select id, 0 as version from generate_series(1, "
            + ROWS
            + ") id; alter table item add primary key (id); analyze item");
    AtExit.close(
            Worker.builder()
                .configText(
                    stage.config(
                        "keepwarm",
                        "jdbc: {url: '" + database.url() + "'}",
                        "item: {origin: db, ttl: 10m, follow: {table: item}, query: 'select version from item where id = cast(:key as int)'}"))
                .start())
        .awaitReady(ofMinutes(2));
    awaitFeed(database);
    RedisCommands<String, String> redis = stage.connect();
    Latencies discarded = new Latencies();
    Latencies delays = new Latencies();
    try (Traffic traffic = new Traffic()) {
      for (int commit = 0;
          commit < (WARM_UP_SECONDS + MEASURED_SECONDS) * COMMITS_PER_SECOND;
          commit++) {
        int last = (commit + 1) * ROWS_PER_COMMIT;
        Latencies into = commit < WARM_UP_SECONDS * COMMITS_PER_SECOND ? discarded : delays;
        traffic.at(
            SECONDS.toNanos(commit) / COMMITS_PER_SECOND,
            scheduled -> {
              change(database, redis, last - ROWS_PER_COMMIT + 1, last);
              into.time(Clock.SYSTEM.nanos(), () -> awaitGone(redis, last));
            });
      }
    }
    long before = liveMegabytes();
    long most = before;
    change(database, redis, 1, ROWS);
    long committedAt = Clock.SYSTEM.nanos();
    while (redis.exists("item:" + ROWS) == 1 && Clock.SYSTEM.millisSince(committedAt) < 300_000) {
      most = Math.max(most, liveMegabytes());
      Thread.sleep(3_000);
    }
    Table table =
        new Table("p50 ms", "p99 ms", "A million rows, s", "Live heap before, MB", "At most, MB");
    table.row(
        Table.decimal(delays.millisAt(50), 0),
        Table.decimal(delays.millisAt(99), 0),
        Clock.SYSTEM.millisSince(committedAt) / 1_000,
        before,
        most);
    Stage.print(
        "From a commit to Redis, at " + ROWS_PER_COMMIT * COMMITS_PER_SECOND + " rows a second",
        table);
    Stage.figure("feedP99Ms", delays.millisAt(99));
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
