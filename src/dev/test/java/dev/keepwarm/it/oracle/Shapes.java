package dev.keepwarm.it.oracle;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.FormatMethod;
import com.google.errorprone.annotations.FormatString;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;

/** The forms of statement. Each reads the anchor {@code a}, whose columns the key was made for. */
final class Shapes {
  /** As in {@link Query}. The batch may be null. */
  record Statement(String shape, String sql, String batch, boolean isList) {}

  private record Shape(int weight, Supplier<Statement> draw) {}

  private final Scope scope;
  private final Dice dice;
  private final Conditions conditions;
  private final Source a;
  private final List<Column> columns;
  private final List<KeyPart> parts;

  Shapes(Scope scope, Dice dice, Source anchor, List<Column> columns, List<KeyPart> parts) {
    this.scope = scope;
    this.dice = dice;
    this.columns = columns;
    this.parts = parts;
    a = anchor;
    conditions = new Conditions(dice);
  }

  Statement draw() {
    List<Shape> shapes =
        List.of(
            new Shape(10, this::single),
            new Shape(5, this::precedence),
            new Shape(12, this::joins),
            new Shape(7, this::keyInOn),
            new Shape(4, this::commonColumns),
            new Shape(3, this::crossJoin),
            new Shape(4, this::lateral),
            new Shape(5, this::scalar),
            new Shape(4, this::lookup),
            new Shape(4, this::twoSources),
            new Shape(9, this::semiJoin),
            new Shape(6, this::aggregate),
            new Shape(4, this::windowOrPage),
            new Shape(5, this::filterOutside),
            new Shape(5, this::commonTable),
            new Shape(2, this::recursive),
            new Shape(5, this::setOperation),
            new Shape(3, this::function),
            new Shape(16, this::batch));
    List<Shape> urn = new ArrayList<>();
    shapes.forEach(shape -> urn.addAll(Collections.nCopies(shape.weight(), shape)));
    Statement statement = dice.pick(urn).draw().get();
    return statement.batch() == null && parts.size() == 1 && !dice.isMySql() && dice.chance(8)
        ? unnested(statement)
        : statement;
  }

  /** The key's condition on any source. */
  private String keyed(Source source) {
    boolean swapped =
        parts.size() == 2 && parts.get(0).kind() == parts.get(1).kind() && dice.chance(20);
    List<String> terms = new ArrayList<>();
    for (int i = 0; i < parts.size(); i++) {
      KeyPart part = parts.get(swapped ? 1 - i : i);
      List<Column> fitting = source.relation().of(part.kind().family);
      if (source.columns().equals(a.columns()) && dice.chance(92)) {
        terms.add(conditions.keyed(source, columns.get(i), part));
      } else if (!fitting.isEmpty()) {
        terms.add(conditions.keyed(source, conditions.among(fitting), part));
      } else if (i == 0) {
        terms.add(source.n() + " = length(" + part.parameter() + ")");
      }
    }
    return String.join(" and ", terms);
  }

  /** Another source that the key can be compared with. */
  private Source keyable() {
    return scope.any(relation -> !relation.of(parts.get(0).kind().family).isEmpty());
  }

  private String where(Source source) {
    return keyed(source) + dice.maybe(25, " and " + conditions.filter(source));
  }

  private String anyJoin() {
    return dice.oneOf(
        "join", "inner join", "left join", "left outer join", "right join", "full join");
  }

  @FormatMethod
  private static Statement list(String shape, @FormatString String form, Object... arguments) {
    return new Statement(shape, form.formatted(arguments) + " order by 1", null, true);
  }

  @FormatMethod
  private static Statement one(String shape, @FormatString String form, Object... arguments) {
    return new Statement(shape, form.formatted(arguments), null, false);
  }

  private Statement single() {
    return dice.chance(50)
        ? list("one table", "select %s as v from %s where %s", scope.show(a), a, where(a))
        : one(
            "one row",
            "select %s as v from %s where %s order by %s limit 1",
            scope.show(a),
            a,
            where(a),
            a.order());
  }

