package dev.keepwarm.feed.postgres;

import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.feed.index.RowChange;

/** Waits for one heartbeat, and for nothing else. */
final class Echo implements ChangeLog.Listener {
  private final String expected;
  private boolean heard;
  private long position;

  Echo(String expected) {
    this.expected = expected;
  }

  /** Zero until it has come. */
  long position() {
    return position;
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
  public void onTransaction(long id) {}

  @Override
  public void onRow(long part, RowChange change) {}

  @Override
  public void onAllRows(long part) {}

  @Override
  public void onRollback(long id) {}
}
