package dev.keepwarm.feed.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import com.github.shyiko.mysql.binlog.io.ByteArrayInputStream;
import dev.keepwarm.feed.ChangeLog;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns rows events into changes of the followed tables. What it cannot read is a change of all
 * rows.
 */
final class Rows {
  /** From MySQL 9.6: the cascades of this event are in the log too. */
  private static final int CASCADES_ARE_LOGGED = 1 << 4;

  private static final int TABLE_ID_BYTES = 6;

  private record TableMap(Name name, byte[] body) {}

  final Cascades cascades = new Cascades();

  /**
   * As the log's own server has them. One that a statement has named is read again at its next row.
   */
  final Schema layouts;

  private final Map<Long, TableMap> maps = new HashMap<>();
  private final Map<String, Weights> weights = new HashMap<>();

  Rows(Session session) {
    layouts = new Schema(session, true, Map.of(), name -> {});
  }

  void map(Event event) throws IOException {
    ByteArrayInputStream in = event.in();
    long id = in.readLong(TABLE_ID_BYTES);
    in.skipNBytes(2);
    maps.put(id, new TableMap(new Name(name(in), name(in)), event.body()));
  }

  private String name(ByteArrayInputStream in) throws IOException {
    String name = new String(in.read(in.readPackedInteger()), UTF_8);
    in.skipNBytes(1);
    return layouts.session.dialect.folded(name);
  }

  /** A table's map holds for one transaction at most. */
  void forgetMaps() {
    maps.clear();
  }

  /**
   * Returns whether it has changed a followed table. It throws an {@code IOException} if even the
   * table is unknown.
   */
  boolean read(Event event, ChangeLog.Listener listener) throws IOException, SQLException {
    ByteArrayInputStream in = event.in();
    TableMap map = maps.get(in.readLong(TABLE_ID_BYTES));
    if (map == null) {
      throw new IOException("rows of no known table");
    }
    if (!cascades.tables().contains(map.name())) {
      return false;
    }
    boolean isComplete =
        (in.readInteger(2) & CASCADES_ARE_LOGGED) != 0 && !layouts.session.isMariaDb;
    boolean mayCascade =
        !isComplete
            && event.type() != EventType.INSERT
            && !cascades.columnsOf(map.name()).isEmpty();
    if (!mayCascade && !listener.wants(map.name().id())) {
      return true;
    }
    Function<Name, Set<String>> needed = memoized(listener);
    List<Change> changes = new ArrayList<>();
    Set<Name> whole = new HashSet<>();
    try {
      for (Change change : decode(event, in, map, needed.apply(map.name()))) {
        changes.add(change);
        if (mayCascade) {
          cascades.addEffects(change, needed, changes, whole);
        }
      }
    } catch (IOException | RuntimeException notUnderstood) {
      if (mayCascade) {
        cascades.addAllRows(map.name(), whole);
      } else {
        whole.add(map.name());
      }
    }
    whole.forEach(table -> listener.onAllRows(table.id()));
    for (Map.Entry<Name, List<Change>> each :
        changes.stream().collect(groupingBy(Change::table)).entrySet()) {
      passOn(each.getKey(), each.getValue(), listener);
    }
    return true;
  }

  private Function<Name, Set<String>> memoized(ChangeLog.Listener listener) {
    Map<Name, Set<String>> known = new HashMap<>();
    return table ->
        known.computeIfAbsent(
            table,
            first ->
                Stream.concat(
                        listener.columnsOf(table.id()).stream(), cascades.columnsOf(table).stream())
                    .collect(toSet()));
  }

  private List<Change> decode(
      Event event, ByteArrayInputStream header, TableMap map, Set<String> needed)
      throws IOException, SQLException {
    List<Attribute> attributes = layouts.of(map.name()).attributes();
    if (event.hasExtraData()) {
      header.skipNBytes(header.readInteger(2) - 2);
    }
    int width = header.readPackedInteger();
    // It can have more, as an index may add a hidden column at the end.
    if (!event.whole()
        || event.type() == EventType.PARTIAL_UPDATE
        || attributes.isEmpty()
        || width <= attributes.get(attributes.size() - 1).place()) {
      throw new IOException("rows in another layout");
    }
    BitSet before = event.type() == EventType.INSERT ? null : header.readBitSet(width, true);
    BitSet after = event.type() == EventType.DELETE ? null : header.readBitSet(width, true);
    List<Attribute> wanted =
        attributes.stream().filter(each -> needed.contains(each.name())).toList();
    Cells cells = Cells.of(map.body());
    ByteArrayInputStream in = new ByteArrayInputStream(event.rest(header));
    List<Change> changes = new ArrayList<>();
    // An insert of nothing but defaults can be a row of no bytes.
    for (int left = Integer.MAX_VALUE;
        changes.isEmpty() || (in.available() > 0 && in.available() < left); ) {
      left = in.available();
      changes.add(
          new Change(
              map.name(),
              before == null ? null : imageOf(cells.next(before, in), wanted),
              after == null ? null : imageOf(cells.next(after, in), wanted)));
    }
    return changes;
  }

  private static Change.Image imageOf(
      Map<Integer, @Nullable Object> cells, List<Attribute> wanted) {
    Change.Image image = new Change.Image(new HashSet<>(), new HashMap<>(), new HashSet<>());
    for (Attribute attribute : wanted) {
      Object cell = cells.get(attribute.place());
      String text = cell == null ? null : attribute.textOf(cell);
      if (cells.containsKey(attribute.place())) {
        image.columns().add(attribute.name());
      }
      if (text != null) {
        image.texts().put(attribute.name(), text);
      } else if (cell != null) {
        image.unknown().add(attribute.name());
      }
    }
    return image;
  }

  private void passOn(Name table, List<Change> changes, ChangeLog.Listener listener)
      throws SQLException {
    long id = table.id();
    if (!listener.wants(id)) {
      return;
    }
    Set<String> columns = listener.columnsOf(id);
    Map<String, Map<String, String>> weighed = new HashMap<>();
    for (Attribute attribute : layouts.of(table).attributes()) {
      if (attribute.isCollated() && columns.contains(attribute.name())) {
        weighed.put(
            attribute.name(),
            weightsOf(attribute.column().sqlType())
                .of(
                    changes.stream()
                        .flatMap(change -> Stream.of(change.before(), change.after()))
                        .filter(Objects::nonNull)
                        .map(image -> image.texts().get(attribute.name()))
                        .filter(Objects::nonNull)
                        .collect(toSet())));
      }
    }
    BinaryOperator<String> text =
        (column, written) -> {
          Map<String, String> own = weighed.get(column);
          return own == null ? written : own.get(written) + " " + written;
        };
    changes.forEach(change -> listener.onRow(id, change.of(columns, text)));
  }

  private Weights weightsOf(String collation) throws SQLException {
    Weights known = weights.get(collation);
    if (known == null) {
      known = new Weights(layouts.session, collation);
      weights.put(collation, known);
    }
    return known;
  }
}
