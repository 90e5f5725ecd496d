package dev.keepwarm.it.oracle;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** A relation under an alias. */
record Source(Relation relation, String alias, Dialect dialect) {
  List<Column> columns() {
    return relation.columns();
  }

  String at(Column column) {
    return alias + "." + column.name();
  }

  String n() {
    return at(Column.N);
  }

  String label() {
    return alias + ".label";
  }

  String all() {
    return columns().stream().map(this::at).collect(joining(", ")) + ", " + label();
  }

  /** An order in which only rows that look the same are tied. */
  String order() {
    Table table = relation.table();
    return table == null || table.trait() == Table.Trait.HEAP
        ? dialect.isMySql() ? all() : "row(" + all() + ")::text"
        : table.key().stream().map(this::at).collect(joining(", "));
  }

  @Override
  public String toString() {
    return relation.sql() + " " + alias;
  }
}
