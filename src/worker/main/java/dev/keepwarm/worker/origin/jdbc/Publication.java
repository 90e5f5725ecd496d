package dev.keepwarm.worker.origin.jdbc;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.model.Namespace;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A namespace's publication. PostgreSQL refuses updates of a published table that has no replica
 * identity. So such a table is never added, and is taken out, and each partition is added by
 * itself.
 */
public final class Publication {
  private final FeedSession session;
  private final String name;

  public Publication(FeedSession session, Namespace namespace) {
    this.session = session;
    name =
        StringUtils.truncate(
            "keepwarm_" + namespace.name().toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "_"),
            63);
  }

  public String name() {
    return name;
  }

  /** Why no table can be followed, with the remedy. */
  public @Nullable String obstacle() throws SQLException {
    List<String> found = new ArrayList<>(session.obstacles());
    if (!exists() && !mayAlter()) {
      found.add("run " + creation() + ";");
    }
    if (session.holds(
        "select not (pubinsert and pubupdate and pubdelete and pubtruncate) or pubviaroot from pg_publication where pubname = ?",
        name)) {
      found.add(
          "run ALTER PUBLICATION "
              + name
              + " SET (publish = 'insert, update, delete, truncate', publish_via_partition_root = false);");
    }
    return found.isEmpty() ? null : String.join(" Also, ", found);
  }

  /** A slot can use only a publication that is older than itself. */
  public void create() throws SQLException {
    if (!exists()) {
      try {
        session.alter(creation());
      } catch (SQLException e) {
        if (!exists()) {
          throw e;
        }
      }
    }
  }

  private String creation() {
    return "CREATE PUBLICATION " + name;
  }

  private boolean exists() throws SQLException {
    return session.holds("select true from pg_publication where pubname = ?", name);
  }

  private boolean mayAlter() throws SQLException {
    return session.holds(
        "select coalesce((select pg_has_role(pubowner, 'usage') from pg_publication where pubname = ?), has_database_privilege(current_database(), 'create'))",
        name);
  }

  public FollowedTable read(String table) throws SQLException {
    return FollowedTable.read(session, table, name);
  }

  /** Publishes what it may of the table, and reads it as it then is. */
  public FollowedTable publish(String table) throws SQLException {
    FollowedTable before = read(table);
    return mend(before, amiss(before));
  }

  private FollowedTable mend(FollowedTable before, List<FollowedTable.Part> amiss)
      throws SQLException {
    if (amiss.isEmpty() || !mayAlter()) {
      return before;
    }
    for (FollowedTable.Part part : amiss) {
      try {
        if (part.owned()) {
          session.alter(mending(part));
        }
      } catch (SQLException e) {
        // The table is locked, gone or already added. It is looked at again in a second.
        if (!String.valueOf(e.getSQLState()).matches("55P03|42...|23505")) {
          throw e;
        }
        break;
      }
    }
    return read(before.name());
  }

  /** Takes out each table that has lost its identity, also one that is no longer followed. */
  public void prune() throws SQLException {
    for (String table :
        session.query(
"""
select c.oid::regclass::text from pg_publication p join pg_publication_rel r on r.prpubid = p.oid join pg_class c on c.oid = r.prrelid
where p.pubname = ? and c.relkind = 'r' and %s is null"""
                .formatted(FollowedTable.IDENTITY),
            row -> row.getString(1),
            name)) {
      FollowedTable read = read(table);
      var unused = mend(read, amiss(read).stream().filter(FollowedTable.Part::listed).toList());
    }
  }

  private static List<FollowedTable.Part> amiss(FollowedTable table) {
    return table.parts().stream()
        .filter(
            part -> part.identity().isEmpty() ? part.listed() : part.logged() && !part.published())
        .toList();
  }

  private String mending(FollowedTable.Part part) {
    return "ALTER PUBLICATION "
        + name
        + (part.identity().isEmpty() ? " DROP" : " ADD")
        + " TABLE ONLY "
        + part.name();
  }

  /** The SQL that the table still needs; null if it needs none. */
  public @Nullable String lacking(FollowedTable table) {
    return amiss(table).isEmpty()
        ? null
        : "the publication does not fit the table; run "
            + amiss(table).stream()
                .limit(10)
                .map(part -> mending(part) + ";")
                .collect(joining(" "));
  }

  public boolean canMend(FollowedTable table) throws SQLException {
    return mayAlter() && amiss(table).stream().allMatch(FollowedTable.Part::owned);
  }
}
