package dev.keepwarm.feed.jdbc;

import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Text;
import dev.keepwarm.feed.board.Moment;
import dev.keepwarm.feed.index.Asker;
import dev.keepwarm.feed.index.Indexer;
import dev.keepwarm.feed.index.RowsRead;
import dev.keepwarm.feed.index.StatementRun;
import dev.keepwarm.feed.reads.Moments;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import net.ttddyy.dsproxy.QueryInfo;
import net.ttddyy.dsproxy.proxy.ParameterSetOperation;
import org.jspecify.annotations.Nullable;

/** Works out what the statements of one connection read, for the loads that run them. */
final class StatementReads {
  private static final int SURVEY_TIMEOUT_SECONDS = 2;
  private static final int MAX_PARAMETERS = 100_000;

  private final Connection connection;
  private final FollowedDatabase database;

  /**
   * A pool or a router may have set the connection up in any way, so it is asked where it leads.
   */
  private @Nullable Site site;

  StatementReads(Connection connection, FollowedDatabase database) {
    this.connection = connection;
    this.database = database;
  }

  void forgetSite() {
    site = null;
  }

  /** Before it runs. It sees every commit from before the {@code snapshot}. */
  void note(QueryInfo query, List<Recording> loads, Moment snapshot, boolean inTransaction) {
    SqlText text = SqlText.of(query.getQuery());
    if (text.kind() == SqlText.Kind.READ) {
      note(query, loads, snapshot, (sql, parameters) -> ask(sql, parameters, inTransaction));
    } else if (text.kind() == SqlText.Kind.UNKNOWN
        || text.words().contains("returning")
        || (text.kind() == SqlText.Kind.WRITE && text.words().contains("with"))) {
      loads.forEach(load -> load.doubt("it runs a statement that is no plain select"));
    }
  }

  /** One that ran before the load began, and after that moment. */
  void noteEarlier(QueryInfo query, Recording load, Moment snapshot) {
    load.noteOld();
    note(query, List.of(load), snapshot, null);
  }

  private void note(
      QueryInfo query, List<Recording> loads, Moment snapshot, @Nullable Asker asker) {
    try {
      List<@Nullable Object> parameters = parametersOf(query);
      Analysis analysis = database.analyst.analyse(site(), query.getQuery(), parameters.size());
      List<RowsRead> rows =
          StatementRun.of(analysis.reads(), analysis.dialect(), parameters, asker);
      analysis.forms().keySet().forEach(relation -> database.board.wish(relation, List.of()));
      rows.forEach(each -> database.board.wish(each.table().name(), each.shapes()));
      loads.forEach(load -> load.note(analysis, rows, snapshot));
      if (database.engine == Engine.POSTGRES
          && parameters.stream()
              .anyMatch(each -> each instanceof String word && Moments.areNamedIn(word))) {
        loads.forEach(load -> load.doubt("a parameter may stand for the present time"));
      }
    } catch (ElsewhereException e) {
      loads.forEach(load -> load.doubt(Text.of(e)));
    } catch (SQLException e) {
      // With its tables unknown, no commit could invalidate it.
      loads.forEach(load -> load.withhold("what a statement reads cannot be told: " + Text.of(e)));
    } catch (RuntimeException e) {
      Failures.report("Recording a statement", e);
      loads.forEach(
          load ->
              load.withhold(
                  "what a statement reads cannot be told: " + e.getClass().getSimpleName()));
    }
  }

  private Site site() throws SQLException {
    if (site == null) {
      if (Engine.of(connection.getMetaData().getURL()) != database.engine) {
        throw new ElsewhereException();
      }
      site = database.engine.siteOf(connection);
    }
    return site;
  }

  /** Null stands for one that is null, or that the driver is told to convert. */
  private static List<@Nullable Object> parametersOf(QueryInfo query) {
    List<@Nullable Object> all = new ArrayList<>();
    for (ParameterSetOperation set :
        query.getParametersList().isEmpty()
            ? List.<ParameterSetOperation>of()
            : query.getParametersList().get(0)) {
      Object[] arguments = set.getArgs();
      if (arguments[0] instanceof Integer place && place > 0 && place <= MAX_PARAMETERS) {
        all.addAll(Collections.nCopies(Math.max(0, place - all.size()), null));
        all.set(
            place - 1,
            ParameterSetOperation.isSetNullParameterOperation(set) ? null : valueOf(arguments));
      }
    }
    return all;
  }

  private static @Nullable Object valueOf(Object[] arguments) {
    boolean isAsGiven =
        arguments.length == 2
            || (arguments.length == 3
                && arguments[2] instanceof Integer type
                && (type == Types.OTHER
                    || (arguments[1] instanceof String && type == Types.VARCHAR)
                    || ((arguments[1] instanceof Long || arguments[1] instanceof Integer)
                        && type == Types.BIGINT)
                    || (arguments[1] instanceof Integer && type == Types.INTEGER)));
    return isAsGiven ? arguments[1] : null;
  }

  /** In PostgreSQL, a statement that fails would otherwise end the application's transaction. */
  private Indexer.Answer ask(String sql, List<String> parameters, boolean inTransaction)
      throws SQLException {
    boolean guards = inTransaction && database.engine == Engine.POSTGRES;
    if (guards) {
      execute("savepoint keepwarm");
    }
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setQueryTimeout(SURVEY_TIMEOUT_SECONDS);
      for (int i = 0; i < parameters.size(); i++) {
        statement.setString(i + 1, parameters.get(i));
      }
      List<List<@Nullable String>> rows = new ArrayList<>();
      for (ResultSet found = statement.executeQuery(); found.next(); ) {
        List<@Nullable String> row = new ArrayList<>();
        for (int i = 1; i <= found.getMetaData().getColumnCount(); i++) {
          row.add(found.getString(i));
        }
        rows.add(row);
      }
      return new Indexer.Answer(rows, "");
    } finally {
      if (guards) {
        execute("rollback to savepoint keepwarm; release savepoint keepwarm");
      }
    }
  }

  private void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
