package dev.keepwarm.it.oracle;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Set;

/**
 * One cache. Its statements give one column of text, named {@code v}.
 *
 * @param shape the generator's name for it
 * @param sql the statement for one key, which says what is true even if the cache has only a batch
 * @param isList whether it is cached with {@code result: rows}, or else with {@code column}
 * @param tables those that it reads in the open
 * @param hidden whether it also reads a table through a function
 */
record Query(
    String name,
    String shape,
    String sql,
    Batch batch,
    boolean isList,
    Keys keys,
    Set<String> tables,
    boolean hidden) {
  /** A {@code batchQuery}, with or without a {@code query} beside it. */
  record Batch(String sql, boolean alone) {}

  /**
   * The keys that are cached.
   *
   * @param values for each key, a text for each part
   * @param pattern the {@code keyPattern}, or null
   */
  record Keys(List<String> parts, List<List<String>> values, String pattern) {}

  int size() {
    return keys.values().size();
  }

  String key(int index) {
    List<String> parts = keys.values().get(index);
    return parts.size() == 1
        ? parts.get(0)
        : parts.stream().map(p -> p.replace("%", "%25").replace(":", "%3A")).collect(joining(":"));
  }

  String describe() {
    return (batch == null || !batch.alone() ? "\n  query: " + sql : "")
        + (batch == null ? "" : "\n  batchQuery: " + batch.sql())
        + (keys.pattern() == null ? "" : "\n  keyPattern: " + keys.pattern());
  }
}
