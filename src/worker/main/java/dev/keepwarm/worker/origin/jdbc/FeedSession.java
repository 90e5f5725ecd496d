package dev.keepwarm.worker.origin.jdbc;

import static java.util.stream.Collectors.toSet;

import dev.keepwarm.worker.config.OriginConfig;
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
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;

/**
 * The ordinary connection beside a change feed. It changes no setting for longer than a
 * transaction, so it may go through a pooler.
 */
public final class FeedSession implements AutoCloseable {
  public static final String HEARTBEAT_PREFIX = "keepwarm";
  static final String DUPLICATE = "42710";
  private static final int TIMEOUT_SECONDS = 5;

  /** Reads one row. */
  interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** Runs some statements. */
  interface Work<T> {
    T with(Statement statement) throws SQLException;
  }

  /** Who has a slot. It is {@code created} once it keeps every later change. */
  public record SlotHolder(int pid, boolean created, long logBytes) {}

  private final Connection connection;

  public FeedSession(OriginConfig database) throws SQLException {
    connection = connect(database, Map.of());
  }

  /** A slot's name must differ between the databases of one server. */
  public static String nameOf(OriginConfig database) {
    return StringUtils.substringAfterLast(
        StringUtils.substringBefore(((JdbcSource) database.source()).url(), '?'), '/');
  }

  static Connection connect(OriginConfig database, Map<String, String> more) throws SQLException {
    JdbcSource jdbc = (JdbcSource) database.source();
    Map<String, String> properties = new HashMap<>(jdbc.properties());
    properties.putAll(
        Map.of(
            "ApplicationName",
            "keepwarm-feed",
            "tcpKeepAlive",
            "true",
            "socketTimeout",
            Integer.toString(TIMEOUT_SECONDS)));
    properties.putAll(more);
    return new JdbcLogin(new JdbcSource(jdbc.url(), properties, jdbc.password(), "UTC"))
        .getConnection();
  }

  /** What the server or the role lacks for any feed, with the remedy. */
  public List<String> obstacles() throws SQLException {
    return query(
"""
select lack from pg_roles r, lateral (values
  (current_setting('server_version_num')::int < 140000, 'it needs PostgreSQL 14 or later'),
  (pg_is_in_recovery(), 'the origin is a replica; name an origin for the primary in follow.origin'),
  (current_setting('wal_level') <> 'logical', 'run ALTER SYSTEM SET wal_level = logical; and restart PostgreSQL.'),
  (not (rolreplication or rolsuper or exists (
      select from pg_roles m where m.rolname = 'rds_replication' and pg_has_role(m.oid, 'member'))),
    format('run ALTER ROLE %I REPLICATION;', rolname)),
  (current_setting('synchronous_standby_names') ~ '[*]',
    'the * in synchronous_standby_names would take the feed for a standby; list the standbys by name')
) needs(lacking, lack) where rolname = session_user and lacking""",
        row -> row.getString(1));
  }

  public boolean hasRoomForASlot() throws SQLException {
    return holds(
        "select count(*) < current_setting('max_replication_slots')::int or bool_or(slot_name like 'keepwarm%') is true from pg_replication_slots");
  }

  public @Nullable SlotHolder holderOf(String slot) throws SQLException {
    return query(
            "select active_pid, confirmed_flush_lsn is not null, case when not pg_is_in_recovery() then pg_current_wal_lsn() - restart_lsn end from pg_replication_slots where slot_name = ?",
            row -> new SlotHolder(row.getInt(1), row.getBoolean(2), row.getLong(3)),
            slot)
        .stream()
        .findAny()
        .orElse(null);
  }

  /**
   * Sends a message through the feed, behind every earlier commit. It does not wait for a standby.
   */
  public void beat(String content) throws SQLException {
    query(
        "select set_config('synchronous_commit', 'local', true), pg_logical_emit_message(true, ?, ?::text)",
        row -> true,
        HEARTBEAT_PREFIX,
        content);
  }

  /** A commit that waits for a synchronous standby is in the feed before queries see it. */
  public boolean seesAll(Collection<Integer> xids) throws SQLException {
    String[] snapshot =
        query("select pg_current_snapshot()::text", row -> row.getString(1)).get(0).split(":", -1);
    // The feed gives only the low 32 bits, which wrap around.
    int firstUnseen = (int) Long.parseLong(snapshot[1]);
    Set<Integer> running =
        Stream.of(StringUtils.split(snapshot[2], ','))
            .map(xid -> (int) Long.parseLong(xid))
            .collect(toSet());
    return xids.stream().allMatch(xid -> xid - firstUnseen < 0 && !running.contains(xid));
  }

  /** Whether this server, if it is a replica, has replayed the record at this position. */
  public boolean hasReplayed(long lsn) throws SQLException {
    return holds(
        "select not pg_is_in_recovery() or pg_last_wal_replay_lsn() > ?::pg_lsn",
        LogSequenceNumber.valueOf(lsn).asString());
  }

  boolean holds(String sql, String... parameters) throws SQLException {
    return query(sql, row -> row.getBoolean(1), parameters).contains(true);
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

  void alter(String sql) throws SQLException {
    inTransaction(statement -> statement.execute(sql));
  }

  /** It gives way to any lock, and does not wait for a standby. */
  <T> T inTransaction(Work<T> work) throws SQLException {
    connection.setAutoCommit(false);
    try (Statement statement = connection.createStatement()) {
      statement.execute("set local lock_timeout = '200ms'; set local synchronous_commit = local");
      T result = work.with(statement);
      connection.commit();
      return result;
    } finally {
      connection.rollback();
      connection.setAutoCommit(true);
    }
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
