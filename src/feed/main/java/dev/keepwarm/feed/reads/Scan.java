package dev.keepwarm.feed.reads;

import java.util.ArrayList;
import java.util.List;

/** One use of a table in a statement, and what each row that matters to it must satisfy. */
final class Scan {
  final Table table;
  final List<Condition> conditions = new ArrayList<>();

  Scan(Table table) {
    this.table = table;
  }
}
