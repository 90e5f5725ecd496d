package dev.keepwarm.feed.jdbc;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What a statement may do, going by its words alone. That is cheap enough for every statement, and
 * errs towards writing more.
 *
 * @param words its names, in lower case and without quotes
 * @param targets those among them that it may write to
 */
record SqlText(String sql, Kind kind, Set<String> words, Set<String> targets) {
  enum Kind {
    READ,
    WRITE,
    /** It changes definitions. MySQL commits first. */
    DEFINITION,
    /** It may read or write anything. */
    UNKNOWN,
    /** It begins or ends a transaction. */
    BOUNDARY,
    /** It reads and writes no rows, but may change what names mean. */
    SETTING
  }

  private static final int MAX_KEPT_LENGTH = 4_000_000;
  private static final int MAX_NAMES = 10_000;
  private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}_$]++");

  /**
   * Quoted names are matched too, so that a quote in one starts no text. MySQL runs {@code /*!}.
   */
  private static final Pattern IGNORED =
      Pattern.compile(
          "(\"[^\"]*+\"|`[^`]*+`)|'[^']*+'|--[^\\n]*+|/\\*(?!!|M!)(?:[^*]++|\\*(?!/))*+\\*/");

  /** As a column's or a function's name, it would be quoted, qualified or followed by a bracket. */
  private static final Pattern VERB =
      Pattern.compile(
          "(?<![\\w.\"`]|\\bfor\\s|\\bkey\\s)(insert|update|delete|merge|replace|truncate)(?![\\w\"`]|\\s*\\()");

  private static final Pattern ONE_TARGET =
      Pattern.compile(
          "\\s*+(?:(?:insert|replace)\\s++(?:ignore\\s++)?into\\s++([^\\s(]++)\\s*+(?:\\(|values?\\b|select\\b|set\\b)"
              + "|update\\s++([^\\s,]++)(?:\\s++\\w++){0,2}?\\s++set\\b|delete\\s++from\\s++([^\\s,]++)(?:\\s++\\w++){0,2}?\\s*+(?:where\\b|$))");

  private static final LoadingCache<String, SqlText> KNOWN =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumWeight(MAX_KEPT_LENGTH)
          .<String, SqlText>weigher((sql, text) -> sql.length())
          .build(SqlText::read);

  /** Each commit asks for that of every relation that loads read. */
  private static final LoadingCache<String, String> LAST_WORDS =
      Caffeine.newBuilder().executor(Runnable::run).maximumSize(MAX_NAMES).build(SqlText::lastWord);

  static SqlText of(String sql) {
    return KNOWN.get(sql);
  }

  private static SqlText read(String sql) {
    String lower = sql.toLowerCase(Locale.ROOT);
    // Where a backslash may escape a quote, the ends of texts are not known.
    String bare =
        lower.contains("\\'")
            ? lower
            : IGNORED.matcher(lower).replaceAll(found -> found.group(1) == null ? " " : "$1");
    List<Kind> kinds =
        Stream.of(bare.split(";", -1))
            .filter(part -> !part.isBlank())
            .map(SqlText::kindOf)
            .toList();
    Set<String> words = wordsIn(bare);
    Kind kind =
        kinds.size() == 1
            ? kinds.get(0)
            : kinds.stream().allMatch(each -> each == Kind.READ)
                ? Kind.READ
                : kinds.stream().allMatch(each -> each == Kind.READ || each == Kind.WRITE)
                    ? Kind.WRITE
                    : Kind.UNKNOWN;
    Matcher one = ONE_TARGET.matcher(bare);
    Set<String> targets =
        kind != Kind.WRITE && kind != Kind.DEFINITION
            ? Set.of()
            : kinds.size() == 1 && one.lookingAt()
                ? wordsIn(
                    Stream.of(one.group(1), one.group(2), one.group(3))
                        .filter(Objects::nonNull)
                        .collect(joining()))
                : words;
    return new SqlText(sql, kind, words, targets);
  }

  private static Kind kindOf(String statement) {
    List<String> first =
        WORD.matcher(statement).results().limit(3).map(MatchResult::group).toList();
    return switch (first.isEmpty() ? "" : first.get(0)) {
      case "select", "values", "table", "show" -> Kind.READ;
      case "with", "explain" -> hasVerb(statement) ? Kind.WRITE : Kind.READ;
      case "insert", "update", "delete", "merge", "replace", "truncate", "copy", "load" ->
          Kind.WRITE;
      case "create", "alter", "drop", "rename" -> Kind.DEFINITION;
      case "begin", "start" -> first.contains("atomic") ? Kind.UNKNOWN : Kind.BOUNDARY;
      case "commit", "end" -> Kind.BOUNDARY;
      case "rollback" -> first.contains("to") ? Kind.SETTING : Kind.BOUNDARY;
      case "set", "use", "reset", "savepoint", "release", "listen", "notify", "analyze", "vacuum" ->
          statement.contains("autocommit") || first.contains("statement")
              ? Kind.UNKNOWN
              : Kind.SETTING;
      default -> Kind.UNKNOWN;
    };
  }

  /** Whether this text, in lower case, may hold a statement that writes. */
  static boolean hasVerb(String text) {
    return VERB.matcher(text).find();
  }

  static Set<String> wordsIn(String text) {
    return WORD.matcher(text.toLowerCase(Locale.ROOT))
        .results()
        .map(MatchResult::group)
        .collect(toSet());
  }

  /** The word by which a relation is known here, which is the last of its name. */
  static String wordOf(String name) {
    return LAST_WORDS.get(name);
  }

  private static String lastWord(String name) {
    return WORD.matcher(name.toLowerCase(Locale.ROOT))
        .results()
        .map(MatchResult::group)
        .reduce("", (earlier, later) -> later);
  }
}
