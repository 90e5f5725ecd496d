package dev.keepwarm.feed.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.shyiko.mysql.binlog.network.protocol.command.DumpBinaryLogCommand;
import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Threads;
import dev.keepwarm.core.model.Clock;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.SecureRandom;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * A connection that has become a replica's. The driver logs in, so every setting of the loads'
 * holds here too. The events are read past it, as any client would hold each one whole, however
 * large.
 */
final class BinlogStream implements AutoCloseable {
  /** The server sends a sign of life each second. */
  private static final int SILENCE_MS = 15_000;

  private static final int FULL_PACKET = 0xFFFFFF;
  private static final int FAILURE = 0xFF;
  private static final int END = 0xFE;

  /** An event, or if it is not {@code whole} its first 16 MiB. */
  record Packet(byte[] bytes, boolean whole) {}

  private final Connection connection;
  private final InputStream in;
  private final Clock clock;
  private long heardAt;

  /** It takes over the session. */
  BinlogStream(Session session, String file, long offset, Clock clock) throws SQLException {
    connection = session.connection;
    this.clock = clock;
    heardAt = clock.nanos();
    // Naming any checksum shows that it knows of them. This one keeps it off the first event.
    session.execute(
        "set @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000, @mariadb_slave_capability = 4");
    DriverStreams streams = DriverStreams.of(connection);
    in = new BufferedInputStream(streams.in());
    try {
      // The server hangs up on an earlier replica that has the same id.
      byte[] command =
          new DumpBinaryLogCommand(
                  (1L << 31) + new SecureRandom().nextInt(Integer.MAX_VALUE), file, offset)
              .toByteArray();
      streams
          .out()
          .write(
              ByteBuffer.allocate(Integer.BYTES + command.length)
                  .order(ByteOrder.LITTLE_ENDIAN)
                  .putInt(command.length)
                  .put(command)
                  .array());
      streams.out().flush();
    } catch (IOException e) {
      throw broken(e);
    }
  }

  /** Null if none has come in time. With no wait it takes a millisecond to be sure. */
  @Nullable Packet next(int waitMs) throws SQLException {
    try {
      if (!hasEvent(waitMs)) {
        if (clock.millisSince(heardAt) > SILENCE_MS) {
          throw new SQLException("the server has sent nothing for " + Text.ofMillis(SILENCE_MS));
        }
        return null;
      }
      int length = packetLength();
      int kind = read(1)[0] & 0xFF;
      byte[] bytes = read(length - 1);
      for (int more = length; more == FULL_PACKET; in.skipNBytes(more)) {
        more = packetLength();
      }
      heardAt = clock.nanos();
      if (kind == FAILURE) {
        // After the code come a mark and a state.
        throw new SQLException(
            new String(bytes, UTF_8).replaceFirst("(?s).*?#.{5}", ""),
            "HY000",
            ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getShort());
      }
      if (kind == END) {
        throw new SQLException("the server has ended the feed");
      }
      return new Packet(bytes, length < FULL_PACKET);
    } catch (IOException e) {
      throw broken(e);
    }
  }

  private boolean hasEvent(int waitMs) throws IOException, SQLException {
    if (in.available() > 0) {
      return true;
    }
    connection.setNetworkTimeout(Runnable::run, Math.max(1, waitMs));
    try {
      in.mark(1);
      var unused = read(1);
      in.reset();
      return true;
    } catch (SocketTimeoutException none) {
      return false;
    } finally {
      connection.setNetworkTimeout(Runnable::run, SILENCE_MS);
    }
  }

  /** The fourth byte only counts the packets. */
  private int packetLength() throws IOException {
    return ByteBuffer.wrap(read(Integer.BYTES)).order(ByteOrder.LITTLE_ENDIAN).getInt()
        & FULL_PACKET;
  }

  private byte[] read(int length) throws IOException {
    byte[] bytes = new byte[length];
    if (in.readNBytes(bytes, 0, length) < length) {
      throw new EOFException();
    }
    return bytes;
  }

  private static SQLException broken(IOException cause) {
    return new SQLException("the feed's connection has broken", cause);
  }

  /** Any thread may call it, and it does not wait. */
  @Override
  public void close() {
    Threads.start(
        "feed-close",
        () -> {
          try {
            connection.abort(Runnable::run);
          } catch (SQLException e) {
            Failures.report("Closing a replication connection", e);
          }
        });
  }
}
