package dev.keepwarm.feed.reads;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns the conditions on a statement's scans into lookups.
 *
 * <p>Scans are taken one at a time, and each may use only the columns of those before it. Cutting
 * one down to its lookups leaves the result as it is, given that the earlier ones are cut down.
 */
final class Resolution {
  private static final int MAX_WAYS = 16;

  /** What a row that matters must equal. With no column, any row may matter. */
  private record Way(Map<Column, List<Term>> equal) {
    static final List<Way> ANY_ROW = List.of(new Way(Map.of()));

    /** Of two sets of terms for one column, either will do. */
    Way and(Way other) {
      Map<Column, List<Term>> both = new HashMap<>(equal);
      other.equal.forEach(
          (column, terms) ->
              both.merge(
                  column, terms, (own, theirs) -> worth(theirs) > worth(own) ? theirs : own));
      return new Way(both);
    }
  }

  private final Map<Scan, List<Lookup>> resolved = new LinkedHashMap<>();
  private final Map<Scan, String> hints = new HashMap<>();

  private Resolution() {}

  static Reads of(List<Scan> scans, @Nullable String doubt) {
    Resolution resolution = new Resolution();
    List<Scan> open = new ArrayList<>(scans);
    for (Scan next = resolution.takeNarrowest(open);
        next != null;
        next = resolution.takeNarrowest(open)) {
      open.remove(next);
    }
    Map<Long, String> whole = new HashMap<>();
    for (Scan scan : open) {
      whole.putIfAbsent(
          scan.table.id(),
          resolution.hints.getOrDefault(
              scan,
              "no plain column of it equals the key, a part of a composite key, a literal or a column of another table that is followed by row"));
    }
    resolution.resolved.values().stream()
        .flatMap(List::stream)
        .filter(lookup -> !lookup.seesRowsLeave() && lookup.table().identity().isEmpty())
        .forEach(
            lookup ->
                whole.putIfAbsent(
                    lookup.table().id(), "it has no plain primary key to know its rows by"));
    return new Reads(
        scans.stream().map(scan -> scan.table).distinct().toList(),
        resolution.resolved.values().stream().flatMap(List::stream).distinct().toList(),
        whole,
        doubt);
  }

  private @Nullable Scan takeNarrowest(List<Scan> open) {
    Scan best = null;
    List<Lookup> itsLookups = List.of();
    for (Scan scan : open) {
      List<Lookup> lookups =
          ways(new Condition.All(scan.conditions), scan).stream()
              .filter(way -> !way.equal().isEmpty())
              .map(way -> lookup(scan.table, way))
              .distinct()
              .toList();
      if (!lookups.isEmpty() && (best == null || narrowness(lookups) > narrowness(itsLookups))) {
        best = scan;
        itsLookups = lookups;
      }
    }
    if (best != null) {
      resolved.put(best, itsLookups);
    }
    return best;
  }

  private static Lookup lookup(Table table, Way way) {
    List<Column> key = table.primaryKey();
    // Further columns would only make it note its rows.
    boolean byKey = !key.isEmpty() && way.equal().keySet().containsAll(key) && table.logs(key);
    return new Lookup(
        table,
        (byKey ? key : table.columns())
            .stream()
                .filter(way.equal()::containsKey)
                .map(column -> new Lookup.Match(column, requireNonNull(way.equal().get(column))))
                .toList());
  }

  /** A guess at which finds the fewest rows. Any order is right. */
  private static int narrowness(List<Lookup> lookups) {
    return lookups.stream()
        .mapToInt(
            lookup ->
                (lookup.columns().equals(lookup.table().primaryKey()) ? 100 : 0)
                    + lookup.matches().stream().mapToInt(match -> worth(match.terms())).sum())
        .min()
        .orElseThrow();
  }

  /** A part of the key tells most, and a literal least. */
  private static int worth(List<Term> terms) {
    return terms.stream()
        .mapToInt(
            term ->
                term instanceof Term.Constant constant
                    ? constant.parts().isEmpty() ? 0 : 3
                    : narrowness(((Term.Joined) term).rows()) > 0 ? 2 : 0)
        .max()
        .orElseThrow();
  }

