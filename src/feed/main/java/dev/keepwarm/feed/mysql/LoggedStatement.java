package dev.keepwarm.feed.mysql;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import java.util.Locale;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** What a statement in the log does. One that is not understood may have changed anything. */
final class LoggedStatement {
  enum Kind {
    BEGIN,
    COMMIT,
    XA_END,
    XA_COMMIT,
    XA_ROLLBACK,
    /** It changes no row of a user's, and no definition. */
    HARMLESS,
    /** It changes only what it names. */
    DEFINITION,
    UNKNOWN
  }

  private static final int MAX_LENGTH = 1 << 20;

  private final Words words;
  private final String schema;
  private final MySqlDialect dialect;
  private final int start;
  private final boolean isReadable;
  final Kind kind;

  /** {@code schema} is its session's default. */
  LoggedStatement(String sql, String schema, MySqlDialect dialect) {
    this.schema = schema;
    this.dialect = dialect;
    words = new Words(sql.substring(0, Math.min(MAX_LENGTH, sql.length())));
    int first = words.is(0, "set") && words.is(1, "statement") ? words.find(0, "for") + 1 : 0;
    start = words.at(first).startsWith("/*") ? first + 1 : first;
    // Its client's character set is not known.
    boolean isGarbled =
        IntStream.range(0, words.size())
            .anyMatch(i -> words.startsName(i) && words.at(i).contains("\uFFFD"));
    isReadable = !isGarbled && sql.length() <= MAX_LENGTH;
    kind = isReadable ? kind() : Kind.UNKNOWN;
  }

  private Kind kind() {
    return switch (words.at(start).toLowerCase(Locale.ROOT)) {
      case "begin" -> words.size() == 1 ? Kind.BEGIN : Kind.UNKNOWN;
      case "commit" -> Kind.COMMIT;
      // One is logged for the changes that it could not undo.
      case "rollback" -> words.size() == 1 ? Kind.COMMIT : Kind.HARMLESS;
      case "xa" ->
          words.is(1, "start")
              ? Kind.BEGIN
              : words.is(1, "end")
                  ? Kind.XA_END
                  : words.is(1, "rollback")
                      ? Kind.XA_ROLLBACK
                      : words.is(1, "commit") ? Kind.XA_COMMIT : Kind.UNKNOWN;
      case "", "savepoint", "release", "analyze", "optimize", "flush" -> Kind.HARMLESS;
      // The select of a new table can call a function that writes.
      case "create" -> isAbout("table") && words.has("select") ? Kind.UNKNOWN : Kind.DEFINITION;
      case "alter", "drop", "rename", "truncate", "repair", "grant", "revoke" -> Kind.DEFINITION;
      case "set" -> words.is(start + 1, "password", "default") ? Kind.DEFINITION : Kind.UNKNOWN;
      case "insert", "replace", "delete" -> writesOnlyTheSystem() ? Kind.HARMLESS : Kind.UNKNOWN;
      default -> Kind.UNKNOWN;
    };
  }

  /** RDS logs such statements all day. Those tables can have no triggers. */
  private boolean writesOnlyTheSystem() {
    return words.is(start + 1, "into", "from")
        && words.nameAt(start + 2, schema, dialect).schema().equals("mysql")
        && !words.has("select", "using", "table")
        && IntStream.range(words.is(start + 3, ".") ? start + 5 : start + 3, words.size())
            .noneMatch(
                i ->
                    words.is(i + 1, "(")
                        && words.startsName(i)
                        && !words.is(i, "values", "in", "now", "unix_timestamp"));
  }

  /** Whether the first kind of object that it names is one of these. */
  private boolean isAbout(String... kinds) {
    return words.is(
        words.find(
            start,
            "table",
            "tables",
            "view",
            "database",
            "schema",
            "index",
            "trigger",
            "function",
            "procedure",
            "event",
            "user",
            "role",
            "sequence"),
        kinds);
  }

  /** In hexadecimal, with a comma between its parts. */
  String xid() {
    return IntStream.range(0, words.size())
        .mapToObj(words::at)
        .filter(word -> word.startsWith("'"))
        .map(word -> word.replace("'", "").toLowerCase(Locale.ROOT))
        .collect(joining(","));
  }

  private Set<Name> names(IntPredicate place) {
    return IntStream.range(start, words.size())
        .filter(words::startsName)
        .filter(place)
        .mapToObj(i -> words.nameAt(i, schema, dialect))
        .collect(toSet());
  }

  /** The objects whose definitions it may change, or that may be among those that it writes. */
  Predicate<Name> mentions() {
    if (!isReadable || words.is(start, "grant", "revoke", "set") || isAbout("user", "role")) {
      return name -> true;
    }
    Set<Name> all = names(i -> true);
    // A function's name has no case.
    return isAbout("database", "schema")
        ? inNamedSchema()
        : name -> all.contains(name) || words.has(name.name(), MySqlDialect.quoted(name.name()));
  }

  /** The tables and views whose rows it may change. */
  Predicate<Name> replaces() {
    if (kind == Kind.UNKNOWN
        || words.is(start, "truncate", "repair")
        || (words.is(start, "drop", "rename") && isAbout("table", "tables", "view"))) {
      return names(i -> true)::contains;
    }
    if (isAbout("database", "schema")) {
      return words.is(start, "drop") || words.is(start + 2, "replace")
          ? inNamedSchema()
          : name -> false;
    }
    // That includes the other table of a partition's exchange.
    return (words.is(start, "alter") || words.is(start + 2, "replace")) && isAbout("table", "view")
        ? names(i -> words.is(i - 1, "table", "view", "exists"))::contains
        : name -> false;
  }

  private Predicate<Name> inNamedSchema() {
    Set<String> named = names(i -> true).stream().map(Name::name).collect(toSet());
    return name -> named.contains(name.schema());
  }
}
