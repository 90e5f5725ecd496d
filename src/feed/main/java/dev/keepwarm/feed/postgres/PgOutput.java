package dev.keepwarm.feed.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.feed.index.RowChange;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decodes version 2 of PostgreSQL's {@code pgoutput} protocol. A small transaction comes whole,
 * once it has committed. A large one comes in pieces while it runs, so that it holds up no other.
 */
final class PgOutput {
  static final String HEARTBEAT_PREFIX = "keepwarm";

  /** A longer value is no part of a key, a tag or a join. */
  private static final int MAX_VALUE_BYTES = 64 * 1024;

  /** A name is null if it could not be decoded. */
  private record Layout(List<@Nullable String> columns, Set<String> logged) {}

  private final boolean utf8;
  private final Map<Long, Layout> layouts = new HashMap<>();

  /** Those that each transaction in pieces has given, which count for others once it commits. */
  private final Map<Long, Map<Long, Layout>> ownLayouts = new HashMap<>();

  private long transaction;
  private boolean inPiece;

  /** Of any other encoding than UTF-8, only ASCII is understood. */
  PgOutput(boolean utf8) {
    this.utf8 = utf8;
  }

  /** A message that is not {@code whole} has lost its end. */
  void decode(ByteBuffer in, boolean whole, ChangeLog.Listener listener) {
    byte type = in.get();
    if (inPiece && type != 'E') {
      // The subtransaction. One that rolls back only invalidates more than it need.
      skip(in, Integer.BYTES);
    }
    switch (type) {
      case 'B' -> {
        skip(in, 2 * Long.BYTES);
        begin(in, listener);
      }
      case 'S' -> {
        begin(in, listener);
        inPiece = true;
      }
      case 'E' -> inPiece = false;
      case 'C' -> listener.onCommit(transaction, in.getLong(in.position() + 1));
      case 'c' -> {
        long id = unsigned(in);
        layouts.putAll(requireNonNullElse(ownLayouts.remove(id), Map.of()));
        listener.onCommit(id, in.getLong(in.position() + 1));
      }
      case 'A' -> {
        long id = unsigned(in);
        if (id == unsigned(in)) {
          ownLayouts.remove(id);
          listener.onRollback(id);
        }
      }
      case 'R' -> layout(in);
      case 'I', 'U', 'D' -> row(in, whole, listener);
      case 'T' -> {
        int tables = in.getInt();
        skip(in, 1);
        for (int i = 0; i < tables; i++) {
          listener.onAllRows(unsigned(in));
        }
      }
      case 'M' -> {
        boolean transactional = in.get() == 1;
        skip(in, Long.BYTES);
        if (whole && transactional && HEARTBEAT_PREFIX.equals(name(in))) {
          listener.onHeartbeat(requireNonNullElse(value(in), ""));
        }
      }
      default -> {
        /* Types and origins say nothing of rows. */
      }
    }
  }

  private void begin(ByteBuffer in, ChangeLog.Listener listener) {
    transaction = unsigned(in);
    listener.onTransaction(transaction);
  }

  private Map<Long, Layout> layoutsInForce() {
    return inPiece ? ownLayouts.computeIfAbsent(transaction, first -> new HashMap<>()) : layouts;
  }

  private void layout(ByteBuffer in) {
    long table = unsigned(in);
    // Its schema, its name and its kind of identity.
    name(in);
    name(in);
    skip(in, 1);
    Layout layout = new Layout(new ArrayList<>(), new HashSet<>());
    for (int left = in.getShort(); left > 0; left--) {
      boolean logged = (in.get() & 1) == 1;
      String name = name(in);
      layout.columns().add(name);
      if (logged && name != null) {
        layout.logged().add(name);
      }
      skip(in, 2 * Integer.BYTES);
    }
    layoutsInForce().put(table, layout);
  }

  /**
   * The old row, if it was logged, and then the new one, which leaves out large values that did not
   * change.
   */
  private void row(ByteBuffer in, boolean whole, ChangeLog.Listener listener) {
    long table = unsigned(in);
    if (!listener.wants(table)) {
      return;
    }
    Layout layout = layoutsInForce().getOrDefault(table, layouts.get(table));
    if (!whole || layout == null || layout.columns().contains(null)) {
      listener.onAllRows(table);
      return;
    }
    RowChange change = new RowChange(new ArrayList<>(), layout.logged(), new HashSet<>());
    Map<String, String> before = Map.of();
    while (in.hasRemaining()) {
      skip(in, 1);
      Map<String, String> row = new HashMap<>();
      for (String name : layout.columns().subList(0, in.getShort())) {
        byte kind = in.get();
        String value = kind == 't' ? value(in) : kind == 'u' ? before.get(name) : null;
        if (value != null) {
          row.put(name, value);
        } else if (kind != 'n') {
          change.unknown().add(name);
        }
      }
      change.images().add(row);
      before = row;
    }
    listener.onRow(table, change);
  }

  private static long unsigned(ByteBuffer in) {
    return Integer.toUnsignedLong(in.getInt());
  }

  private @Nullable String name(ByteBuffer in) {
    int length = 0;
    while (in.get(in.position() + length) != 0) {
      length++;
    }
    String name = text(in, length);
    skip(in, length + 1);
    return name;
  }

  private @Nullable String value(ByteBuffer in) {
    int length = in.getInt();
    String value = length > MAX_VALUE_BYTES ? null : text(in, length);
    skip(in, length);
    return value;
  }

  private @Nullable String text(ByteBuffer in, int length) {
    String text = new String(in.array(), in.arrayOffset() + in.position(), length, UTF_8);
    return utf8 || text.chars().allMatch(c -> c < 128) ? text : null;
  }

  private static void skip(ByteBuffer in, int bytes) {
    in.position(in.position() + bytes);
  }
}
