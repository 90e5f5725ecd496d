package dev.keepwarm.it.oracle;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.it.oracle.Table.Trait;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Chooses the relations of one statement and what it shows of them, and notes what it reads. */
final class Scope {
  final Set<String> tables = new TreeSet<>();
  boolean hidden;

  private final Schema schema;
  private final Dice dice;
  private final Conditions conditions;
  private int aliases;

  Scope(Schema schema, Dice dice) {
    this.schema = schema;
    this.dice = dice;
    conditions = new Conditions(dice);
  }

  Source use(Relation relation) {
    tables.addAll(relation.tables());
    hidden |= relation.hidden();
    return new Source(
        relation, dice.chance(5) ? "\"A " + ++aliases + "\"" : "a" + ++aliases, dice.dialect);
  }

  /** A table, of those that fit if there are any. The crowd is slow, so it comes at most once. */
  Source table(Predicate<Relation> fits) {
    boolean crowd = dice.chance(50) && !tables.contains(schema.with(Trait.CROWD).name());
    List<Relation> all =
        schema.tables.stream()
            .filter(table -> crowd || table.trait() != Trait.CROWD)
            .map(Table::relation)
            .toList();
    List<Relation> fitting = all.stream().filter(fits).toList();
    return use(dice.pick(fitting.isEmpty() ? all : fitting));
  }

  /** Mostly a table, or else a view, a derived table or a partition. */
  Source any(Predicate<Relation> fits) {
    int roll = dice.below(100);
    List<Relation> views = schema.views.keySet().stream().filter(fits).toList();
    Table partitioned = schema.with(Trait.PARTITIONED);
    if (roll < 10 && !views.isEmpty()) {
      return use(dice.pick(views));
    } else if (roll < 20) {
      Relation derived = derivedFrom(table(fits));
      return use(derived.named("(" + derived.sql() + ")"));
    } else if (roll < 22 && !dice.isMySql() && fits.test(partitioned.relation())) {
      return use(partitioned.relation().named(partitioned.partition(dice.below(3))));
    }
    return table(fits);
  }

  Source any() {
    return any(relation -> true);
  }

  /** A relation that can be joined to this one, or now and then the same one. */
  Source beside(Source other) {
    Table table = other.relation().table();
    if (table != null && table.trait() != Trait.CROWD && dice.chance(10)) {
      return use(other.relation());
    }
    Kind kind = conditions.column(other).kind();
    return any(relation -> relation.columns().stream().anyMatch(each -> each.kind() == kind));
  }

  /** The query of a view, which may read another view. */
  Relation derived() {
    return derivedFrom(
        !schema.views.isEmpty() && dice.chance(35)
            ? use(dice.pick(List.copyOf(schema.views.keySet())))
            : table(relation -> relation.table().trait() != Trait.CROWD));
  }

  /** A query with the source's columns, through which a filter from outside may or may not pass. */
  Relation derivedFrom(Source a) {
    Column column = conditions.column(a);
    String c = a.at(column);
    String plain = select(a, Map.of());
    List<Column> columns = a.columns();
    String sql =
        switch (dice.below(13)) {
          case 0, 1 -> plain + " where " + conditions.filter(a);
          case 2 -> plain + page(a, 6 + dice.below(10));
          case 3 -> plain + " order by " + a.order() + " offset " + dice.below(6);
          case 4 ->
              "select distinct on (%s) %s from %s order by %s, %s"
                  .formatted(c, a.all(), a, c, a.order());
          case 5, 6 -> select(a, Map.of("n", "(" + window(a) + ")::int"));
          case 7 -> {
            Column group = conditions.exactColumn(a);
            columns = group.equals(Column.N) ? List.of(group) : List.of(group, Column.N);
            yield "select %s%s, max(%s) as label from %s group by %s"
                .formatted(
                    a.at(group),
                    group.equals(Column.N) ? "" : ", count(*)::int as n",
                    a.label(),
                    a,
                    dice.oneOf("%s", "%s", "rollup (%s)").formatted(a.at(group)));
          }
          case 8 -> swapped(a, column);
          case 9 ->
              select(
                  a,
                  Map.of(
                      column.name(), "coalesce(%s, %s)".formatted(c, column.kind().literal(dice))));
          case 10 -> plain + " union all " + swapped(a, column);
          case 11 ->
              select(
                  a, Map.of("label", dice.chance(30) ? call(a) : "concat(" + a.label() + ", '!')"));
          default -> {
            Source b = table(relation -> relation.table().trait() != Trait.CROWD);
            yield "%s %s %s on %s"
                .formatted(
                    select(a, Map.of("label", "concat(%s, %s)".formatted(a.label(), b.label()))),
                    dice.oneOf("join", "left join"),
                    b,
                    conditions.link(a, b));
          }
        };
    return new Relation(sql, columns, new TreeSet<>(tables), hidden, null);
  }

