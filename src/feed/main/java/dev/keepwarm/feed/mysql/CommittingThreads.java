package dev.keepwarm.feed.mysql;

import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * MySQL's {@link Visibility}. A transaction in the log is done once its thread has left its commit.
 * The log does not always say which thread that is, so it waits for each that is committing: until
 * a look finds it elsewhere, or it has logged a later transaction.
 */
final class CommittingThreads implements Visibility {
  private static final String QUERY =
      "select id from information_schema.processlist where state = 'waiting for handler commit' or state like 'Waiting for semi-sync ACK%' or state like 'Waiting for preceding transaction%' or info like 'xa%'";

  interface Look {
    Collection<Long> threads() throws SQLException;
  }

  private final Look look;

  /**
   * By thread, the position up to which it has no transaction left. For any other it is the floor.
   */
  private final Map<Long, Long> doneUpTo = new HashMap<>();

  private long floor = -1;

  CommittingThreads(Look look) {
    this.look = look;
  }

  static CommittingThreads of(Session session) {
    return new CommittingThreads(() -> session.query(QUERY, row -> row.getLong(1)));
  }

  @Override
  public void note(Logged transaction) {
    doneUpTo.put(transaction.thread(), transaction.position() - 1);
  }

  @Override
  public long upTo(long read) throws SQLException {
    Set<Long> committing = Set.copyOf(look.threads());
    doneUpTo.keySet().retainAll(committing);
    committing.forEach(thread -> doneUpTo.putIfAbsent(thread, floor));
    floor = read;
    return doneUpTo.values().stream().reduce(read, Math::min);
  }
}
