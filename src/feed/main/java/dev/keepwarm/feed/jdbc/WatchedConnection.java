package dev.keepwarm.feed.jdbc;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.core.model.LoadTrace;
import dev.keepwarm.feed.board.Moment;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import net.ttddyy.dsproxy.ConnectionInfo;
import net.ttddyy.dsproxy.ExecutionInfo;
import net.ttddyy.dsproxy.QueryInfo;
import net.ttddyy.dsproxy.listener.MethodExecutionContext;
import net.ttddyy.dsproxy.listener.MethodExecutionListener;
import net.ttddyy.dsproxy.listener.QueryExecutionListener;
import net.ttddyy.dsproxy.proxy.JdbcProxyFactory;
import net.ttddyy.dsproxy.proxy.ProxyConfig;
import org.jspecify.annotations.Nullable;

/**
 * One of the application's connections, from when it is taken until it is closed. It tells the
 * loads on its thread what it reads, and holds its commits up until the caches know of them.
 * Nothing that goes wrong here fails a statement.
 */
final class WatchedConnection implements QueryExecutionListener, MethodExecutionListener {

  private static final int MAX_EARLIER = 100;
  private static final int MAX_PER_THREAD = 100;

  /** The open ones that a thread has used. Null for none, so that an idle thread keeps nothing. */
  private static final ThreadLocal<@Nullable List<WatchedConnection>> USED = new ThreadLocal<>();

  private final Connection connection;
  private final FollowedDatabase database;
  private final StatementReads reads;

  /** Its selects so far, while they are all that it has run. */
  private @Nullable List<QueryInfo> earlier = new ArrayList<>();

  private @Nullable Moment firstUse;

  /** From before the first statement of its transaction, which may be its only one. */
  private @Nullable Moment snapshot;

  /** The loads that were under way then. */
  private List<LoadTrace> loadsAtSnapshot = List.of();

  private @Nullable DriverState driver;
  private boolean readsUncommitted;

  /** Whether its transaction began before it was taken, as under a wrapper that keeps it. */
  private boolean hasUnseenPast;

  private volatile Written uncommitted = Written.NOTHING;
  private volatile boolean closed;

  private WatchedConnection(Connection connection, FollowedDatabase database) {
    this.connection = connection;
    this.database = database;
    reads = new StatementReads(connection, database);
  }

  static Connection around(Connection connection, FollowedDatabase database) {
    WatchedConnection listener = new WatchedConnection(connection, database);
    ConnectionInfo info = new ConnectionInfo();
    info.setConnectionId("");
    return JdbcProxyFactory.DEFAULT.createConnection(
        connection,
        info,
        ProxyConfig.Builder.create().queryListener(listener).methodListener(listener).build());
  }

  static List<WatchedConnection> ofThisThread() {
    List<WatchedConnection> used = USED.get();
    return used == null ? List.of() : used.stream().filter(each -> !each.closed).toList();
  }

  boolean hasUncommitted(Predicate<Written> test) {
    return !uncommitted.isEmpty() && test.test(uncommitted);
  }

  /** Whether {@link #replay} would give all that it has read, and it has written nothing. */
  boolean remembersAll() {
    return earlier != null;
  }

  void replay(Recording load) {
    if (earlier == null) {
      load.spoil("it may use what its session read or wrote before it began");
    } else {
      earlier.forEach(query -> reads.noteEarlier(query, load, requireNonNull(firstUse)));
    }
  }

  @Override
  public void beforeQuery(ExecutionInfo execution, List<QueryInfo> queries) {
    List<LoadTrace> loads = LoadChain.currentTraces();
    joinThread();
    if (snapshot == null) {
      snapshot = database.board.moment();
      loadsAtSnapshot = loads;
      if (firstUse == null) {
        firstUse = snapshot;
        driver = DriverState.of(connection);
      }
      hasUnseenPast = driver != null && driver.isInTransaction();
    }
    if (!loads.isEmpty()) {
      queries.forEach(query -> record(query, loads));
    }
  }

  private void joinThread() {
    List<WatchedConnection> used = requireNonNullElseGet(USED.get(), ArrayList::new);
    if (!used.contains(this)) {
      used.removeIf(each -> each.closed);
      if (used.size() == MAX_PER_THREAD) {
        used.remove(0);
      }
      used.add(this);
      USED.set(used);
    }
  }

