package dev.keepwarm.feed.mysql;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.feed.Connector;
import dev.keepwarm.feed.DatabaseLog;
import dev.keepwarm.feed.Echo;
import dev.keepwarm.feed.reads.Table;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * MySQL's or MariaDB's binary log. It writes nothing: a heartbeat is the log's end at the time, and
 * has come through once the log has been read up to there.
 */
public final class MySqlLog implements DatabaseLog {
  /** How often it asks where a new connection leads, and what the server logs. */
  private static final long INSPECTION_MS = 5_000;

  private final Connector primary;
  private final @Nullable Connector other;
  private final Clock clock;
  private final Session session;

  /** Where the loads go, if that is MySQL. It is the same session unless they go elsewhere. */
  private final Session loads;

  private final Server server;

  /** Null unless the loads go to another server, which copies this one. */
  private final @Nullable Replica replica;

  private final boolean servesTheLoads;
  private final Rows rows;
  private final Staleness staleness = new Staleness();
  private Server.Logging logging;
  private @Nullable Schema schema;
  private long inspectedAt;
  private long end;
  private volatile @Nullable Running running;
  private volatile boolean aborted;

  private record Running(BinlogStream stream, Events events, Commits commits) {}

  /** {@code other} is the other MySQL that the caches are loaded from, if there is one. */
  public static MySqlLog open(Connector primary, @Nullable Connector other, Clock clock)
      throws SQLException {
    Session session = new Session(primary);
    Session loads = session;
    try {
      loads = other == null ? session : new Session(other);
      return new MySqlLog(primary, other, session, loads, clock);
    } catch (SQLException e) {
      session.close();
      loads.close();
      throw e;
    }
  }

  private MySqlLog(
      Connector primary, @Nullable Connector other, Session session, Session loads, Clock clock)
      throws SQLException {
    this.primary = primary;
    this.other = other;
    this.session = session;
    this.loads = loads;
    this.clock = clock;
    server = new Server(session);
    logging = server.inspect();
    inspectedAt = clock.nanos();
    boolean isSame = loads.machine().equals(session.machine());
    Replica copy = new Replica(loads, server);
    replica = !isSame && copy.follows() ? copy : null;
    servesTheLoads = (isSame || replica != null) && loads.database.equals(session.database);
    if (servesTheLoads
        && loads.connection.getTransactionIsolation() == Connection.TRANSACTION_READ_UNCOMMITTED) {
      throw new SQLException(
          "its loads read uncommitted rows, whose rollback is not logged; set transaction_isolation to READ-COMMITTED or higher");
    }
    rows = new Rows(session);
  }

  @Override
  public boolean servesTheLoads() {
    return servesTheLoads;
  }

  @Override
  public String server() {
    return loads.server;
  }

  @Override
  public boolean hasNewDefinitions() throws SQLException {
    long at = staleness.position();
    Running now = running;
    if (schema != null
        && !(staleness.isStale()
            && now != null
            && now.commits().isVisible(at)
            && isVisible(List.of(), at))) {
      return false;
    }
    schema = null;
    return true;
  }

  private Schema schema() {
    if (schema == null) {
      schema = staleness.readAgain(servesTheLoads ? loads : session, logging.hasWholeRows());
    }
    return schema;
  }

  @Override
  public Definitions definitions() {
    return new MySqlCatalogue(schema());
  }

  @Override
  public long start(Collection<Table> tables, long resumeAt) throws SQLException {
    end = server.end();
    boolean resumes =
        resumeAt >= 0
            && resumeAt <= end
            && server.has(Position.fileOf(resumeAt, logging.file()), Position.offsetOf(resumeAt));
    long from = resumes ? resumeAt : end;
    Commits commits =
        new Commits(
            session.isMariaDb ? new SnapshotPosition(session) : CommittingThreads.of(session),
            from,
            clock);
    running =
        new Running(connect(from), new Events(server, rows, commits, staleness, from), commits);
    if (aborted) {
      throw new SQLException("the reader has been stopped");
    }
    // The definitions may be from before a statement that ends before the start.
    staleness.setAt(from);
    // A log that has been reset continues no other.
    return resumeAt > end ? Long.MAX_VALUE : from;
  }

  private BinlogStream connect(long from) throws SQLException {
    Session own = new Session(primary);
    try {
      if (!own.server.equals(session.server)) {
        throw new SQLException(
            "its connections reach several servers; the feed needs a direct address, so give it one (follow.origin, or keepwarm.feed.url)");
      }
      return new BinlogStream(
          own, Position.fileOf(from, logging.file()), Position.offsetOf(from), clock);
    } catch (SQLException e) {
      own.close();
      throw e;
    }
  }

  @Override
  public void requireSetUp() throws SQLException {
    var unused = start(List.of(), -1);
    // The server answers with an event at once, unless it refuses.
    var unusedEvent = next((int) INSPECTION_MS);
  }

