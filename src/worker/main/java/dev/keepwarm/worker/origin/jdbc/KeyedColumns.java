package dev.keepwarm.worker.origin.jdbc;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * The columns that a PostgreSQL plan holds equal to the key, directly or through joins. Only a
 * change's value in such a column says which key it touches.
 */
final class KeyedColumns {
  private static final List<String> CONDITIONS =
      List.of("Index Cond", "Recheck Cond", "Filter", "Join Filter", "Hash Cond", "Merge Cond");
  private static final String NAME = "(\"(?:[^\"]|\"\")++\"|\\w++)";
  private static final Pattern TERM =
      Pattern.compile("\\$\\d+|(?<![:\\w\"])" + NAME + "\\." + NAME + "(?!\\()");
  private static final Pattern LITERAL = Pattern.compile("'[^']*+'");

  /** A column under its table's alias in the plan. */
  private record Term(String alias, String column) {
    static final Term KEY = new Term("", "");

    static Term of(MatchResult found) {
      return found.group(1) == null
          ? KEY
          : new Term(unquoted(found.group(1)), unquoted(found.group(2)));
    }

    private static String unquoted(String name) {
      return name.startsWith("\"")
          ? name.substring(1, name.length() - 1).replace("\"\"", "\"")
          : name;
    }
  }

  private final List<List<Term>> equalities = new ArrayList<>();
  private final Set<Term> keyed = new HashSet<>(Set.of(Term.KEY));

  /** Of the output of {@code explain (verbose, format json)}. */
  KeyedColumns(JsonNode explained) {
    explained.findValues("Plan").forEach(this::read);
    for (int known = 0; known < keyed.size(); ) {
      known = keyed.size();
      equalities.stream()
          .filter(pair -> pair.stream().anyMatch(keyed::contains))
          .forEach(keyed::addAll);
    }
  }

  /** In order of their names. */
  List<String> of(String alias) {
    return keyed.stream()
        .filter(term -> term.alias().equals(alias))
        .map(Term::column)
        .sorted()
        .toList();
  }

  private void read(JsonNode node) {
    // Its condition may be one side of an OR. The heap scan above it has the whole.
    if (node.path("Node Type").asText().equals("Bitmap Index Scan")) {
      return;
    }
    for (String field : CONDITIONS) {
      readCondition(LITERAL.matcher(node.path(field).asText()).replaceAll(""));
    }
    node.path("Plans").forEach(this::read);
  }

  private void readCondition(String condition) {
    List<String> conjuncts = operands(condition, " AND ");
    if (conjuncts.size() > 1) {
      conjuncts.forEach(this::readCondition);
      return;
    }
    List<List<Term>> sides =
        operands(condition, " = ").stream()
            .map(side -> TERM.matcher(side).results().map(Term::of).distinct().toList())
            .toList();
    if (sides.size() == 2 && sides.stream().allMatch(terms -> terms.size() == 1)) {
      equalities.add(sides.stream().flatMap(List::stream).toList());
    }
  }

  /** A plan puts each operation in brackets. This splits the outermost, if it has this operator. */
  private static List<String> operands(String expression, String operator) {
    List<String> operands = new ArrayList<>();
    int start = 1;
    int depth = 0;
    for (int i = 0; i < expression.length(); i++) {
      depth += expression.charAt(i) == '(' ? 1 : expression.charAt(i) == ')' ? -1 : 0;
      if (depth == 1 && expression.startsWith(operator, i)) {
        operands.add(expression.substring(start, i));
        start = i + operator.length();
      }
    }
    if (!operands.isEmpty()) {
      operands.add(expression.substring(start, expression.length() - 1));
    }
    return operands;
  }
}
