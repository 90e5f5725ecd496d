package dev.keepwarm.feed.index;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Equality;
import dev.keepwarm.feed.reads.Lookup;
import dev.keepwarm.feed.reads.Term;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The columns of a lookup's rows that spell the key of a value which reads them.
 *
 * @param parts the name of the key's part in each column
 * @param exact whether each column can equal nothing else, so that every such row gives its key
 */
record KeyRoute(List<Column> columns, List<String> parts, boolean exact) {
  static Optional<KeyRoute> of(Lookup lookup, KeyRules keys) {
    return of(lookup, keys.partNames()).or(() -> of(lookup, List.of("key")));
  }

  private static Optional<KeyRoute> of(Lookup lookup, List<String> parts) {
    List<Lookup.Match> found =
        parts.stream()
            .flatMap(
                part ->
                    lookup.matches().stream()
                        .filter(match -> match.column().equality() != Equality.BYTES)
                        .filter(match -> match.terms().stream().anyMatch(term -> is(term, part)))
                        .min(Comparator.comparingInt(match -> match.terms().size()))
                        .stream())
            .toList();
    return found.size() < parts.size()
        ? Optional.empty()
        : Optional.of(
            new KeyRoute(
                found.stream().map(Lookup.Match::column).toList(),
                parts,
                found.stream().allMatch(match -> match.terms().size() == 1)));
  }

  private static boolean is(Term term, String part) {
    return term instanceof Term.Constant constant && part.equals(constant.barePart());
  }

  /** Whether each row of this key's lookup spells just this key. */
  boolean leadsTo(Map<String, String> key) {
    return exact
        && IntStream.range(0, parts.size())
            .allMatch(
                i ->
                    requireNonNull(columns.get(i).equality())
                        .isPlain(requireNonNull(key.get(parts.get(i)))));
  }

  String key(List<String> values, KeyRules keys) {
    return parts.equals(keys.partNames()) ? keys.join(values) : values.get(0);
  }
}
