package dev.keepwarm.worker.origin.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.origin.LabelNames;
import dev.keepwarm.worker.origin.OriginException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * One run of a cache's query or batch query: binds the keys, and shares the rows out among them.
 */
final class SqlCall {
  /**
   * What came back.
   *
   * @param doubtful the keys with no row that may have one when they are asked for apart
   * @param hasStrangers whether the rows cannot be told apart by the keys that were asked for
   */
  record Rows(Map<String, LoadedValue> values, List<String> doubtful, boolean hasStrangers) {}

  private final ResultLimit limit;

  private final CacheConfig cache;
  private final SqlFetch.Shape shape;
  private final List<String> keys;
  private final boolean batch;
  private final NamedSql query;
  private final LabelNames labelNames;
  private final Clock clock;

  SqlCall(CacheConfig cache, SqlFetch sql, List<String> keys, ResultLimit limit, Clock clock) {
    this.limit = limit;
    this.clock = clock;
    labelNames = sql.labels();
    this.cache = cache;
    this.keys = keys;
    shape = sql.result();
    batch = keys.size() > 1 || sql.query() == null;
    query = requireNonNull(batch ? sql.batchQuery() : sql.query());
  }

  PreparedStatement prepare(Connection connection) throws SQLException {
    List<String> parts = cache.keys().partNames();
    String tuple = NamedSql.placeOfKey(parts);
    // MySQL finds no unsigned number over 2^63 by a list of one row.
    boolean isDoubled =
        keys.size() == 1
            && parts.size() > 1
            && limit.dialect() == SqlDialect.MARIADB
            && !connection.getMetaData().getDatabaseProductVersion().contains("MariaDB");
    List<String> listed = isDoubled ? Collections.nCopies(2, keys.get(0)) : keys;
    PreparedStatement statement =
        limit.prepare(
            connection,
            query.isPlainSelect(),
            query.render(
                i ->
                    batch && query.isInList(i)
                        ? String.join(",", Collections.nCopies(listed.size(), tuple))
                        : "?"));

    // A list has no place for a cast, so PostgreSQL is left to infer its type.
    int listType = limit.dialect() == SqlDialect.POSTGRESQL ? Types.OTHER : Types.VARCHAR;
    int index = 0;
    for (int i = 0; i < query.names().size(); i++) {
      if (!batch) {
        statement.setString(
            ++index, cache.keys().parameters(keys.get(0)).get(query.names().get(i)));
      } else if (!query.isInList(i)) {
        statement.setArray(++index, connection.createArrayOf("varchar", keys.toArray()));
      } else {
        for (String key : listed) {
          Map<String, String> values = cache.keys().parameters(key);
          for (String part : parts) {
            statement.setObject(++index, values.get(part), listType);
          }
        }
      }
    }
    return statement;
  }

  /** Throws if the result cannot be read as configured. */
  void checkColumns(ResultSetMetaData meta) throws SQLException {
    leftOut(meta, new ColumnLabels(labelNames, meta, clock));
  }

  /** The columns that are no part of a value. */
  private List<Integer> leftOut(ResultSetMetaData meta, ColumnLabels labels) throws SQLException {
    List<Integer> columns = new ArrayList<>(keyColumns(meta));
    boolean needsRoom =
        shape == SqlFetch.Shape.COLUMN && meta.getColumnCount() > columns.size() + 1;
    columns.addAll(labels.leftOut(needsRoom));
    int width = RowFormat.valueColumns(meta, columns).size();
    if (shape == SqlFetch.Shape.COLUMN && width != 1) {
      throw new SQLException("result: column needs a query with one column, but it has " + width);
    }
    return columns;
  }

  /** The columns that hold a batch's keys. */
  private List<Integer> keyColumns(ResultSetMetaData meta) throws SQLException {
    List<String> labels = new ArrayList<>();
    for (int i = 1; i <= meta.getColumnCount(); i++) {
      labels.add(meta.getColumnLabel(i).toLowerCase(Locale.ROOT));
    }
    List<Integer> keyColumns = new ArrayList<>();
    for (String part : batch ? cache.keys().partNames() : List.<String>of()) {
      keyColumns.add(labels.indexOf("_" + part.toLowerCase(Locale.ROOT)) + 1);
      if (keyColumns.contains(0)) {
        throw new SQLException("the batch query has no column named _" + part);
      }
    }
    return keyColumns;
  }

