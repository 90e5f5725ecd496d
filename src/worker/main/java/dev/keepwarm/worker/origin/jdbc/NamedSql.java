package dev.keepwarm.worker.origin.jdbc;

import dev.keepwarm.feed.reads.Query;
import dev.keepwarm.worker.config.YamlNode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** A query with {@code :name} parameters, which are bound and never spliced in. */
final class NamedSql {
  /** Stands for a batch's keys. */
  static final String KEYS = "keys";

  private static final Pattern TOKEN = Pattern.compile("::+|\\?\\?|(\\?)|:([A-Za-z]\\w*+)");
  private static final Pattern PLAIN_SELECT =
      Pattern.compile(
          "(?is)[\\s(]*(select|with|values|table)\\b(?!.*(\\b(insert|update|delete|merge|into)\\b|;)).*");
  private static final Pattern IN_LIST = Pattern.compile("(?is).*\\bin\\s*\\(\\s*");

  /** The text before each parameter, and after the last. */
  private final List<String> texts = new ArrayList<>();

  private final List<String> names = new ArrayList<>();

  private final boolean plainSelect;

  NamedSql(String typed, SqlDialect dialect, Collection<String> allowed) {
    // The same text, with what is inert blanked out and its positions kept.
    String code =
        dialect
            .inert
            .matcher(typed)
            .replaceAll(
                found ->
                    (found.group().matches("(?s)(--|#|/\\*).*") ? " " : "~")
                        .repeat(found.group().length()));
    code = StringUtils.stripEnd(code, "; \t\r\n");
    String sql = typed.substring(0, code.length());
    plainSelect = PLAIN_SELECT.matcher(code).matches();
    Matcher token = TOKEN.matcher(code);
    int end = 0;
    while (token.find()) {
      String name = token.group(2);
      if (token.group(1) != null) {
        throw new IllegalArgumentException(
            "write a parameter by name (:"
                + String.join(", :", allowed)
                + "), not as ?; write ?? for the operator");
      }
      if (name != null) {
        if (!allowed.contains(name)) {
          throw new IllegalArgumentException(
              "unknown parameter :" + name + "; " + YamlNode.suggest(name, allowed));
        }
        texts.add(sql.substring(end, token.start()));
        names.add(name);
        end = token.end();
      }
    }
    texts.add(sql.substring(end));
    if (sql.isBlank()) {
      throw new IllegalArgumentException("the query is empty");
    }
    if (names.isEmpty()
        && allowed.stream()
            .anyMatch(name -> sql.contains("':" + name + "'") || sql.contains("{" + name + "}"))) {
      throw new IllegalArgumentException("write a parameter as :name, with no quotes or braces");
    }
  }

  /** Whether it only reads, and so can be a subquery. */
  boolean isPlainSelect() {
    return plainSelect;
  }

  /** The parameters in order of appearance, repeats included. */
  List<String> names() {
    return names;
  }

  /** Whether the parameter at this index is the whole of an {@code in (...)} list. */
  boolean isInList(int index) {
    return IN_LIST.matcher(texts.get(index)).matches();
  }

  /** The query for JDBC, given the placeholders for the parameter at each index. */
  String render(IntFunction<String> placeholders) {
    StringBuilder sql = new StringBuilder(texts.get(0));
    for (int i = 0; i < names.size(); i++) {
      sql.append(placeholders.apply(i)).append(texts.get(i + 1));
    }
    return sql.toString();
  }

  /** A batch's list or array holds just that key. */
  Query forOneKey(List<String> parts) {
    List<Query.Parameter> parameters = new ArrayList<>();
    String sql =
        render(
            index -> {
              if (!names.get(index).equals(KEYS)) {
                parameters.add(new Query.Parameter(names.get(index), true));
                return "?";
              }
              if (!isInList(index)) {
                parameters.add(new Query.Parameter("key", true));
                return "array[?]";
              }
              parts.forEach(part -> parameters.add(new Query.Parameter(part, false)));
              return placeOfKey(parts);
            });
    return new Query(sql, parameters);
  }

  /** For one key in an {@code in (...)} list. */
  static String placeOfKey(List<String> parts) {
    return parts.size() == 1
        ? "?"
        : "(" + String.join(",", Collections.nCopies(parts.size(), "?")) + ")";
  }
}
