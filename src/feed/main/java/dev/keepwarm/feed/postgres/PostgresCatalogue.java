package dev.keepwarm.feed.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.feed.reads.Dialect;
import dev.keepwarm.feed.reads.NotUnderstoodException;
import dev.keepwarm.feed.reads.Query;
import dev.keepwarm.feed.reads.Relation;
import dev.keepwarm.feed.reads.Table;
import java.lang.reflect.Type;
import java.sql.SQLException;
import java.sql.SQLSyntaxErrorException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.NativeQuery;
import org.postgresql.core.Parser;

/** One cache's questions to PostgreSQL's catalogue. */
final class PostgresCatalogue implements ChangeLog.Definitions {
  /** Escaped quotes, dollar quotes, nested comments and Unicode escapes. */
  private static final Pattern OTHERWISE_READ =
      Pattern.compile("\\\\'|\\$\\w*\\$|/\\*(?:[^*/]++|\\*(?!/)|/(?!\\*))*+/\\*|(?i:u&['\"])");

  private static final String ROOTS =
"""
select distinct coalesce(pg_partition_root(c.oid), c.oid)::regclass::text
from unnest(?::text[], ?::text[]) planned(schema, name)
  join pg_class c on c.oid = to_regclass(format('%I.%I', schema, name))
where c.oid not in (select unnest(?::oid[]))""";

  private final Answers answers;
  private final Set<ChangeLog.Version> versions = new LinkedHashSet<>();

  PostgresCatalogue(Answers answers) {
    this.answers = answers;
  }

  private <T> T noted(Answers.Answer<T> answer) {
    versions.add(answer.version());
    return answer.value();
  }

  @Override
  public ChangeLog.Version version() {
    return ChangeLog.Version.ofAll(versions);
  }

  @Override
  public Dialect dialect() {
    return PostgresDialect.INSTANCE;
  }

  @Override
  public Relation relation(String name) throws SQLException {
    return noted(answers.relation(name));
  }

  @Override
  public @Nullable Type type(String name) throws SQLException {
    return noted(answers.type(name)).orElse(null);
  }

  @Override
  public boolean isSteady(String function) throws SQLException {
    return noted(answers.isSteady(function));
  }

  @Override
  public void collates(String name) throws SQLException {
    noted(answers.collation(name));
  }

  @Override
  public String readable(String sql) throws SQLException {
    if (OTHERWISE_READ.matcher(sql).find()) {
      throw new NotUnderstoodException("an escaped or dollar-quoted text, or a nested comment");
    }
    for (String name : answers.usersOperators()) {
      if (sql.contains(name)) {
        throw new NotUnderstoodException(
            name.isEmpty()
                ? "values that a user's own cast could convert"
                : "a user's own operator " + name);
      }
    }
    return sql;
  }

  @Override
  public List<Relation> plannedBeside(Query query, Collection<Table> known) throws SQLException {
    List<JsonNode> scans = plan(query).findParents("Relation Name");
    List<Relation> others = new ArrayList<>();
    for (String name :
        answers.session.query(
            ROOTS,
            row -> row.getString(1),
            scans.stream().map(scan -> scan.path("Schema").asText()).toList(),
            scans.stream().map(scan -> scan.path("Relation Name").asText()).toList(),
            known.stream().flatMap(table -> table.parts().stream()).toList())) {
      others.add(relation(name));
    }
    return others;
  }

  /** One that holds for every key, so that no table is left out for a particular one. */
  private JsonNode plan(Query query) throws SQLException {
    List<NativeQuery> parsed = Parser.parseJdbcSql(query.sql(), true, true, true, false, false);
    if (parsed.size() != 1) {
      throw new SQLSyntaxErrorException("it is not one statement");
    }
    String name = "keepwarm_" + Text.stamp(UUID.randomUUID());
    try {
      List<String> plans =
          answers.session.run(
              "do $$ begin set local plan_cache_mode = force_generic_plan; set local enable_partition_pruning = off; end $$; prepare %1$s%2$s as %3$s\n; explain (verbose, costs off, format json) execute %1$s%4$s; deallocate %1$s"
                  .formatted(
                      name,
                      list(query, each -> each.typed() ? "varchar" : "unknown"),
                      parsed.get(0).nativeSql,
                      list(query, each -> "null")),
              row -> row.getString(1));
      return requireNonNull(Json.readOrNull(plans.get(0).getBytes(UTF_8), JsonNode.class));
    } catch (SQLException e) {
      // These classes are the statement's fault, and the others the moment's.
      throw String.valueOf(e.getSQLState()).matches("(42|22|23|0A|3F)...")
          ? new SQLSyntaxErrorException(Text.of(e))
          : e;
    }
  }

  private static String list(Query query, Function<Query.Parameter, String> item) {
    return query.parameters().isEmpty()
        ? ""
        : query.parameters().stream().map(item).collect(joining(", ", "(", ")"));
  }
}