  Rows read(ResultSet rows)
      throws SQLException, IOException, OriginException, ResultLimit.ExceededException {
    List<Integer> keyColumns = keyColumns(rows.getMetaData());
    for (int column : keys.size() > 1 ? keyColumns : List.<Integer>of()) {
      ResultSetMetaData meta = rows.getMetaData();
      if (!KeyAliases.areKnown(meta.getColumnType(column), meta.getColumnTypeName(column))) {
        return new Rows(Map.of(), List.of(), true);
      }
    }
    ColumnLabels labels = new ColumnLabels(labelNames, rows.getMetaData(), clock);
    RowFormat format = new RowFormat(rows, leftOut(rows.getMetaData(), labels), limit.dialect());
    Map<String, ByteArrayOutputStream> found = new HashMap<>();
    Set<String> asked = new HashSet<>(keys);
    Set<String> matched = new HashSet<>();
    long bytes = 0;
    for (int count = 1; rows.next(); count++) {
      if (count > ResultLimit.MAX_ROWS && keys.size() == 1) {
        throw OriginException.ofKey("the query gave more than " + ResultLimit.MAX_ROWS + " rows");
      }
      if (count > limit.rows() || bytes > limit.bytes()) {
        throw new ResultLimit.ExceededException();
      }
      String key = keys.size() == 1 ? keys.get(0) : keyOf(rows, keyColumns, format, asked);
      if (key == null) {
        return new Rows(Map.of(), List.of(), true);
      }
      matched.add(key);
      labels.add(key, rows, format);
      byte[] row = shape == SqlFetch.Shape.COLUMN ? format.column() : format.object();
      if (row != null) {
        bytes += row.length;
        append(found, key, row);
      }
    }
    Map<String, LoadedValue> values = new HashMap<>();
    for (String key : keys) {
      ByteArrayOutputStream value = found.get(key);
      if (shape == SqlFetch.Shape.ROWS) {
        values.put(
            key,
            labels.on(
                key, ("[" + (value == null ? "" : value.toString(UTF_8)) + "]").getBytes(UTF_8)));
      } else if (value != null) {
        values.put(key, labels.on(key, value.toByteArray()));
      }
    }
    List<String> doubtful = new ArrayList<>();
    for (String key : keys) {
      if (!matched.contains(key)
          && (mayBeOverlooked(key)
              || (!matched.isEmpty() && !isOnlySpelling(key, keyColumns, rows.getMetaData())))) {
        doubtful.add(key);
      }
    }
    return new Rows(values, doubtful, false);
  }

  /** MariaDB does not convert a list of several rows to its columns' character set. */
  private boolean mayBeOverlooked(String key) {
    return limit.dialect() == SqlDialect.MARIADB
        && keys.size() > 1
        && cache.keys().partNames().size() > 1
        && !StringUtils.isAsciiPrintable(key);
  }

  private boolean isOnlySpelling(String key, List<Integer> columns, ResultSetMetaData meta)
      throws SQLException {
    Map<String, String> parts = cache.keys().parameters(key);
    for (int i = 0; i < columns.size(); i++) {
      if (!KeyAliases.isOnlySpelling(
          requireNonNull(parts.get(cache.keys().partNames().get(i))),
          meta.getColumnTypeName(columns.get(i)).toLowerCase(Locale.ROOT),
          limit.dialect())) {
        return false;
      }
    }
    return true;
  }

  private void append(Map<String, ByteArrayOutputStream> found, String key, byte[] row)
      throws OriginException {
    ByteArrayOutputStream value = found.get(key);
    if (value == null) {
      value = new ByteArrayOutputStream();
      found.put(key, value);
    } else if (shape == SqlFetch.Shape.ROWS) {
      value.write(',');
    } else {
      throw OriginException.ofKey(
          "the query gave more than one row for a key; set result: rows to cache a list");
    }
    value.writeBytes(row);
    if (value.size() > cache.get(Settings.MAX_VALUE_SIZE)) {
      throw OriginException.ofKey(
          "the value is over maxValueSize, which is "
              + cache.get(Settings.MAX_VALUE_SIZE)
              + " bytes");
    }
  }

  /**
   * The key that a row is for, as the database or as a value would spell it; null if neither was
   * asked for.
   */
  private @Nullable String keyOf(
      ResultSet rows, List<Integer> columns, RowFormat format, Set<String> asked)
      throws SQLException {
    List<String> parts = new ArrayList<>();
    for (int column : columns) {
      parts.add(requireNonNullElse(rows.getString(column), ""));
    }
    if (!asked.contains(cache.keys().join(parts))) {
      for (int i = 0; i < columns.size(); i++) {
        parts.set(i, format.asKey(columns.get(i)));
      }
    }
    String key = cache.keys().join(parts);
    return asked.contains(key) ? key : null;
  }
}
