package dev.keepwarm.feed.mysql;

import com.github.shyiko.mysql.binlog.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.zip.InflaterInputStream;
import org.jspecify.annotations.Nullable;

/**
 * An event of the binary log.
 *
 * @param server where its change was first made
 * @param end its end's offset in its file; zero for one that the server has made up
 * @param body only its start, unless it is {@code whole}
 */
record Event(int code, long server, long end, byte[] body, boolean whole) {
  static final int HEADER_BYTES = 19;
  static final int MAX_BYTES = 16 << 20;

  static Event of(byte[] bytes, int checksumBytes, boolean whole) {
    ByteBuffer header = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    return new Event(
        Byte.toUnsignedInt(bytes[4]),
        Integer.toUnsignedLong(header.getInt(5)),
        Integer.toUnsignedLong(header.getInt(13)),
        Arrays.copyOfRange(bytes, HEADER_BYTES, bytes.length - checksumBytes),
        whole);
  }

  /** The next in a compressed transaction; null after the last. */
  static @Nullable Event next(InputStream payload) throws IOException {
    byte[] header = payload.readNBytes(HEADER_BYTES);
    if (header.length == 0) {
      return null;
    }
    long length =
        Integer.toUnsignedLong(ByteBuffer.wrap(header).order(ByteOrder.LITTLE_ENDIAN).getInt(9))
            - HEADER_BYTES;
    byte[] body = payload.readNBytes((int) Math.min(length, MAX_BYTES));
    payload.skipNBytes(length - body.length);
    Event bare = of(header, 0, true);
    return new Event(bare.code, bare.server, 0, body, length == body.length);
  }

  EventType type() {
    return EventType.of(code);
  }

  ByteArrayInputStream in() {
    return new ByteArrayInputStream(body);
  }

  /** Whether a rows event is of the second version, which has further data in its header. */
  boolean hasExtraData() {
    return (code >= 30 && code <= 32) || code >= 169;
  }

  /** The rest of its body, which MariaDB may have compressed. */
  byte[] rest(ByteArrayInputStream in) throws IOException {
    if (code < 165) {
      return in.read(in.available());
    }
    // The low bits of the first byte count those of the length.
    in.skipNBytes(in.read() & 7);
    try (InputStream plain =
        new InflaterInputStream(new java.io.ByteArrayInputStream(in.read(in.available())))) {
      byte[] bytes = plain.readNBytes(MAX_BYTES);
      if (bytes.length == MAX_BYTES) {
        throw new IOException("it is too large");
      }
      return bytes;
    }
  }
}
