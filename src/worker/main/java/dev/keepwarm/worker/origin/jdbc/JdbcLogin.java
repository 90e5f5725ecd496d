package dev.keepwarm.worker.origin.jdbc;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.core.Text;
import dev.keepwarm.feed.mysql.MySqlDialect;
import dev.keepwarm.feed.postgres.PostgresDialect;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Map;
import java.util.Properties;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Opens a database's connections, and reads the password again for each. */
record JdbcLogin(JdbcSource jdbc) implements DataSource {
  /**
   * It pins the settings on which a value's text depends. The driver would give each session the
   * JVM's zone, which shows in a range and inside JSON.
   */
  private static final String POSTGRESQL_SESSION =
      "select "
          + PostgresDialect.SERVER
          + ", set_config('TimeZone', ?, false), set_config('extra_float_digits', '1', false),"
          + " set_config('IntervalStyle', 'postgres', false), set_config('bytea_output', 'hex', false)";

  private static final int NO_RIGHT_TO_DATABASE = 1044;

  private static final String MYSQL_SESSION = "select " + MySqlDialect.SERVER;

  private static final com.github.benmanes.caffeine.cache.Cache<Connection, String> SERVERS =
      Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

  @Override
  public Connection getConnection() throws SQLException {
    Properties properties = new Properties();
    if (jdbc.dialect() == SqlDialect.MARIADB) {
      // These drivers read a time through the JVM's zone, which moves one that its summer time
      // skips.
      properties.putAll(
          Map.of(
              "connectionTimeZone",
              "UTC",
              "forceConnectionTimeZoneToSession",
              "false",
              "preserveInstants",
              "false"));
    }
    if (jdbc.dialect() == SqlDialect.POSTGRESQL) {
      // The driver's own look-ups would be prepared by name, which a pooler may not keep.
      properties.put("prepareThreshold", "0");
    }
    if (jdbc.url().matches("(?s)jdbc:(mariadb|mysql):.*")) {
      // A query could otherwise send one of the worker's files to the server.
      properties.put("allowLocalInfile", "false");
    }
    properties.putAll(jdbc.properties());
    try {
      if (jdbc.password() != null) {
        properties.put("password", jdbc.password().get());
      }
    } catch (IllegalArgumentException e) {
      throw new SQLException(e.getMessage());
    }
    Connection connection;
    try {
      connection = DriverManager.getConnection(jdbc.url(), properties);
    } catch (SQLException e) {
      throw withRemedy(e);
    }
    try {
      prepare(connection);
      return connection;
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
  }

  private SQLException withRemedy(SQLException refusal) {
    String text = Text.of(refusal);
    if (text.matches("(?i).*public key.*")) {
      return new SQLException(
          text
              + "; MySQL 8 takes a password only over TLS or with its RSA key, so set sslMode or serverRsaPublicKeyFile in jdbc.properties. The server's own certificate needs sslMode: trust",
          refusal.getSQLState());
    }
    if (jdbc.dialect() == SqlDialect.MARIADB && refusal.getErrorCode() == NO_RIGHT_TO_DATABASE) {
      return new SQLException(
          text.replaceFirst(
              ".*user (\\S+) to database '([\\w-]+)'",
              "$0; run GRANT SELECT, SHOW VIEW ON `$2`.* TO $1;"),
          refusal.getSQLState());
    }
    return refusal;
  }

  private void prepare(Connection connection) throws SQLException {
    if (jdbc.dialect() == SqlDialect.OTHER) {
      return;
    }
    boolean isPostgres = jdbc.dialect() == SqlDialect.POSTGRESQL;
    try (PreparedStatement statement =
        connection.prepareStatement(isPostgres ? POSTGRESQL_SESSION : MYSQL_SESSION)) {
      if (isPostgres) {
        statement.setString(1, jdbc.timeZone());
      }
      ResultSet server = statement.executeQuery();
      server.next();
      SERVERS.put(connection.unwrap(Connection.class), server.getString(1));
    }
  }

  /** Names the server that a connection reached, or is empty for another kind of database. */
  static String serverOf(Connection connection) throws SQLException {
    return requireNonNullElse(SERVERS.getIfPresent(connection.unwrap(Connection.class)), "");
  }

  @Override
  public Connection getConnection(String user, String password) throws SQLException {
    throw new SQLFeatureNotSupportedException("the login comes from the configuration");
  }

  @Override
  public void setLoginTimeout(int seconds) {
    DriverManager.setLoginTimeout(seconds);
  }

  @Override
  public int getLoginTimeout() {
    return DriverManager.getLoginTimeout();
  }

  @Override
  public @Nullable PrintWriter getLogWriter() {
    return DriverManager.getLogWriter();
  }

  @Override
  public void setLogWriter(PrintWriter out) {
    DriverManager.setLogWriter(out);
  }

  @Override
  public java.util.logging.Logger getParentLogger() throws SQLFeatureNotSupportedException {
    throw new SQLFeatureNotSupportedException();
  }

  @Override
  public <T> T unwrap(Class<T> type) {
    return type.cast(this);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) {
    return type.isInstance(this);
  }
}
