package dev.keepwarm.it.oracle;

import static java.util.stream.Collectors.joining;

import java.sql.Array;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/** The test's own session, which makes the changes and says what is true. */
final class Database implements AutoCloseable {
  private static final Pattern PARAMETER = Pattern.compile("(?<!:):(key|id|part)\\b");

  private final Connection connection;

  Database(String url) throws SQLException {
    connection =
        DriverManager.getConnection(
            url
                + "&prepareThreshold=2&preparedStatementCacheQueries=2000&preparedStatementCacheSizeMiB=50");
    run("set timezone = 'UTC'; set jit = off; set plan_cache_mode = force_generic_plan");
  }

  /** Returns the number of rows that it changed. */
  int run(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
      return statement.getUpdateCount();
    } catch (SQLException e) {
      throw new SQLException(e.getMessage() + " in: " + sql, e.getSQLState(), e);
    }
  }

  /** Returns whether the server took it. Not for use in a transaction. */
  boolean attempt(String sql) {
    try {
      run(sql);
      return true;
    } catch (SQLException e) {
      return false;
    }
  }

  /** The first column of each row. */
  List<String> texts(String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql)) {
      List<String> texts = new ArrayList<>();
      while (rows.next()) {
        texts.add(rows.getString(1));
      }
      return texts;
    }
  }

  /** What each of a cache's keys should hold, from one statement. */
  List<List<String>> answers(Query query) throws SQLException {
    List<String> parts = query.keys().parts();
    String sql =
        "select array(select v from (%s) answer) from unnest(%s) with ordinality given (%s, place) order by place"
            .formatted(
                PARAMETER.matcher(query.sql()).replaceAll("given.given_$1"),
                parts.stream().map(part -> "?::varchar[]").collect(joining(", ")),
                parts.stream().map(part -> "given_" + part).collect(joining(", ")));
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parts.size(); i++) {
        int part = i;
        Object[] texts = query.keys().values().stream().map(key -> key.get(part)).toArray();
        statement.setArray(i + 1, connection.createArrayOf("varchar", texts));
      }
      List<List<String>> answers = new ArrayList<>();
      try (ResultSet rows = statement.executeQuery()) {
        while (rows.next()) {
          Array array = rows.getArray(1);
          answers.add(Answer.of(query, Arrays.asList((String[]) array.getArray())));
        }
      }
      return answers;
    }
  }

  /** The same for many caches. */
  List<List<List<String>>> answers(List<Query> queries) throws SQLException {
    List<List<List<String>>> all = new ArrayList<>();
    for (Query query : queries) {
      try {
        all.add(answers(query));
      } catch (SQLException e) {
        throw new SQLException(e.getMessage() + query.describe(), e.getSQLState(), e);
      }
    }
    return all;
  }

  /** The processes that send changes. Another set than before means a gap. */
  List<String> senders() throws SQLException {
    return texts("select active_pid from pg_replication_slots where active order by 1");
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
