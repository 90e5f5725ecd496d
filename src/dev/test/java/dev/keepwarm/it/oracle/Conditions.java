package dev.keepwarm.it.oracle;

import java.util.ArrayList;
import java.util.List;

/**
 * Random conditions. None of them can fail on any row, and each can stand beside an {@code and}.
 */
final class Conditions {
  private final Dice dice;

  Conditions(Dice dice) {
    this.dice = dice;
  }

  /** A column that is worth a join or a key, if there is one. */
  Column column(Source a) {
    return among(a.columns());
  }

  Column among(List<Column> columns) {
    List<Column> wide =
        columns.stream().filter(c -> !c.equals(Column.N) && c.kind() != Kind.BOOLEAN).toList();
    return dice.pick(wide.isEmpty() || dice.chance(6) ? columns : wide);
  }

  /** A column that can be grouped by and shown. */
  Column exactColumn(Source a) {
    return among(
        a.columns().stream().filter(column -> !column.kind().isLoose(dice.dialect)).toList());
  }

  /** A condition on one source, with no key. */
  String filter(Source a) {
    Column column = dice.pick(a.columns());
    String c = a.at(column);
    Kind kind = column.kind();
    return dice.oneOf(
        a.n() + " > " + dice.below(4),
        a.n() + " <> " + dice.below(8),
        a.n() + " between 1 and " + (3 + dice.below(4)),
        a.n() + " in (1, 2, 3, 5)",
        a.n() + " % 2 = 0",
        c + " is not null",
        c + " <> " + kind.literal(dice),
        "not " + c + " = " + kind.literal(dice),
        "(%s is null or %s < 5)".formatted(c, a.n()),
        a.label() + " not like '%1'",
        a.label() + " <> ' or id = 1 --'",
        pinned(a));
  }

  /** A column that equals a literal, or one of a few. */
  String pinned(Source a) {
    Column column = column(a);
    Kind kind = column.kind();
    return a.at(column)
        + dice.oneOf(
            " = " + kind.literal(dice),
            " in (%s, %s, %s)"
                .formatted(kind.literal(dice), kind.literal(dice), kind.literal(dice)));
  }

  /** A column of each source, which can be compared. They are mostly of one kind. */
  List<Column> pair(Source a, Source b) {
    boolean sameKind = dice.chance(75);
    List<List<Column>> pairs = new ArrayList<>();
    for (Column left : a.columns()) {
      for (Column right : b.relation().of(left.kind().family)) {
        if (!left.equals(Column.N)
            && !right.equals(Column.N)
            && left.kind() != Kind.BOOLEAN
            && (!sameKind || left.kind() == right.kind())) {
          pairs.add(List.of(left, right));
        }
      }
    }
    List<List<Column>> toasted =
        pairs.stream().filter(pair -> pair.get(0).kind() == Kind.TOASTED).toList();
    return pairs.isEmpty()
        ? List.of(Column.N, Column.N)
        : dice.pick(toasted.isEmpty() ? pairs : toasted);
  }

  String equality(Source a, Source b) {
    List<Column> pair = pair(a, b);
    return dice.oneOf("%1$s = %2$s", "%2$s = %1$s").formatted(a.at(pair.get(0)), b.at(pair.get(1)));
  }

  /** A join's condition. */
  String link(Source a, Source b) {
    if (dice.chance(75)) {
      return equality(a, b) + dice.maybe(20, " and " + filter(dice.chance(50) ? a : b));
    }
    List<Column> pair = pair(a, b);
    String left = a.at(pair.get(0));
    String right = b.at(pair.get(1));
    String literal = pair.get(1).kind().literal(dice);
    return dice.oneOf(
        left + " is not distinct from " + right,
        "(%s or %s)".formatted(equality(a, b), equality(a, b)),
        "(%s or %s)".formatted(equality(a, b), pinned(b)),
        "(%s = %s or %s is null)".formatted(left, right, right),
        "%s in (%s, %s)".formatted(right, left, literal),
        "coalesce(%s, %s) = %s".formatted(right, literal, left),
        "%s::text = %s::text".formatted(left, right),
        "(%s, %s) = (%s, %s)".formatted(left, a.n(), right, b.n()),
        "%s = %s + 1".formatted(b.n(), a.n()),
        "%s < %s and %s".formatted(left, right, pinned(b)),
        equality(a, b) + " and " + equality(a, b));
  }