  private List<Way> ways(Condition condition, Scan scan) {
    if (condition instanceof Condition.Equal equal) {
      List<Term> terms = equal.cell().scan().equals(scan) ? terms(equal) : List.of();
      return terms.isEmpty() ? Way.ANY_ROW : List.of(new Way(Map.of(equal.cell().column(), terms)));
    }
    if (condition instanceof Condition.Any any) {
      return either(any.parts().stream().flatMap(part -> ways(part, scan).stream()).toList());
    }
    List<Way> all = Way.ANY_ROW;
    for (Condition part : ((Condition.All) condition).parts()) {
      List<Way> more = ways(part, scan);
      if (all.size() * more.size() <= MAX_WAYS) {
        all = all.stream().flatMap(way -> more.stream().map(way::and)).toList();
      }
    }
    return all;
  }

  /** Those that name one and the same column become one. */
  private static List<Way> either(List<Way> ways) {
    Map<Column, Set<Term>> single = new LinkedHashMap<>();
    List<Way> all = new ArrayList<>();
    for (Way way : ways) {
      if (way.equal().size() == 1) {
        way.equal()
            .forEach(
                (column, terms) ->
                    single.computeIfAbsent(column, first -> new LinkedHashSet<>()).addAll(terms));
      } else {
        all.add(way);
      }
    }
    single.forEach((column, terms) -> all.add(new Way(Map.of(column, List.copyOf(terms)))));
    return all.isEmpty() || all.size() > MAX_WAYS || all.contains(Way.ANY_ROW.get(0))
        ? Way.ANY_ROW
        : all;
  }

  /** Empty if the equality cannot be used, or not yet. */
  private List<Term> terms(Condition.Equal equal) {
    Column column = equal.cell().column();
    Operand value = equal.value();
    if (!value.isKnown()) {
      return List.of();
    }
    String obstacle = obstacle(column, value);
    if (obstacle != null) {
      hints.putIfAbsent(equal.cell().scan(), obstacle);
      return List.of();
    }
    List<Term> terms = new ArrayList<>();
    value
        .constants()
        .forEach(each -> terms.add(new Term.Constant(each.sql(), each.parts(), column.equality())));
    for (Operand.Cell cell : value.cells()) {
      List<Lookup> rows = resolved.get(cell.scan());
      if (rows == null) {
        return List.of();
      }
      terms.addAll(valuesOf(cell.column(), rows));
    }
    // Should its table end up whole even so, that is the only way.
    hints.put(
        equal.cell().scan(),
        "the equality of column "
            + column.name()
            + " is only one side of an \"or\"; write the sides as a union");
    return terms.stream().distinct().toList();
  }

  /** Rows that are found by a column need not be read for it. */
  private static List<Term> valuesOf(Column column, List<Lookup> rows) {
    List<List<Term>> matched =
        rows.stream()
            .flatMap(lookup -> lookup.matches().stream())
            .filter(match -> match.column().equals(column))
            .map(Lookup.Match::terms)
            .filter(terms -> terms.stream().allMatch(Term.Constant.class::isInstance))
            .toList();
    return matched.size() == rows.size()
        ? matched.stream().flatMap(List::stream).toList()
        : List.of(new Term.Joined(rows, column));
  }

  private static @Nullable String obstacle(Column column, Operand value) {
    for (Column each :
        Stream.concat(Stream.of(column), value.cells().stream().map(Operand.Cell::column))
            .toList()) {
      if (each.equality() == null || each.generated() || !each.readable()) {
        return "column "
            + each.name()
            + (each.generated()
                ? " is generated, and so is not in the log"
                : each.readable()
                    ? " has a type or a collation whose equality is not plain"
                    : " may not be read by this role");
      }
    }
    return value.cells().stream().allMatch(cell -> cell.column().equality() == column.equality())
            && value.constants().stream().allMatch(constant -> fits(constant, column))
        ? null
        : "column " + column.name() + " is compared with a value of another kind";
  }

  private static boolean fits(Term.Constant constant, Column column) {
    return constant.equality() == null
        || constant.equality() == column.equality()
        || (constant.equality() == Equality.TEXT && column.equality() == Equality.PADDED);
  }
}