  private Statement precedence() {
    String condition = conditions.unbracketed(a, keyed(a));
    return list("precedence", "select %s as v from %s where %s", scope.show(a), a, condition);
  }

  private Statement joins() {
    List<Source> sources = new ArrayList<>(List.of(a));
    StringBuilder from = new StringBuilder(a.toString());
    for (int i = dice.skewed(3); i >= 0; i--) {
      Source left = dice.pick(sources);
      Source b = scope.beside(left);
      sources.add(b);
      String link = conditions.link(left, b);
      if (dice.chance(12)) {
        Source c = scope.beside(b);
        sources.add(c);
        from.append(
            " %s (%s %s %s on %s) on %s"
                .formatted(anyJoin(), b, anyJoin(), c, conditions.link(b, c), link));
      } else if (sources.size() == 2 && dice.chance(30)) {
        from = new StringBuilder("%s %s %s on %s".formatted(b, anyJoin(), a, link));
      } else {
        from.append(" %s %s on %s".formatted(anyJoin(), b, link));
      }
    }
    Source last = sources.get(sources.size() - 1);
    return list(
        "joins",
        "select %s as v from %s where %s%s",
        scope.show(sources.toArray(Source[]::new)),
        from,
        where(a),
        dice.maybe(20, " and " + dice.oneOf(last.label() + " is null", conditions.filter(last))));
  }

  /** The key is only in an {@code on}, which does not filter a side that the join preserves. */
  private Statement keyInOn() {
    Source b = scope.beside(a);
    boolean anchorFirst = dice.chance(50);
    return list(
        "key in on",
        "select %s as v from %s %s %s on %s and %s%s",
        scope.show(a, b),
        anchorFirst ? a : b,
        anyJoin(),
        anchorFirst ? b : a,
        dice.chance(80) ? conditions.equality(a, b) : conditions.pinned(b),
        keyed(a),
        dice.maybe(35, " where " + conditions.pinned(dice.chance(75) ? b : a)));
  }

  private Statement commonColumns() {
    Column column = columns.get(0);
    Source b = scope.any(relation -> relation.columns().contains(column));
    if (!b.columns().contains(column)) {
      return joins();
    }
    // Unqualified, it is the column that the join has merged.
    String condition =
        dice.chance(50) ? column.name() + " = " + parts.get(0).typed(dice) : keyed(a);
    if (dice.chance(60)) {
      return list(
          "using",
          "select %s as v from %s %s %s using (%s) where %s",
          scope.show(a, b),
          a,
          anyJoin(),
          b,
          column.name(),
          condition);
    }
    return list(
        "natural",
        "select concat(%s, other) as v from %s natural %s (select %s, %s as other from %s) s where %s",
        scope.show(a),
        a,
        anyJoin(),
        b.at(column) + (column.equals(Column.N) ? "" : dice.maybe(25, ", " + b.n())),
        b.label(),
        b,
        condition);
  }

  private Statement crossJoin() {
    Source b = dice.chance(50) ? scope.beside(a) : keyable();
    return list(
        "cross join",
        "select %s as v from %s%s %s where %s and %s",
        scope.show(a, b),
        a,
        dice.oneOf(",", " cross join"),
        b,
        where(a),
        dice.oneOf(conditions.link(a, b), conditions.pinned(b), keyed(b), conditions.filter(b)));
  }

  private Statement lateral() {
    Source b = scope.beside(a);
    String link = conditions.link(a, b);
    String inner =
        dice.chance(60)
            ? "select %s as w from %s where %s%s"
                .formatted(scope.show(b), b, link, scope.page(b, 2))
            : "select %s as w from %s where %s".formatted(scope.aggregate(b), b, link);
    return list(
        "lateral",
        "select concat(%s, l.w) as v from %s%s where %s",
        scope.show(a),
        a,
        dice.oneOf(", lateral (%s) l", " left join lateral (%s) l on true").formatted(inner),
        where(a));
  }

