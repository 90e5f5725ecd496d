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
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;

/** The test's own session, which makes the changes and says what is true. */
final class Database implements AutoCloseable {
  private static final Pattern PARAMETER = Pattern.compile("(?<!:):(key|id|part)\\b");

  private final Connection connection;

  private final Dialect dialect;

  Database(String url, Dialect dialect) throws SQLException {
    this.dialect = dialect;
    connection =
        DriverManager.getConnection(
            url
                + (dialect.isMySql()
                    ? "&useAffectedRows=true"
                    : "&prepareThreshold=2&preparedStatementCacheQueries=2000&preparedStatementCacheSizeMiB=50"));
    if (!dialect.isMySql()) {
      run("set timezone = 'UTC'; set jit = off; set plan_cache_mode = force_generic_plan");
    }
  }

  /** Whether MySQL lacks a statement's syntax, or will not compare or group what it does. */
  boolean refuses(SQLException error) {
    return dialect.isMySql() && !error.getSQLState().startsWith("08");
  }

  /** Returns the number of rows that it changed. */
  int run(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(dialect.of(sql));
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
    if (dialect.isMySql()) {
      return answersInTurn(query);
    }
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

  private List<List<String>> answersInTurn(Query query) throws SQLException {
    String sql =
        String.join(
            "\n;",
            Collections.nCopies(query.size(), PARAMETER.matcher(query.sql()).replaceAll("?")));
    List<Integer> parts =
        PARAMETER
            .matcher(query.sql())
            .results()
            .map(found -> query.keys().parts().indexOf(found.group(1)))
            .toList();
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      int index = 0;
      for (List<String> key : query.keys().values()) {
        for (int part : parts) {
          statement.setString(++index, key.get(part));
        }
      }
      List<List<String>> answers = new ArrayList<>();
      for (boolean more = statement.execute(); more; more = statement.getMoreResults()) {
        List<String> texts = new ArrayList<>();
        for (ResultSet rows = statement.getResultSet(); rows.next(); ) {
          texts.add(rows.getString(1));
        }
        answers.add(Answer.of(query, texts));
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
    return texts(
        dialect.isMySql()
            ? "select id from information_schema.processlist where command = 'Binlog Dump' order by 1"
            : "select active_pid from pg_replication_slots where active order by 1");
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
