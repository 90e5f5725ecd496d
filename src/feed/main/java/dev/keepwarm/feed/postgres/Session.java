package dev.keepwarm.feed.postgres;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.feed.Connector;
import dev.keepwarm.feed.reads.Catalogue;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * An ordinary connection beside a feed. It changes no setting and prepares nothing for longer than
 * a transaction, so it may go through a pooler.
 */
public final class Session implements AutoCloseable {
  private static final int TIMEOUT_SECONDS = 5;

  /** With many partitions the planner would compile each look at the catalogue. */
  private static final String SETTINGS =
      "select set_config('jit', 'off', true), set_config('lock_timeout', '200ms', true), set_config('synchronous_commit', 'local', true); ";

  interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  private final Connection connection;

  public Session(Connector connector) throws SQLException {
    connection = connect(connector, Map.of());
  }

  static Connection connect(Connector connector, Map<String, String> more) throws SQLException {
    Map<String, String> properties = new HashMap<>(more);
    properties.put("ApplicationName", "keepwarm-feed");
    properties.put("tcpKeepAlive", "true");
    properties.put("prepareThreshold", "0");
    properties.put("socketTimeout", Integer.toString(TIMEOUT_SECONDS));
    return connector.connect(properties);
  }

  /** Its catalogue as it is now, for one cache. */
  public Catalogue catalogue() {
    return new PostgresCatalogue(new Answers(this, new Watchlist()));
  }

  public String server() throws SQLException {
    return text("select " + PostgresDialect.SERVER);
  }

  String text(String sql, Object... parameters) throws SQLException {
    return query(sql, row -> requireNonNullElse(row.getString(1), ""), parameters).get(0);
  }

  boolean holds(String sql, Object... parameters) throws SQLException {
    return query(sql, row -> row.getBoolean(1), parameters).contains(true);
  }

  /**
   * It gives way to any lock, and does not wait for a standby. A collection is bound as an array of
   * text, and any other parameter as text.
   */
  <T> List<T> query(String sql, RowReader<T> reader, Object... parameters) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(SETTINGS + sql)) {
      for (int i = 0; i < parameters.length; i++) {
        if (parameters[i] instanceof Collection<?> items) {
          statement.setArray(
              i + 1,
              connection.createArrayOf("text", items.stream().map(Object::toString).toArray()));
        } else {
          statement.setString(i + 1, parameters[i].toString());
        }
      }
      return rows(statement, statement.execute(), reader);
    }
  }

  /** The same for statements with no parameters, in which a question mark is an operator. */
  <T> List<T> run(String sql, RowReader<T> reader) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return rows(statement, statement.execute(SETTINGS + sql), reader);
    }
  }

  /** Those of all results but the settings'. */
  private static <T> List<T> rows(Statement statement, boolean hasSettings, RowReader<T> reader)
      throws SQLException {
    List<T> rows = new ArrayList<>();
    while (hasSettings && (statement.getMoreResults() || statement.getUpdateCount() >= 0)) {
      for (ResultSet found = statement.getResultSet(); found != null && found.next(); ) {
        rows.add(reader.read(found));
      }
    }
    return rows;
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
