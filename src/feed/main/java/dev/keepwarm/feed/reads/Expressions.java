package dev.keepwarm.feed.reads;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Text;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import net.sf.jsqlparser.expression.AnalyticExpression;
import net.sf.jsqlparser.expression.AnyComparisonExpression;
import net.sf.jsqlparser.expression.ArrayConstructor;
import net.sf.jsqlparser.expression.ArrayExpression;
import net.sf.jsqlparser.expression.BinaryExpression;
import net.sf.jsqlparser.expression.BooleanValue;
import net.sf.jsqlparser.expression.CaseExpression;
import net.sf.jsqlparser.expression.CastExpression;
import net.sf.jsqlparser.expression.CollateExpression;
import net.sf.jsqlparser.expression.DateTimeLiteralExpression;
import net.sf.jsqlparser.expression.DoubleValue;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.ExtractExpression;
import net.sf.jsqlparser.expression.Function;
import net.sf.jsqlparser.expression.HexValue;
import net.sf.jsqlparser.expression.IntervalExpression;
import net.sf.jsqlparser.expression.JdbcParameter;
import net.sf.jsqlparser.expression.JsonAggregateFunction;
import net.sf.jsqlparser.expression.JsonExpression;
import net.sf.jsqlparser.expression.JsonFunction;
import net.sf.jsqlparser.expression.JsonFunctionExpression;
import net.sf.jsqlparser.expression.LongValue;
import net.sf.jsqlparser.expression.MySQLGroupConcat;
import net.sf.jsqlparser.expression.NotExpression;
import net.sf.jsqlparser.expression.NullValue;
import net.sf.jsqlparser.expression.SignedExpression;
import net.sf.jsqlparser.expression.StringValue;
import net.sf.jsqlparser.expression.TimeKeyExpression;
import net.sf.jsqlparser.expression.TimezoneExpression;
import net.sf.jsqlparser.expression.TranscodingFunction;
import net.sf.jsqlparser.expression.TrimFunction;
import net.sf.jsqlparser.expression.WhenClause;
import net.sf.jsqlparser.expression.operators.relational.Between;
import net.sf.jsqlparser.expression.operators.relational.ExistsExpression;
import net.sf.jsqlparser.expression.operators.relational.ExpressionList;
import net.sf.jsqlparser.expression.operators.relational.InExpression;
import net.sf.jsqlparser.expression.operators.relational.IsBooleanExpression;
import net.sf.jsqlparser.expression.operators.relational.IsNullExpression;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.statement.select.AllColumns;
import net.sf.jsqlparser.statement.select.Select;
import org.jspecify.annotations.Nullable;

/** Reads an expression for its subqueries, for what else it depends on, and for its values. */
final class Expressions {
  /** Those that depend on nothing but their operands. */
  private static final List<Class<?>> PURE =
      List.of(
          AllColumns.class,
          AnyComparisonExpression.class,
          ArrayConstructor.class,
          ArrayExpression.class,
          Between.class,
          BinaryExpression.class,
          BooleanValue.class,
          CaseExpression.class,
          DoubleValue.class,
          ExistsExpression.class,
          ExpressionList.class,
          ExtractExpression.class,
          HexValue.class,
          InExpression.class,
          IntervalExpression.class,
          IsBooleanExpression.class,
          IsNullExpression.class,
          JdbcParameter.class,
          JsonAggregateFunction.class,
          JsonExpression.class,
          JsonFunction.class,
          JsonFunctionExpression.class,
          LongValue.class,
          MySQLGroupConcat.class,
          NotExpression.class,
          NullValue.class,
          SignedExpression.class,
          TimezoneExpression.class,
          TranscodingFunction.class,
          TrimFunction.class,
          WhenClause.class);

  /** Syntax that the parser takes for a function. */
  private static final Pattern BUILT_IN =
      Pattern.compile(
          "(?i)coalesce|nullif|greatest|least|array|row|any|all|some|rollup|cube|grouping");

  /** Functions that are written like a column. */
  private static final Pattern BARE_CALL =
      Pattern.compile(
          "(?i)localtime(stamp)?|current_(date|time(stamp)?|user|role|catalog|schema)|(session_|system_)?user");

  private static final String CLOCK = "its query reads the clock";

  private final Selects selects;
  private final Findings found;
  private final Constants constants;

  Expressions(Selects selects) {
    this.selects = selects;
    found = selects.found;
    constants = new Constants(found);
  }

  /** Inspects it, and says what its values are. */
  Operand operand(Expression written, Scope scope) throws SQLException {
    Expression expression = unbracketed(written);
    if (expression instanceof Select select) {
      List<Field> result = selects.read(select, scope);
      return result.size() == 1 ? result.get(0).operand().unfiltered() : Operand.UNKNOWN;
    }
    if (expression instanceof CastExpression cast) {
      return constants.cast(operand(cast.getLeftExpression(), scope), typeOf(cast));
    }
    inspect(expression, scope, Set.of());
    Term.Constant constant = constants.of(expression);
    return constant == null ? column(expression, scope) : Operand.of(constant);
  }