  @Override
  public void rehearse(Duration patience) throws SQLException {
    var unused = start(List.of(), -1);
    // Heartbeats count only once the definitions are as of the start.
    var unusedSchema = schema();
    // The server answers with an event at once, unless it refuses.
    if (next((int) patience.toMillis()) == null) {
      throw new SQLException("the server sends no binary log");
    }
    beat("");
    Echo.await(this, "", patience, clock);
  }

  @Override
  public @Nullable String obstacleTo(Table table) throws SQLException {
    return deliveryOf(table).obstacle();
  }

  @Override
  public @Nullable String warningOf(Table table) {
    return logging.hasWholeRows()
        ? null
        : "with binlog_row_image="
            + logging.rowImage()
            + ", a change of "
            + table
            + " that leaves out a column by which its rows are found clears the cache; set it to FULL";
  }

  /** From now on it reads the table, and those that cascade into it. */
  @Override
  public Delivery deliveryOf(Table table) throws SQLException {
    Map<Name, List<ForeignKey>> sources = new LinkedHashMap<>();
    Deque<Name> open =
        new ArrayDeque<>(List.of(new Words(table.name()).nameAt(0, "", session.dialect)));
    String obstacle = null;
    while (!open.isEmpty()) {
      Name name = open.remove();
      Schema.Definition definition = schema().of(name);
      if (sources.put(name, definition.foreignKeys()) == null) {
        rows.cascades.put(name, definition.foreignKeys());
        definition.foreignKeys().forEach(key -> open.add(key.parent()));
      }
      if (definition.isHidden()) {
        obstacle =
            name
                + " cascades into "
                + table
                + ", and this user cannot see what cascades into that; "
                + schema().grantOf(name);
      } else if (logging.leavesOut(name.schema())) {
        obstacle =
            "the binary log leaves out " + name + "; change binlog_do_db or binlog_ignore_db";
      }
    }
    return new Delivery(Text.stamp(server.run, sources, obstacle), obstacle, false);
  }

  @Override
  public boolean poll(Listener listener, int waitMs) throws SQLException {
    Running now = requireNonNull(running);
    BinlogStream.Packet packet = null;
    if (now.commits().isFull()) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(1));
    } else {
      packet = next(now.commits().isAwaited() ? 0 : waitMs);
    }
    if (packet != null) {
      now.events().read(packet, listener);
    }
    // A heartbeat would vouch for definitions that are yet to be read again.
    return now.commits().release(listener, !staleness.isStale()) || packet != null;
  }

  private BinlogStream.@Nullable Packet next(int waitMs) throws SQLException {
    try {
      return requireNonNull(running).stream().next(waitMs);
    } catch (SQLException e) {
      throw Session.isDenied(e) ? server.lackingRights() : e;
    }
  }

  @Override
  public void beat(String content) throws SQLException {
    if (clock.millisSince(inspectedAt) >= INSPECTION_MS) {
      inspect();
      inspectedAt = clock.nanos();
    }
    long before = end;
    end = server.end();
    if (end < before) {
      throw new SQLException("the binary log has been reset");
    }
    Running now = requireNonNull(running);
    now.commits().addHeartbeat(content, end);
    now.events().settle();
  }

  private void inspect() throws SQLException {
    Server.Logging before = logging;
    logging = server.inspect();
    if (!logging.isLike(before)) {
      staleness.setAt(Math.max(0, staleness.position()));
    }
    // One address may have several replicas, of which the feed proves the one that it has reached.
    if (leadsElsewhere(primary, fresh -> fresh.server.equals(session.server))
        || (other != null
            && leadsElsewhere(other, fresh -> fresh.settings().equals(loads.settings())))) {
      throw new SQLException("new connections reach another server, or have other settings");
    }
    if (replica == null
        && !loads.machine().equals(session.machine())
        && new Replica(loads, server).follows()) {
      throw new SQLException("its loads' server has become its replica");
    }
  }

  /** A server that takes no new connection says nothing of where they would lead. */
  private static boolean leadsElsewhere(Connector connector, Predicate<Session> isSame) {
    try (Session fresh = new Session(connector)) {
      return !isSame.test(fresh);
    } catch (SQLException full) {
      return false;
    }
  }

  /** Its own server has them, or they would not have been passed on. */
  @Override
  public boolean isVisible(Collection<Long> transactions, long position) throws SQLException {
    return replica == null || replica.hasReached(position);
  }

  @Override
  public void abort() {
    aborted = true;
    Optional.ofNullable(running).ifPresent(now -> now.stream().close());
  }

  /** It has made nothing in the database. */
  @Override
  public void retire() {}

  @Override
  public void close() throws SQLException {
    abort();
    try (session) {
      loads.close();
    }
  }
}
