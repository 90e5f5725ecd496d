package dev.keepwarm.feed.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Threads;
import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.feed.Connector;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import org.postgresql.PGConnection;
import org.postgresql.core.PGStream;
import org.postgresql.replication.LogSequenceNumber;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/**
 * A replication connection with a temporary slot, which goes when the connection does. It reads the
 * stream's messages itself, as the driver would hold each one whole, however large.
 */
final class ChangeStream implements AutoCloseable {
  /** The server hangs up on a reader that is silent for so long, which frees the slot. */
  private static final int SILENCE_MS = 15_000;

  private static final int MAX_MESSAGE_BYTES = 16 << 20;
  private static final int STATUS_BYTES = 34;

  final String slot = "keepwarm_" + Text.stamp(UUID.randomUUID());
  final int pid;
  private final Connection connection;
  private final PGStream wire;
  private final PgOutput decoder;
  private volatile boolean streaming;
  private long received;

  ChangeStream(Connector connector) throws SQLException {
    connection =
        Session.connect(
            connector,
            Map.of(
                "replication", "database",
                "assumeMinServerVersion", "14",
                "preferQueryMode", "simple",
                "allowEncodingChanges", "true"));
    try (Statement statement = connection.createStatement()) {
      wire = DriverStream.of(connection);
      // A proxy may give the driver a process id of its own.
      ResultSet server =
          statement.executeQuery(
              "select pg_backend_pid(), current_setting('server_encoding') in ('UTF8', 'SQL_ASCII')");
      server.next();
      pid = server.getInt(1);
      decoder = new PgOutput(server.getBoolean(2));
      // With no conversion, no byte can make the server fail.
      statement.execute(
          "set wal_sender_timeout = %1$d; set idle_session_timeout = 60000; set statement_timeout = 0; set extra_float_digits = 1; set timezone = 'UTC'; set logical_decoding_work_mem = '1MB'; set client_encoding = SQL_ASCII"
              .formatted(SILENCE_MS));
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
  }

  void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /**
   * Waits so long for each transaction that is writing. Returns the position of its first commit.
   */
  long start(String publication, Duration patience) throws SQLException {
    execute("set lock_timeout = " + patience.toMillis());
    connection.setNetworkTimeout(Runnable::run, (int) (5 * patience.toMillis()));
    PGConnection driver = connection.unwrap(PGConnection.class);
    LogSequenceNumber from =
        driver
            .getReplicationAPI()
            .createReplicationSlot()
            .logical()
            .withSlotName(slot)
            .withOutputPlugin("pgoutput")
            .withTemporaryOption()
            .make()
            .getConsistentPoint();
    driver
        .getCopyAPI()
        .copyDual(
            "START_REPLICATION SLOT %s LOGICAL 0/0 (proto_version '2', streaming 'on', messages 'on', publication_names '%s')"
                .formatted(slot, publication));
    streaming = true;
    return from.asLong();
  }

  boolean poll(ChangeLog.Listener listener, int waitMs) throws SQLException {
    try {
      if (!hasMessage(waitMs)) {
        return false;
      }
      int type = wire.receiveChar();
      int length = wire.receiveInteger4() - Integer.BYTES;
      byte[] start = wire.receive(Math.min(length, MAX_MESSAGE_BYTES));
      wire.skip(length - start.length);
      switch (type) {
        case 'd' -> read(ByteBuffer.wrap(start), start.length == length, listener);
        case 'E' -> throw new PSQLException(new ServerErrorMessage(new String(start, UTF_8)));
        case 'N', 'S' -> {
          /* A notice or a setting. */
        }
        default -> throw new SQLException("the server has ended the feed");
      }
      return true;
    } catch (IOException e) {
      throw new SQLException("the feed's connection has broken", e);
    }
  }

  /**
   * With no wait it takes a millisecond to be sure, which also gathers what comes close together.
   */
  private boolean hasMessage(int waitMs) throws IOException {
    wire.setNetworkTimeout(Math.max(1, waitMs));
    try {
      wire.peekChar();
      return true;
    } catch (SocketTimeoutException none) {
      return false;
    } finally {
      wire.setNetworkTimeout(SILENCE_MS);
    }
  }

  private void read(ByteBuffer in, boolean whole, ChangeLog.Listener listener) throws SQLException {
    boolean isData = in.get() == 'w';
    received = Math.max(received, in.getLong());
    if (isData) {
      decoder.decode(in.position(in.position() + 2 * Long.BYTES), whole, listener);
    } else if (in.get(in.position() + Long.BYTES) == 1) {
      acknowledge();
    }
  }

  /**
   * Shows that the reader lives, and lets the server drop what has been read, which could not be
   * asked for again anyway.
   */
  void acknowledge() throws SQLException {
    ByteBuffer status = ByteBuffer.allocate(STATUS_BYTES);
    status.put((byte) 'r').putLong(received).putLong(received).putLong(received);
    try {
      wire.sendChar('d');
      wire.sendInteger4(Integer.BYTES + STATUS_BYTES);
      wire.send(status.array());
      wire.flush();
    } catch (IOException e) {
      throw new SQLException("the feed's connection has broken", e);
    }
  }

  /** Any thread may call it, and it does not wait. */
  @Override
  public void close() {
    Threads.start(
        "feed-close",
        () -> {
          try {
            if (!streaming && !connection.isClosed()) {
              // A server that is waiting to create the slot does not notice a closed socket.
              connection.unwrap(PGConnection.class).cancelQuery();
            }
            wire.getSocket().close();
          } catch (SQLException | IOException e) {
            Failures.report("Closing a replication connection", e);
          }
        });
  }
}
