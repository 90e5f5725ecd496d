package dev.keepwarm.feed.postgres;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Table;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A namespace's publication. PostgreSQL refuses updates of a published table that has no replica
 * identity. So such a table is never added, each partition is added by itself, and a table is taken
 * out when it loses its identity or its last reader.
 *
 * <p>A reader holds a shared advisory lock for each table that it follows, which goes with its
 * connection.
 */
final class Publication {
  private static final int MAX_NAME = 63;
  private static final int CHANGED_AT_ONCE = 100;

  /** What could be published again, and that no other process has a lock for. */
  private static final String UNFOLLOWED =
"""
with recursive followed(oid) as (
  select objid from pg_locks
  where locktype = 'advisory' and classid = (hashtext(?) & 2147483647)::oid and objsubid = 2 and pid <> ?::int
    and database = (select oid from pg_database where datname = current_database())
  union select inhrelid from pg_inherits join followed on inhparent = followed.oid)
select c.oid::regclass::text
from pg_publication p join pg_publication_rel r on r.prpubid = p.oid join pg_class c on c.oid = r.prrelid
where p.pubname = ? and c.relkind = 'r' and pg_has_role(p.pubowner, 'usage') and pg_has_role(c.relowner, 'usage')
  and c.oid not in (select oid from followed)""";

  private static final String LACKS =
"""
select lack from pg_roles r, lateral (values
  (current_setting('server_version_num')::int < 140000, 'it needs PostgreSQL 14 or later'),
  (pg_is_in_recovery(), 'the database is a replica; give the feed the address of its primary (follow.origin, or keepwarm.feed.url)'),
  (current_setting('wal_level') <> 'logical', 'run ALTER SYSTEM SET wal_level = logical; and restart PostgreSQL.'),
  (not (rolreplication or rolsuper or exists (
      select from pg_roles m where m.rolname = 'rds_replication' and pg_has_role(m.oid, 'member'))),
    format('run ALTER ROLE %I REPLICATION;', rolname)),
  (current_setting('synchronous_standby_names') ~ '[*]',
    'the * in synchronous_standby_names would take the feed for a standby; list the standbys by name'),
  (exists (select from pg_publication where pubname = ?
      and (pubviaroot or not (pubinsert and pubupdate and pubdelete and pubtruncate))),
    format('run ALTER PUBLICATION %s SET (publish = ''insert, update, delete, truncate'', publish_via_partition_root = false);', ?::text))
) needs(lacking, lack) where rolname = session_user and lacking""";

  private final Session session;
  private final String name;

  Publication(Session session, String name) {
    this.session = session;
    this.name = name;
  }

