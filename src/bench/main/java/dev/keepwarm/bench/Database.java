package dev.keepwarm.bench;

import com.zaxxer.hikari.HikariDataSource;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.LocalMySql;
import dev.keepwarm.dev.LocalPostgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A PostgreSQL or a MariaDB with a table for each contestant, which counts each one's calls, rows
 * and execution time itself.
 */
final class Database {
  /** What a value costs to load. */
  enum Query {
    /** One row, by its primary key. */
    CHEAP("0"),
    /** The same, and a sum over 200 other rows. */
    COSTLY("(select sum(amount) from sale where sale.product = t.id)");

    private final String extra;

    Query(String extra) {
      this.extra = extra;
    }
  }

  /** One contestant's use of it so far. */
  record Use(long calls, long rows, double millis) {}

  private final HikariDataSource pool = AtExit.close(new HikariDataSource());
  private final @Nullable LocalMySql mariaDb;
  private final int keys;
  private final Duration delay;

  /** Keys are the numbers from zero. Each call also sleeps for the delay. */
  Database(int keys, Duration delay) {
    this(keys, delay, false);
  }

  Database(int keys, Duration delay, boolean isMariaDb) {
    this.keys = keys;
    this.delay = delay;
    mariaDb = isMariaDb ? LocalMySql.mariaDb("performance-schema", "max-connections=600") : null;
    pool.setJdbcUrl(
        mariaDb != null
            ? mariaDb.url()
            : new LocalPostgres(
                    "shared_preload_libraries=pg_stat_statements", "max_connections=600")
                .url());
    pool.setMaximumPoolSize(24);
    ask(sql("create extension pg_stat_statements", "do 0"));
  }

  boolean isMariaDb() {
    return mariaDb != null;
  }

  /** Whichever this server takes. */
  String sql(String postgres, String other) {
    return isMariaDb() ? other : postgres;
  }

  /** A table of these numbers, in a column {@code id}. */
  String series(int from, int to) {
    return sql(
        "generate_series(%d, %d) id".formatted(from, to),
        "(select cast(seq as signed) as id from seq_%d_to_%d) numbers".formatted(from, to));
  }

  /** A cache's key, as a query compares it with an integer. */
  String key() {
    return sql("cast(:key as int)", ":key");
  }

  void awaitFeed() {
    Stage.await(
        "the feed",
        () ->
            !ask(sql(
                    "select pid from pg_stat_replication where state = 'streaming'",
                    "select id from information_schema.processlist where command = 'Binlog Dump'"))
                .isEmpty());
  }

  /** The URL for a login that {@link #cutFeed} can later bar from the log. */
  String addFleet() {
    ask(
        sql(
            "create role fleet login superuser",
            "create user fleet@'127.0.0.1'; grant select, replication slave, replication client on *.* to fleet@'127.0.0.1'"));
    return url().replaceFirst("user=\\w+", "user=fleet");
  }

  void cutFeed() {
    ask(
        sql(
            "alter role fleet nosuperuser; grant pg_read_all_data to fleet",
            "revoke replication slave on *.* from fleet@'127.0.0.1'"));
    ask(
        isMariaDb()
            ? "kill "
                + ask(
                    "select max(id) from information_schema.processlist where command = 'Binlog Dump'")
            : "select pg_terminate_backend(active_pid) from pg_replication_slots");
  }

  /** The rows that a costly query sums. */
  void addSales() {
    ask(
        "create table sale as select product, amount from generate_series(0, "
            + keys
            + ") product, generate_series(1, 200) amount");
    ask("create index on sale (product)");
    ask("vacuum analyze sale");
  }

  String url() {
    return pool.getJdbcUrl();
  }

  void addTable(String name) {
    ask("create table " + name + " as select id, repeat('x', 180) as body from " + series(0, keys));
    ask("alter table " + name + " add primary key (id)");
    ask(sql("vacuum analyze ", "analyze table ") + name);
  }

  /** Its value starts with the time of its load, in epoch microseconds. */
  String query(String table, Query query, String columns, String condition) {
    return "select "
        + columns
        + "cast(extract(epoch from clock_timestamp()) * 1000000 as bigint) || '|' || "
        + query.extra
        + " || body as value from "
        + table
        + " t"
        + (delay.isZero() ? "" : ", pg_sleep(" + delay.toMillis() / 1000.0 + ")")
        + " where "
        + condition;
  }

  String load(String table, Query query, String key) {
    return ask(query(table, query, "", "id = cast(? as int)"), key);
  }

  Use useOf(String table) {
    return useLike(sql("select %from " + table + " t%", "%SELECT %FROM `" + table + "` `t`%"));
  }

  /** By the statements that find which rows a load of it reads. */
  Use furtherUseOf(String table) {
    return useLike(
        sql(
            "select % lateral %from public." + table + " t%",
            "%SELECT % WITH %FROM `shop` . `" + table + "` `t`%"));
  }

  private Use useLike(String pattern) {
    String[] sums =
        ask(
                sql(
                    "select coalesce(sum(calls) || ' ' || sum(rows) || ' ' || sum(total_exec_time), '0 0 0') from pg_stat_statements where query like ?",
                    "select coalesce(concat(sum(count_star), ' ', sum(sum_rows_sent), ' ', sum(sum_timer_wait) / 1e9), '0 0 0') from performance_schema.events_statements_summary_by_digest where digest_text like ? and digest_text not like '%GROUP_CONCAT%'"),
                pattern)
            .split(" ", 3);
    return new Use(Long.parseLong(sums[0]), Long.parseLong(sums[1]), Double.parseDouble(sums[2]));
  }

  /** The processor time of all the server's processes so far, those that have ended too. */
  long cpuMillis() throws IOException {
    ProcessHandle server =
        mariaDb != null
            ? ProcessHandle.of(mariaDb.pid()).orElseThrow()
            : ProcessHandle.of(Long.parseLong(ask("select pg_backend_pid()")))
                .flatMap(ProcessHandle::parent)
                .orElseThrow();
    long ticks = 0;
    for (ProcessHandle process : Stream.concat(Stream.of(server), server.children()).toList()) {
      String[] stat;
      try {
        stat =
            StringUtils.substringAfterLast(
                    Files.readString(Path.of("/proc/" + process.pid() + "/stat")), ") ")
                .split(" ", -1);
      } catch (NoSuchFileException ended) {
        continue;
      }
      ticks += Stream.of(stat).skip(11).limit(4).mapToLong(Long::parseLong).sum();
    }
    return 10 * ticks;
  }

  /** Returns the first column of the first row, if any. */
  String ask(String sql, String... parameters) {
    return ask(pool, sql, parameters);
  }

  static String ask(HikariDataSource pool, String sql, String... parameters) {
    try (Connection connection = pool.getConnection();
        PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setString(i + 1, parameters[i]);
      }
      return statement.execute() && statement.getResultSet().next()
          ? statement.getResultSet().getString(1)
          : "";
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
