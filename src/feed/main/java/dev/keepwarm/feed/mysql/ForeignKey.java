package dev.keepwarm.feed.mysql;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** One by which InnoDB changes a child's rows, and logs nothing of it. */
record ForeignKey(
    Name child,
    List<String> columns,
    Name parent,
    List<String> parentColumns,
    Action onDelete,
    Action onUpdate) {
  enum Action {
    NONE,
    CASCADE,
    SET_NULL
  }

  /**
   * From {@code SHOW CREATE TABLE}. MariaDB's information schema hides them from a user who may
   * only read.
   */
  static List<ForeignKey> allOf(Name child, Words table, MySqlDialect dialect) {
    List<ForeignKey> all = new ArrayList<>();
    for (int at = table.find(0, "foreign"); at < table.size(); at = table.find(at + 1, "foreign")) {
      int references = table.find(at, "references");
      int actions = table.find(references, ")") + 1;
      ForeignKey key =
          new ForeignKey(
              child,
              listAfter(at, table, dialect),
              table.nameAt(references + 1, child.schema(), dialect),
              listAfter(references, table, dialect),
              actionOf("delete", actions, table),
              actionOf("update", actions, table));
      if (key.onDelete != Action.NONE || key.onUpdate != Action.NONE) {
        all.add(key);
      }
    }
    return all;
  }

  private static List<String> listAfter(int at, Words table, MySqlDialect dialect) {
    return IntStream.range(table.find(at, "("), table.find(at, ")"))
        .filter(table::startsName)
        .mapToObj(i -> dialect.nameOf(table.at(i)))
        .toList();
  }

  private static Action actionOf(String event, int from, Words table) {
    int at = table.find(from, event, ",", ")");
    return !table.is(at, event) || table.is(at + 1, "restrict", "no")
        ? Action.NONE
        : table.is(at + 1, "cascade") ? Action.CASCADE : Action.SET_NULL;
  }
}