  private Statement scalar() {
    Source b = scope.beside(a);
    String link = conditions.link(a, b);
    String inner =
        dice.oneOf(
            "(select %s from %s where %s)".formatted(scope.aggregate(b), b, link),
            "(select %s from %s where %s%s)".formatted(scope.show(b), b, link, scope.page(b, 1)),
            "array(select %s from %s where %s order by 1)".formatted(b.label(), b, link),
            // MariaDB would take the whole text for binary.
            (dice.isMySql()
                    ? "if(exists (select from %s where %s), 't', 'f')"
                    : "exists (select from %s where %s)")
                .formatted(b, link),
            "(select %s from %s where %s)".formatted(scope.aggregate(b), b, keyed(b)),
            "(select %s from %s)".formatted(scope.aggregate(b), b),
            // The equality is on the outer row, and says nothing of the inner ones.
            "(select count(*) from %s where %s)".formatted(b, keyed(a)));
    return list(
        "scalar subquery",
        "select concat(%s, %s) as v from %s where %s",
        scope.show(a),
        inner,
        a,
        where(a));
  }

  /** The key finds a row, which names the rows to show. */
  private Statement lookup() {
    Source b = scope.beside(a);
    List<Column> pair = conditions.pair(a, b);
    String inner = "select %s from %s where %s".formatted(a.at(pair.get(0)), a, where(a));
    return list(
        "lookup",
        "select %s as v from %s where %s %s",
        scope.show(b),
        b,
        b.at(pair.get(1)),
        dice.oneOf(
            "= (%s order by %s limit 1)".formatted(inner, a.order()),
            "= (%s order by %s limit 1)".formatted(inner, a.order()),
            "in (" + inner + ")",
            "= any (array(" + inner + "))",
            "= all (" + inner + ") and " + conditions.pinned(b),
            "not in (" + inner + ") and " + conditions.pinned(b)));
  }

  /** The rows to show are named by either of two tables, through a union or a merged column. */
  private Statement twoSources() {
    Source shown = scope.beside(a);
    List<Column> pair = conditions.pair(a, shown);
    Kind kind = pair.get(0).kind();
    Source b = scope.any(relation -> relation.columns().stream().anyMatch(c -> c.kind() == kind));
    List<Column> fitting = b.columns().stream().filter(c -> c.kind() == kind).toList();
    if (fitting.isEmpty()) {
      return lookup();
    }
    String side = "(select %s as w from %s where %s)";
    String one = side.formatted(a.at(pair.get(0)), a, keyed(a));
    String other = side.formatted(b.at(dice.pick(fitting)), b, conditions.pinned(b));
    return list(
        "two sources",
        "select %s as v from %s join %s on %s = w",
        scope.show(shown),
        dice.oneOf(
                "(%s union all %s) u",
                "%s one full join %s other using (w)", "%s one right join %s other using (w)")
            .formatted(one, other),
        shown,
        shown.at(pair.get(1)));
  }

  /** The anchor, and this source unless it is the anchor. */
  private String withAnchor(Source b) {
    return b.equals(a)
        ? a.toString()
        : "%s %s %s on %s".formatted(a, anyJoin(), b, conditions.link(a, b));
  }

