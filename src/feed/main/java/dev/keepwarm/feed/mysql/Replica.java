package dev.keepwarm.feed.mysql;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;

/** How far the server that gives the loads has applied its primary's log. */
final class Replica {
  private final Session session;
  private final Server primary;

  Replica(Session session, Server primary) {
    this.session = session;
    this.primary = primary;
  }

  boolean follows() throws SQLException {
    return status().isPresent();
  }

  /** One that has stopped may have been promoted, so it has reached nothing. */
  boolean hasReached(long position) throws SQLException {
    Map<String, String> status =
        status().orElseThrow(() -> new SQLException("the replica no longer follows this server"));
    String file = status.getOrDefault("relay_source_log_file", "");
    return "Yes".equals(status.get("replica_io_running"))
        && "Yes".equals(status.get("replica_sql_running"))
        && !file.isEmpty()
        && Position.of(file, Long.parseLong(requireNonNull(status.get("exec_source_log_pos"))))
            >= position;
  }

  /** With MySQL's names for its columns. */
  private Optional<Map<String, String>> status() throws SQLException {
    try {
      return session
          .rows(session.isMariaDb ? "show all replicas status" : "show replica status")
          .stream()
          .<Map<String, String>>map(
              row ->
                  row.entrySet().stream()
                      .collect(
                          toMap(
                              each ->
                                  each.getKey()
                                      .replace("master", "source")
                                      .replace("slave", "replica"),
                              Map.Entry::getValue)))
          .filter(
              row ->
                  Long.toString(primary.id).equals(row.get("source_server_id"))
                      && primary.uuid.equals(row.getOrDefault("source_uuid", "")))
          .findAny();
    } catch (SQLException e) {
      throw Session.isDenied(e)
          ? session.lacking(session.isMariaDb ? "SLAVE MONITOR" : "REPLICATION CLIENT")
          : e;
    }
  }
}
