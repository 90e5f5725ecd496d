package dev.keepwarm.dev.demo;

import static java.time.Duration.ofMillis;

import com.zaxxer.hikari.HikariDataSource;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.ThreadScheduler;
import dev.keepwarm.dev.LocalPostgres;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A PostgreSQL with products, their brands and one slow query. Each cache's loads are counted from
 * what the server is seen to run.
 */
final class DemoDatabase implements AutoCloseable {
  static final Duration LOAD = ofMillis(300);

  private static final int CONNECTIONS = 120;

  /** One cache's loads. */
  static final class Meter {
    final AtomicLong loads = new AtomicLong();
    final AtomicInteger peak = new AtomicInteger();
  }

  final String url = new LocalPostgres().url();

  private final HikariDataSource pool = new HikariDataSource();
  private final Connection observer = DriverManager.getConnection(url);
  private final ThreadScheduler sampler = new ThreadScheduler("demo", Clock.SYSTEM);
  private final Map<String, Meter> meters = new ConcurrentHashMap<>();
  private Set<String> seen = Set.of();

  DemoDatabase(int products) throws SQLException {
    try (Statement statement = observer.createStatement()) {
      // Its pause stands for a costly query. A function is taken at its word only in an extension.
      statement.execute(
          """
          create table brand (id bigint primary key, name text);
          insert into brand select n, 'Brand ' || n from generate_series(0, 9) n;
          create table product (id bigint primary key, brand_id bigint references brand, name text, price int);
          insert into product select n, n %% 10, 'Product ' || n, 100 from generate_series(0, %d) n;
          create function shipping(id bigint) returns bigint immutable language plpgsql
            as 'begin perform pg_sleep(%d / 1000.0); return id %% 17; end';
          alter extension plpgsql add function shipping"""
              .formatted(products - 1, LOAD.toMillis()));
    }
    pool.setJdbcUrl(url);
    pool.setMaximumPoolSize(CONNECTIONS);
    sampler.every(LOAD.dividedBy(6), this::sample);
  }

  Meter meter(String cache) {
    return meters.computeIfAbsent(cache, name -> new Meter());
  }

  /** The table's alias tells whose load it is. */
  static String query(String cache, String parameter) {
    return "select %1$s.id, %1$s.name, price, brand.name as brand, shipping(%1$s.id) from product as %1$s join brand on brand.id = brand_id where %1$s.id = cast(%2$s as bigint)"
        .formatted(cache, parameter);
  }

  private void sample() {
    Set<String> running = new HashSet<>();
    Map<String, Integer> counts = new HashMap<>();
    try (Statement statement = observer.createStatement();
        ResultSet call =
            statement.executeQuery(
                "select substring(query from 'product as (\\w+)'), pid || ' ' || query_start from pg_stat_activity where wait_event = 'PgSleep' and query like '%product as %'")) {
      while (call.next()) {
        Meter meter = meter(call.getString(1));
        meter.peak.accumulateAndGet(counts.merge(call.getString(1), 1, Integer::sum), Math::max);
        meter.loads.addAndGet(seen.contains(call.getString(2)) ? 0 : 1);
        running.add(call.getString(2));
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
    seen = running;
  }

  String load(String cache, String key) {
    return ask("select to_json(loaded) from (" + query(cache, "?") + ") loaded", key);
  }

  /** Returns the new price. */
  int raisePrice(String key) {
    return Integer.parseInt(
        ask(
            "update product set price = price + 1 where id = cast(? as bigint) returning price",
            key));
  }

  private String ask(String sql, String key) {
    try (Connection connection = pool.getConnection();
        PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setString(1, key);
      ResultSet row = statement.executeQuery();
      row.next();
      return row.getString(1);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() throws SQLException {
    sampler.close();
    pool.close();
    observer.close();
  }
}
