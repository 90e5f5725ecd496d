package dev.keepwarm.worker.origin.jdbc;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.worker.ConfigException;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.Fetch;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.origin.OriginException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Loads keys with SQL. In a renewed cache, a value's basis is at first the server that gave it. */
final class JdbcOrigin implements Origin {
  private static final int GROWTH = 8;

  final OriginConfig config;
  final JdbcPool pool;
  private final JdbcSource jdbc;
  private final Clock clock;
  private final OpenTransactions transactions;

  JdbcOrigin(OriginConfig config, JdbcSource jdbc, Clock clock) {
    this.config = config;
    this.jdbc = jdbc;
    this.clock = clock;
    pool = new JdbcPool(config, jdbc, clock);
    transactions = new OpenTransactions(pool, jdbc.dialect());
  }

  @Override
  public Fetcher fetcher(CacheConfig cache) {
    requireDriver(cache);
    SqlFetch sql = (SqlFetch) cache.fetch();
    return new Fetcher(
        (keys, room) -> new Load(cache, sql, room).all(keys), sql.batchQuery() != null);
  }

  @Override
  public Versions versions(CacheConfig cache, BoundedSource values) {
    requireDriver(cache);
    SqlFetch sql = (SqlFetch) requireNonNull(cache.versions()).query();
    return new VersionQuery(
        (keys, room) -> new Load(cache, sql, room).all(keys), values, transactions);
  }

  private void requireDriver(CacheConfig cache) {
    try {
      DriverManager.getDriver(jdbc.url());
    } catch (SQLException e) {
      throw new ConfigException(
          cache.place()
              + "no JDBC driver accepts the URL of origin "
              + config.name()
              + "; jdbc:postgresql:, jdbc:mysql: and jdbc:mariadb: are included, and another driver's jar goes in the plugins folder");
    }
  }

  /** One call's statements, which run one after another under one deadline. */
  private final class Load {
    private final CacheConfig cache;
    private final SqlFetch sql;
    private final LoadMemory.Reservation room;
    private final long deadline = clock.nanos() + config.timeout().toNanos();
    private final Map<String, LoadedValue> values = new HashMap<>();
    private long allowed;
    private @Nullable String server;

    Load(CacheConfig cache, SqlFetch sql, LoadMemory.Reservation room) {
      this.cache = cache;
      this.sql = sql;
      this.room = room;
    }

    /** An answer that is larger than expected is asked for again, with more room. */
    Map<String, LoadedValue> all(List<String> keys) throws Exception {
      // Binary data travels as hex, and a row that is read whole can still be mostly left out.
      long most =
          keys.size() > 1
              ? room.largestAnswer()
              : Math.max(
                  room.largestAnswer(),
                  2L * cache.get(Settings.MAX_VALUE_SIZE) + LoadMemory.SMALL_ANSWER);
      for (allowed = Math.min(most, Math.max(LoadMemory.SMALL_ANSWER, 4 * room.expectedBytes()));
          ;
          allowed = Math.min(most, GROWTH * allowed)) {
        room.resize(allowed);
        try {
          for (List<String> group : KeyAliases.apart(keys, cache.keys())) {
            load(group);
          }
          return values;
        } catch (ResultLimit.ExceededException e) {
          values.clear();
          if (allowed == most) {
            throw keys.size() > 1
                ? new LoadMemory.NoRoomException(true)
                : OriginException.ofKey(
                    "the query's result is over " + most + " bytes, and so over maxValueSize");
          }
        }
      }
    }

    /**
     * The database may match a key to a row that spells it otherwise, as it does 007 to 7. So keys
     * with no row are asked for again by themselves, and a row that nobody asked for halves a
     * batch.
     */
    private void load(List<String> keys) throws Exception {
      SqlCall.Rows rows =
          run(
              new SqlCall(
                  cache,
                  sql,
                  keys,
                  new ResultLimit(
                      jdbc.dialect(),
                      allowed
                          - values.values().stream()
                              .mapToLong(value -> value.bytes().length)
                              .sum()),
                  clock));
      if (rows.hasStrangers() || rows.doubtful().size() == keys.size()) {
        load(keys.subList(0, keys.size() / 2));
        load(keys.subList(keys.size() / 2, keys.size()));
        return;
      }
      String from = server;
      rows.values()
          .forEach((key, value) -> values.put(key, from == null ? value : value.basedOn(from)));
      if (!rows.doubtful().isEmpty()) {
        rows.doubtful().forEach(values::remove);
        load(rows.doubtful());
      }
    }

