package dev.keepwarm.feed.jdbc;

import com.github.benmanes.caffeine.cache.Caffeine;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * What else the database writes when a statement runs: through triggers, rules, views, cascades,
 * partitions and routines. It goes by the words of their definitions, as they were at one time.
 */
final class Consequences {
  /** Before they have been read, a write may lead to any other. */
  static final Consequences UNKNOWN = new Consequences(Map.of(), Map.of(), true);

  private static final String EVERY_TABLE = "*";
  private static final int MAX_REMEMBERED = 10_000;
  private static final Set<String> RUNS_TEXT = Set.of("execute", "prepare");

  /** What runs, by its words, and whether it may write to the relations among them. */
  private record Code(Set<String> words, boolean writes) {}

  private final Map<String, List<Code>> ofWrites;
  private final Map<String, List<Code>> ofCalls;
  private final boolean isPartial;
  private final Map<String, Written> remembered =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .weakKeys()
          .maximumSize(MAX_REMEMBERED)
          .<String, Written>build()
          .asMap();

  private Consequences(
      Map<String, List<Code>> ofWrites, Map<String, List<Code>> ofCalls, boolean isPartial) {
    this.ofWrites = ofWrites;
    this.ofCalls = ofCalls;
    this.isPartial = isPartial;
  }

  static Consequences read(Engine engine, Connection connection) throws SQLException {
    Map<String, List<Code>> ofWrites = new HashMap<>();
    Map<String, List<Code>> ofCalls = new HashMap<>();
    boolean isPartial = false;
    try (Statement statement = connection.createStatement()) {
      for (ResultSet row = statement.executeQuery(engine.consequences); row.next(); ) {
        boolean isRoutine = row.getBoolean(1);
        String text = row.getString(3).toLowerCase(Locale.ROOT);
        isPartial |= row.getString(2).equals(EVERY_TABLE);
        (isRoutine ? ofCalls : ofWrites)
            .computeIfAbsent(SqlText.wordOf(row.getString(2)), first -> new ArrayList<>())
            .add(new Code(SqlText.wordsIn(text), !isRoutine || SqlText.hasVerb(text)));
      }
    }
    return new Consequences(ofWrites, ofCalls, isPartial);
  }

  /** The same, once a definition may have changed. */
  Consequences outdated() {
    return new Consequences(ofWrites, ofCalls, true);
  }

  Written of(SqlText statement) {
    return statement.kind() == SqlText.Kind.READ && ofCalls.isEmpty()
        ? Written.NOTHING
        : remembered.computeIfAbsent(statement.sql(), first -> follow(statement));
  }

  private Written follow(SqlText statement) {
    boolean alters = statement.kind() == SqlText.Kind.DEFINITION;
    Written anything = new Written(Set.of(), true, alters);
    if (statement.kind() == SqlText.Kind.UNKNOWN) {
      return anything;
    }
    Set<String> written = new HashSet<>();
    Set<String> called = new HashSet<>();
    Deque<Code> open =
        new ArrayDeque<>(
            List.of(new Code(statement.words(), false), new Code(statement.targets(), true)));
    while (!open.isEmpty()) {
      Code code = open.remove();
      for (String word : code.words()) {
        List<Code> next =
            new ArrayList<>(called.add(word) ? ofCalls.getOrDefault(word, List.of()) : List.of());
        if (code.writes() && written.add(word)) {
          next.addAll(ofWrites.getOrDefault(word, List.of()));
        }
        if (next.stream().anyMatch(each -> !Collections.disjoint(each.words(), RUNS_TEXT))) {
          return anything;
        }
        open.addAll(next);
      }
    }
    return isPartial && !alters && !written.isEmpty()
        ? anything
        : new Written(written, false, alters);
  }
}
