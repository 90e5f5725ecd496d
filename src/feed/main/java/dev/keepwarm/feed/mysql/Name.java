package dev.keepwarm.feed.mysql;

import dev.keepwarm.core.Text;

/** A table, a view or a function, folded as far as its server ignores case. */
record Name(String schema, String name) {
  /** The same in every process, and small enough for Lua. */
  long id() {
    return Long.parseLong(Text.stamp(schema, name), 16);
  }

  /** As SQL takes it. */
  @Override
  public String toString() {
    return MySqlDialect.quoted(schema) + "." + MySqlDialect.quoted(name);
  }
}
