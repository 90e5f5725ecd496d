package dev.keepwarm.feed.postgres;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.feed.Connector;
import java.sql.SQLException;
import java.util.Map;
import java.util.TreeMap;

/** The publications that one namespace's workers and applications have made in a database. */
public final class Publications {
  private Publications() {}

  /** By name, whether a feed is reading it. */
  public static Map<String, Boolean> of(Connector connector, Namespace namespace)
      throws SQLException {
    Map<String, Boolean> found = new TreeMap<>();
    try (Session session = new Session(connector)) {
      session
          .query(
              """
          select pubname, exists (select from pg_locks where locktype = 'advisory' and classid = (hashtext(pubname) & 2147483647)::oid and objsubid = 2
            and database = (select oid from pg_database where datname = current_database()))
          from pg_publication where pubname = ? or pubname ~ ?""",
              row -> Map.entry(row.getString(1), row.getBoolean(2)),
              Publication.nameOf(namespace),
              "^" + Publication.nameOf(ofApplication(namespace, "")) + "[0-9a-f]{12}$")
          .forEach(each -> found.put(each.getKey(), each.getValue()));
    }
    return found;
  }

  /** What stands for the namespace in the name of one application's own. */
  public static Namespace ofApplication(Namespace namespace, String digest) {
    return new Namespace(
        namespace.name().substring(0, Math.min(40, namespace.name().length())) + "." + digest);
  }

  public static void drop(Connector connector, String name) throws SQLException {
    try (Session session = new Session(connector)) {
      new Publication(session, name).drop();
    }
  }
}