  private Statement semiJoin() {
    Source b = scope.beside(a);
    String not = dice.maybe(50, "not ");
    List<Column> pair = conditions.pair(a, b);
    String inner =
        switch (dice.below(6)) {
          case 0, 1 ->
              "%s %sin (select %s from %s%s)"
                  .formatted(
                      a.at(pair.get(0)),
                      not,
                      b.at(pair.get(1)),
                      b,
                      dice.oneOf("", " where " + conditions.filter(b), scope.page(b, 8)));
          case 2 -> {
            Source c = scope.beside(b);
            yield "%sexists (select from %s where %s and %sexists (select from %s where %s))"
                .formatted(
                    not,
                    b,
                    conditions.link(a, b),
                    dice.maybe(50, "not "),
                    c,
                    conditions.link(dice.chance(70) ? b : a, c));
          }
          default ->
              "%sexists (select 1 from %s where %s)".formatted(not, b, conditions.link(a, b));
        };
    if (dice.chance(20)) {
      return list(
          "key in exists",
          "select %s as v from %s where %sexists (select from %s where %s and %s)",
          scope.show(b),
          b,
          not,
          a,
          conditions.link(a, b),
          keyed(a));
    }
    return list(
        "semi-join",
        "select %s as v from %s where %s %s %s",
        scope.show(a),
        a,
        keyed(a),
        dice.chance(90) ? "and" : "or " + conditions.pinned(a) + " and",
        inner);
  }

  private Statement aggregate() {
    Source b = dice.chance(50) ? a : scope.beside(a);
    String from = withAnchor(b);
    String group = b.at(conditions.exactColumn(b));
    Column own = columns.get(0);
    return switch (dice.below(5)) {
      case 0, 1 ->
          one("aggregate", "select %s as v from %s where %s", scope.aggregate(b), from, where(a));
      case 2 ->
          one(
              "key in aggregate",
              "select concat(count(*) filter (where %s), '/', sum(%s)) as v from %s",
              keyed(a),
              b.n(),
              from);
      case 3 ->
          list(
              "key in having",
              "select %s as v from %s group by %s having %s = %s%s",
              scope.aggregate(b),
              from,
              dice.oneOf("%s", "rollup (%s)").formatted(a.at(own)),
              a.at(own),
              parts.get(0).typed(dice),
              dice.maybe(50, " or " + a.at(own) + " is null"));
      default ->
          list(
              "group by",
              "select concat(md5(%s::text), %s) as v from %s where %s group by %s%s",
              group,
              scope.aggregate(b),
              from,
              where(a),
              dice.oneOf("%s", "rollup (%s)", "grouping sets ((%s), ())").formatted(group),
              dice.maybe(40, " having sum(" + b.n() + ") > 2"));
    };
  }

  private Statement windowOrPage() {
    String c = a.at(conditions.column(a));
    String rest = " as v from " + a + " where " + where(a);
    return switch (dice.below(3)) {
      case 0 -> list("window", "select concat(%s, %s)%s", scope.show(a), scope.window(a), rest);
      case 1 ->
          new Statement(
              "distinct on",
              "select distinct on (%s) %s%s order by %s, %s"
                  .formatted(c, scope.show(a), rest, c, a.order()),
              null,
              true);
      default ->
          new Statement("page", "select " + scope.show(a) + rest + scope.page(a, 2), null, true);
    };
  }

  private Statement filterOutside() {
    Relation derived = scope.derivedFrom(a);
    Source d = scope.use(derived.named("(" + derived.sql() + ")"));
    return list("filter outside", "select %s as v from %s where %s", scope.show(d), d, where(d));
  }

  private Statement commonTable() {
    Source b = scope.beside(a);
    // It may take the name of the table that it reads, or of one that the rest seems to read.
    String name = dice.oneOf("found", a.relation().sql(), scope.any().relation().sql());
    name = name.matches("t\\d+") && !b.relation().tables().contains(name) ? name : "found";
    boolean keyInside = dice.chance(50);
    Relation body =
        keyInside
            ? a.relation().named("select %s from %s where %s".formatted(a.all(), a, where(a)))
            : scope.derivedFrom(a);
    Source c = scope.use(body.named(name));
    Source other = dice.chance(25) ? scope.use(c.relation()) : b;
    return list(
        "common table",
        "with %s as %s(%s) select %s as v from %s %s %s on %s%s",
        name,
        dice.oneOf("", "", "materialized ", "not materialized "),
        body.sql(),
        scope.show(c, other),
        c,
        dice.oneOf("join", "left join"),
        other,
        conditions.link(c, other),
        keyInside ? "" : " where " + keyed(c));
  }

