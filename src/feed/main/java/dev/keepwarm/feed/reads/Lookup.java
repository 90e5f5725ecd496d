package dev.keepwarm.feed.reads;

import java.util.List;

/** The rows of a table in which each of some columns equals one of its terms. */
public record Lookup(Table table, List<Match> matches) {
  public record Match(Column column, List<Term> terms) {}

  /** In the table's order. */
  public List<Column> columns() {
    return matches.stream().map(Match::column).toList();
  }

  /** Whether the log gives the old values of its columns. Otherwise its rows must be noted. */
  public boolean seesRowsLeave() {
    return table.logs(columns());
  }
}
