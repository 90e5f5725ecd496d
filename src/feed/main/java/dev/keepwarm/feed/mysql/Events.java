package dev.keepwarm.feed.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.ZstdInputStream;
import com.github.shyiko.mysql.binlog.io.ByteArrayInputStream;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.feed.ChangeLog;
import java.io.IOException;
import java.io.InputStream;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes the log's events apart into transactions. One that is not understood is a gap. */
final class Events {
  private static final Logger log = LoggerFactory.getLogger(Events.class);
  private static final int MAX_PREPARED = 10_000;
  private static final int CHECKSUM_BYTES = 4;
  private static final int STANDALONE = 1;

  private final Server server;
  private final Rows rows;
  private final Commits commits;
  private final Staleness staleness;
  private final Throttle warnings = new Throttle();

  /** By xid, the transactions whose rows have come, and whose end has not. */
  private final Map<String, Long> prepared = new HashMap<>();

  private int checksumBytes;
  private long position;
  private long ids;
  private @Nullable Transaction open;

  private static final class Transaction {
    long id;
    long thread;

    /** If not, its first statement ends it. */
    boolean hasBegun;

    boolean matters;
    boolean redefines;
    String xid = "";
  }

  Events(Server server, Rows rows, Commits commits, Staleness staleness, long start) {
    this.server = server;
    this.rows = rows;
    this.commits = commits;
    this.staleness = staleness;
    position = start;
  }

  /** Lets the heartbeats go that all it has read has passed. */
  void settle() {
    if (open == null) {
      commits.reached(position);
    }
  }

  void read(BinlogStream.Packet packet, ChangeLog.Listener listener) throws SQLException {
    Event event = Event.of(packet.bytes(), checksumBytes, packet.whole());
    if (event.type() == EventType.FORMAT) {
      // Its own checksum is always there, after the byte that says whether the others have one.
      checksumBytes =
          packet.bytes()[packet.bytes().length - CHECKSUM_BYTES - 1] == 0 ? 0 : CHECKSUM_BYTES;
    }
    if (event.end() > 0 && event.type() != EventType.HEARTBEAT) {
      position = Position.next(position, event.end());
    }
    take(event, listener);
    settle();
  }

  private void take(Event event, ChangeLog.Listener listener) throws SQLException {
    try {
      switch (event.type()) {
        case FORMAT, HEARTBEAT, HARMLESS -> {}
        case ROTATE -> {
          ByteArrayInputStream in = event.in();
          long offset = in.readLong(Long.BYTES);
          position = Position.of(new String(event.rest(in), UTF_8), offset);
        }
        case BEGIN, MARIADB_BEGIN -> {
          end(null);
          transaction(listener).hasBegun =
              event.type() == EventType.MARIADB_BEGIN && (event.body()[12] & STANDALONE) == 0;
        }
        case STATEMENT -> statement(event, listener);
        case COMMIT -> end(null);
        case PREPARE -> prepare(event, transaction(listener));
        case PAYLOAD -> unpack(event, listener);
        case TABLE_MAP -> rows.map(event);
        case INSERT, UPDATE, DELETE, PARTIAL_UPDATE -> {
          Transaction own = transaction(listener);
          own.matters |= rows.read(event, listener);
        }
        case UNKNOWN -> throw new IOException("an event of type " + event.code());
      }
    } catch (IOException e) {
      Transaction own = transaction(listener);
      gap(own, Text.of(e), listener);
      // It may have been a definition's.
      own.redefines = true;
      rows.layouts.forget(name -> true);
      if (!own.hasBegun) {
        end(null);
      }
    }
  }

  /** The open one, or else a new one, which the listener has been told of. */
  private Transaction transaction(ChangeLog.Listener listener) {
    if (open == null) {
      open = new Transaction();
      open.id = ++ids;
    }
    listener.onTransaction(open.id);
    return open;
  }