  private Statement recursive() {
    Table table = a.relation().table();
    if (table == null || table.trait() == Table.Trait.CROWD) {
      return single();
    }
    Source step = scope.use(a.relation());
    Source walk = new Source(a.relation().named("walk"), "w", dice.dialect);
    return list(
        "recursive",
        "with recursive walk as (select %s, 0 as depth from %s where %s union all select %s, w.depth + 1 from walk w join %s on %s where w.depth < 2) select %s as v from walk w",
        a.all(),
        a,
        keyed(a),
        step.all(),
        step,
        conditions.equality(walk, step),
        scope.show(walk));
  }

  private Statement setOperation() {
    Source b = keyable();
    String operator = dice.oneOf("union", "union all", "intersect", "except", "except all");
    boolean union = operator.startsWith("union");
    return list(
        "set operation",
        "select %s as v from %s where %s %s select %s from %s where %s",
        union ? scope.show(a) : a.n() + "::text",
        a,
        where(a),
        operator,
        union ? scope.show(b) : b.n() + "::text",
        b,
        dice.oneOf(keyed(b), keyed(b), conditions.pinned(b), conditions.filter(b)));
  }

  private Statement function() {
    return dice.chance(70)
        ? list(
            "function",
            "select concat(%s, %s) as v from %s where %s",
            scope.show(a),
            scope.call(a),
            a,
            where(a))
        : list(
            "function",
            "select %s as v from %s where %s and %s > 'L7'",
            scope.show(a),
            a,
            keyed(a),
            scope.call(a));
  }

  private Statement batch() {
    Source b = dice.chance(35) ? a : scope.beside(a);
    String from = withAnchor(b);
    String filter = dice.maybe(30, " and " + conditions.filter(b));
    String tuple = columns.stream().map(a::at).collect(joining(", "));
    List<String> labels = new ArrayList<>();
    List<String> equalities = new ArrayList<>();
    for (int i = 0; i < parts.size(); i++) {
      KeyPart part = parts.get(i);
      labels.add(a.at(columns.get(i)) + " as _" + part.name());
      equalities.add(
          (dice.isMySql() ? "%s = %s" : "%s = cast(%s as %s)")
              .formatted(a.at(columns.get(i)), part.parameter(), part.kind().cast));
    }
    String among =
        parts.size() > 1
            ? "(" + tuple + ") in (:keys)"
            : dice.isMySql() || dice.chance(75)
                ? tuple + " in (:keys)"
                : "%s = any (cast(:keys as %s[]))".formatted(tuple, parts.get(0).kind().cast);
    if (dice.dialect == Dialect.MYSQL && parts.size() > 1) {
      // MySQL rounds '7.4' to 7 in a list of rows, and not in an equality. So both are such a list.
      equalities = List.of(among.replace(":keys", "(:id, :part), (:id, :part)"));
    }
    boolean grouped = dice.chance(25);
    String value = grouped ? scope.aggregate(b) : scope.show(a, b);
    String rest = filter + (grouped ? " group by " + tuple : "") + " order by v";
    return new Statement(
        "batch",
        "select %s as v from %s where %s%s"
            .formatted(value, from, String.join(" and ", equalities), rest),
        "select %s, %s as v from %s where %s%s"
            .formatted(String.join(", ", labels), value, from, among, rest),
        !grouped);
  }

  /** Any statement as a batch. */
  private static Statement unnested(Statement one) {
    return new Statement(
        one.shape() + ", unnested",
        one.sql(),
        "select asked.k as _key, answer.v from unnest(:keys) asked (k), lateral (%s) answer order by 2"
            .formatted(one.sql().replace(":key", "asked.k")),
        one.isList());
  }
}