  static String nameOf(Namespace namespace) {
    String name =
        "keepwarm_" + namespace.name().toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "_");
    return name.substring(0, Math.min(MAX_NAME, name.length()));
  }

  String name() {
    return name;
  }

  /** Why no table can be followed, with the remedy. */
  @Nullable String obstacle() throws SQLException {
    List<String> found = new ArrayList<>(session.query(LACKS, row -> row.getString(1), name, name));
    if (!exists() && !mayAlter()) {
      found.add("run CREATE PUBLICATION " + name + ";");
    }
    return found.isEmpty() ? null : String.join(" Also, ", found);
  }

  /** A slot can use only a publication that is older than itself. */
  void create() throws SQLException {
    if (exists()) {
      return;
    }
    // Without that option, making the identity of a table with such a column FULL fails its
    // updates.
    boolean hasOption =
        session.holds("select current_setting('server_version_num')::int >= 180000");
    try {
      alter(
          "CREATE PUBLICATION "
              + name
              + (hasOption ? " WITH (publish_generated_columns = stored)" : ""));
    } catch (SQLException e) {
      if (!exists()) {
        throw e;
      }
    }
  }

  void drop() throws SQLException {
    alter("DROP PUBLICATION IF EXISTS " + name);
  }

  boolean exists() throws SQLException {
    return session.holds("select true from pg_publication where pubname = ?", name);
  }

  private boolean mayAlter() throws SQLException {
    return session.holds(
        "select coalesce((select pg_has_role(pubowner, 'usage') from pg_publication where pubname = ?), has_database_privilege(current_database(), 'create'))",
        name);
  }

  /** SQL that marks these tables as followed, for as long as its session lasts. */
  String locking(Collection<Table> tables) {
    return "select pg_advisory_lock_shared(hashtext('%s') & 2147483647, id::oid::int) from unnest('{%s}'::bigint[]) id"
        .formatted(name, tables.stream().map(table -> "" + table.id()).collect(joining(",")));
  }

  /** Publishes what it may of the table, and reads its parts as they then are. */
  List<Parts.Part> publish(Table table, boolean patiently) throws SQLException {
    List<Parts.Part> before = partsOf(table);
    List<Parts.Part> amiss = amiss(before).stream().filter(Parts.Part::owned).toList();
    if (amiss.isEmpty() || !mayAlter()) {
      return before;
    }
    for (boolean adding : List.of(false, true)) {
      change(
          adding,
          amiss.stream().filter(part -> part.listed() != adding).map(Parts.Part::name).toList(),
          patiently);
    }
    return partsOf(table);
  }

  /**
   * Takes out the tables that nobody follows, other than this process of the server. Returns those
   * that it could not.
   */
  List<String> prune(int leaving, boolean patiently) throws SQLException {
    return change(
        false, session.query(UNFOLLOWED, row -> row.getString(1), name, leaving, name), patiently);
  }

  /**
   * Returns the tables that were locked, gone or already seen to. Its wait holds up no write. With
   * patience it outlasts an autovacuum, which gives way after {@code deadlock_timeout}.
   */
  private List<String> change(boolean adding, List<String> tables, boolean patiently)
      throws SQLException {
    if (tables.isEmpty()
        || (tables.size() <= CHANGED_AT_ONCE
            && attempt(adding, tables, patiently && tables.size() == 1))) {
      return List.of();
    }
    if (tables.size() == 1) {
      return tables;
    }
    int half = tables.size() / 2;
    List<String> left = new ArrayList<>(change(adding, tables.subList(0, half), patiently));
    // The reader's own thread leaves the rest for its next look.
    left.addAll(
        patiently || left.isEmpty()
            ? change(adding, tables.subList(half, tables.size()), patiently)
            : tables.subList(half, tables.size()));
    return left;
  }

  private boolean attempt(boolean adding, List<String> tables, boolean patiently)
      throws SQLException {
    try {
      alter(
          (patiently ? "select set_config('lock_timeout', '2s', true);  " : "")
              + changing(adding, tables));
      return true;
    } catch (SQLException e) {
      if (!String.valueOf(e.getSQLState()).matches("55P03|42...|23505|XX000")) {
        throw e;
      }
      return false;
    }
  }

  private String changing(boolean adding, List<String> tables) {
    return "ALTER PUBLICATION "
        + name
        + (adding ? " ADD" : " DROP")
        + " TABLE ONLY "
        + String.join(", ONLY ", tables);
  }

  private void alter(String sql) throws SQLException {
    session.run(sql, row -> true);
  }

  List<Parts.Part> partsOf(Table table) throws SQLException {
    return Parts.of(session, table.id(), name).stream()
        .filter(part -> !part.partitioned())
        .toList();
  }

  private static List<Parts.Part> amiss(List<Parts.Part> parts) {
    return parts.stream()
        .filter(
            part ->
                part.identity().isEmpty() ? part.listed() : part.logged() && part.entry() == null)
        .toList();
  }

  /** Why some changes of these parts are not published, with the remedy. */
  @Nullable String obstacle(Table table, List<Parts.Part> parts, boolean countingOwned) {
    for (Parts.Part part : parts) {
      if (part.identity().isEmpty()) {
        return part.name()
            + " has no replica identity that is safe to publish; "
            + (table.columns().stream().anyMatch(Column::generated)
                ? "as it has a generated column, give it a primary key of other columns, and REPLICA IDENTITY DEFAULT"
                : "give it a primary key, or run ALTER TABLE "
                    + part.name()
                    + " REPLICA IDENTITY FULL;");
      }
    }
    List<String> missing =
        amiss(parts).stream()
            .filter(part -> countingOwned || !part.owned())
            .map(Parts.Part::name)
            .limit(10)
            .toList();
    return missing.isEmpty()
        ? null
        : "the table is not published; run " + changing(true, missing) + ";";
  }

  /** The same, but for what a reader would see to by itself. It alters nothing. */
  @Nullable String obstacle(Table table) throws SQLException {
    return obstacle(table, partsOf(table), !mayAlter());
  }

  /** Whether a reader could take the table out again. */
  boolean mayUnpublish(Table table) throws SQLException {
    return mayAlter()
        && partsOf(table).stream()
            .allMatch(part -> part.owned() && (part.listed() || part.entry() == null));
  }
}
