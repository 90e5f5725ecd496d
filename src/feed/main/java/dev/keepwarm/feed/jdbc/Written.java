package dev.keepwarm.feed.jdbc;

import static java.util.stream.Collectors.toSet;

import dev.keepwarm.feed.board.Board;
import java.util.Set;
import java.util.stream.Stream;

/** The relations that some statements may have written to, each by its {@link SqlText#wordOf}. */
record Written(Set<String> words, boolean isAnything, boolean altersDefinitions) {
  static final Written NOTHING = new Written(Set.of(), false, false);

  private static final int MAX_WORDS = 5_000;

  boolean isEmpty() {
    return !isAnything && words.isEmpty();
  }

  boolean includes(String relation) {
    return isAnything
        || (relation.equals(Board.ANY_RELATION)
            ? !isEmpty()
            : words.contains(SqlText.wordOf(relation)));
  }

  Written and(Written other) {
    if (equals(NOTHING) || equals(other)) {
      return other;
    }
    boolean anything =
        isAnything || other.isAnything || words.size() + other.words.size() > MAX_WORDS;
    return new Written(
        anything
            ? Set.of()
            : words.containsAll(other.words)
                ? words
                : Stream.concat(words.stream(), other.words.stream()).collect(toSet()),
        anything,
        altersDefinitions || other.altersDefinitions);
  }
}
