package dev.keepwarm.feed.board;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.store.Script;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * This process's copy of a board, for as long as that keeps its id. One thread at a time updates
 * it. Marks go in before the head, so whoever has read a head sees all that it counts.
 */
public final class Mirror {
  /**
   * @param floor changes of rows up to this sequence number have been forgotten
   * @param provenAt every commit before this time, on Redis's clock, is on the board
   * @param served the same for every commit before this ticket
   * @param unserved the latest ticket whose holder gave up
   * @param askedAt with {@code answeredAt}: the pull that gave it, in the clock's nanos
   */
  record Head(
      long seq,
      byte[] version,
      long millis,
      long floor,
      long provenAt,
      long served,
      long unserved,
      long askedAt,
      long answeredAt) {}

  /** A table or a view. Each number is a sequence number, or zero for never. */
  public static final class Entry {
    final Map<List<String>, Long> wishes = new ConcurrentHashMap<>();
    volatile long firstWished;
    volatile long barred;
    volatile long changed;
    volatile @Nullable Status status;

    /** Null unless the reader in charge has looked at it. */
    public @Nullable Status status() {
      return status;
    }

    public boolean isFollowed() {
      Status now = status;
      return now != null && now.obstacle() == null;
    }
  }

  private static final Entry UNKNOWN = new Entry();

  final String id;
  private final Map<String, Entry> relations = new ConcurrentHashMap<>();
  private final Map<String, Long> rows = new ConcurrentHashMap<>();
  private volatile Head head;
  private volatile List<String> wished = List.of();

  Mirror(String id, long now) {
    this.id = id;
    head = new Head(0, new byte[0], 0, 0, 0, 0, 0, now, now);
  }

  Head head() {
    return head;
  }

  public Entry of(String relation) {
    return relations.getOrDefault(relation, UNKNOWN);
  }

  /** Zero if it has not changed since the floor. */
  long lastChangeOf(String token) {
    return rows.getOrDefault(token, 0L);
  }

  /** Those that some load has read. */
  public List<String> wished() {
    return wished;
  }

  /** For each of those, the columns of the kinds of token that loads want. */
  public Map<String, Set<List<String>>> wishes() {
    Map<String, Set<List<String>>> all = new TreeMap<>();
    wished().stream()
        .filter(name -> !name.equals(Board.ANY_RELATION))
        .forEach(
            name ->
                all.put(
                    name,
                    of(name).wishes.keySet().stream()
                        .filter(shape -> !shape.isEmpty())
                        .collect(toSet())));
    return all;
  }

  /** Takes in the reply to a pull. */
  void update(Script.Reply reply, long askedAt, long answeredAt) {
    Script.Reply marks = part(reply, 7);
    Script.Reply changedRows = part(reply, 8);
    Script.Reply statuses = part(reply, 9);
    for (int i = 0; i < changedRows.items().size(); i += 2) {
      rows.put(changedRows.text(i), scoreAt(changedRows, i));
    }
    Map<Entry, byte[]> restated = new HashMap<>();
    for (int i = 0; i < marks.items().size(); i += 2) {
      String mark = marks.text(i);
      if (mark.startsWith("t ")) {
        restated.put(entry(mark.substring(2)), statuses.bytes(restated.size()));
      } else if (!mark.isEmpty()) {
        note(mark.charAt(0), mark.substring(1), scoreAt(marks, i));
      }
    }
    // After their barriers, or a value from before a status could be proven by it.
    restated.forEach((entry, status) -> entry.status = Json.readOrNull(status, Status.class));
    Head before = head;
    head =
        new Head(
            Math.max(before.seq, reply.number(1)),
            (id + " " + reply.number(1)).getBytes(UTF_8),
            reply.number(2),
            Math.max(before.floor, reply.number(3)),
            reply.number(4),
            reply.number(5),
            reply.number(6),
            askedAt,
            answeredAt);
    if (head.floor > before.floor) {
      rows.values().removeIf(seq -> seq <= reply.number(3));
    }
  }

  private void note(char kind, String name, long seq) {
    switch (kind) {
      case 'w' -> {
        if (entry(name).firstWished == 0) {
          wished = Stream.concat(wished.stream(), Stream.of(name)).toList();
        }
        entry(name).firstWished = seq;
      }
      case 'b' -> entry(name).barred = seq;
      case 'c' -> entry(name).changed = seq;
      default -> {
        List<String> wish =
            List.of(requireNonNull(Json.readOrNull(name.getBytes(UTF_8), String[].class)));
        entry(wish.get(0)).wishes.put(wish.subList(1, wish.size()), seq);
      }
    }
  }

  private Entry entry(String relation) {
    return relations.computeIfAbsent(relation, first -> new Entry());
  }

  private static Script.Reply part(Script.Reply reply, int index) {
    return new Script.Reply(List.copyOf((List<?>) reply.items().get(index)));
  }

  private static long scoreAt(Script.Reply pairs, int index) {
    return (long) Double.parseDouble(pairs.text(index + 1));
  }
}
