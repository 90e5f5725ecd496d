package dev.keepwarm.feed.reads;

import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The names that one level of a statement can use, before those of the levels around it. */
record Scope(List<Field> fields, Map<String, Subquery> subqueries, @Nullable Scope outer) {
  static final Scope NONE = new Scope(List.of(), Map.of(), null);

  /** A common table expression, which is read anew for each use. It is found by its folded name. */
  interface Subquery {
    List<Field> read(String spelled) throws SQLException;
  }

  Scope with(List<Field> inner) {
    return new Scope(inner, Map.of(), this);
  }

  @Nullable Subquery subquery(String name) {
    return subqueries.containsKey(name) || outer == null
        ? subqueries.get(name)
        : outer.subquery(name);
  }

  /** Null if the name is sure to be no column's. */
  @Nullable Operand column(@Nullable String table, String name) {
    List<Field> candidates =
        table == null
            ? fields.stream().filter(field -> field.reach() != Field.Reach.QUALIFIED).toList()
            : of(table);
    List<Field> named = candidates.stream().filter(field -> name.equals(field.name())).toList();
    if (named.size() == 1) {
      return named.get(0).operand();
    }
    if (!named.isEmpty() || candidates.stream().anyMatch(field -> field.name() == null)) {
      return Operand.UNKNOWN;
    }
    return outer == null || (table != null && !candidates.isEmpty())
        ? null
        : outer.column(table, name);
  }

  /** The columns of the nearest table of this name. */
  List<Field> nearest(String table) {
    return of(table).isEmpty() && outer != null ? outer.nearest(table) : of(table);
  }

  private List<Field> of(String table) {
    return fields.stream().filter(field -> table.equals(field.table())).toList();
  }
}
