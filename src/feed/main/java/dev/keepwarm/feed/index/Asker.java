package dev.keepwarm.feed.index;

import java.sql.SQLException;
import java.util.List;

/** Runs a statement where the loads do. */
public interface Asker {
  /** Each parameter is text. */
  Indexer.Answer ask(String sql, List<String> parameters) throws SQLException;
}
