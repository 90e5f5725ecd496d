package dev.keepwarm.feed.index;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Dialect;
import dev.keepwarm.feed.reads.Equality;
import dev.keepwarm.feed.reads.Lookup;
import dev.keepwarm.feed.reads.Query;
import dev.keepwarm.feed.reads.Reads;
import dev.keepwarm.feed.reads.Table;
import dev.keepwarm.feed.reads.Term;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.SQLException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the tokens of one run of an application's statement. Those that its parameters spell are
 * worked out here, and the others by a {@link Survey} before it runs.
 */
public final class StatementRun {
  private static final Pattern WHOLE_NUMBER = Pattern.compile("\\((0|-?[1-9]\\d{0,17})\\)");
  private static final int MAX_TOKENS = Survey.MAX_ROWS;
  private static final String CROWDED = "it reads over " + MAX_TOKENS + " rows";

  /** A parameter as text. With no equality it is text, and takes the type of its column. */
  private record Value(String text, @Nullable Equality equality) {}

  private final Reads reads;
  private final Dialect dialect;
  private final List<@Nullable Object> parameters;
  private final Map<Long, String> whole;
  private final Map<Long, Set<String>> tokens = new HashMap<>();

  private StatementRun(Reads reads, Dialect dialect, List<@Nullable Object> parameters) {
    this.reads = reads;
    this.dialect = dialect;
    this.parameters = parameters;
    whole = new HashMap<>(reads.whole());
  }

  /** The statement as it is to be analysed: each parameter is named by its place, from zero. */
  public static Query queryOf(String sql, int parameters) {
    return new Query(
        sql,
        IntStream.range(0, parameters)
            .mapToObj(i -> new Query.Parameter(Integer.toString(i), false))
            .toList());
  }

  /** There is no {@code asker} if the statement has already run. */
  public static List<RowsRead> of(
      Reads reads, Dialect dialect, List<@Nullable Object> parameters, @Nullable Asker asker) {
    return new StatementRun(reads, dialect, parameters).find(asker);
  }

  private List<RowsRead> find(@Nullable Asker asker) {
    reads.lookups().stream()
        .filter(lookup -> !isUnderstood(lookup))
        .forEach(
            lookup ->
                whole.putIfAbsent(
                    lookup.table().id(), "a parameter is null, or is not of its column's type"));
    Map<Long, List<Lookup>> toSurvey = new LinkedHashMap<>();
    for (Lookup lookup : reads.lookups()) {
      if (!whole.containsKey(lookup.table().id()) && !spell(lookup)) {
        toSurvey.computeIfAbsent(lookup.table().id(), first -> new ArrayList<>()).add(lookup);
      }
    }
    if (!toSurvey.isEmpty()) {
      survey(toSurvey.values().stream().flatMap(List::stream).toList(), asker);
    }
    return reads.tables().stream().map(this::rowsOf).toList();
  }

  private RowsRead rowsOf(Table table) {
    String why = whole.get(table.id());
    if (why != null) {
      return RowsRead.whole(table, why);
    }
    Set<List<String>> shapes = new HashSet<>();
    for (Lookup lookup : reads.lookups()) {
      if (lookup.table().id() == table.id()) {
        shapes.add(namesOf(lookup.columns()));
        if (!lookup.seesRowsLeave()) {
          shapes.add(namesOf(table.identity()));
        }
      }
    }
    return new RowsRead(table, tokens.getOrDefault(table.id(), Set.of()), shapes, null);
  }

  private static List<String> namesOf(List<Column> columns) {
    return columns.stream().map(Column::name).toList();
  }

  /** A number that is compared with text, for one, equals many texts. */
  private boolean isUnderstood(Lookup lookup) {
    return lookup.matches().stream()
        .allMatch(match -> match.terms().stream().allMatch(term -> fits(term, match.column())));
  }

