package dev.keepwarm.worker.origin.jdbc;

import static java.util.stream.Collectors.toMap;

import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A followed table as PostgreSQL's catalogue has it at one time. Reading it takes no lock on the
 * table.
 *
 * @param parts the table, unless it is partitioned, and its partitions or children; none if there
 *     is no such table
 */
public record FollowedTable(String name, List<Column> columns, List<Part> parts) {
  /**
   * @param version changes whenever the column is altered
   */
  record Column(
      String name,
      String type,
      boolean inPrimaryKey,
      boolean generated,
      String definition,
      String version) {}

  /**
   * A table that holds rows.
   *
   * @param name quoted for SQL
   * @param listed whether the publication names it, and {@code published} whether that includes it
   *     in any way
   * @param identity the columns whose old values are logged
   */
  record Part(
      long oid,
      String name,
      boolean logged,
      long file,
      boolean owned,
      boolean listed,
      boolean published,
      Set<String> identity) {}

  private static final String COLUMNS =
"""
select a.attname, coalesce(base.typname, t.typname),
  exists (select from pg_index i where i.indrelid = a.attrelid and i.indisprimary and a.attnum = any(i.indkey)),
  a.attgenerated <> '',
  concat_ws(' ', a.attnum, a.attname, a.atttypid, (select string_agg(enumlabel, ',' order by oid) from pg_enum where enumtypid = a.atttypid)),
  a.xmin::text
from pg_attribute a join pg_type t on t.oid = a.atttypid left join pg_type base on base.oid = t.typbasetype
where a.attrelid = to_regclass(?) and a.attnum > 0 and not a.attisdropped order by a.attnum""";

  /**
   * The columns of table {@code c} whose old values are logged, or null. A deferrable key is no
   * identity. Nor is one with a generated column, as version 18 refuses that table's updates.
   */
  static final String IDENTITY =
      """
      (select array_agg(a.attname::text) from pg_attribute a
        where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped and (c.relreplident = 'f' or exists (
          select from pg_index i
          where i.indrelid = c.oid and i.indisvalid and i.indimmediate and a.attnum = any(i.indkey[0:i.indnkeyatts - 1])
            and (c.relreplident = 'd' and i.indisprimary or c.relreplident = 'i' and i.indisreplident)))
        having bool_and(a.attgenerated = ''))""";

  private static final String PARTS =
"""
with recursive publication as (select oid, puballtables from pg_publication where pubname = ?),
listed as (
  select prrelid from pg_publication_rel r where prpubid in (select oid from publication)
    and to_jsonb(r) ->> 'prqual' is null and to_jsonb(r) ->> 'prattrs' is null),
tree(oid, covered) as (
  select to_regclass(?)::oid, exists (select from publication where puballtables)
  union all
  select i.inhrelid, t.covered or (c.relkind = 'p' and t.oid in (table listed))
  from tree t join pg_inherits i on i.inhparent = t.oid join pg_class c on c.oid = t.oid)
select c.oid, format('%I.%I', n.nspname, c.relname), c.relkind = 'r' and c.relpersistence = 'p', c.relfilenode,
  pg_has_role(c.relowner, 'usage'), c.oid in (table listed), t.covered or c.oid in (table listed),
  coalesce(IDENTITY, '{}')
from tree t join pg_class c on c.oid = t.oid join pg_namespace n on n.oid = c.relnamespace
where c.relkind <> 'p' order by c.oid"""
          .replace("IDENTITY", IDENTITY);

  /**
   * Columns and parts come from one snapshot. A rewrite that committed between their queries would
   * show as two changes, each harmless to {@link #differsFrom}.
   */
  static FollowedTable read(FeedSession session, String name, String publication)
      throws SQLException {
    return session.inTransaction(
        statement -> {
          statement.execute("set transaction isolation level repeatable read");
          return query(session, name, publication);
        });
  }

  private static FollowedTable query(FeedSession session, String name, String publication)
      throws SQLException {
    return new FollowedTable(
        name,
        session.query(
            COLUMNS,
            row ->
                new Column(
                    row.getString(1),
                    row.getString(2),
                    row.getBoolean(3),
                    row.getBoolean(4),
                    row.getString(5),
                    row.getString(6)),
            name),
        session.query(
            PARTS,
            row ->
                new Part(
                    row.getLong(1),
                    row.getString(2),
                    row.getBoolean(3),
                    row.getLong(4),
                    row.getBoolean(5),
                    row.getBoolean(6),
                    row.getBoolean(7),
                    Set.of((String[]) row.getArray(8).getArray())),
            publication,
            name));
  }

  public List<Long> oids() {
    return ofParts(Part::oid);
  }

  /** These, or if there are none the primary key's. */
  public List<String> keyColumns(List<String> named) {
    return named.isEmpty()
        ? columns.stream().filter(Column::inPrimaryKey).map(Column::name).toList()
        : named;
  }

  public String typeOf(String column) {
    return columns.stream()
        .filter(each -> each.name().equals(column))
        .map(Column::type)
        .findAny()
        .orElse("");
  }

  /**
   * Whether what a query finds may have changed with no row's event. A rewrite that alters no
   * column, as VACUUM FULL does, changes nothing.
   */
  public boolean differsFrom(FollowedTable before) {
    return !oids().equals(before.oids())
        || !ofParts(Part::published).equals(before.ofParts(Part::published))
        || !ofColumns(Column::definition).equals(before.ofColumns(Column::definition))
        || (!ofParts(Part::file).equals(before.ofParts(Part::file))
            && !ofColumns(Column::version).equals(before.ofColumns(Column::version)));
  }

  private <T> List<T> ofParts(Function<Part, T> property) {
    return parts.stream().map(property).toList();
  }

  private List<String> ofColumns(Function<Column, String> property) {
    return columns.stream().map(property).toList();
  }

  /**
   * Why some changes would not give the keys made of these columns, with the remedy. Null stands
   * for a tag that needs no column.
   */
  public @Nullable String obstacle(@Nullable List<String> named) {
    if (columns.isEmpty()) {
      return "the database has no such table; write it as in SQL, such as public.product";
    }
    for (Part part : parts) {
      if (!part.logged()) {
        return part.name()
            + " is a view, or a foreign or unlogged table, and so has no changes to follow";
      }
    }
    List<String> needed = named == null ? List.of() : keyColumns(named);
    Map<String, String> types = columns.stream().collect(toMap(Column::name, Column::type));
    String unfit =
        named == null
            ? null
            : new TableShape(types, Set.copyOf(keyColumns(List.of())), types.keySet())
                .obstacle(named);
    if (unfit != null) {
      return unfit;
    }
    for (Column column : columns) {
      if (column.generated() && needed.contains(column.name())) {
        return "column "
            + column.name()
            + " is generated, and so is not in the feed; follow another column, or a tag";
      }
    }
    return parts.stream()
        .filter(part -> part.identity().isEmpty() || !part.identity().containsAll(needed))
        .findFirst()
        .map(
            part ->
                "updates and deletes do not give the old "
                    + (needed.isEmpty() ? "row" : String.join(", ", needed))
                    + (columns.stream().anyMatch(Column::generated)
                        ? "; as it has a generated column, follow it by a primary key, with the default replica identity"
                        : "; run ALTER TABLE " + part.name() + " REPLICA IDENTITY FULL;"))
        .orElse(null);
  }
}