  private void end(@Nullable String xid) {
    Transaction own = open;
    if (own != null) {
      long end = Position.atOrAfter(position);
      commits.add(
          own.id, new Visibility.Logged(end, own.thread, xid), own.matters || own.redefines);
      if (own.redefines) {
        staleness.setAt(end);
      }
      leave();
    }
  }

  private void leave() {
    open = null;
    rows.forgetMaps();
  }

  private void gap(Transaction own, String cause, ChangeLog.Listener listener) {
    own.matters = true;
    listener.onGap();
    if (warnings.allow()) {
      log.warn(
          "The values of all caches that follow this database are replaced within 30 s, as its binary log has {}",
          cause);
    }
  }

  private void statement(Event event, ChangeLog.Listener listener) throws IOException {
    Transaction own = transaction(listener);
    ByteArrayInputStream in = event.in();
    long thread = in.readLong(4);
    own.thread = event.server() == server.id ? thread : 0;
    in.skipNBytes(4);
    int schemaBytes = in.read();
    in.skipNBytes(2);
    in.skipNBytes(in.readInteger(2));
    String schema = new String(in.read(schemaBytes), UTF_8);
    in.skipNBytes(1);
    LoggedStatement statement =
        new LoggedStatement(new String(event.rest(in), UTF_8), schema, server.session.dialect);
    switch (statement.kind) {
      case BEGIN -> own.hasBegun = true;
      case COMMIT -> own.hasBegun = false;
      case XA_END -> own.xid = statement.xid();
      case XA_COMMIT, XA_ROLLBACK -> {
        decide(statement, own, listener);
        return;
      }
      case HARMLESS -> {}
      case DEFINITION, UNKNOWN -> write(statement, own, listener);
    }
    if (!own.hasBegun) {
      end(null);
    }
  }

  private void write(LoggedStatement statement, Transaction own, ChangeLog.Listener listener) {
    Set<Name> whole = new HashSet<>();
    rows.cascades.tables().stream()
        .filter(statement.replaces())
        .forEach(table -> rows.cascades.addAllRows(table, whole));
    whole.forEach(table -> listener.onAllRows(table.id()));
    own.matters |= !whole.isEmpty();
    own.redefines |= staleness.note(statement);
    rows.layouts.forget(statement.mentions());
    if (statement.kind == LoggedStatement.Kind.UNKNOWN) {
      gap(
          own,
          "a statement in place of its rows; look for a session whose binlog_format is not ROW",
          listener);
    }
  }

  private void prepare(Event event, Transaction own) throws SQLException {
    boolean isOnePhase = event.body()[0] != 0;
    if (isOnePhase) {
      end(null);
    } else if (prepared.size() == MAX_PREPARED) {
      throw new SQLException("over " + MAX_PREPARED + " XA transactions are prepared");
    } else {
      prepared.put(own.xid, own.id);
      leave();
    }
  }

  private void decide(LoggedStatement statement, Transaction own, ChangeLog.Listener listener) {
    Long id = prepared.remove(statement.xid());
    boolean commits = statement.kind == LoggedStatement.Kind.XA_COMMIT;
    if (id == null && commits) {
      gap(
          own,
          "the commit of an XA transaction that was prepared before this reader began",
          listener);
    } else if (id != null) {
      listener.onRollback(commits ? own.id : id);
      own.id = commits ? id : own.id;
      own.matters = commits;
    }
    end(statement.xid().replace(",", ""));
  }

  private void unpack(Event event, ChangeLog.Listener listener) throws IOException, SQLException {
    if (!event.whole()) {
      throw new IOException("a compressed transaction of over 16 MiB");
    }
    ByteArrayInputStream in = event.in();
    // Its header is a list of fields, each with its type and its length.
    while (in.readPackedInteger() != 0) {
      in.skipNBytes(in.readPackedInteger());
    }
    try (InputStream payload =
        new ZstdInputStream(new java.io.ByteArrayInputStream(event.rest(in)))) {
      for (Event inner = Event.next(payload); inner != null; inner = Event.next(payload)) {
        take(inner, listener);
      }
    }
  }
}
