package dev.keepwarm.feed.postgres;

import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The catalogue's rows that some answers rest on. One cheap query shows whether any has been
 * touched, and only then are they read again.
 */
final class Watchlist {
  private static final String DIGEST =
"""
with watched as (select ?::oid[] as relations, ?::oid[] as parts, ?::oid[] as types, ?::name[] as names)
select sum(hashtext(concat(tableoid, ctid, xmin))) from watched w, lateral (
  select tableoid, ctid, xmin from pg_class where oid = any(w.relations || w.parts) or relname = any(w.names)
  union all select tableoid, ctid, xmin from pg_attribute where attrelid = any(w.relations)
  union all select tableoid, ctid, xmin from pg_rewrite where ev_class = any(w.relations)
  union all select tableoid, ctid, xmin from pg_inherits where inhparent = any(w.parts)
  union all select tableoid, ctid, xmin from pg_index where indrelid = any(w.parts)
  union all select tableoid, ctid, xmin from pg_type where oid = any(w.types) or typname = any(w.names)
  union all select tableoid, ctid, xmin from pg_enum where enumtypid = any(w.types)
  union all select tableoid, ctid, xmin from pg_proc where proname = any(w.names)
  union all select tableoid, ctid, xmin from pg_operator where oid >= 16384
  union all select tableoid, ctid, xmin from pg_cast where oid >= 16384
  union all select tableoid, ctid, xmin from pg_collation where oid >= 16384
  union all select tableoid, ctid, xmin from pg_namespace where nspname = any(current_schemas(false) || w.names)
  union all select tableoid, ctid, xmin from pg_publication
  union all select tableoid, ctid, xmin from pg_publication_rel where prrelid = any(w.parts)
) touched""";

  private static final Pattern IDENTIFIER = Pattern.compile("\"(?:[^\"]|\"\")++\"|[^\\s.\"(\\[]++");

  /** Those whose columns matter. */
  final Set<Long> relations = new HashSet<>();

  /** Tables, and their partitions at every level. */
  final Set<Long> parts = new HashSet<>();

  final Set<Long> types = new HashSet<>();

  /** A new object of such a name could take an old one's place. */
  private final Set<String> names = new HashSet<>();

  /** The names in a qualified one. */
  static List<String> namesIn(String written) {
    return IDENTIFIER
        .matcher(written)
        .results()
        .map(part -> PostgresDialect.INSTANCE.nameOf(part.group()))
        .toList();
  }

  void addName(String written) {
    names.addAll(namesIn(written));
  }

  boolean isLike(Watchlist other) {
    return List.of(relations, parts, types, names)
        .equals(List.of(other.relations, other.parts, other.types, other.names));
  }

  String digest(Session session) throws SQLException {
    return session.text(DIGEST, relations, parts, types, names);
  }
}
