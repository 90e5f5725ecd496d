package dev.keepwarm.bench;

import com.zaxxer.hikari.HikariDataSource;
import dev.keepwarm.dev.AtExit;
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

/**
 * A PostgreSQL with a table for each contestant, which counts each one's calls, rows and execution
 * time itself.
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
  private final int keys;
  private final Duration delay;

  /** Keys are the numbers from zero. Each call also sleeps for the delay. */
  Database(int keys, Duration delay) {
    this.keys = keys;
    this.delay = delay;
    pool.setJdbcUrl(
        new LocalPostgres("shared_preload_libraries=pg_stat_statements", "max_connections=600")
            .url());
    pool.setMaximumPoolSize(24);
    ask("create extension pg_stat_statements");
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
    ask(
        "create table "
            + name
            + " as select id, repeat('x', 180) as body from generate_series(0, "
            + keys
            + ") id");
    ask("alter table " + name + " add primary key (id)");
    ask("vacuum analyze " + name);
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
    return useLike("select %from " + table + " t%");
  }

  /** By the statements that find which rows a load of it reads. */
  Use furtherUseOf(String table) {
    return useLike("select % lateral %from public." + table + " t%");
  }

  private Use useLike(String pattern) {
    String[] sums =
        ask(
                "select coalesce(sum(calls) || ' ' || sum(rows) || ' ' || sum(total_exec_time), '0 0 0') from pg_stat_statements where query like ?",
                pattern)
            .split(" ", 3);
    return new Use(Long.parseLong(sums[0]), Long.parseLong(sums[1]), Double.parseDouble(sums[2]));
  }

  /** The processor time of all the server's processes so far, those that have ended too. */
  long cpuMillis() throws IOException {
    ProcessHandle server =
        ProcessHandle.of(Long.parseLong(ask("select pg_backend_pid()")))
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
