package dev.keepwarm.it.oracle;

/** A column, with its name as SQL writes it. */
record Column(String name, Kind kind) {
  /** Every relation has this small number, for filters and aggregates. */
  static final Column N = new Column("n", Kind.INT);

  static final Column GENERATED = new Column("twice", Kind.INT);
}
