package dev.keepwarm.feed.postgres;

import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Dialect;
import dev.keepwarm.feed.reads.Equality;
import dev.keepwarm.feed.reads.Table;
import org.jspecify.annotations.Nullable;

/** PostgreSQL's names and texts. */
public final class PostgresDialect implements Dialect {
  public static final PostgresDialect INSTANCE = new PostgresDialect();

  /** SQL that names a session's server, and after a slash the settings that affect its results. */
  public static final String SERVER =
      "concat(extract(epoch from pg_postmaster_start_time()), '/', md5(concat_ws(' ', current_database(), current_user,"
          + " current_setting('search_path'), current_setting('DateStyle'), current_setting('lc_monetary'))))";

  private PostgresDialect() {}

  @Override
  public String nameOf(String identifier) {
    if (identifier.length() > 1 && identifier.startsWith("\"")) {
      return identifier.substring(1, identifier.length() - 1).replace("\"\"", "\"");
    }
    StringBuilder folded = new StringBuilder();
    identifier
        .chars()
        .forEach(c -> folded.append((char) (c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c)));
    return folded.toString();
  }

  @Override
  public String quote(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  @Override
  public Equality ofText() {
    return Equality.TEXT;
  }

  @Override
  public boolean shapesKeys(String function) {
    return function.matches("lower|upper");
  }

  @Override
  public String cast(String constant, Column column) {
    return "cast(" + constant + " as " + column.sqlType() + ")";
  }

  @Override
  public boolean hasLateral() {
    return true;
  }

  @Override
  public String wayToOldValues(Table table) {
    return table.columns().stream().anyMatch(Column::generated)
        ? "as it has a generated column, follow it by its primary key"
        : "run ALTER TABLE " + table + " REPLICA IDENTITY FULL;";
  }

  /** A cast would write some types otherwise than their own output does. */
  @Override
  public String textOf(String expression, Column column) {
    return "case when %s is not null then pg_catalog.concat(%s) end"
        .formatted(
            expression,
            column.equality() == Equality.INSTANT
                ? expression + " at time zone 'UTC'"
                : expression);
  }

  /** Of a type that is no domain, and whose collation, if any, compares bytes. */
  static @Nullable Equality equalityOf(String builtInType) {
    return switch (builtInType) {
      case "int2", "int4", "int8", "numeric" -> Equality.NUMBER;
      case "text", "varchar" -> Equality.TEXT;
      case "bpchar" -> Equality.PADDED;
      case "anyenum" -> Equality.LABEL;
      case "uuid" -> Equality.UUID;
      case "date" -> Equality.DATE;
      case "bool" -> Equality.BOOLEAN;
      case "timestamp" -> Equality.TIMESTAMP;
      case "timestamptz" -> Equality.INSTANT;
      default -> null;
    };
  }
}
