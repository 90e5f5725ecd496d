package dev.keepwarm.feed.reads;

import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.feed.postgres.PostgresDialect;
import java.lang.reflect.Type;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A shop's tables, all with the default replica identity. */
public class FakeCatalogue implements ChangeLog.Definitions {
  public static final Table PRODUCT = table(1, "product", "id", "id", "slug", "brand_id", "weight");
  public static final Table BRAND = table(2, "brand", "id", "id", "name");
  public static final Table LABEL = table(3, "label", "id locale", "id", "locale", "name");

  public final Map<String, Relation> relations =
      new HashMap<>(Map.of("product", PRODUCT, "brand", BRAND, "label", LABEL));
  public ChangeLog.Version version = new ChangeLog.Version("", "", "");

  private static Table table(long id, String name, String key, String... columns) {
    Set<String> keys = Set.of(key.split(" ", -1));
    return new Table(
        id,
        name,
        Stream.of(columns)
            .map(
                column ->
                    new Column(
                        column,
                        "",
                        column.endsWith("id") ? "int8" : "text",
                        column.equals("weight")
                            ? null
                            : column.endsWith("id") ? Equality.NUMBER : Equality.TEXT,
                        keys.contains(column),
                        false,
                        true))
            .toList(),
        keys,
        List.of(id),
        null);
  }

  /** Each question mark is the key. */
  public static List<Query> query(String sql) {
    return List.of(
        new Query(
            sql,
            sql.chars()
                .filter(c -> c == '?')
                .mapToObj(c -> new Query.Parameter("key", true))
                .toList()));
  }

  @Override
  public ChangeLog.Version version() {
    return version;
  }

  @Override
  public Dialect dialect() {
    return PostgresDialect.INSTANCE;
  }

  @Override
  public Relation relation(String name) throws SQLException {
    return relations.getOrDefault(name, new Relation.Opaque("no such table"));
  }

  @Override
  public Type type(String name) {
    return new Type(
        name.equals("bigint")
            ? Equality.NUMBER
            : name.matches("text|varchar.*") ? Equality.TEXT : null,
        !name.contains("("));
  }

  @Override
  public boolean isSteady(String function) {
    return function.matches("count|max|rank|lower|unnest");
  }

  @Override
  public void collates(String name) {}

  @Override
  public String readable(String sql) {
    return sql;
  }

  @Override
  public List<Relation> plannedBeside(Query query, Collection<Table> known) {
    return List.of();
  }
}
