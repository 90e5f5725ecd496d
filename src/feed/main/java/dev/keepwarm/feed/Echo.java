package dev.keepwarm.feed;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.feed.index.RowChange;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/** Waits for one heartbeat, and for nothing else. */
public final class Echo implements ChangeLog.Listener {
  private final String expected;
  private boolean heard;
  private long position;

  private Echo(String expected) {
    this.expected = expected;
  }

  /** Throws unless this heartbeat, which has been sent, comes through and is visible in time. */
  public static void await(ChangeLog log, String content, Duration patience, Clock clock)
      throws SQLException {
    Echo echo = new Echo(content);
    long sentAt = clock.nanos();
    while (echo.position == 0 || !log.isVisible(List.of(), echo.position)) {
      log.poll(echo, 50);
      if (clock.millisSince(sentAt) > patience.toMillis()) {
        throw new SQLException(
            "a heartbeat has not come through the feed, or reached the replica, within "
                + Text.of(patience));
      }
    }
  }

  @Override
  public void onHeartbeat(String content) {
    heard |= content.equals(expected);
  }

  @Override
  public void onCommit(long id, long at) {
    position = heard && position == 0 ? at : position;
  }

  @Override
  public boolean wants(long part) {
    return false;
  }

  @Override
  public Set<String> columnsOf(long part) {
    return Set.of();
  }

  @Override
  public void onGap() {}

  @Override
  public void onTransaction(long id) {}

  @Override
  public void onRow(long part, RowChange change) {}

  @Override
  public void onAllRows(long part) {}

  @Override
  public void onRollback(long id) {}
}
