package dev.keepwarm.feed.mysql;

import dev.keepwarm.core.Text;
import dev.keepwarm.feed.reads.NotUnderstoodException;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A statement as MySQL's words, texts and signs, without its comments. */
final class Words {
  private static final Pattern TOKEN =
      Pattern.compile(
          "(/\\*(?!M?!).*?\\*/|(?:#|--(?=\\s|\\z))[^\\n]*+)"
              + "|/\\*M?!\\d*+|\\*/"
              + "|'(?:[^'\\\\]++|\\\\.|'')*+'|\"(?:[^\"\\\\]++|\\\\.|\"\")*+\"|`(?:[^`]++|``)*+`"
              + "|[\\w$[^\\p{ASCII}]]++|!=|&&|\\|\\||:=|--|\\S",
          Pattern.DOTALL);
  private static final Pattern NAME = Pattern.compile("(?s)[\\w$[^\\p{ASCII}]]+|[`\"].+");

  /** Variables, operators whose precedence the parser does not share, and what is left unclosed. */
  private static final Pattern MISREAD =
      Pattern.compile("(?i)/\\*.*|\\*/|@|:=|--|\\|\\||xor|binary|[{'\"`]");

  private final String sql;
  private final List<MatchResult> tokens;

  Words(String sql) {
    this.sql = sql;
    tokens = TOKEN.matcher(sql).results().filter(token -> token.group(1) == null).toList();
  }

  int size() {
    return tokens.size();
  }

  /** As it is written; empty outside the statement. */
  String at(int index) {
    return index < 0 || index >= size() ? "" : tokens.get(index).group();
  }

  /** Whether one of these words, which are in lower case, stands there. */
  boolean is(int index, String... words) {
    return List.of(words).contains(at(index).toLowerCase(Locale.ROOT));
  }

  /** The first such place from this one, or else the size. */
  int find(int from, String... words) {
    return IntStream.range(from, size()).filter(i -> is(i, words)).findFirst().orElse(size());
  }

  boolean has(String... words) {
    return find(0, words) < size();
  }

  /** Whether a name could begin there. */
  boolean startsName(int index) {
    return NAME.matcher(at(index)).matches() && !is(index - 1, ".");
  }

  /** {@code schema} is that of a name which has none. */
  Name nameAt(int index, String schema, MySqlDialect dialect) {
    return is(index + 1, ".")
        ? new Name(dialect.tableNameOf(at(index)), dialect.tableNameOf(at(index + 2)))
        : new Name(dialect.folded(schema), dialect.tableNameOf(at(index)));
  }

  /** The text from one place up to another. */
  String between(int from, int to) {
    return sql.substring(tokens.get(from).start(), tokens.get(to - 1).end());
  }

  /** With the same meaning in the syntax that the parser knows. */
  String standard(boolean quotesAreNames) {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < size(); i++) {
      String token = at(i);
      boolean isText = isText(i, quotesAreNames);
      // As a type, it is followed by its length or the end of its cast.
      if ((MISREAD.matcher(token).matches() && !(is(i, "binary") && is(i - 1, "as")))
          || (isText && isText(i + 1, quotesAreNames))) {
        throw new NotUnderstoodException(Text.quote(token));
      }
      text.append(i > 0 && tokens.get(i - 1).end() < tokens.get(i).start() ? " " : "")
          .append(
              isText
                  ? plainText(token)
                  : token.equals("!") ? " not " : token.equals("&&") ? " and " : token);
    }
    return text.toString();
  }

  private boolean isText(int index, boolean quotesAreNames) {
    return at(index).startsWith("'") || (at(index).startsWith("\"") && !quotesAreNames);
  }

  /** One with an escape becomes a value that nothing is known of. */
  private static String plainText(String token) {
    String quote = token.substring(0, 1);
    String text = token.substring(1, token.length() - 1).replace(quote + quote, quote);
    return token.contains("\\") ? " trim('') " : "'" + text.replace("'", "''") + "'";
  }
}
