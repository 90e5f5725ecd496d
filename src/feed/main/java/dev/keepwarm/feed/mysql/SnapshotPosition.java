package dev.keepwarm.feed.mysql;

import static java.util.Objects.requireNonNull;

import java.sql.SQLException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;

/** MariaDB's {@link Visibility}: it says which position a new snapshot would have. */
final class SnapshotPosition implements Visibility {
  private final Session session;

  /** By xid, the positions of commits that reach the engine after the snapshot has passed them. */
  private final Map<String, Long> distributed = new HashMap<>();

  private long lastPosition = -1;
  private long lastCommits;
  private long visible = -1;

  SnapshotPosition(Session session) {
    this.session = session;
  }

  @Override
  public void note(Logged transaction) {
    if (transaction.xid() != null) {
      distributed.putIfAbsent(transaction.xid(), transaction.position());
    }
  }

  @Override
  public long upTo(long read) throws SQLException {
    Map<String, String> status = session.show("session status like 'binlog%'");
    long position =
        Position.of(
            requireNonNull(status.get("binlog_snapshot_file")),
            Long.parseLong(requireNonNull(status.get("binlog_snapshot_position"))));
    long commits = Long.parseLong(requireNonNull(status.get("binlog_commits")));
    // A new file moves it past a group that waits for a replica. The next to commit is that group.
    if (session.show("global status like 'rpl_semi_sync_master_wait_sessions'").values().stream()
            .allMatch("0"::equals)
        || !session
            .show("global variables like 'rpl_semi_sync_master_wait_point'")
            .containsValue("AFTER_SYNC")) {
      visible = position;
    } else if (commits > lastCommits) {
      visible = Math.max(visible, lastPosition);
    }
    lastPosition = position;
    lastCommits = commits;
    if (!distributed.isEmpty()) {
      distributed
          .keySet()
          .retainAll(
              session.query("xa recover", row -> HexFormat.of().formatHex(row.getBytes("data"))));
    }
    return distributed.values().stream().map(at -> at - 1).reduce(visible, Math::min);
  }
}
