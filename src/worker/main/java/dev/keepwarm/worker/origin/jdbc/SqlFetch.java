package dev.keepwarm.worker.origin.jdbc;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.worker.config.Fetch;
import dev.keepwarm.worker.config.YamlNode;
import dev.keepwarm.worker.origin.LabelNames;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A cache's queries, at least one of which is set. */
record SqlFetch(
    @Nullable NamedSql query, @Nullable NamedSql batchQuery, Shape result, LabelNames labels)
    implements Fetch {
  enum Shape {
    ROW,
    ROWS,
    COLUMN
  }

  static SqlFetch read(YamlNode cache, KeyRules keys, SqlDialect dialect) {
    NamedSql query =
        cache.get("query").asOrNull(sql -> new NamedSql(sql, dialect, keys.parameterNames()));
    NamedSql batchQuery = cache.get("batchQuery").asOrNull(sql -> batchQuery(sql, dialect, keys));
    if (!cache.get("query").isSet() && !cache.get("batchQuery").isSet()) {
      throw cache.get("query").mistake("is required with a jdbc origin");
    }
    return new SqlFetch(
        query, batchQuery, cache.get("result").choice(Shape.ROW), LabelNames.read(cache, "column"));
  }

  private static NamedSql batchQuery(String sql, SqlDialect dialect, KeyRules keys) {
    NamedSql query = new NamedSql(sql, dialect, List.of(NamedSql.KEYS));
    if (query.names().isEmpty()) {
      throw new IllegalArgumentException(
          "expected the batch's keys in it, as in: where id in (:keys)");
    }
    String columns = keys.partNames().stream().map(part -> "_" + part).collect(joining(", "));
    if (!keys.partNames().stream()
        .allMatch(
            part -> sql.toLowerCase(Locale.ROOT).contains("_" + part.toLowerCase(Locale.ROOT)))) {
      throw new IllegalArgumentException(
          "must say which key each row is for, by also selecting "
              + columns
              + ", as in: select id as _"
              + keys.partNames().get(0)
              + ", ...");
    }
    return query;
  }

  /** A {@code versionQuery}, as a query whose value is a list of each key's rows. */
  static SqlFetch ofVersions(YamlNode query, KeyRules keys, SqlDialect dialect) {
    return new SqlFetch(
        null,
        query.as(sql -> batchQuery(sql, dialect, keys)),
        Shape.ROWS,
        new LabelNames(null, null));
  }

  List<NamedSql> loads() {
    return Stream.of(query, batchQuery).filter(Objects::nonNull).toList();
  }

  @Override
  public String queries() {
    return loads().stream()
        .map(sql -> sql.render(index -> ":" + sql.names().get(index)))
        .collect(joining(";"));
  }

  @Override
  public boolean isBatch() {
    return batchQuery != null;
  }

  @Override
  public boolean mayReadTheCache() {
    return false;
  }
}
