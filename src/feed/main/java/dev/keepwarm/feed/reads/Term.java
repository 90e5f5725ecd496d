package dev.keepwarm.feed.reads;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a column is held equal to. */
public sealed interface Term {
  /**
   * An expression of a key's parts and literals.
   *
   * @param sql with a question mark for each of {@code parts}
   * @param equality null if it takes the type of what it is compared with
   */
  record Constant(String sql, List<String> parts, @Nullable Equality equality) implements Term {
    /** The part of the key that it is, if it is nothing else. */
    public @Nullable String barePart() {
      return sql.equals("?") ? parts.get(0) : null;
    }
  }

  /** A column of the rows that these find. */
  record Joined(List<Lookup> rows, Column column) implements Term {}
}
