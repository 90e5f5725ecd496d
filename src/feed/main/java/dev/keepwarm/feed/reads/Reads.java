package dev.keepwarm.feed.reads;

import dev.keepwarm.core.Text;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the results of some queries depend on.
 *
 * <p>A query gives the same result if each of its tables is cut down to the rows that its lookups
 * find. So a change that touches none of those rows, and adds none, cannot alter that result.
 *
 * @param whole for each table that is followed as a whole, by its id, why
 * @param doubt why they may depend on more than these tables
 */
public record Reads(
    List<Table> tables, List<Lookup> lookups, Map<Long, String> whole, @Nullable String doubt) {
  public static final Reads NOTHING = new Reads(List.of(), List.of(), Map.of(), null);

  public static Reads of(List<Query> queries, Catalogue catalogue) throws SQLException {
    Reads all = NOTHING;
    for (Query query : queries) {
      all = all.and(of(query, catalogue));
    }
    return all;
  }

  private static Reads of(Query query, Catalogue catalogue) throws SQLException {
    Findings found = new Findings(catalogue, query.parameters());
    try {
      var unused = new Selects(found).statement(query.sql(), Scope.NONE);
    } catch (NotUnderstoodException e) {
      return doubting(e.reason());
    }
    return Resolution.of(found.scans, found.doubt());
  }

  /** As of a query for the rows of a table in which these columns equal these parts of a key. */
  public Reads andRowsBy(Table table, List<Column> columns, List<String> parts) {
    Scan scan = new Scan(table);
    for (int i = 0; i < columns.size(); i++) {
      scan.conditions.add(
          new Condition.Equal(
              new Operand.Cell(scan, columns.get(i)),
              Operand.of(new Term.Constant("?", List.of(parts.get(i)), null))));
    }
    return and(Resolution.of(List.of(scan), table.doubt()));
  }

  /** Adds what only the database's own plans show, which is everything if a query is not parsed. */
  public Reads checkedAgainstPlans(List<Query> queries, Catalogue catalogue) throws SQLException {
    Reads all = this;
    for (Query query : queries) {
      try {
        for (Relation other : catalogue.plannedBeside(query, all.tables)) {
          all =
              all.and(
                  other instanceof Table table
                      ? new Reads(
                          List.of(table),
                          List.of(),
                          Map.of(table.id(), "its query does not show which rows it reads"),
                          "it is not clear how its query reads " + table)
                      : doubting("its query reads more than tables"));
        }
      } catch (java.sql.SQLSyntaxErrorException e) {
        all = doubting("its query cannot be planned: " + Text.of(e)).and(all);
      }
    }
    return all;
  }

  private static Reads doubting(String why) {
    return new Reads(List.of(), List.of(), Map.of(), why);
  }

  private Reads and(Reads other) {
    Map<Long, String> both = new HashMap<>(other.whole);
    both.putAll(whole);
    return new Reads(
        Stream.concat(tables.stream(), other.tables.stream()).distinct().toList(),
        Stream.concat(lookups.stream(), other.lookups.stream()).distinct().toList(),
        both,
        doubt == null ? other.doubt : doubt);
  }
}