  /** Two columns of a kind under each other's names. */
  private String swapped(Source a, Column one) {
    Column other = dice.pick(a.columns().stream().filter(c -> c.kind() == one.kind()).toList());
    return select(
        a, one.equals(other) ? Map.of() : Map.of(one.name(), a.at(other), other.name(), a.at(one)));
  }

  private static String select(Source a, Map<String, String> replaced) {
    List<String> names = new ArrayList<>(a.columns().stream().map(Column::name).toList());
    names.add("label");
    return names.stream()
        .map(
            name ->
                replaced.containsKey(name)
                    ? replaced.get(name) + " as " + name
                    : a.alias() + "." + name)
        .collect(joining(", ", "select ", " from " + a));
  }

  /** An order and a limit. */
  String page(Source a, int rows) {
    return " order by "
        + dice.maybe(60, a.n() + dice.oneOf(", ", " desc, ", " desc nulls last, "))
        + a.order()
        + dice.oneOf(" limit %d", " limit %d offset 1", " fetch first %d rows only")
            .formatted(rows);
  }

  String window(Source a) {
    String partition = dice.maybe(65, "partition by " + a.at(conditions.column(a)));
    return dice.oneOf(
        "count(*) over (%s)".formatted(partition),
        "sum(%s) over (%s)".formatted(a.n(), partition),
        "rank() over (%s order by %s)".formatted(partition, a.n()),
        "lag(%s) over (%s order by %s)".formatted(a.n(), partition, a.order()));
  }

  String aggregate(Source a) {
    return dice.oneOf(
        "count(*)::text",
        "concat(count(%s), '/', sum(%s))".formatted(a.label(), a.n()),
        "max(%s)".formatted(a.label()),
        "round(avg(%s), 2)::text".formatted(a.n()),
        (dice.isMySql() ? "sum(%s)::text" : "(count(*) filter (where %s))::text")
            .formatted(conditions.filter(a)),
        (dice.isMySql()
                ? "md5(group_concat(%1$s order by %1$s))::text"
                : "md5(string_agg(%1$s, ',' order by %1$s))")
            .formatted(a.label()));
  }

  /**
   * A call that reads a table. Its argument is a column, as a plan would keep a constant's result.
   */
  String call(Source a) {
    hidden = true;
    if (dice.isMySql()) {
      return dice.oneOf("\"grossPrice\"(%s)", "rate(%s)", "shop.rate (%s)", "\"Sales\".upper(%s)")
          .formatted(a.n());
    }
    return dice.oneOf(
            "\"grossPrice\"(%s)",
            "\"grossPrice\"(%s)",
            "rate(%s)",
            "public.rate (%s)",
            "upper(%s)",
            "\"Sales\".md5(%s)",
            "(%s ### 1)",
            "(select max(l) from labels(%s) l)")
        .formatted(a.n());
  }

  /** One text that shows some columns of each source. */
  String show(Source... sources) {
    List<String> parts = new ArrayList<>();
    for (Source a : sources) {
      Table table = a.relation().table();
      if (table != null && table.trait() == Trait.NESTED) {
        parts.add(dice.oneOf("%s.moods", "to_jsonb(%s.size)", "to_jsonb(%s)").formatted(a.alias()));
      }
      if (dice.chance(85)) {
        parts.add(a.label());
      }
      Column column = dice.pick(a.columns());
      parts.add(
          dice.isMySql()
              ? "left(hex(" + a.at(column) + "), 32)"
              : switch (column.kind()) {
                case TOASTED -> "left(" + a.at(column) + ", 5)";
                case ICU -> "(" + a.at(column) + " collate \"C\")";
                default -> dice.chance(3) ? "plus_one(" + a.n() + ")" : a.at(column);
              });
    }
    return switch (dice.isMySql() ? 1 : dice.below(3)) {
      case 0 -> "row(" + String.join(", ", parts) + ")::text";
      case 1 -> "concat(" + String.join(", '/', ", parts) + ")";
      default ->
          parts.stream().map(part -> "coalesce(" + part + "::text, '-')").collect(joining(" || "));
    };
  }
}
