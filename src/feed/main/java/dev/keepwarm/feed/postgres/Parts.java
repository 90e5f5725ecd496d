package dev.keepwarm.feed.postgres;

import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads the tables that hold a table's rows. It takes no lock on them. */
final class Parts {
  /**
   * A table, unless it is partitioned, or one of its partitions or children.
   *
   * @param name quoted for SQL
   * @param logged whether its changes are in the log at all
   * @param identity the columns whose old values are logged; none if PostgreSQL would refuse its
   *     updates once it is published, or would after an upgrade
   * @param attachment changes if it is detached and attached again
   * @param listed whether the publication names it
   * @param entry the publication's entry that includes it in any way; null if none does
   */
  record Part(
      long oid,
      String name,
      boolean partitioned,
      boolean logged,
      long file,
      boolean owned,
      Set<String> identity,
      String attachment,
      boolean listed,
      @Nullable String entry) {}

  /** A deferrable key is no identity. From version 18, nor is one with a generated column. */
  private static final String QUERY =
"""
with recursive publication as (select oid, xmin, puballtables from pg_publication where pubname = ?),
listed as (
  select prrelid, concat(p.xmin, ' ', r.oid) as entry from pg_publication_rel r join publication p on p.oid = prpubid
  where to_jsonb(r) ->> 'prqual' is null and to_jsonb(r) ->> 'prattrs' is null),
tree(oid, attachment, covered) as (
  select ?::oid, '', (select xmin::text from publication where puballtables)
  union
  select i.inhrelid, i.xmin::text, coalesce(t.covered, case when c.relkind = 'p' then l.entry end)
  from tree t join pg_inherits i on i.inhparent = t.oid join pg_class c on c.oid = t.oid left join listed l on l.prrelid = t.oid)
select c.oid, format('%I.%I', n.nspname, c.relname), c.relkind = 'p', c.relkind = 'r' and c.relpersistence = 'p',
  c.relfilenode, pg_has_role(c.relowner, 'usage'),
  coalesce((select array_agg(a.attname::text) from pg_attribute a
    where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped and (c.relreplident = 'f' or a.attnum = any((
      select i.indkey[0:i.indnkeyatts - 1] from pg_index i where i.indrelid = c.oid and i.indisvalid and i.indimmediate
        and (c.relreplident = 'd' and i.indisprimary or c.relreplident = 'i' and i.indisreplident))::int2[]))
    having bool_and(a.attgenerated = '')), '{}'),
  t.attachment, l.entry is not null, coalesce(t.covered, l.entry)
from tree t join pg_class c on c.oid = t.oid join pg_namespace n on n.oid = c.relnamespace left join listed l on l.prrelid = c.oid
order by c.oid""";

  private Parts() {}

  /** With the partitioned tables among them, which hold no rows. */
  static List<Part> of(Session session, long table, String publication) throws SQLException {
    return session.query(
        QUERY,
        row ->
            new Part(
                row.getLong(1),
                row.getString(2),
                row.getBoolean(3),
                row.getBoolean(4),
                row.getLong(5),
                row.getBoolean(6),
                Set.of((String[]) row.getArray(7).getArray()),
                row.getString(8),
                row.getBoolean(9),
                row.getString(10)),
        publication,
        table);
  }
}
