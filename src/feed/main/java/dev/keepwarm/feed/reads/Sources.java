package dev.keepwarm.feed.reads;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import net.sf.jsqlparser.expression.Alias;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.statement.select.FromItem;
import net.sf.jsqlparser.statement.select.Join;
import net.sf.jsqlparser.statement.select.LateralSubSelect;
import net.sf.jsqlparser.statement.select.ParenthesedFromItem;
import net.sf.jsqlparser.statement.select.Select;
import net.sf.jsqlparser.statement.select.TableFunction;
import org.jspecify.annotations.Nullable;

/**
 * Reads a {@code from} clause. A join's condition says which rows matter only on a side whose
 * unmatched rows are dropped.
 */
final class Sources {
  private final Selects selects;
  private final Findings found;

  Sources(Selects selects) {
    this.selects = selects;
    found = selects.found;
  }

  /** {@code earlier} are the columns to its left, which only a lateral item can use. */
  List<Field> joined(FromItem first, @Nullable List<Join> joins, Scope scope, List<Field> earlier)
      throws SQLException {
    List<Field> beforeComma = new ArrayList<>();
    int start = found.scans.size();
    List<Field> left = item(first, scope, earlier);
    for (Join join : requireNonNullElse(joins, List.<Join>of())) {
      int middle = found.scans.size();
      List<Field> right =
          item(
              join.getFromItem(),
              scope,
              Stream.of(earlier, beforeComma, left).flatMap(List::stream).toList());
      if (join.isSimple()) {
        beforeComma.addAll(left);
        start = middle;
        left = right;
      } else {
        left = join(join, left, right, scope, start, middle);
      }
    }
    beforeComma.addAll(left);
    return beforeComma;
  }

  private List<Field> join(
      Join join, List<Field> left, List<Field> right, Scope scope, int start, int middle)
      throws SQLException {
    int ways =
        join.getOnExpressions().size()
            + (join.isCross() ? 1 : 0)
            + (join.isNatural() ? 1 : 0)
            + (join.getUsingColumns().isEmpty() ? 0 : 1);
    // Where joins are nested, the one that closes the nest has two.
    boolean isOuter = join.isLeft() || join.isRight() || join.isFull();
    if (ways > 1 || (ways == 0 && isOuter) || join.isSemi() || join.isApply() || join.isAsOf()) {
      throw new NotUnderstoodException("joins that are nested with no brackets");
    }
    int end = found.scans.size();
    List<String> shared = sharedNames(join, left, right);
    List<Field> fields = new ArrayList<>();
    List<Condition> all = new ArrayList<>();
    for (String name : shared) {
      Operand ofLeft =
          requireNonNullElse(Scope.NONE.with(left).column(null, name), Operand.UNKNOWN);
      Operand ofRight =
          requireNonNullElse(Scope.NONE.with(right).column(null, name), Operand.UNKNOWN);
      all.add(Condition.equal(ofLeft, ofRight));
      fields.add(
          Field.of(
              name,
              join.isFull() || ofLeft.equality() != ofRight.equality()
                  ? Operand.UNKNOWN
                  : join.isRight() ? ofRight : ofLeft));
    }
    Stream.concat(left.stream(), right.stream())
        .map(
            field ->
                field.name() != null && shared.contains(field.name())
                    ? field.reached(Field.Reach.QUALIFIED)
                    : field)
        .forEach(fields::add);
    for (Expression on : join.getOnExpressions()) {
      all.add(selects.conditions.of(on, scope.with(fields)));
    }
    if (!join.isFull()) {
      found.restrict(
          join.isLeft() ? middle : start, join.isRight() ? middle : end, new Condition.All(all));
    }
    return fields;
  }

  private List<String> sharedNames(Join join, List<Field> left, List<Field> right) {
    if (!join.isNatural()) {
      return join.getUsingColumns().stream()
          .map(column -> found.nameOf(column.getColumnName()))
          .toList();
    }
    if (Stream.concat(left.stream(), right.stream()).anyMatch(field -> field.name() == null)) {
      throw new NotUnderstoodException("a natural join of unnamed columns");
    }
    return plain(left).stream()
        .map(field -> requireNonNull(field.name()))
        .filter(name -> Scope.NONE.with(right).column(null, name) != null)
        .toList();
  }

  private List<Field> item(FromItem item, Scope scope, List<Field> earlier) throws SQLException {
    found.step();
    if (item.getSampleClause() != null) {
      found.doubt("its query reads a sample of a table");
    }
    if (item.getPivot() != null || item.getUnPivot() != null) {
      throw new NotUnderstoodException("a pivot");
    }
    if (item instanceof net.sf.jsqlparser.schema.Table table) {
      return aliased(named(table, scope), item.getAlias(), table.getName());
    }
    if (item instanceof Select select) {
      return aliased(
          selects.read(select, item instanceof LateralSubSelect ? scope.with(earlier) : scope),
          item.getAlias(),
          null);
    }
    if (item instanceof ParenthesedFromItem inner) {
      List<Field> fields = joined(inner.getFromItem(), inner.getJoins(), scope, earlier);
      return item.getAlias() == null ? fields : aliased(plain(fields), item.getAlias(), null);
    }
    if (item instanceof TableFunction call && !call.isRowsFrom()) {
      return function(call, scope.with(earlier));
    }
    throw new NotUnderstoodException("an unusual kind of table");
  }

  private List<Field> function(TableFunction call, Scope scope) throws SQLException {
    String name = call.getFunction().getName();
    Alias alias = call.getAlias();
    Operand elements = selects.expressions.unnested(call.getFunction(), scope);
    if (elements.equality() == null || call.getWithClause() != null) {
      return aliased(List.of(Field.MANY), alias, name);
    }
    String column = found.nameOf(alias == null ? name : alias.getName());
    return aliased(List.of(Field.of(column, elements.unfiltered())), alias, name);
  }

  private List<Field> named(net.sf.jsqlparser.schema.Table name, Scope scope) throws SQLException {
    Scope.Subquery subquery =
        name.getSchemaName() == null ? scope.subquery(found.nameOf(name.getName())) : null;
    if (subquery != null) {
      return subquery.read(found.tableNameOf(name.getName()));
    }
    Relation relation = found.catalogue.relation(name.getFullyQualifiedName());
    if (relation instanceof Table table) {
      found.doubt(table.doubt());
      Scan scan = new Scan(table);
      found.scans.add(scan);
      return table.columns().stream()
          .map(column -> Field.of(column.name(), Operand.of(new Operand.Cell(scan, column))))
          .toList();
    }
    if (relation instanceof Relation.View view) {
      return Field.renamed(selects.statement(view.definition(), Scope.NONE), view.columns());
    }
    found.doubt(((Relation.Opaque) relation).why());
    return List.of(Field.MANY);
  }

  private List<Field> aliased(List<Field> fields, @Nullable Alias alias, @Nullable String own) {
    String written = alias == null ? own : alias.getName();
    String table = written == null ? null : found.tableNameOf(written);
    List<String> names =
        alias == null || alias.getAliasColumns() == null
            ? List.of()
            : alias.getAliasColumns().stream().map(column -> found.nameOf(column.name)).toList();
    return Field.renamed(fields, names).stream().map(field -> field.in(table)).toList();
  }

  private static List<Field> plain(List<Field> fields) {
    return fields.stream().filter(field -> field.reach() != Field.Reach.QUALIFIED).toList();
  }
}
