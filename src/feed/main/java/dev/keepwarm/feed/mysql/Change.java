package dev.keepwarm.feed.mysql;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.feed.index.RowChange;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a change of one row.
 *
 * @param before null for an insert
 * @param after null for a delete. A column that an update leaves out has kept its value.
 */
record Change(Name table, @Nullable Image before, @Nullable Image after) {
  /**
   * The columns that the log has.
   *
   * @param texts a null is left out
   * @param unknown those of the columns whose values are not understood
   */
  record Image(Set<String> columns, Map<String, String> texts, Set<String> unknown) {
    boolean knows(String column) {
      return columns.contains(column) && !unknown.contains(column);
    }

    /** With another's values where it has none. */
    Image over(Image earlier) {
      Image both =
          new Image(
              new HashSet<>(earlier.columns),
              new HashMap<>(earlier.texts),
              new HashSet<>(earlier.unknown));
      both.texts.keySet().removeAll(columns);
      both.unknown.removeAll(columns);
      both.columns.addAll(columns);
      both.texts.putAll(texts);
      both.unknown.addAll(unknown);
      return both;
    }
  }

  /** The row after it, as far as that is known. */
  @Nullable Image result() {
    return after == null || before == null ? after : after.over(before);
  }

  /** Whether it can have taken these columns' values from a row. */
  boolean mayRemove(List<String> columns) {
    return before != null
        && (after == null
            || columns.stream()
                .anyMatch(
                    column ->
                        after.columns.contains(column)
                            && !(before.knows(column)
                                && after.knows(column)
                                && Objects.equals(
                                    before.texts.get(column), after.texts.get(column)))));
  }

  /** {@code text} gives a column's value as the index takes it. */
  RowChange of(Set<String> columns, BinaryOperator<String> text) {
    Image result = result();
    List<Image> images = Stream.of(before, result).filter(Objects::nonNull).toList();
    return new RowChange(
        images.stream()
            .map(
                image ->
                    columns.stream()
                        .filter(image.texts::containsKey)
                        .collect(
                            toMap(
                                column -> column,
                                column ->
                                    text.apply(column, requireNonNull(image.texts.get(column))))))
            .toList(),
        before == null ? columns : before.columns,
        columns.stream()
            .filter(
                column ->
                    (result != null && !result.knows(column))
                        || (before != null && before.unknown.contains(column)))
            .collect(toSet()));
  }
}
