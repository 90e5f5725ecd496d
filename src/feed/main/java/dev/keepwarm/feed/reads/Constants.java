package dev.keepwarm.feed.reads;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import net.sf.jsqlparser.expression.BooleanValue;
import net.sf.jsqlparser.expression.CastExpression;
import net.sf.jsqlparser.expression.DateTimeLiteralExpression;
import net.sf.jsqlparser.expression.DoubleValue;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.Function;
import net.sf.jsqlparser.expression.JdbcParameter;
import net.sf.jsqlparser.expression.LongValue;
import net.sf.jsqlparser.expression.SignedExpression;
import net.sf.jsqlparser.expression.StringValue;
import net.sf.jsqlparser.expression.operators.arithmetic.Concat;
import org.jspecify.annotations.Nullable;

/**
 * The expressions of a key's parts and literals that are understood. The database works out their
 * values.
 */
record Constants(Findings found) {
  /** Null for any other. */
  Term.@Nullable Constant of(Expression written) throws SQLException {
    Expression expression = Expressions.unbracketed(written);
    if (expression instanceof JdbcParameter mark) {
      return parameter(mark);
    }
    if (expression instanceof StringValue text) {
      String sql = text.toString();
      return sql.startsWith("'") && !sql.contains("?") ? literal(sql, null) : null;
    }
    Expression unsigned =
        expression instanceof SignedExpression signed && signed.getSign() == '-'
            ? signed.getExpression()
            : expression;
    if (unsigned instanceof LongValue || unsigned instanceof DoubleValue) {
      return literal("(" + expression + ")", Equality.NUMBER);
    }
    if (expression instanceof BooleanValue) {
      return literal(expression.toString(), Equality.BOOLEAN);
    }
    if (expression instanceof DateTimeLiteralExpression time) {
      return cast(literal(time.getValue(), null), time.getType().name());
    }
    if (expression instanceof CastExpression cast) {
      return cast(of(cast.getLeftExpression()), String.valueOf(cast.getColDataType()));
    }
    if (expression instanceof Concat both) {
      return text("(%s || %s)", both.getLeftExpression(), both.getRightExpression());
    }
    if (expression instanceof Function call && call.getParameters() != null) {
      String name = String.valueOf(call.getName()).toLowerCase(Locale.ROOT);
      if (found.catalogue.dialect().shapesKeys(name)) {
        return text(
            call.getParameters().stream().map(each -> "%s").collect(joining(", ", name + "(", ")")),
            call.getParameters().toArray(Expression[]::new));
      }
    }
    return null;
  }

  private Term.@Nullable Constant parameter(JdbcParameter mark) {
    if (mark.isUseFixedIndex() || mark.getIndex() > found.parameters.size()) {
      return null;
    }
    Query.Parameter part = found.parameters.get(mark.getIndex() - 1);
    return new Term.Constant(
        "?", List.of(part.name()), part.typed() ? found.catalogue.dialect().ofText() : null);
  }

  private static Term.Constant literal(String sql, @Nullable Equality equality) {
    return new Term.Constant(sql, List.of(), equality);
  }

  private Term.@Nullable Constant text(String form, Expression... arguments) throws SQLException {
    Equality ofText = found.catalogue.dialect().ofText();
    List<Term.Constant> all = new ArrayList<>();
    for (Expression argument : arguments) {
      Term.Constant each = of(argument);
      if (each == null
          || (ofText != null && each.equality() != null && each.equality() != ofText)) {
        return null;
      }
      all.add(each);
    }
    return new Term.Constant(
        form.formatted(all.stream().map(Term.Constant::sql).toArray()),
        all.stream().flatMap(each -> each.parts().stream()).toList(),
        ofText);
  }

  Operand cast(Operand operand, String typeName) throws SQLException {
    Catalogue.Type type = found.catalogue.type(typeName);
    if (type == null) {
      found.doubt("its query casts to " + Text.quote(typeName) + ", which is not understood");
      return Operand.UNKNOWN;
    }
    // A view's definition casts each varchar to text, which changes nothing.
    if (type.keepsKeys()
        && type.equality() == Equality.TEXT
        && operand.equality() == Equality.TEXT) {
      return operand;
    }
    List<Operand> all = new ArrayList<>();
    for (Term.Constant constant : operand.constants()) {
      Term.Constant each = cast(constant, typeName);
      all.add(each == null ? Operand.UNKNOWN : Operand.of(each));
    }
    return operand.cells().isEmpty() ? Operand.anyOf(all) : Operand.UNKNOWN;
  }

  private Term.@Nullable Constant cast(Term.@Nullable Constant inner, String typeName)
      throws SQLException {
    Catalogue.Type type = found.catalogue.type(typeName);
    if (inner == null || type == null || type.equality() == null || typeName.contains("?")) {
      return null;
    }
    boolean isText = inner.equality() == null || inner.equality() == Equality.TEXT;
    // A part that has been cast stands for its value, which its text no longer gives.
    if (inner.barePart() != null && !isText) {
      return null;
    }
    return new Term.Constant(
        inner.barePart() != null && type.keepsKeys()
            ? "?"
            : "cast(" + inner.sql() + " as " + typeName + ")",
        inner.parts(),
        type.equality());
  }
}