  private static void leaveThread() {
    List<WatchedConnection> used = USED.get();
    if (used != null) {
      used.removeIf(each -> each.closed);
    }
    if (used == null || used.isEmpty()) {
      USED.remove();
    }
  }

  private boolean isInTransaction() {
    try {
      return (driver != null && driver.isInTransaction()) || !connection.getAutoCommit();
    } catch (SQLException broken) {
      return false;
    }
  }

  private void record(QueryInfo query, List<LoadTrace> loads) {
    List<Recording> own = new ArrayList<>();
    for (LoadTrace load : loads) {
      if (load instanceof Recording recording && recording.database.equals(database)) {
        own.add(recording);
        recording.noteUncommitted(uncommitted);
        if (readsUncommitted || hasUnseenPast) {
          recording.spoil("it may read uncommitted rows");
        }
        if (!loadsAtSnapshot.contains(load)) {
          recording.noteOld();
        }
      } else {
        load.doubt("it runs a statement on another database");
      }
    }
    if (!own.isEmpty() && hasUnseenPast) {
      database.warnOnce(
          "A load ran in a transaction that was open before its connection was taken, as under JTA. Such loads are not stored, and such commits show only through the feed");
    }
    if (!own.isEmpty()) {
      reads.note(query, own, requireNonNull(snapshot), isInTransaction());
    }
  }

  /** One that has failed may have done a part of its work. */
  @Override
  public void afterQuery(ExecutionInfo execution, List<QueryInfo> queries) {
    boolean isOpen = isInTransaction();
    boolean mayHaveCommitted = false;
    for (QueryInfo query : queries) {
      SqlText text = SqlText.of(query.getQuery());
      Written written = database.analyst.consequences().of(text);
      remember(query, text, written);
      if (!written.isEmpty()) {
        uncommitted = uncommitted.and(written);
        for (LoadTrace load : isOpen ? LoadChain.currentTraces() : List.<LoadTrace>of()) {
          if (load instanceof Recording recording) {
            recording.noteUncommitted(written);
          }
        }
      }
      if ((text.kind() != SqlText.Kind.READ && text.kind() != SqlText.Kind.WRITE)
          || text.words().contains("set_config")) {
        onNewScope();
        mayHaveCommitted |= text.kind() != SqlText.Kind.SETTING;
      }
    }
    if (!isOpen) {
      commit();
    } else if (mayHaveCommitted) {
      database.onCommit(uncommitted);
    }
  }

  private void remember(QueryInfo query, SqlText text, Written written) {
    if (earlier == null || !written.isEmpty() || earlier.size() == MAX_EARLIER) {
      earlier = null;
    } else if (text.kind() == SqlText.Kind.READ) {
      earlier.add(query);
    }
  }

  @Override
  public void beforeMethod(MethodExecutionContext call) {}

  /**
   * A commit that has failed may yet have happened, and a pool may commit what it is given back.
   */
  @Override
  public void afterMethod(MethodExecutionContext call) {
    if (!(call.getTarget() instanceof Connection)) {
      return;
    }
    Object[] arguments = call.getMethodArgs();
    switch (call.getMethod().getName()) {
      case "commit" -> {
        reads.forgetSite();
        commit();
      }
      case "rollback" -> {
        if (arguments == null || arguments.length == 0) {
          reads.forgetSite();
          endTransaction();
        }
      }
      case "setAutoCommit" -> {
        if (!isInTransaction()) {
          commit();
        }
      }
      case "close" -> {
        commit();
        closed = true;
        leaveThread();
      }
      case "setTransactionIsolation" ->
          readsUncommitted = (int) arguments[0] == Connection.TRANSACTION_READ_UNCOMMITTED;
      case "setSchema", "setCatalog" -> onNewScope();
      default -> {}
    }
  }

  /** Its names may now mean other tables than they did. */
  private void onNewScope() {
    reads.forgetSite();
    if (earlier != null && !earlier.isEmpty()) {
      earlier = null;
    }
  }

  private void commit() {
    Written written = uncommitted;
    endTransaction();
    database.onCommit(written);
  }

  private void endTransaction() {
    uncommitted = Written.NOTHING;
    snapshot = null;
    loadsAtSnapshot = List.of();
  }
}
