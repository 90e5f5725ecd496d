package dev.keepwarm.it.oracle;

import static java.time.format.DateTimeFormatter.ISO_OFFSET_DATE_TIME;
import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A type of column, with a small numbered pool of values, so that random rows and keys often meet.
 */
enum Kind {
  BIGINT(Family.NUMBER, "bigint", "bigint"),
  INT(Family.NUMBER, "int", "integer"),
  DOMAIN(Family.NUMBER, "item_no", "item_no"),
  NUMERIC(Family.NUMBER, "numeric", "numeric"),
  PRICE(Family.NUMBER, "numeric(8,2)", "decimal"),
  TEXT(Family.WORD, "text", "text"),
  VARCHAR(Family.WORD, "varchar(12)", "varchar"),
  CHAR(Family.WORD, "char(5)", "bpchar"),
  CITEXT(Family.WORD, "citext", "citext"),
  ICU(Family.WORD, "text collate loose", "text"),
  UUID(Family.UUID, "uuid", "uuid"),
  DATE(Family.TIME, "date", "date"),
  TIMESTAMPTZ(Family.TIME, "timestamptz", "timestamp with time zone"),
  ENUM(Family.ENUM, "mood", "mood"),
  BOOLEAN(Family.BOOLEAN, "boolean", "boolean"),
  /** Short enough for a key, and stored out of line. */
  TOASTED(Family.TOASTED, "text", "text"),
  /** This and the rest are MySQL's alone. Its values are beyond those of a signed one. */
  TINY(Family.NUMBER, "tinyint unsigned zerofill", "unsigned"),
  /** Its values are too close together for a double. */
  HUGE(Family.NUMBER, "bigint unsigned", "unsigned"),
  DAY(Family.TIME, "date", "date"),
  MOMENT(Family.TIME, "datetime(3)", "datetime(3)"),
  BYTES(Family.BYTES, "varbinary(8)", "binary");

  /** Kinds of one family can be compared with each other. */
  enum Family {
    NUMBER,
    WORD,
    UUID,
    TIME,
    ENUM,
    BOOLEAN,
    TOASTED,
    BYTES
  }

  static final int POOL = 24;

  private static final List<String> WORDS =
      List.of(
          "en", "a", "ab", "de", "P-a", "abc", "b", "P-b", "P-ab", "7", "007", "it's", "é", "e",
          "x:y", "b c", "EN", "null", "t", "1.50", "50%", "a,b", "q\"r", "u\\v");

  final Family family;
  final String declared;

  /** The type to cast a key to, which cuts nothing off. */
  final String cast;

  Kind(Family family, String declared, String cast) {
    this.family = family;
    this.declared = declared;
    this.cast = cast;
  }

  static List<Kind> allOf(Dialect dialect) {
    return Stream.of(values())
        .filter(
            kind ->
                dialect.isMySql() ? kind != DATE && kind != TIMESTAMPTZ : kind.compareTo(TINY) < 0)
        .toList();
  }

  String declared(Dialect dialect) {
    return !dialect.isMySql()
        ? declared
        : switch (this) {
          case DOMAIN -> "mediumint";
          case NUMERIC -> "decimal(12,4)";
          case TEXT -> "varchar(12)";
          case VARCHAR -> "varchar(12) collate utf8mb4_bin";
          case CHAR -> "char(5) collate utf8mb4_general_ci";
          case CITEXT -> "varchar(100) collate utf8mb4_unicode_ci";
          case ICU ->
              "varchar(12) collate utf8mb4_"
                  + (dialect == Dialect.MYSQL ? "0900" : "uca1400")
                  + "_ai_ci";
          case UUID -> dialect == Dialect.MYSQL ? "char(36) charset ascii" : "uuid";
          case ENUM ->
              IntStream.range(0, POOL)
                  .mapToObj(this::plain)
                  .collect(joining("', '", "enum('", "')"));
          default -> declared;
        };
  }

  int pool() {
    return this == BOOLEAN ? 2 : this == TOASTED ? 8 : POOL;
  }

  /** Whether equal values can differ as text, so that a group's own value is not determined. */
  boolean isLoose() {
    return this == NUMERIC || this == CITEXT || this == ICU;
  }

  boolean isLoose(Dialect dialect) {
    return isLoose() || (dialect.isMySql() && family == Family.WORD);
  }