  /** The same for the elements of an array. */
  Operand elements(Expression written, Scope scope) throws SQLException {
    Expression array = unbracketed(written);
    if (array instanceof CastExpression cast && typeOf(cast).endsWith("[]")) {
      return constants.cast(
          elements(cast.getLeftExpression(), scope), typeOf(cast).replaceFirst("\\[]$", ""));
    }
    if (!(array instanceof ArrayConstructor listed)) {
      inspect(array, scope, Set.of());
      return Operand.UNKNOWN;
    }
    List<Operand> all = new ArrayList<>();
    for (Expression element : listed.getExpressions()) {
      all.add(operand(element, scope));
    }
    return Operand.anyOf(all).unfiltered();
  }

  /** Inspects a function that gives a table, and says what its values are. */
  Operand unnested(Function call, Scope scope) throws SQLException {
    Expression array = argumentOf(call, "unnest");
    if (array == null) {
      inspect(call, scope, Set.of());
      return Operand.UNKNOWN;
    }
    call(call.getName());
    return elements(array, scope);
  }

  /** Unknown unless it is a plain column. It inspects nothing. */
  Operand column(Expression expression, Scope scope) {
    return expression instanceof net.sf.jsqlparser.schema.Column column
            && column.getArrayConstructor() == null
        ? requireNonNullElse(resolve(column, scope), Operand.UNKNOWN)
        : Operand.UNKNOWN;
  }

  private @Nullable Operand resolve(net.sf.jsqlparser.schema.Column column, Scope scope) {
    net.sf.jsqlparser.schema.Table table = column.getTable();
    boolean qualified = table != null && table.getName() != null;
    if (qualified && table.getSchemaName() != null) {
      // Two tables of one name may be in scope.
      return Operand.UNKNOWN;
    }
    return !qualified && BARE_CALL.matcher(column.getColumnName()).matches()
        ? null
        : scope.column(
            qualified ? found.tableNameOf(table.getName()) : null,
            found.nameOf(column.getColumnName()));
  }

  /** {@code outputs} are the further names that it may use, as an {@code order by} can. */
  void inspect(Object node, Scope scope, Set<String> outputs) throws SQLException {
    if (node instanceof Select select) {
      var unused = selects.read(select, scope);
      return;
    }
    if (node instanceof net.sf.jsqlparser.schema.Column column) {
      inspectName(column, scope, outputs);
    } else if (node instanceof Function function) {
      call(String.join(".", function.getMultipartName()));
    } else if (node instanceof AnalyticExpression function) {
      call(function.getName());
    } else if (node instanceof CastExpression cast) {
      var unused = constants.cast(Operand.UNKNOWN, typeOf(cast));
    } else if (node instanceof CollateExpression collated) {
      found.catalogue.collates(collated.getCollate());
    } else if (node instanceof StringValue text) {
      found.doubt(Moments.areNamedIn(text.getValue()) ? CLOCK : null);
    } else if (node instanceof DateTimeLiteralExpression time) {
      found.doubt(Moments.areNamedIn(time.getValue()) ? CLOCK : null);
    } else if (node instanceof TimeKeyExpression) {
      found.doubt(CLOCK);
    } else if (node instanceof Expression
        && PURE.stream().noneMatch(each -> each.isInstance(node))) {
      found.doubt("its query has " + Text.quote(node.toString()) + ", which is not understood");
    }
    for (Object child : Syntax.childrenOf(node)) {
      inspect(child, scope, outputs);
    }
  }

  private void inspectName(
      net.sf.jsqlparser.schema.Column column, Scope scope, Set<String> outputs) {
    String name = found.nameOf(column.getColumnName());
    boolean isBare =
        column.getFullyQualifiedName().equals(column.getColumnName())
            && !BARE_CALL.matcher(column.getColumnName()).matches();
    if (resolve(column, scope) == null
        && !(isBare && (outputs.contains(name) || !scope.nearest(name).isEmpty()))) {
      found.doubt("its query reads " + Text.quote(column.toString()) + ", which is no column");
    }
  }

  private void call(String function) throws SQLException {
    if (!BUILT_IN.matcher(function).matches() && !found.catalogue.isSteady(function)) {
      found.doubt("its query calls " + function + "(), which may read the clock or a table");
    }
  }

  private static String typeOf(CastExpression cast) {
    return String.valueOf(cast.getColDataType());
  }

  static Expression unbracketed(Expression expression) {
    return expression instanceof ParenthesedExpressionList<?> list && list.size() == 1
        ? unbracketed(list.get(0))
        : expression;
  }

  /** Null unless it is a call of this function with one argument. */
  static @Nullable Expression argumentOf(Expression expression, String function) {
    return expression instanceof Function call
            && function.equalsIgnoreCase(call.getName())
            && call.getParameters() != null
            && call.getParameters().size() == 1
        ? call.getParameters().get(0)
        : null;
  }
}
