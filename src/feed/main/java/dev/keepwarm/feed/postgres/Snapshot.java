package dev.keepwarm.feed.postgres;

import static java.util.stream.Collectors.toSet;

import java.sql.SQLException;
import java.util.Set;
import java.util.stream.Stream;

/** Which transactions a query sees. The feed gives only their low 32 bits, which wrap around. */
record Snapshot(long firstUnseen, Set<Integer> running) {
  static Snapshot of(Session session) throws SQLException {
    String[] parts = session.text("select pg_current_snapshot()::text").split(":", -1);
    return new Snapshot(
        Long.parseLong(parts[1]),
        Stream.of(parts[2].split(",", -1))
            .filter(id -> !id.isEmpty())
            .map(id -> (int) Long.parseLong(id))
            .collect(toSet()));
  }

  boolean sees(long transaction) {
    return (int) transaction - (int) firstUnseen < 0 && !running.contains((int) transaction);
  }

  /** Whether only so many transactions have ended since the other. */
  boolean follows(Snapshot before, int transactions) {
    return running.equals(before.running) && firstUnseen == before.firstUnseen + transactions;
  }
}
