package dev.keepwarm.feed.mysql;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A transaction is sent to the log's readers before queries see it, and perhaps long before. */
interface Visibility {
  /**
   * A transaction that has been read.
   *
   * @param thread the one of this server that commits it; zero if that is not known
   * @param xid of an {@code XA COMMIT}, in hexadecimal
   */
  record Logged(long position, long thread, @Nullable String xid) {}

  /** They come in the log's order. */
  void note(Logged transaction);

  /**
   * Looks, and returns a position up to which queries see all. {@code read} is the last one noted.
   */
  long upTo(long read) throws SQLException;
}
