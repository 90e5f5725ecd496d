package dev.keepwarm.feed.jdbc;

import dev.keepwarm.feed.board.Status;
import dev.keepwarm.feed.reads.Catalogue;
import dev.keepwarm.feed.reads.Dialect;
import dev.keepwarm.feed.reads.Query;
import dev.keepwarm.feed.reads.Reads;
import dev.keepwarm.feed.reads.Relation;
import dev.keepwarm.feed.reads.Table;
import java.lang.reflect.Type;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one statement reads, whatever its parameters.
 *
 * @param forms the {@link Status#formOf} of each table and view that it names, as it found them
 */
record Analysis(Reads reads, Dialect dialect, Map<String, String> forms) {
  /** Notes the views that are looked up, as a change of one alters results with no row's change. */
  private record NotingViews(Catalogue inner, Map<String, Relation> views) implements Catalogue {
    @Override
    public Relation relation(String name) throws SQLException {
      Relation relation = inner.relation(name);
      if (relation instanceof Relation.View) {
        views.put(name, relation);
      }
      return relation;
    }

    @Override
    public Dialect dialect() {
      return inner.dialect();
    }

    @Override
    public @Nullable Type type(String name) throws SQLException {
      return inner.type(name);
    }

    @Override
    public boolean isSteady(String function) throws SQLException {
      return inner.isSteady(function);
    }

    @Override
    public void collates(String name) throws SQLException {
      inner.collates(name);
    }

    @Override
    public String readable(String sql) throws SQLException {
      return inner.readable(sql);
    }

    @Override
    public List<Relation> plannedBeside(Query query, Collection<Table> known) throws SQLException {
      return inner.plannedBeside(query, known);
    }
  }

  static Analysis of(Query query, Catalogue catalogue, String server) throws SQLException {
    Map<String, Relation> relations = new HashMap<>();
    Reads reads = Reads.of(List.of(query), new NotingViews(catalogue, relations));
    if (reads.doubt() != null) {
      reads = reads.checkedAgainstPlans(List.of(query), catalogue);
    }
    reads.tables().forEach(table -> relations.put(table.name(), table));
    Map<String, String> forms = new HashMap<>();
    relations.forEach((name, relation) -> forms.put(name, Status.formOf(relation, server)));
    return new Analysis(reads, catalogue.dialect(), forms);
  }
}
