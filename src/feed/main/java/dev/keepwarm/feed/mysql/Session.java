package dev.keepwarm.feed.mysql;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.feed.Connector;
import dev.keepwarm.feed.reads.Catalogue;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** An ordinary connection beside a feed. It gives way to any lock. */
public final class Session implements AutoCloseable {
  private static final String TIMEOUT_MS = "5000";

  interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  final Connection connection;

  /** As {@link MySqlDialect#SERVER} gives it, and the modes of a load's session. */
  final String server;

  final Set<String> modes;

  /** Empty if the address names none. */
  final String database;

  /** As a grant takes it. */
  final String user;

  final boolean isMariaDb;
  final MySqlDialect dialect;

  public Session(Connector connector) throws SQLException {
    connection =
        connector.connect(
            Map.of("socketTimeout", TIMEOUT_MS, "tcpKeepAlive", "true", "autocommit", "true"));
    try {
      Map<String, String> own =
          rows("select "
                  + MySqlDialect.SERVER
                  + " as server, @@sql_mode as modes, database() as db, current_user() as login, version() as version, @@lower_case_table_names as folds")
              .get(0);
      server = requireNonNull(own.get("server"));
      modes = Set.of(own.getOrDefault("modes", "").split(",", -1));
      database = own.getOrDefault("db", "");
      user =
          own.getOrDefault("login", "")
              .replace("'", "''")
              .replaceFirst("(?s)(.*)@(.*)", "'$1'@'$2'");
      isMariaDb = own.getOrDefault("version", "").contains("MariaDB");
      dialect = new MySqlDialect(!"0".equals(own.get("folds")));
      // A mode can change how definitions are shown.
      execute("set session sql_mode = '', session lock_wait_timeout = 1");
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
  }

  /** Its catalogue as it is now, for one cache. */
  public Catalogue catalogue() throws SQLException {
    return new MySqlCatalogue(
        new Schema(
            this,
            hasWholeRows(
                show("global variables like 'binlog_row_image'")
                    .getOrDefault("binlog_row_image", "")),
            Map.of(),
            name -> {}));
  }

  public String server() {
    return server;
  }

  static boolean hasWholeRows(String rowImage) {
    return rowImage.startsWith("FULL");
  }

  String machine() {
    return server.substring(0, server.lastIndexOf('/'));
  }

  String settings() {
    return server.substring(machine().length());
  }

  void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  <T> List<T> query(String sql, RowReader<T> reader, String... parameters) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setString(i + 1, parameters[i]);
      }
      List<T> rows = new ArrayList<>();
      for (ResultSet found = statement.executeQuery(); found.next(); ) {
        rows.add(reader.read(found));
      }
      return rows;
    }
  }

  /** Each by its columns' names in lower case. A null is left out. */
  List<Map<String, String>> rows(String sql, String... parameters) throws SQLException {
    return query(
        sql,
        row -> {
          Map<String, String> values = new HashMap<>();
          for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
            String value = row.getString(i);
            if (value != null) {
              values.put(row.getMetaData().getColumnLabel(i).toLowerCase(Locale.ROOT), value);
            }
          }
          return values;
        },
        parameters);
  }

  /** The variables that a {@code show} gives, by their names in lower case. */
  Map<String, String> show(String what) throws SQLException {
    return query(
            "show " + what,
            row ->
                Map.entry(
                    row.getString(1).toLowerCase(Locale.ROOT),
                    requireNonNullElse(row.getString(2), "")))
        .stream()
        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** Whether the server has refused a statement or a command for lack of a global privilege. */
  static boolean isDenied(SQLException error) {
    return error.getErrorCode() == 1227 || error.getErrorCode() == 1045;
  }

  SQLException lacking(String privileges) {
    return new SQLException(
        "this user lacks " + privileges + "; run GRANT " + privileges + " ON *.* TO " + user + ";");
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
