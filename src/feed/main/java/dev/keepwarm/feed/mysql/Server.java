package dev.keepwarm.feed.mysql;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Text;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The server whose log is read: what it logs, and how far. */
final class Server {
  private static final String VARIABLES =
      "global variables where variable_name in ('log_bin', 'binlog_format', 'binlog_row_image', 'log_slave_updates', 'log_replica_updates', 'wsrep_on')";

  /**
   * What decides whether a change is logged.
   *
   * @param file the one that is being written
   * @param only the databases that alone are logged, if any are named
   */
  record Logging(String file, String rowImage, List<String> only, List<String> ignored) {
    boolean hasWholeRows() {
      return Session.hasWholeRows(rowImage);
    }

    boolean leavesOut(String schema) {
      return only.isEmpty() ? ignored.contains(schema) : !only.contains(schema);
    }

    boolean isLike(Logging other) {
      return equals(new Logging(file, other.rowImage, other.only, other.ignored));
    }
  }

  final Session session;
  final long id;

  /** Empty on MariaDB. */
  final String uuid;

  /** Changes with a restart, across which anything may have been done to its files. */
  final String run;

  private final String status;

  Server(Session session) throws SQLException {
    this.session = session;
    Map<String, String> own =
        session.show(
            "global variables where variable_name in ('server_id', 'server_uuid', 'version')");
    int version =
        Stream.of(own.getOrDefault("version", "").split("\\D", 4))
            .limit(3)
            .mapToInt(Integer::parseInt)
            .reduce(0, (a, b) -> 100 * a + b);
    if (version < (session.isMariaDb ? 10_06_00 : 8_00_22)) {
      throw new SQLException(
          "following needs MySQL 8.0.22 or MariaDB 10.6 at least, and this is "
              + own.get("version"));
    }
    id = Long.parseLong(requireNonNull(own.get("server_id")));
    uuid = own.getOrDefault("server_uuid", "");
    status =
        session.isMariaDb || version < 8_02_00 ? "show master status" : "show binary log status";
    // Both times are the statement's own, so their difference is exact.
    run =
        session.machine()
            + " "
            + session.query(
                "select unix_timestamp() - variable_value from "
                    + (session.isMariaDb ? "information_schema" : "performance_schema")
                    + ".global_status where variable_name = 'uptime'",
                row -> row.getLong(1));
  }

  /** It throws all that the server or the user lacks, each with its remedy. */
  Logging inspect() throws SQLException {
    Map<String, String> variables = session.show(VARIABLES);
    List<String> faults = new ArrayList<>();
    if (!"ON".equals(variables.get("log_bin"))) {
      faults.add(
          "the binary log is off; set log_bin and binlog_format=ROW, and restart the server (on RDS, turn backups on)");
    } else if (!"ROW".equals(variables.get("binlog_format"))) {
      faults.add(
          "binlog_format is "
              + variables.get("binlog_format")
              + "; run SET GLOBAL binlog_format = ROW, put binlog_format=ROW in the server's file, and let the writers connect again");
    }
    List<Map<String, String>> now = List.of();
    try {
      now = session.rows(status);
      if (!session.isMariaDb) {
        // Without PROCESS, the list of threads would only be shorter.
        var unused =
            session.rows("select 1 from information_schema.innodb_tablespaces_brief limit 1");
      }
      if (!"ON"
              .equals(
                  variables.getOrDefault("log_replica_updates", variables.get("log_slave_updates")))
          && ("ON".equals(variables.get("wsrep_on")) || replicates())) {
        faults.add(
            "it applies another server's changes without logging them; set log_slave_updates=ON, or follow its primary");
      }
    } catch (SQLException e) {
      faults.add(Text.of(Session.isDenied(e) ? lackingRights() : e));
    }
    if (!faults.isEmpty()) {
      throw new SQLException(String.join(" Also, ", faults));
    }
    Map<String, String> log = now.get(0);
    return new Logging(
        requireNonNull(log.get("file")),
        variables.getOrDefault("binlog_row_image", ""),
        listOf(log.get("binlog_do_db")),
        listOf(log.get("binlog_ignore_db")));
  }

  SQLException lackingRights() {
    return session.lacking(
        "REPLICATION SLAVE, REPLICATION CLIENT" + (session.isMariaDb ? "" : ", PROCESS"));
  }

  private boolean replicates() throws SQLException {
    return session.isMariaDb
        ? !"0".equals(session.show("global status like 'slaves_running'").get("slaves_running"))
        : !session.rows("show replica status").isEmpty();
  }

  private List<String> listOf(@Nullable String schemas) {
    return Stream.of(requireNonNullElse(schemas, "").split(",", -1))
        .filter(name -> !name.isEmpty())
        .map(session.dialect::folded)
        .toList();
  }

  /** Every commit that has returned is in the log before it. */
  long end() throws SQLException {
    return session.query(status, row -> Position.of(row.getString(1), row.getLong(2))).get(0);
  }

  /** Whether the log still has an event that starts there. */
  boolean has(String file, long offset) throws SQLException {
    try {
      var unused =
          session.query(
              "show binlog events in '" + file.replace("'", "''") + "' from " + offset + " limit 1",
              row -> true);
      return true;
    } catch (SQLException e) {
      if (e.getErrorCode() == 1220) {
        return false;
      }
      throw Session.isDenied(e) ? lackingRights() : e;
    }
  }
}