  /** A column against one part of the key. */
  String keyed(Source a, Column column, KeyPart part) {
    String c = a.at(column);
    String key = part.typed(dice);
    if (dice.chance(62)) {
      return dice.oneOf("%1$s = %2$s", "%1$s = %2$s", "%2$s = %1$s", "(%1$s)=(%2$s)")
          .formatted(c, key);
    } else if (dice.chance(40)) {
      return altered(c, column.kind(), part);
    }
    String literal = column.kind().literal(dice);
    String other = a.at(among(a.relation().of(column.kind().family)));
    return dice.oneOf(
            "%1$s in (%2$s)",
            "%1$s in (%2$s, %3$s)",
            "%1$s in (%3$s, %2$s)",
            "%1$s = any (array[%2$s, %3$s])",
            "%2$s in (%1$s, %4$s)",
            "(%1$s = %2$s or %1$s = %3$s)",
            "(%1$s = %2$s or %4$s = %2$s)",
            "(%1$s = %2$s or %1$s is null)",
            "(%1$s = %2$s or %2$s = %3$s)",
            "%1$s is not distinct from %2$s",
            "%1$s is not distinct from nullif(%2$s, %3$s)",
            "not %1$s <> %2$s",
            "not %1$s = %2$s and %5$s",
            "%1$s not in (%2$s, %3$s) and %5$s",
            "%1$s = %2$s is not true and %5$s",
            "(%1$s = %2$s) = false and %5$s",
            "%1$s between %2$s and %2$s",
            "%1$s between symmetric %3$s and %2$s",
            "%1$s >= %2$s and %5$s",
            "%1$s = %4$s and %4$s = %2$s",
            "%1$s = (select %2$s)",
            "%1$s = greatest(%2$s, %3$s)",
            "coalesce(%1$s, %3$s) = %2$s",
            "case when %5$s then true else %1$s = %2$s end",
            "%1$s operator(pg_catalog.=) %2$s",
            "%1$s /* = 1 or */ = -- and false\n %2$s")
        .formatted(c, key, literal, other, pinned(a));
  }

  /** An expression around the key or the column, or a cast that loses something. */
  private String altered(String c, Kind kind, KeyPart part) {
    String form =
        dice.isMySql()
            ? dice.oneOf(
                "%1$s = lower(%3$s)",
                "%1$s = upper(%3$s)",
                "lower(%1$s) = %3$s",
                "%1$s = concat('P-', %3$s)",
                "%1$s = %3$s + 0",
                "%1$s = cast(%3$s as signed)",
                "%1$s = cast(%3$s as char(2))",
                "%1$s = %3$s collate utf8mb4_unicode_ci",
                "%1$s in (%3$s, 7)",
                "%1$s <=> %3$s",
                "binary %1$s = %3$s",
                "%1$s = %3$s # or true\n",
                "(%1$s = %3$s && ! %1$s is null)",
                "(%1$s = %3$s xor %1$s is null)",
                "(%1$s = %3$s || %1$s is null)",
                "(%1$s = %3$s /*! or %1$s is null */)",
                "%1$s = (select w from (select lower(%3$s) as w) one)")
            : switch (kind.family) {
              case NUMBER ->
                  dice.oneOf(
                      "%1$s + 1 = %2$s",
                      "%1$s = %2$s + 1",
                      "%1$s = 2 * %2$s",
                      "%1$s %% 12 = %2$s",
                      "%1$s::int = %2$s",
                      "%1$s = %3$s::numeric::int",
                      "%1$s = cast(%3$s as numeric(4, 0))",
                      "%1$s = cast(%3$s as numeric(6, 1))",
                      "%1$s = %3$s::float8",
                      "%1$s::text = %3$s");
              case WORD ->
                  dice.oneOf(
                      "%1$s = 'P-' || %3$s",
                      "%1$s = cast(%3$s as varchar(2))",
                      "%1$s = cast(%3$s as char)",
                      "%1$s = %3$s::char(2)",
                      "%1$s::varchar(1) = %3$s",
                      "%1$s = lower(%3$s)",
                      "lower(%1$s) = lower(%3$s)",
                      "md5(%1$s) = md5(%3$s)",
                      "%1$s = %3$s collate loose",
                      "%1$s::citext = %3$s::citext",
                      "%1$s = %3$s",
                      "%1$s = any (string_to_array(%3$s, ','))");
              case TIME ->
                  dice.oneOf(
                      "%1$s::date = %3$s::date",
                      "%1$s = %3$s::date",
                      "%1$s = %3$s::timestamptz(0)",
                      "%1$s = %3$s::timestamp",
                      "%1$s = %2$s + interval '1 day'",
                      "date_trunc('day', %1$s) = %2$s");
              default -> dice.oneOf("%1$s::text = %3$s", "md5(%1$s::text) = md5(lower(%3$s))");
            };
    return form.formatted(c, part.typed(dice), part.parameter());
  }

  /** Terms with no brackets between them, whose meaning rests on precedence. */
  String unbracketed(Source a, String keyed) {
    return dice.oneOf(
            "%1$s and %2$s or %3$s",
            "%3$s or %2$s and %1$s",
            "%2$s and %3$s or %1$s",
            "%1$s or %3$s and %2$s",
            "%1$s and %2$s or %3$s and %4$s in (1, 2)",
            "%1$s and %4$s in (1, 2, 3) or %3$s",
            "%1$s and %4$s not in (1, 2) or %3$s",
            "%4$s in (1, 2, 3) and %1$s or %3$s",
            "%4$s between 1 and 5 and %1$s",
            "%4$s not between 1 and 6 or %1$s and %2$s",
            "%1$s and not %4$s between 2 and 3 or %3$s",
            "not %4$s in (1, 2) and %1$s or %3$s",
            "not %1$s and %3$s",
            "not (%2$s and %1$s) and %3$s",
            "%1$s and %4$s is not null or %4$s is null",
            "%3$s and true between false and (%1$s)")
        .formatted(keyed, filter(a), pinned(a), a.n());
  }
}
