package dev.keepwarm.worker.origin.jdbc;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.HikariPoolMXBean;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.feed.index.Indexer;
import dev.keepwarm.worker.config.OriginConfig;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An origin's connections, which cancels a statement that outlasts its deadline. */
final class JdbcPool implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(JdbcPool.class);

  /** How long past the timeout a server may ignore a cancellation before its socket is closed. */
  private static final int CANCEL_GRACE_MS = 2_000;

  private static final long MAX_TEXT_BYTES = 4 << 20;

  private final HikariDataSource pool = new HikariDataSource();
  private final ScheduledThreadPoolExecutor canceller;
  private final Duration timeout;
  private final SqlDialect dialect;
  private final Clock clock;
  private @Nullable String expected;

  JdbcPool(OriginConfig config, JdbcSource jdbc, Clock clock) {
    this.clock = clock;
    timeout = config.timeout();
    dialect = jdbc.dialect();
    pool.setPoolName(config.name());
    pool.setDataSource(new JdbcLogin(jdbc));
    pool.setMaximumPoolSize(config.limits().maxConcurrency());
    pool.setMinimumIdle(1);
    pool.setIdleTimeout(60_000);
    pool.setInitializationFailTimeout(-1);
    pool.setConnectionTimeout(Math.max(250, Math.min(5_000, timeout.toMillis() / 2)));
    pool.setValidationTimeout(250);
    canceller =
        new ScheduledThreadPoolExecutor(
            Math.min(4, config.limits().maxConcurrency()),
            Threads.factory("cancel-" + config.name()));
    canceller.setRemoveOnCancelPolicy(true);
    canceller.setKeepAliveTime(1, java.util.concurrent.TimeUnit.MINUTES);
    canceller.allowCoreThreadTimeOut(true);
  }

  Connection borrow() throws SQLException {
    Connection connection = pool.getConnection();
    try {
      connection.setNetworkTimeout(Runnable::run, (int) timeout.toMillis() + CANCEL_GRACE_MS);
      return connection;
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
  }

  /** The deadline is in {@link Clock#nanos}. */
  ScheduledFuture<?> cancelAt(long deadline, Statement statement) {
    return canceller.schedule(
        () -> {
          try {
            statement.cancel();
          } catch (SQLException e) {
            log.debug("A statement could not be cancelled", e);
          }
        },
        deadline - clock.nanos(),
        NANOSECONDS);
  }

  /** The rest of a result is still on its way, and is not worth reading. */
  void hangUp(Connection connection) throws SQLException {
    connection.abort(Runnable::run);
    pool.evictConnection(connection);
  }

  /** Runs a statement of Keepwarm's own, which may take half of a load's time. */
  Indexer.Answer texts(String sql, List<String> parameters) throws SQLException {
    ResultLimit limit = new ResultLimit(dialect, MAX_TEXT_BYTES);
    try (Connection connection = borrow();
        PreparedStatement statement = limit.prepare(connection, true, sql)) {
      for (int i = 0; i < parameters.size(); i++) {
        statement.setString(i + 1, parameters.get(i));
      }
      ScheduledFuture<?> cancel = cancelAt(clock.nanos() + timeout.toNanos() / 2, statement);
      try {
        return new Indexer.Answer(
            rows(statement.executeQuery(), limit), JdbcLogin.serverOf(connection));
      } catch (SQLException e) {
        if (ResultLimit.isExceeded(e)) {
          hangUp(connection);
        }
        throw e;
      } finally {
        cancel.cancel(false);
      }
    }
  }

  private static List<List<@Nullable String>> rows(ResultSet found, ResultLimit limit)
      throws SQLException {
    int width = found.getMetaData().getColumnCount();
    List<List<@Nullable String>> rows = new ArrayList<>();
    while (found.next()) {
      List<@Nullable String> row = new ArrayList<>();
      for (int i = 1; i <= width; i++) {
        row.add(found.getString(i));
      }
      rows.add(row);
    }
    if (rows.size() > limit.rows()) {
      throw new SQLException("the answer has over " + limit.rows() + " rows");
    }
    return rows;
  }

  /** Replaces its connections whenever a feed has moved to another server. */
  synchronized void expect(String server) {
    HikariPoolMXBean running = pool.getHikariPoolMXBean();
    if (!server.equals(expected) && running != null) {
      running.softEvictConnections();
    }
    expected = server;
  }

  @Override
  public void close() {
    pool.close();
    canceller.shutdownNow();
  }
}
