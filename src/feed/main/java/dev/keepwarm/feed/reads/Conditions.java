package dev.keepwarm.feed.reads;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.sf.jsqlparser.expression.AnyComparisonExpression;
import net.sf.jsqlparser.expression.AnyType;
import net.sf.jsqlparser.expression.BinaryExpression;
import net.sf.jsqlparser.expression.CaseExpression;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.Function;
import net.sf.jsqlparser.expression.operators.conditional.AndExpression;
import net.sf.jsqlparser.expression.operators.conditional.OrExpression;
import net.sf.jsqlparser.expression.operators.relational.EqualsTo;
import net.sf.jsqlparser.expression.operators.relational.InExpression;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.statement.select.Select;

/** Finds the equalities that a {@code where} or an {@code on} needs in order to be true. */
final class Conditions {
  private final Selects selects;
  private final Expressions expressions;

  Conditions(Selects selects) {
    this.selects = selects;
    expressions = selects.expressions;
  }

  Condition of(Expression written, Scope scope) throws SQLException {
    Expression condition = Expressions.unbracketed(written);
    if (condition instanceof AndExpression || condition instanceof OrExpression) {
      BinaryExpression both = (BinaryExpression) condition;
      List<Condition> sides =
          List.of(of(both.getLeftExpression(), scope), of(both.getRightExpression(), scope));
      return both instanceof AndExpression ? new Condition.All(sides) : new Condition.Any(sides);
    }
    // Nothing binds more loosely than "or", so one that is found further down is misplaced.
    if (Syntax.has(
        condition,
        node -> node instanceof OrExpression,
        node ->
            node instanceof Collection
                || node instanceof Select
                || node instanceof CaseExpression
                || node instanceof Function
                || node instanceof net.sf.jsqlparser.expression.CastExpression)) {
      throw new NotUnderstoodException("an \"or\" whose reach is not clear");
    }
    if (condition instanceof EqualsTo equal) {
      return equal(equal.getLeftExpression(), equal.getRightExpression(), scope);
    }
    if (condition instanceof InExpression in && !in.isNot()) {
      return in(in.getLeftExpression(), in.getRightExpression(), scope);
    }
    expressions.inspect(condition, scope, Set.of());
    return Condition.NONE;
  }

  private Condition equal(Expression left, Expression right, Scope scope) throws SQLException {
    if (right instanceof AnyComparisonExpression any && any.getAnyType() != AnyType.ALL) {
      return in(left, any.getSelect(), scope);
    }
    Expression array = Expressions.argumentOf(right, "any");
    if (array != null) {
      return expressions.operand(left, scope).heldTo(expressions.elements(array, scope));
    }
    return pairwise(row(left, scope), row(right, scope));
  }

  private Condition in(Expression left, Expression right, Scope scope) throws SQLException {
    List<Operand> wanted = row(left, scope);
    if (right instanceof Select select) {
      int first = selects.found.scans.size();
      List<Field> given = selects.read(select, scope);
      Condition equal = pairwise(wanted, given.stream().map(Field::operand).toList());
      // Only whether it is true counts here, so its rows that match nothing do not matter.
      selects.found.restrict(first, selects.found.scans.size(), equal);
      return equal;
    }
    if (!(right instanceof ParenthesedExpressionList<?> list)) {
      expressions.inspect(right, scope, Set.of());
      return Condition.NONE;
    }
    List<List<Operand>> rows = new ArrayList<>();
    for (Expression item : list) {
      rows.add(row(item, scope));
    }
    // MySQL compares a whole list in one type and collation.
    for (int i = 0; i < wanted.size(); i++) {
      int place = i;
      if (Stream.concat(Stream.of(wanted), rows.stream())
              .flatMap(row -> row.stream().skip(place).limit(1))
              .flatMap(operand -> operand.cells().stream())
              .map(cell -> cell.column().equality())
              .distinct()
              .count()
          > 1) {
        return Condition.NONE;
      }
    }
    return new Condition.Any(rows.stream().map(each -> pairwise(wanted, each)).toList());
  }

  private static Condition pairwise(List<Operand> left, List<Operand> right) {
    return left.size() != right.size()
        ? Condition.NONE
        : new Condition.All(
            IntStream.range(0, left.size())
                .mapToObj(i -> Condition.equal(left.get(i), right.get(i)))
                .toList());
  }

  private List<Operand> row(Expression written, Scope scope) throws SQLException {
    Expression bare = Expressions.unbracketed(written);
    List<Operand> operands = new ArrayList<>();
    for (Expression item : bare instanceof ParenthesedExpressionList<?> row ? row : List.of(bare)) {
      operands.add(expressions.operand(item, scope));
    }
    return operands;
  }
}