    private SqlCall.Rows run(SqlCall call) throws Exception {
      if (deadline - clock.nanos() <= 0) {
        throw new TimeoutException("the load took longer than " + Text.of(config.timeout()));
      }
      try (Connection connection = pool.borrow()) {
        server = cache.isRenewed() ? JdbcLogin.serverOf(connection) : null;
        try (PreparedStatement statement = call.prepare(connection)) {
          ScheduledFuture<?> cancel = pool.cancelAt(deadline, statement);
          try {
            return call.read(statement.executeQuery());
          } catch (SQLException e) {
            if (!ResultLimit.isExceeded(e)) {
              throw e;
            }
            throw hangUp(connection);
          } catch (ResultLimit.ExceededException e) {
            throw jdbc.dialect() == SqlDialect.POSTGRESQL ? e : hangUp(connection);
          } catch (OriginException e) {
            // Closing a streamed result would read it to its end.
            if (jdbc.dialect() != SqlDialect.POSTGRESQL) {
              var unused = hangUp(connection);
            }
            throw e;
          } finally {
            cancel.cancel(false);
          }
        }
      } catch (SQLException e) {
        // Class 22 is a data exception, such as a key that is not a number. Class 21 is a subquery
        // with too many rows.
        if (String.valueOf(e.getSQLState()).matches("2[12]...")) {
          throw OriginException.ofKey(Text.of(e));
        }
        throw e;
      }
    }

    private ResultLimit.ExceededException hangUp(Connection connection) throws SQLException {
      pool.hangUp(connection);
      return new ResultLimit.ExceededException();
    }
  }

  /** Has the server parse and plan each query, without running it. */
  @Override
  public String check(CacheConfig cache) throws SQLException {
    requireDriver(cache);
    // Outside the pool, which would answer a wrong password with a timeout.
    try (Connection connection = new JdbcLogin(jdbc).getConnection()) {
      String sample = cache.keys().join(Collections.nCopies(cache.keys().partNames().size(), "1"));
      List<Fetch> own =
          Stream.concat(
                  Stream.of(cache.fetch()),
                  Stream.ofNullable(cache.versions()).map(CacheConfig.Versions::query))
              .toList();
      for (SqlFetch sql :
          own.stream().filter(SqlFetch.class::isInstance).map(SqlFetch.class::cast).toList()) {
        for (List<String> keys :
            sql.batchQuery() == null
                ? List.of(List.of(sample))
                : List.of(List.of(sample), List.of(sample, sample))) {
          SqlCall call =
              new SqlCall(
                  cache,
                  sql,
                  keys,
                  new ResultLimit(jdbc.dialect(), LoadMemory.SMALL_ANSWER),
                  clock);
          try (PreparedStatement statement = call.prepare(connection)) {
            ResultSetMetaData columns = columnsOf(statement, connection);
            if (columns != null) {
              call.checkColumns(columns);
            }
          }
        }
      }
    }
    return "connects, and accepts the query";
  }

  /**
   * PostgreSQL's driver names a statement to describe it, which a pooler would keep for another.
   */
  private @Nullable ResultSetMetaData columnsOf(PreparedStatement statement, Connection connection)
      throws SQLException {
    if (jdbc.dialect() != SqlDialect.POSTGRESQL) {
      return statement.getMetaData();
    }
    try (Statement session = connection.createStatement()) {
      session.execute("begin");
      ResultSetMetaData columns = statement.getMetaData();
      session.execute("deallocate all; commit");
      return columns;
    }
  }

  @Override
  public void close() {
    pool.close();
  }
}
