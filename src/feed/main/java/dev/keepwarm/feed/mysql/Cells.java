package dev.keepwarm.feed.mysql;

import com.github.shyiko.mysql.binlog.event.EventData;
import com.github.shyiko.mysql.binlog.event.TableMapEventData;
import com.github.shyiko.mysql.binlog.event.deserialization.AbstractRowsEventDataDeserializer;
import com.github.shyiko.mysql.binlog.event.deserialization.TableMapEventDataDeserializer;
import com.github.shyiko.mysql.binlog.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.Serializable;
import java.math.BigInteger;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads the rows of one table. Text stays bytes, as the log names no character set. A date is its
 * own text, as it may be one that no calendar has.
 */
final class Cells extends AbstractRowsEventDataDeserializer<EventData> {
  /** Stands for a value whose reading could fail, and that nothing is looked up by. */
  private static final Boolean SKIPPED = false;

  private final long table;

  private Cells(TableMapEventData layout) {
    super(Map.of(layout.getTableId(), layout));
    table = layout.getTableId();
  }

  /** From the body of a table map. */
  static Cells of(byte[] map) throws IOException {
    return new Cells(
        new TableMapEventDataDeserializer()
            .deserialize(
                new ByteArrayInputStream(map) {
                  /** So it leaves out the optional metadata, which differs between the servers. */
                  @Override
                  public int available() {
                    return 0;
                  }
                }));
  }

  /** By place, those of the next row that are included. A null stands for itself. */
  Map<Integer, @Nullable Object> next(BitSet included, ByteArrayInputStream in) throws IOException {
    Serializable[] cells = deserializeRow(table, included, in);
    Map<Integer, @Nullable Object> row = new HashMap<>();
    included.stream().forEach(place -> row.put(place, cells[row.size()]));
    return row;
  }

  @Override
  public EventData deserialize(ByteArrayInputStream in) {
    throw new UnsupportedOperationException("it reads a row at a time");
  }

  @Override
  protected Serializable deserializeString(int length, ByteArrayInputStream in) throws IOException {
    return deserializeVarString(length, in);
  }

  @Override
  protected Serializable deserializeVarString(int length, ByteArrayInputStream in)
      throws IOException {
    return in.read(in.readInteger(length < 256 ? 1 : 2));
  }

  @Override
  protected Serializable deserializeBlob(int lengthBytes, ByteArrayInputStream in)
      throws IOException {
    int length = in.readInteger(lengthBytes);
    // Under a layout that does not fit, it could be any number.
    if (length < 0 || length > in.available()) {
      throw new EOFException();
    }
    return in.read(length);
  }

  @Override
  protected Serializable deserializeDate(ByteArrayInputStream in) throws IOException {
    int date = in.readInteger(3);
    return String.format(Locale.ROOT, "%04d-%02d-%02d", date >> 9, (date >> 5) & 15, date & 31);
  }

  @Override
  protected Serializable deserializeDatetimeV2(int precision, ByteArrayInputStream in)
      throws IOException {
    long bits = new BigInteger(1, in.read(5)).longValue();
    long months = (bits >> 22) & 0x1FFFF;
    return String.format(
        Locale.ROOT,
        "%04d-%02d-%02d %02d:%02d:%02d.%06d",
        months / 13,
        months % 13,
        (bits >> 17) & 31,
        (bits >> 12) & 31,
        (bits >> 6) & 63,
        bits & 63,
        deserializeFractionalSeconds(precision, in));
  }

  /** The library would give a zero date in the old format as a null. */
  @Override
  protected Serializable deserializeDatetime(ByteArrayInputStream in) throws IOException {
    var unused = super.deserializeDatetime(in);
    return SKIPPED;
  }
}
