package dev.keepwarm.feed.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Equality;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A column as the log has it.
 *
 * @param place counted from zero
 * @param charset of its text; null for any other type
 * @param unsignedBits its width if it is an unsigned integer, and otherwise zero
 * @param definition all of it that a result can depend on
 */
record Attribute(
    Column column, int place, @Nullable Charset charset, int unsignedBits, String definition) {
  static final String TEXT = "text";
  static final String QUERY =
      "select column_name, ordinal_position, data_type, column_type, numeric_scale, datetime_precision, character_set_name, collation_name, column_key, generation_expression, privileges"
          + " from information_schema.columns where table_schema = ? and table_name = ? order by ordinal_position";

  /** A longer value counts as one that the log leaves out. */
  private static final int MAX_BYTES = 4_096;

  private static final int UUID_BYTES = 16;
  private static final Map<String, Integer> INTEGERS =
      Map.of("tinyint", 8, "smallint", 16, "mediumint", 24, "int", 32, "bigint", 64);
  private static final Map<String, Charset> CHARSETS =
      Map.of(
          "utf8mb4",
          UTF_8,
          "utf8mb3",
          UTF_8,
          "utf8",
          UTF_8,
          "ascii",
          UTF_8,
          "latin1",
          Charset.forName("windows-1252"));

  /**
   * Those that pad with no spaces, or have one level of weights, from which spaces can be taken
   * off.
   */
  private static final Pattern WEIGHED =
      Pattern.compile("\\w+_(0900|nopad)_\\w+|(?!.*_as_)\\w+_(ci|bin)");

  private record Kind(String type, String sqlType, @Nullable Equality equality) {}

  /** From a row of {@link #QUERY}. */
  static Attribute of(Map<String, String> row) {
    UnaryOperator<String> field = name -> row.getOrDefault(name, "");
    Charset charset =
        field.apply("data_type").matches("(var)?char|\\w*text")
            ? CHARSETS.get(field.apply("character_set_name"))
            : null;
    Kind kind = charset == null ? kindOf(field) : kindOfText(field.apply("collation_name"));
    return new Attribute(
        new Column(
            field.apply("column_name").toLowerCase(Locale.ROOT),
            kind.type(),
            kind.sqlType(),
            kind.equality(),
            field.apply("column_key").equals("PRI"),
            !field.apply("generation_expression").isEmpty(),
            field.apply("privileges").contains("select")),
        Integer.parseInt(field.apply("ordinal_position")) - 1,
        charset,
        field.apply("column_type").contains("unsigned")
            ? INTEGERS.getOrDefault(field.apply("data_type"), 0)
            : 0,
        Stream.of("column_name", "column_type", "collation_name", "generation_expression")
            .map(field)
            .collect(joining(" ")));
  }

  private static Kind kindOf(UnaryOperator<String> field) {
    String type = field.apply("data_type");
    return switch (type) {
      case "tinyint", "smallint", "mediumint", "int", "bigint" ->
          new Kind("int8", "decimal(65,0)", Equality.NUMBER);
      case "decimal" ->
          new Kind("numeric", "decimal(65," + field.apply("numeric_scale") + ")", Equality.NUMBER);
      case "date" -> new Kind(type, type, Equality.DATE);
      case "datetime" ->
          new Kind(
              "timestamp",
              "datetime(" + field.apply("datetime_precision") + ")",
              Equality.TIMESTAMP);
      case "uuid" -> new Kind(type, type, Equality.UUID);
      case "binary", "varbinary" -> new Kind("MySQL " + type, "binary", Equality.BYTES);
      default -> new Kind("MySQL " + type, "", null);
    };
  }

  private static Kind kindOfText(String collation) {
    return new Kind(
        TEXT,
        collation,
        collation.matches("utf8\\w*_bin")
            ? Equality.PADDED
            : WEIGHED.matcher(collation).matches() ? Equality.collated(collation) : null);
  }

  String name() {
    return column.name();
  }

  boolean isCollated() {
    return column.equality() != null && column.equality().isCollated();
  }

  /** Of what {@link Cells} has read; null if it is not understood. */
  @Nullable String textOf(Object cell) {
    Equality equality = column.equality();
    if (cell instanceof byte[] bytes) {
      return bytes.length > MAX_BYTES ? null : textOf(bytes);
    }
    if (equality == Equality.NUMBER && cell instanceof BigDecimal number) {
      return number.toPlainString();
    }
    if (equality == Equality.NUMBER && (cell instanceof Integer || cell instanceof Long)) {
      long number = ((Number) cell).longValue();
      return unsignedBits == 0
          ? Long.toString(number)
          : Long.toUnsignedString(number & (-1L >>> (Long.SIZE - unsignedBits)));
    }
    return (equality == Equality.DATE || equality == Equality.TIMESTAMP)
            && cell instanceof String time
        ? time
        : null;
  }

  private @Nullable String textOf(byte[] bytes) {
    if (charset != null) {
      String text = new String(bytes, charset);
      return text.indexOf('\uFFFD') < 0 ? text : null;
    }
    if (column.equality() == Equality.UUID) {
      // The log leaves out the zero bytes at the end of any value of a fixed length.
      ByteBuffer whole = ByteBuffer.wrap(Arrays.copyOf(bytes, UUID_BYTES));
      return new UUID(whole.getLong(), whole.getLong()).toString();
    }
    return column.equality() == Equality.BYTES
        ? HexFormat.of().withUpperCase().formatHex(bytes)
        : null;
  }
}