  /** A value in its usual spelling. */
  String plain(int index) {
    return switch (this) {
      case BIGINT, INT, DOMAIN -> Integer.toString(index + 1);
      case NUMERIC, PRICE -> (index / 2 + 1) + (index % 2 == 0 ? "" : ".5");
      case TEXT, VARCHAR, CHAR, CITEXT, ICU -> WORDS.get(index);
      case UUID -> "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a%02x".formatted(index);
      case DATE -> LocalDate.of(2027, 3, 1).plusDays(index).toString();
      case TIMESTAMPTZ -> instant(index).toString();
      case ENUM -> "m" + index;
      case BOOLEAN -> Boolean.toString(index == 0);
      case TOASTED -> ("long" + index).repeat(100);
      case TINY -> Integer.toString(index % 2 == 0 ? index + 1 : 200 + index);
      case HUGE -> Long.toUnsignedString(index % 2 == 0 ? (1L << 53) + index / 2 : -1L - index / 2);
      case DAY -> DATE.plain(index);
      case MOMENT ->
          instant(index).toString().replace('T', ' ').replace("Z", index % 3 == 1 ? ".250" : "");
      case BYTES -> "b" + index;
    };
  }

  /** Other keys for that value, or near it. The first one fits {@link #oddPattern}. */
  List<String> odd(int index) {
    String plain = plain(index);
    String capitals = plain.toUpperCase(Locale.ROOT);
    return switch (this) {
      case BIGINT, INT, DOMAIN -> List.of("%06d".formatted(index + 1), "+" + plain, "00" + plain);
      case NUMERIC, PRICE -> {
        BigDecimal number = new BigDecimal(plain);
        yield List.of(
            number.setScale(3).toString(),
            number.setScale(2).toString(),
            number.movePointRight(1) + "e-1",
            number.add(new BigDecimal("0.004")).toString());
      }
      case TEXT, VARCHAR, CITEXT -> List.of(capitals, plain + " ", plain + "z");
      case CHAR -> List.of(plain + " ", "%-5s".formatted(plain), capitals);
      case ICU -> List.of(capitals, plain.replace('a', 'á').replace('e', 'è'));
      case UUID -> List.of(capitals, plain.replace("-", ""), "{" + plain + "}");
      case DATE -> List.of(plain.replace("-", ""), "March " + (index + 1) + ", 2027");
      case TIMESTAMPTZ ->
          List.of(
              ISO_OFFSET_DATE_TIME.format(instant(index).atOffset(ZoneOffset.ofHours(2))),
              plain.replace('T', ' ').replace("Z", "+00"),
              plain.replace("Z", ".2Z"));
      case BOOLEAN -> index == 0 ? List.of("1", "t", "YES") : List.of("0", "f", "off");
      case ENUM, TOASTED, HUGE -> List.of(plain);
      case TINY ->
          List.of(
              "000" + plain, plain + "abc", plain + ".0", plain + ".4", " " + plain, plain + "e0");
      case DAY -> List.of(plain.replace("-", ""), plain.replace("-0", "-"), plain + " 00:00:00");
      case MOMENT ->
          List.of(plain.replace(' ', 'T'), plain.replaceAll("[- :]", ""), plain.substring(0, 10));
      case BYTES -> List.of(capitals, plain + " ");
    };
  }

  /** A {@code keyPattern} that most plain spellings do not fit. */
  String oddPattern() {
    return switch (this) {
      case BIGINT, INT, DOMAIN -> "[0-9]{6}";
      case NUMERIC, PRICE -> "[0-9]+[.][0-9]{3}";
      case TEXT, VARCHAR, CITEXT, ICU -> "[^a-z]+";
      case CHAR -> "[^ ]+( c)? ";
      case UUID -> "[0-9A-F-]{36}";
      case DATE -> "[0-9]{8}";
      case TIMESTAMPTZ -> "[0-9T:-]+[+]02:00";
      case BOOLEAN -> "[01]";
      case ENUM, TOASTED -> "[a-z0-9]+";
      case TINY, HUGE, DAY, MOMENT, BYTES -> "[^ ]+";
    };
  }

  /** A literal for a value, which for a loose kind is any of its spellings. */
  String literal(int index, Dice dice) {
    String text = isLoose(dice.dialect) && dice.chance(30) ? odd(index).get(0) : plain(index);
    boolean bare = family == Family.NUMBER || family == Family.BOOLEAN;
    return bare ? text : "'" + text.replace("'", "''") + "'";
  }

  String literal(Dice dice) {
    return literal(dice.skewed(pool()), dice);
  }

  private static Instant instant(int index) {
    return Instant.parse("2027-03-01T00:00:00Z").plusSeconds(43_200L * index);
  }
}
