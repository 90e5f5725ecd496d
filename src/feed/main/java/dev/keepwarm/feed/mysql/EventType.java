package dev.keepwarm.feed.mysql;

import static java.util.stream.Collectors.toMap;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What an event of the binary log means to a feed. */
enum EventType {
  FORMAT(15),
  ROTATE(4),
  BEGIN(33, 34, 42),
  /** It also stands for the {@code BEGIN} statement. */
  MARIADB_BEGIN(162),
  STATEMENT(2, 165),
  COMMIT(16),
  PREPARE(38),
  /** A whole transaction, compressed. */
  PAYLOAD(40),
  TABLE_MAP(19),
  INSERT(23, 30, 166, 169),
  UPDATE(24, 31, 167, 170),
  DELETE(25, 32, 168, 171),
  /** An update that gives only the changed parts of its JSON. */
  PARTIAL_UPDATE(39),
  /** A sign of life, which has no place in the log. */
  HEARTBEAT(27, 41),
  /** Notes, and what the statement after it needs. */
  HARMLESS(3, 5, 9, 11, 13, 14, 17, 28, 29, 35, 36, 37, 160, 161, 163, 164),
  UNKNOWN();

  private static final Map<Integer, EventType> BY_CODE =
      Stream.of(values())
          .flatMap(type -> type.codes.stream().map(code -> Map.entry(code, type)))
          .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));

  @SuppressWarnings("ImmutableEnumChecker") // It is unmodifiable.
  private final List<Integer> codes;

  EventType(Integer... codes) {
    this.codes = List.of(codes);
  }

  static EventType of(int code) {
    return BY_CODE.getOrDefault(code, UNKNOWN);
  }
}
