package dev.keepwarm.feed.reads;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What is known of an expression, or of a column of a subquery's result.
 *
 * @param constants with {@code cells}, every value but null that it can have; both are empty if
 *     that is unknown
 * @param filters the cells that can be held equal to a value in its place, with the same result
 */
record Operand(List<Term.Constant> constants, List<Cell> cells, List<Cell> filters) {
  static final Operand UNKNOWN = new Operand(List.of(), List.of(), List.of());

  /** A column of one scan's rows. */
  record Cell(Scan scan, Column column) {}

  static Operand of(Term.Constant constant) {
    return new Operand(List.of(constant), List.of(), List.of());
  }

  static Operand of(Cell cell) {
    return new Operand(List.of(), List.of(cell), List.of(cell));
  }

  /** One that is any of these. */
  static Operand anyOf(List<Operand> all) {
    return all.stream().allMatch(Operand::isKnown)
        ? new Operand(
            all.stream().flatMap(each -> each.constants.stream()).distinct().toList(),
            all.stream().flatMap(each -> each.cells.stream()).distinct().toList(),
            all.stream().flatMap(each -> each.filters.stream()).distinct().toList())
        : UNKNOWN;
  }

  boolean isKnown() {
    return !constants.isEmpty() || !cells.isEmpty();
  }

  /** That of all its values; null if they have none in common. */
  @Nullable Equality equality() {
    Set<Equality> all = new HashSet<>();
    constants.forEach(constant -> all.add(constant.equality()));
    cells.forEach(cell -> all.add(cell.column().equality()));
    return all.size() == 1 ? all.iterator().next() : null;
  }

  Operand filtering(Predicate<Cell> kept) {
    return new Operand(constants, cells, filters.stream().filter(kept).toList());
  }

  Operand unfiltered() {
    return filtering(cell -> false);
  }

  /** What must hold for this to equal the other. */
  Condition heldTo(Operand other) {
    return new Condition.All(
        filters.stream().<Condition>map(cell -> new Condition.Equal(cell, other)).toList());
  }
}
