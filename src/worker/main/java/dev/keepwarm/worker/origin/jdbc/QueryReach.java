package dev.keepwarm.worker.origin.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.worker.config.CacheConfig;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Whether a cache's queries depend on nothing but the rows of its followed tables, going by
 * PostgreSQL's plans for them.
 */
public final class QueryReach {
  private static final Pattern FOREIGN = Pattern.compile("\"Node Type\": \"(Foreign|Custom) Scan");
  private static final Pattern CALL = Pattern.compile("(\\w+)\\\\?\"?\\(");
  private static final Pattern CLOCK =
      Pattern.compile("(?i)\\b(CURRENT_(DATE|TIME|TIMESTAMP)|LOCALTIME(STAMP)?)\\b");

  /** The planner turns these into constants. */
  private static final Pattern CLOCK_TEXT =
      Pattern.compile("(?i)'\\s*(now|today|tomorrow|yesterday)\\s*'");

  /**
   * A function in C that calls itself stable mostly depends on a setting, as {@code to_char} does.
   * One in another language may read a table.
   */
  private static final String UNSTEADY =
"""
select p.proname from pg_proc p join pg_language l on l.oid = p.prolang
where p.proname = any(string_to_array(?, ' ')) and (p.provolatile = 'v' or p.provolatile = 's' and (
  p.oid >= 16384 and l.lanname <> 'c'
  or p.proname ~ '^(now|age|pg_.*|current_.*|txid_.*|has_.*|.*_timestamp|.*_to_xml.*)$' and p.proname <> 'to_timestamp'))
order by 1 limit 1""";

  private static final String DEFINITIONS =
"""
select md5(concat(
  (select string_agg(xmin::text, ',' order by oid) from pg_rewrite where oid >= 16384),
  (select string_agg(xmin::text, ',' order by oid) from pg_proc where oid >= 16384),
  (select string_agg(xmin::text, ',' order by oid) from pg_policy)))""";

  private QueryReach() {}

  /**
   * Changes with any view, function or policy, each of which can change a result with no row's
   * event.
   */
  public static String definitions(FeedSession session) throws SQLException {
    return session.query(DEFINITIONS, row -> row.getString(1)).get(0);
  }

  /** The same on a primary and on its physical replicas, and nowhere else. */
  private static List<String> identity(FeedSession session) throws SQLException {
    return session.query(
        "select system_identifier || ' ' || current_database() from pg_control_system()",
        row -> row.getString(1));
  }

  /**
   * Why the feed of one session's database cannot prove the values that are loaded from the
   * other's; null if it can.
   */
  public static @Nullable String obstacle(
      FeedSession feed, FeedSession loads, CacheConfig cache, Collection<FollowedTable> followed)
      throws SQLException {
    if (!feed.equals(loads) && !identity(feed).equals(identity(loads))) {
      return "its origin is neither the followed database nor a physical replica of it";
    }

    for (NamedSql query : ((SqlFetch) cache.fetch()).loads()) {
      if (!query.isPlainSelect()) {
        return "its query is not a plain select";
      }
      String json = plan(loads, query, cache.keys().partNames().size());
      JsonNode plan = requireNonNull(Json.readOrNull(json.getBytes(UTF_8), JsonNode.class));
      KeyedColumns keyed = new KeyedColumns(plan);
      String unkeyed = null;
      for (JsonNode scan : plan.findParents("Relation Name")) {
        String table =
            loads
                .query(
                    "select format('%I.%I', ?::text, ?::text)",
                    row -> row.getString(1),
                    scan.path("Schema").asText(),
                    scan.path("Relation Name").asText())
                .get(0);
        List<FollowedTable> sources =
            followed.stream()
                .filter(each -> each.parts().stream().anyMatch(part -> part.name().equals(table)))
                .toList();
        if (sources.isEmpty()) {
          return "its query reads " + table + ", which it does not follow; add that to follow";
        }
        List<String> columns = keyed.of(scan.path("Alias").asText());
        if (sources.stream().noneMatch(source -> givesKeys(cache, source, columns))) {
          unkeyed =
              "its query does not find the rows of "
                  + table
                  + " by the columns that follow takes for the key, so a change would miss its key; "
                  + (columns.isEmpty()
                      ? "give a versionQuery"
                      : "name "
                          + String.join(" and ", columns)
                          + " in that table's follow.columns");
        }
      }
      if (FOREIGN.matcher(json).find()) {
        return "its query reads through another server or an extension";
      }
      // A plan leaves some expressions out.
      String code =
          json
              + SqlDialect.POSTGRESQL
                  .inert
                  .matcher(query.render(index -> ""))
                  .replaceAll(" ")
                  .toLowerCase(Locale.ROOT);
      if (CLOCK.matcher(code).find() || CLOCK_TEXT.matcher(query.render(index -> "")).find()) {
        return "its query reads the clock";
      }
      List<String> functions =
          loads.query(
              UNSTEADY,
              row -> row.getString(1),
              CALL.matcher(code)
                  .results()
                  .map(call -> call.group(1))
                  .distinct()
                  .collect(joining(" ")));
      if (!functions.isEmpty()) {
        return "its query calls "
            + functions.get(0)
            + "(), which may read the clock or another table";
      }
      if (unkeyed != null) {
        return unkeyed;
      }
    }
    return null;
  }

  private static boolean givesKeys(CacheConfig cache, FollowedTable table, List<String> keyed) {
    return cache.keys().template() == null
        && cache.keys().pattern() == null
        && cache.followedTables().stream()
            .filter(follow -> follow.source().equals(table.name()) && follow.tag() == null)
            .map(follow -> table.keyColumns(follow.columns()))
            .anyMatch(
                columns ->
                    columns.size() == 1
                        && keyed.containsAll(columns)
                        && table.typeOf(columns.get(0)).matches("int[248]|uuid|text|varchar"));
  }

  /** One that holds for every key, so that no table is left out for a particular one. */
  private static String plan(FeedSession session, NamedSql query, int parts) throws SQLException {
    AtomicInteger count = new AtomicInteger();
    Supplier<String> next = () -> "$" + count.incrementAndGet();
    String sql =
        query.render(
            index ->
                !query.names().get(index).equals(NamedSql.KEYS)
                    ? "(" + next.get() + "::varchar)"
                    : !query.isInList(index)
                        ? "(" + next.get() + "::varchar[])"
                        : Stream.generate(next).limit(parts).collect(joining(",", "(", ")")));
    return session.inTransaction(
        statement -> {
          statement.execute(
              "set local plan_cache_mode = force_generic_plan; set local enable_partition_pruning = off");
          String name = "keepwarm_" + Text.stamp(UUID.randomUUID());
          statement.execute("prepare " + name + " as " + sql.replace("??", "?"));
          ResultSet plan =
              statement.executeQuery(
                  "explain (verbose, costs off, format json) execute "
                      + name
                      + (count.get() == 0
                          ? ""
                          : "("
                              + String.join(",", Collections.nCopies(count.get(), "null"))
                              + ")"));
          plan.next();
          String json = plan.getString(1);
          statement.execute("deallocate " + name);
          return json;
        });
  }
}
