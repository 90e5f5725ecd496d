package dev.keepwarm.feed.reads;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import net.sf.jsqlparser.expression.AnalyticExpression;
import net.sf.jsqlparser.expression.AnalyticType;
import net.sf.jsqlparser.expression.CastExpression;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.Function;
import net.sf.jsqlparser.expression.JsonAggregateFunction;
import net.sf.jsqlparser.expression.MySQLGroupConcat;
import net.sf.jsqlparser.statement.select.AllColumns;
import net.sf.jsqlparser.statement.select.AllTableColumns;
import net.sf.jsqlparser.statement.select.GroupByElement;
import net.sf.jsqlparser.statement.select.ParenthesedSelect;
import net.sf.jsqlparser.statement.select.PlainSelect;
import net.sf.jsqlparser.statement.select.Select;
import net.sf.jsqlparser.statement.select.SelectItem;
import net.sf.jsqlparser.statement.select.SetOperationList;
import net.sf.jsqlparser.statement.select.Values;
import net.sf.jsqlparser.statement.select.WithItem;
import org.jspecify.annotations.Nullable;

/**
 * Reads a select, and gives the columns of its result.
 *
 * <p>A filter on such a column says which rows of a table matter only if the select would give the
 * same rows with the filter inside it. That is not so under a limit or a window, nor across groups.
 */
final class Selects {
  private static final Pattern AGGREGATE =
      Pattern.compile(
          "(?i)count|sum|avg|min|max|std\\w*|var\\w*|bit_(and|x?or)|\\w*agg|group_concat");

  final Findings found;
  final Expressions expressions;
  final Conditions conditions;
  private final Sources sources;

  Selects(Findings found) {
    this.found = found;
    expressions = new Expressions(this);
    conditions = new Conditions(this);
    sources = new Sources(this);
  }

  List<Field> statement(String sql, Scope scope) throws SQLException {
    return read(Syntax.treeOf(found.catalogue.readable(sql)), scope);
  }

  List<Field> read(Select select, Scope outer) throws SQLException {
    found.step();
    if (select.isSkipLocked()) {
      found.doubt("its query skips locked rows");
    }
    Set<Object> done = Collections.newSetFromMap(new IdentityHashMap<>());
    Scope scope = withSubqueries(select, outer, done);
    List<Field> result;
    if (select instanceof PlainSelect plain) {
      List<Field> inputs = inputs(plain, scope, done);
      // In MySQL a subquery can also mean an alias: after the columns in the list, and before them
      // later.
      List<Field> aliases = aliasesOf(plain);
      result = outputs(plain, scope.with(aliases).with(inputs), done);
      scope = scope.with(inputs).with(aliases);
    } else if (select instanceof SetOperationList set) {
      done.addAll(set.getSelects());
      result = combined(set.getSelects(), scope);
    } else if (select instanceof ParenthesedSelect inner) {
      done.add(inner.getSelect());
      result = read(inner.getSelect(), scope);
    } else if (select instanceof Values) {
      result = List.of(Field.MANY);
    } else {
      throw new NotUnderstoodException("an unusual kind of select");
    }
    Set<String> names = result.stream().map(Field::name).filter(Objects::nonNull).collect(toSet());
    for (Object clause : Syntax.childrenOf(select)) {
      if (!done.contains(clause) && !(clause instanceof net.sf.jsqlparser.schema.Table)) {
        expressions.inspect(clause, scope, names);
      }
    }
    return isCut(select) ? unfiltered(result) : result;
  }

  private List<Field> aliasesOf(PlainSelect select) {
    return select.getSelectItems().stream()
        .filter(item -> item.getAlias() != null)
        .map(item -> Field.of(nameOf(item), Operand.UNKNOWN))
        .toList();
  }

  private static boolean isCut(Select select) {
    return select.getLimit() != null || select.getOffset() != null || select.getFetch() != null;
  }

  private Scope withSubqueries(Select select, Scope outer, Set<Object> done) {
    List<WithItem<?>> items = requireNonNullElse(select.getWithItemsList(), List.of());
    done.addAll(items);
    boolean recursive = items.stream().anyMatch(WithItem::isRecursive);
    Map<String, Scope.Subquery> all = new HashMap<>();
    for (WithItem<?> item : items) {
      if (!(item.getParenthesedStatement() instanceof ParenthesedSelect body)
          || item.getSearchClause() != null
          || item.getCycleClause() != null) {
        throw new NotUnderstoodException("an unusual with clause");
      }
      String name = found.nameOf(item.getAliasName());
      List<String> columns =
          requireNonNullElse(item.getWithItemList(), List.<SelectItem<?>>of()).stream()
              .map(column -> found.nameOf(column.toString()))
              .toList();
      Scope visible = new Scope(List.of(), recursive ? all : Map.copyOf(all), outer);
      all.put(
          name,
          spelled -> {
            if (!spelled.equals(found.tableNameOf(item.getAliasName()))) {
              throw new NotUnderstoodException("two tables whose names differ only in case");
            }
            return Field.renamed(
                recursive ? recursion(name, body, visible) : read(body, visible), columns);
          });
    }
    return new Scope(List.of(), all, outer);
  }

  /** Nothing is known of the rows that feed back into it, nor of those that it gives. */
  private List<Field> recursion(String name, Select body, Scope scope) throws SQLException {
    return read(body, new Scope(List.of(), Map.of(name, spelled -> List.of(Field.MANY)), scope))
        .stream()
        .map(field -> field.with(Operand.UNKNOWN))
        .toList();
  }

