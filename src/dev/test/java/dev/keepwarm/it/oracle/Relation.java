package dev.keepwarm.it.oracle;

import java.util.List;
import java.util.Set;

/**
 * What can stand in a {@code from} clause. Beside these columns it has a {@code label}.
 *
 * @param tables the tables that it reads in the open
 * @param hidden whether it also reads a table through a function
 * @param table the table that it is, or null
 */
record Relation(String sql, List<Column> columns, Set<String> tables, boolean hidden, Table table) {
  List<Column> of(Kind.Family family) {
    return columns.stream().filter(column -> column.kind().family == family).toList();
  }

  Relation named(String name) {
    return new Relation(name, columns, tables, hidden, null);
  }
}
