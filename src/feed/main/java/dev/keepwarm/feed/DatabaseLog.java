package dev.keepwarm.feed;

import dev.keepwarm.feed.reads.Table;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The log of a real database, which can be tested without being started. */
public interface DatabaseLog extends ChangeLog {
  /** Runs a feed of no table for one heartbeat, and leaves nothing behind. */
  void rehearse(Duration patience) throws SQLException;

  /** Throws what the server or the user lacks, with the remedy. It waits for no transaction. */
  void requireSetUp() throws SQLException;

  /** Why a table's changes would not arrive, with the remedy; null if they would. */
  @Nullable String obstacleTo(Table table) throws SQLException;

  /** What a user should know before following it; null if there is nothing. */
  @Nullable String warningOf(Table table) throws SQLException;
}
