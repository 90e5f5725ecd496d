package dev.keepwarm.feed.reads;

import java.util.List;

/** A statement as JDBC takes it, and what each of its question marks stands for. */
public record Query(String sql, List<Parameter> parameters) {
  /**
   * A part of a key.
   *
   * @param typed whether it is bound as text. Otherwise it takes the type of what it is compared
   *     with.
   */
  public record Parameter(String name, boolean typed) {}
}
