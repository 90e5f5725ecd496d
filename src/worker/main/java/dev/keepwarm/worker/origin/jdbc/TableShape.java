package dev.keepwarm.worker.origin.jdbc;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import dev.keepwarm.worker.config.OriginConfig;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a followed table's change records leave unsaid, from its database's catalogue.
 *
 * @param types each column's type, by PostgreSQL's name for it
 * @param oldColumns those that an update's or a delete's old row really holds
 */
public record TableShape(
    Map<String, String> types, Set<String> primaryKey, Set<String> oldColumns) {
  /**
   * Types that Debezium cannot give as an application would spell them. An array's name starts with
   * an underscore, and that of one which MySQL's own feed does not spell with its name.
   */
  private static final Pattern UNSPELT =
      Pattern.compile("bytea|bit|varbit|interval|timetz|jsonb?|xml|_.*|MySQL .*");

  /** A MySQL {@code TIMESTAMP}, which changes come in UTC, in a session that has another zone. */
  private static final String LOCAL_INSTANT = "timestamp outside UTC";

  private static final String MYSQL_QUERY =
      """
 select column_name,
   case when data_type like '%binary' or data_type like '%blob' then 'bytea'
     when data_type = 'timestamp' then if(unix_timestamp('2020-01-01') = 1577836800
       and unix_timestamp('2020-07-01') = 1593561600, 'timestamptz', 'timestamp outside UTC')
     when data_type = 'datetime' then 'timestamp' when data_type = 'decimal' then 'numeric'
     when data_type = 'bigint' and column_type like '%unsigned%' then 'bigint unsigned' else data_type end,
   column_key = 'PRI', column_key = 'PRI' or @@binlog_row_image = 'FULL'
 from information_schema.columns where table_schema = ? and table_name = ?""";

  private static final String QUERY =
      """
      select a.attname, coalesce(base.typname, t.typname),
        exists (select from pg_index i where i.indrelid = c.oid and i.indisprimary and a.attnum = any(i.indkey)),
        c.relreplident = 'f' or exists (select from pg_index i where i.indrelid = c.oid and a.attnum = any(i.indkey)
          and (c.relreplident = 'd' and i.indisprimary or c.relreplident = 'i' and i.indisreplident))
      from pg_class c
        join pg_namespace n on n.oid = c.relnamespace
        join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
        join pg_type t on t.oid = a.atttypid
        left join pg_type base on base.oid = t.typbasetype
      where c.relkind = 'r' and n.nspname = ? and c.relname = ?""";

  /**
   * Null unless the origin is PostgreSQL or MySQL, and has the table that the topic is named after.
   */
  public static @Nullable TableShape of(OriginConfig origin, String topic) throws SQLException {
    String[] names = topic.split("\\.", -1);
    if (!(origin.source() instanceof JdbcSource jdbc)
        || jdbc.dialect() == SqlDialect.OTHER
        || names.length < 3) {
      return null;
    }
    TableShape shape = new TableShape(new HashMap<>(), new HashSet<>(), new HashSet<>());
    try (Connection connection = new JdbcLogin(jdbc).getConnection();
        PreparedStatement statement =
            connection.prepareStatement(
                jdbc.dialect() == SqlDialect.POSTGRESQL ? QUERY : MYSQL_QUERY)) {
      connection.setNetworkTimeout(Runnable::run, (int) origin.timeout().toMillis());
      statement.setString(1, names[names.length - 2]);
      statement.setString(2, names[names.length - 1]);
      for (ResultSet columns = statement.executeQuery(); columns.next(); ) {
        shape.types.put(columns.getString(1), columns.getString(2));
        if (columns.getBoolean(3)) {
          shape.primaryKey.add(columns.getString(1));
        }
        if (columns.getBoolean(4)) {
          shape.oldColumns.add(columns.getString(1));
        }
      }
    }
    return shape.types.isEmpty() ? null : shape;
  }

  /** Whether a column of this type can be a part of a key. */
  public static boolean canSpell(String type) {
    return !UNSPELT.matcher(type).matches() && !LOCAL_INSTANT.equals(type);
  }

  /** Why no change would give a key made of these columns; null if their types are fit. */
  public @Nullable String unfitType(List<String> columns) {
    return (columns.isEmpty() ? primaryKey : columns)
        .stream()
            .filter(name -> types.containsKey(name) && !canSpell(types.get(name)))
            .findFirst()
            .map(
                name ->
                    "column "
                        + name
                        + " is of type "
                        + Text.quote(requireNonNull(types.get(name)))
                        + ", whose changes cannot be spelt as keys; follow another column, or a tag")
            .orElse(null);
  }

  /** Why changes would not reach the keys made of these columns; null if they would. */
  public @Nullable String obstacle(List<String> columns) {
    if (columns.isEmpty() && primaryKey.size() != 1) {
      return "the table's primary key is not one column; name the column in follow.columns";
    }
    if (!types.keySet().containsAll(columns)) {
      return "the table has no column "
          + columns.stream().filter(name -> !types.containsKey(name)).collect(joining(", "))
          + "; check follow.columns";
    }
    if (unfitType(columns) != null) {
      return unfitType(columns);
    }
    return oldColumns.containsAll(columns.isEmpty() ? primaryKey : columns)
        ? null
        : "updates and deletes do not give the old "
            + String.join(", ", columns.isEmpty() ? primaryKey : columns)
            + ", and will go to the dead-letter topic; run ALTER TABLE ... REPLICA IDENTITY FULL, or in MySQL set binlog_row_image=FULL";
  }
}
