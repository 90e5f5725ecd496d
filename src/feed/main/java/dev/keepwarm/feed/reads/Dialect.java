package dev.keepwarm.feed.reads;

import org.jspecify.annotations.Nullable;

/** How a database writes names and values. */
public interface Dialect {
  /** The name that a column's identifier stands for. */
  String nameOf(String identifier);

  /** The same for a table's, or its alias. */
  default String tableNameOf(String identifier) {
    return nameOf(identifier);
  }

  String quote(String name);

  /** That of a part of a key; null if it takes the type of whatever it is compared with. */
  @Nullable Equality ofText();

  /** Whether a column may be held equal to what this function makes of keys and literals. */
  boolean shapesKeys(String function);

  /** SQL for the value of this column's type that a constant could equal. */
  String cast(String constant, Column column);

  /** SQL for the text that the log would give for this value of a column, or for null. */
  String textOf(String expression, Column column);

  boolean hasLateral();

  /** What to do so that the log has the old values of all its columns. */
  String wayToOldValues(Table table);
}
