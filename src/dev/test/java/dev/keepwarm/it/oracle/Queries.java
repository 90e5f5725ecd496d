package dev.keepwarm.it.oracle;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Draws caches over a schema, and keeps those that the database accepts and has rows for. */
final class Queries {
  private static final int KEYS = 36;
  private static final int MOST_ROWS = 2_500;

  private Queries() {}

  static List<Query> generate(Schema schema, Database db, Dice dice, int count) {
    List<Query> queries = new ArrayList<>();
    for (int tries = 0; queries.size() < count; tries++) {
      if (tries > 100 + (dice.isMySql() ? 5 : 3) * count) {
        throw new IllegalStateException("Most of the generated queries are of no use");
      }
      Query query = draw("q" + queries.size(), schema, dice.fork());
      if (isUseful(query, db)) {
        queries.add(query);
      }
    }
    return queries;
  }

  private static boolean isUseful(Query query, Database db) {
    try {
      int rows = db.answers(query).stream().mapToInt(List::size).sum();
      return rows > 0 && rows <= MOST_ROWS;
    } catch (SQLException e) {
      // Such as two types with no operator, or a full join on a condition that cannot be hashed.
      if (db.refuses(e) || e.getSQLState().matches("42(883|804|846|704|P2[12])|0A000|22P02")) {
        return false;
      }
      throw new IllegalStateException(query.sql(), e);
    }
  }

  private static Query draw(String name, Schema schema, Dice dice) {
    Scope scope = new Scope(schema, dice);
    Source anchor = scope.any();
    List<Column> columns = keyColumns(anchor, dice);
    List<KeyPart> parts = new ArrayList<>();
    for (Column column : columns) {
      String part = columns.size() == 1 ? "key" : parts.isEmpty() ? "id" : "part";
      parts.add(new KeyPart(part, column.kind()));
    }
    Shapes.Statement statement = new Shapes(scope, dice, anchor, columns, parts).draw();
    return new Query(
        name,
        statement.shape(),
        dice.dialect.of(statement.sql()),
        statement.batch() == null
            ? null
            : new Query.Batch(dice.dialect.of(statement.batch()), dice.chance(70)),
        statement.isList(),
        keys(parts, dice),
        scope.tables,
        scope.hidden);
  }

  private static List<Column> keyColumns(Source anchor, Dice dice) {
    Table table = anchor.relation().table();
    if (table != null && table.trait() == Table.Trait.TOASTED && dice.chance(40)) {
      Column body = anchor.relation().of(Kind.Family.TOASTED).get(0);
      // With a second column, a row can arrive by a change that leaves the first out of the log.
      return dice.chance(50) ? List.of(body) : List.of(body, Column.N);
    } else if (table != null && dice.chance(50)) {
      return table.key();
    }
    Column first = new Conditions(dice).column(anchor);
    Column second = dice.pick(anchor.columns());
    return dice.chance(8) && !second.equals(first) && second.kind() != Kind.TOASTED
        ? List.of(first, second)
        : List.of(first);
  }

  private static Query.Keys keys(List<KeyPart> parts, Dice dice) {
    Kind first = parts.get(0).kind();
    boolean patterned = parts.size() == 1 && dice.chance(12);
    Set<List<String>> keys = new LinkedHashSet<>();
    for (int i = 0; i < 2 * KEYS && keys.size() < KEYS; i++) {
      int index = i % first.pool();
      if (patterned) {
        keys.add(List.of(first.odd(index).get(0)));
      } else if (parts.size() == 1) {
        keys.add(List.of(i < first.pool() ? first.plain(i) : spelled(first, first.pool(), dice)));
      } else {
        keys.add(
            List.of(spelled(first, first.pool(), dice), spelled(parts.get(1).kind(), 4, dice)));
      }
    }
    return new Query.Keys(
        parts.stream().map(KeyPart::name).toList(),
        List.copyOf(keys),
        patterned ? first.oddPattern() : null);
  }

  private static String spelled(Kind kind, int bound, Dice dice) {
    int index = dice.skewed(Math.min(bound, kind.pool()));
    return dice.chance(35) ? dice.pick(kind.odd(index)) : kind.plain(index);
  }
}
