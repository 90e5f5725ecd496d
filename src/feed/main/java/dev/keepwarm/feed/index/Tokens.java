package dev.keepwarm.feed.index;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Table;
import java.util.Base64;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;

/** A token names the rows of a table that have some values in some columns. */
public final class Tokens {
  /** Under it are listed the values whose rows are not known. */
  public static final String ANY_CHANGE = "any";

  private static final int BYTES = 9;

  /** That of every other token. */
  public static final int LENGTH = BYTES * 4 / 3;

  private Tokens() {}

  /** The values are as the database writes them. Two tokens that collide only invalidate more. */
  static String of(Table table, List<Column> columns, List<String> values) {
    StringBuilder text = new StringBuilder().append(table.id());
    for (int i = 0; i < columns.size(); i++) {
      Column column = columns.get(i);
      text.append('\0').append(column.name());
      text.append('\0').append(requireNonNull(column.equality()).plain(values.get(i)));
    }
    return Base64.getUrlEncoder()
        .encodeToString(
            HexFormat.of()
                .parseHex(
                    io.lettuce.core.codec.Base16.digest(text.toString().getBytes(UTF_8)),
                    0,
                    2 * BYTES));
  }

  /** Each way to take one item from each list. */
  static List<List<String>> combinations(List<? extends Collection<String>> choices) {
    List<List<String>> all = List.of(List.of());
    for (Collection<String> choice : choices) {
      all =
          all.stream()
              .flatMap(
                  start ->
                      choice.stream()
                          .map(item -> Stream.concat(start.stream(), Stream.of(item)).toList()))
              .toList();
    }
    return all;
  }
}
