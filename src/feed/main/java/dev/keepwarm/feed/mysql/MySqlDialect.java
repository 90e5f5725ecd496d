package dev.keepwarm.feed.mysql;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Dialect;
import dev.keepwarm.feed.reads.Equality;
import dev.keepwarm.feed.reads.Table;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * MySQL's and MariaDB's names and texts.
 *
 * @param foldsTables whether the server ignores the case of a table's name
 */
public record MySqlDialect(boolean foldsTables) implements Dialect {
  /** SQL that names a session's server, and after a slash the settings that affect its results. */
  public static final String SERVER =
      "concat(concat_ws(' ', @@hostname, @@port, @@server_id), '/', left(sha2(concat_ws(' ', hex(database()), hex(current_user()), @@sql_mode, @@time_zone,"
          + " @@collation_connection, @@lc_time_names, @@div_precision_increment, @@group_concat_max_len, @@default_week_format), 256), 32))";

  static String quoted(String name) {
    return '`' + name.replace("`", "``") + '`';
  }

  private static String unquoted(String identifier) {
    if (!identifier.matches("(?s)[`\"].+")) {
      return identifier;
    }
    String quote = identifier.substring(0, 1);
    return identifier.substring(1, identifier.length() - 1).replace(quote + quote, quote);
  }

  String folded(String table) {
    return foldsTables ? table.toLowerCase(Locale.ROOT) : table;
  }

  @Override
  public String nameOf(String identifier) {
    return unquoted(identifier).toLowerCase(Locale.ROOT);
  }

  @Override
  public String tableNameOf(String identifier) {
    return folded(unquoted(identifier));
  }

  @Override
  public String quote(String name) {
    return quoted(name);
  }

  @Override
  public @Nullable Equality ofText() {
    return null;
  }

  @Override
  public boolean shapesKeys(String function) {
    return function.matches("lower|upper|concat|unhex|uuid_to_bin");
  }

  /**
   * A text column's {@code sqlType} is its collation. A number is rounded to the column's scale.
   */
  @Override
  public String cast(String constant, Column column) {
    return column.type().equals(Attribute.TEXT)
        ? collated(constant, column.sqlType())
        : "cast(" + constant + " as " + column.sqlType() + ")";
  }

  static String collated(String text, String collation) {
    return "convert(%s using %s) collate %s"
        .formatted(text, collation.substring(0, collation.indexOf('_')), collation);
  }

  /** In one collation that tells all texts apart, as a union and a {@code distinct} need. */
  @Override
  public String textOf(String expression, Column column) {
    Equality equality = requireNonNull(column.equality());
    String text;
    if (equality.isCollated()) {
      text =
          "hex(trim(trailing weight_string(%s) from weight_string(%s)))"
              .formatted(collated("' '", column.sqlType()), expression);
    } else if (equality == Equality.NUMBER) {
      // That undoes a zerofill.
      text = expression + " + 0";
    } else if (equality == Equality.TIMESTAMP) {
      text = "cast(" + expression + " as datetime(6))";
    } else {
      text = equality == Equality.BYTES ? "hex(" + expression + ")" : "concat(" + expression + ")";
    }
    return collated(text, "utf8mb4_bin");
  }

  @Override
  public boolean hasLateral() {
    return false;
  }

  @Override
  public String wayToOldValues(Table table) {
    return "set binlog_row_image=FULL";
  }
}