  private boolean fits(Term term, Column column) {
    if (term instanceof Term.Joined joined) {
      return joined.rows().stream().allMatch(this::isUnderstood);
    }
    Term.Constant constant = (Term.Constant) term;
    return constant.parts().stream()
        .map(this::valueOf)
        .allMatch(
            value ->
                value != null
                    && (value.equality() == null
                        || (constant.barePart() != null && value.equality() == column.equality())));
  }

  private @Nullable Value valueOf(String part) {
    Object value = parameters.get(Integer.parseInt(part));
    if (value instanceof String text) {
      return new Value(text, null);
    }
    if (value instanceof Long
        || value instanceof Integer
        || value instanceof Short
        || value instanceof Byte
        || value instanceof BigInteger) {
      return new Value(value.toString(), Equality.NUMBER);
    }
    if (value instanceof BigDecimal number) {
      return new Value(number.toPlainString(), Equality.NUMBER);
    }
    if (value instanceof Boolean truth) {
      return dialect.ofText() == null
          ? new Value(truth ? "1" : "0", Equality.NUMBER)
          : new Value(truth.toString(), Equality.BOOLEAN);
    }
    return value instanceof UUID
        ? new Value(value.toString(), Equality.UUID)
        : value instanceof LocalDate ? new Value(value.toString(), Equality.DATE) : null;
  }

  /** Returns false, and notes nothing, if only the database can tell its tokens. */
  private boolean spell(Lookup lookup) {
    List<Set<String>> values = new ArrayList<>();
    for (Lookup.Match match : lookup.matches()) {
      Set<String> texts = new HashSet<>();
      match
          .terms()
          .forEach(term -> texts.add(plainText(term, requireNonNull(match.column().equality()))));
      if (texts.contains(null)) {
        return false;
      }
      values.add(texts);
    }
    if (!lookup.seesRowsLeave()) {
      return false;
    }
    if (values.stream().mapToDouble(Set::size).reduce(1, (a, b) -> a * b) > MAX_TOKENS) {
      whole.put(lookup.table().id(), CROWDED);
    } else {
      Tokens.combinations(values)
          .forEach(
              each ->
                  tokensOf(lookup.table().id())
                      .add(Tokens.of(lookup.table(), lookup.columns(), each)));
    }
    return true;
  }

  private Set<String> tokensOf(long table) {
    return tokens.computeIfAbsent(table, first -> new HashSet<>());
  }

  private @Nullable String plainText(Term term, Equality equality) {
    if (!(term instanceof Term.Constant constant)) {
      return null;
    }
    String part = constant.barePart();
    if (part != null) {
      String text = requireNonNull(valueOf(part)).text();
      return equality.isPlain(text) ? text : null;
    }
    Matcher number = WHOLE_NUMBER.matcher(constant.sql());
    return equality == Equality.NUMBER && number.matches() ? number.group(1) : null;
  }

  private void survey(List<Lookup> lookups, @Nullable Asker asker) {
    String why = "it was read before the load began, and may be in the session";
    if (asker != null) {
      Map<String, String> texts = new LinkedHashMap<>();
      lookups.forEach(lookup -> addParameters(lookup, texts));
      Survey survey = new Survey(lookups, texts, dialect);
      try {
        Survey.Found found = requireNonNull(survey.read(survey.ask(asker).rows()).get(""));
        if (found.crowded() == null) {
          found.byTable().forEach((table, own) -> tokensOf(table).addAll(own));
          return;
        }
        why = CROWDED;
      } catch (SQLException e) {
        // The message may quote a parameter.
        why = "the statement that finds its rows failed with SQL state " + e.getSQLState();
      }
    }
    for (Lookup lookup : lookups) {
      whole.putIfAbsent(lookup.table().id(), why);
    }
  }

  private void addParameters(Lookup lookup, Map<String, String> texts) {
    for (Lookup.Match match : lookup.matches()) {
      for (Term term : match.terms()) {
        if (term instanceof Term.Joined joined) {
          joined.rows().forEach(source -> addParameters(source, texts));
        } else {
          ((Term.Constant) term)
              .parts()
              .forEach(part -> texts.put(part, requireNonNull(valueOf(part)).text()));
        }
      }
    }
  }
}