  private List<Field> inputs(PlainSelect select, Scope scope, Set<Object> done)
      throws SQLException {
    if (select.getIntoTables() != null) {
      throw new NotUnderstoodException("an into clause");
    }
    int first = found.scans.size();
    List<Field> inputs = List.of();
    if (select.getFromItem() != null) {
      done.add(select.getFromItem());
      done.addAll(requireNonNullElse(select.getJoins(), List.of()));
      inputs = sources.joined(select.getFromItem(), select.getJoins(), scope, List.of());
    }
    int end = found.scans.size();
    if (select.getWhere() != null) {
      done.add(select.getWhere());
      found.restrict(first, end, conditions.of(select.getWhere(), scope.with(inputs)));
    }
    return inputs;
  }

  private List<Field> outputs(PlainSelect select, Scope scope, Set<Object> done)
      throws SQLException {
    List<Field> outputs = new ArrayList<>();
    for (SelectItem<?> item : select.getSelectItems()) {
      done.add(item);
      Expression expression = item.getExpression();
      if (expression instanceof AllTableColumns all) {
        List<Field> own = scope.nearest(found.tableNameOf(all.getTable().getName()));
        outputs.addAll(own.isEmpty() ? List.of(Field.MANY) : own);
      } else if (expression instanceof AllColumns) {
        scope.fields().stream()
            .filter(field -> field.reach() != Field.Reach.QUALIFIED)
            .forEach(outputs::add);
      } else if (expression.toString().endsWith("*")) {
        throw new NotUnderstoodException("the fields of a composite value");
      } else {
        outputs.add(Field.of(nameOf(item), expressions.operand(expression, scope)));
      }
    }
    Set<Operand.Cell> filterable = filterable(select, scope);
    return outputs.stream()
        .map(
            field ->
                field.reach() == Field.Reach.MANY
                    ? Field.MANY
                    : Field.of(
                        field.name(),
                        field.operand().equality() == null
                            ? Operand.UNKNOWN
                            : field.operand().filtering(filterable::contains)))
        .toList();
  }

  private @Nullable String nameOf(SelectItem<?> item) {
    if (item.getAlias() != null) {
      return found.nameOf(item.getAlias().getName());
    }
    Expression named = item.getExpression();
    while (named instanceof CastExpression cast) {
      named = cast.getLeftExpression();
    }
    return named instanceof net.sf.jsqlparser.schema.Column column
        ? found.nameOf(column.getColumnName())
        : null;
  }

  private Set<Operand.Cell> filterable(PlainSelect select, Scope scope) {
    GroupByElement groups = select.getGroupBy();
    if (calls(select, Selects::isWindow)
        || (groups == null && calls(select, Selects::isAggregate))
        || (select.getDistinct() != null && select.getDistinct().getOnSelectItems() != null)) {
      return Set.of();
    }
    Set<Operand.Cell> cells =
        scope.fields().stream()
            .flatMap(field -> field.operand().filters().stream())
            .collect(toSet());
    if (groups != null) {
      // Each set of groups has a column that is named beside a rollup.
      cells.retainAll(
          groups.isMysqlWithRollup() || !groups.getGroupingSets().isEmpty()
              ? Set.of()
              : groups.getGroupByExpressionList().stream()
                  .flatMap(each -> expressions.column(each, scope).filters().stream())
                  .collect(toSet()));
    }
    return cells;
  }

  private static boolean calls(PlainSelect select, Predicate<Object> kind) {
    return Syntax.childrenOf(select).stream()
        .anyMatch(clause -> Syntax.has(clause, kind, node -> node instanceof Select));
  }

  private static boolean isWindow(Object node) {
    AnalyticType type =
        node instanceof AnalyticExpression call
            ? call.getType()
            : node instanceof JsonAggregateFunction call
                ? call.getAnalyticType()
                : AnalyticType.FILTER_ONLY;
    return type != AnalyticType.FILTER_ONLY && type != AnalyticType.WITHIN_GROUP;
  }

  /** MariaDB lets a plain column stand beside one, and takes it from any of the rows. */
  private static boolean isAggregate(Object node) {
    return node instanceof MySQLGroupConcat
        || node instanceof JsonAggregateFunction
        || (node instanceof Function call
            && AGGREGATE.matcher(String.valueOf(call.getName())).matches());
  }

  /** A filter on a union, an intersection or a difference holds for each side. */
  private List<Field> combined(List<Select> selects, Scope scope) throws SQLException {
    List<List<Field>> sides = new ArrayList<>();
    for (Select side : selects) {
      sides.add(read(side, scope));
    }
    List<Field> first = sides.get(0);
    boolean aligned =
        sides.stream().allMatch(side -> Field.areCounted(side) && side.size() == first.size());
    // The parser may give the limit of the whole to its last side.
    boolean isCut = isCut(selects.get(selects.size() - 1));
    return IntStream.range(0, first.size())
        .mapToObj(
            i -> {
              Operand any =
                  aligned
                      ? Operand.anyOf(sides.stream().map(side -> side.get(i).operand()).toList())
                      : Operand.UNKNOWN;
              return first
                  .get(i)
                  .with(any.equality() == null ? Operand.UNKNOWN : isCut ? any.unfiltered() : any);
            })
        .toList();
  }

  private static List<Field> unfiltered(List<Field> fields) {
    return fields.stream().map(field -> field.with(field.operand().unfiltered())).toList();
  }
}
