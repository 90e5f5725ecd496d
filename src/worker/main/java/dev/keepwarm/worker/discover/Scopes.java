package dev.keepwarm.worker.discover;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toCollection;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Joins families that differ only in a tenant or a locale, which is a part of the key and names no
 * other kind of value.
 */
final class Scopes {
  private static final Pattern LOCALE = Pattern.compile("([a-z]{2})([-_][A-Za-z]{2})?");
  private static final Set<String> LANGUAGES = Set.of(Locale.getISOLanguages());
  private static final Pattern TENANT_WORD =
      Pattern.compile("(?i)t|tenants?|orgs?|accounts?|customers?|sites?|shops?|stores?");
  private static final Pattern VERSION = Pattern.compile("(?i)(v|ver|version)?[0-9.]*");

  /** A family with one of its fixed segments taken out. */
  private record Gap(List<List<Family.Part>> before, List<List<Family.Part>> after) {}

  private record Filled(Family family, String word) {}

  private Scopes() {}

  static List<Family> join(List<Family> families) {
    Map<Gap, List<Filled>> gaps = new LinkedHashMap<>();
    for (Family family : families) {
      List<List<Family.Part>> segments = segmentsOf(family);
      for (int i = 0; i < segments.size() - 2; i += 2) {
        String word = wordOf(segments.get(i));
        if (word != null) {
          gaps.computeIfAbsent(
                  new Gap(segments.subList(0, i), segments.subList(i + 1, segments.size())),
                  first -> new ArrayList<>())
              .add(new Filled(family, word));
        }
      }
    }
    gaps.values().removeIf(fillers -> fillers.size() < 2);
    Set<Family> left = new LinkedHashSet<>(families);
    List<Family> joined = new ArrayList<>();
    gaps.forEach(
        (gap, fillers) -> {
          List<Family> members = fillers.stream().map(Filled::family).toList();
          if (left.containsAll(members) && isScope(gap, wordsOf(fillers), gaps)) {
            members.forEach(left::remove);
            // The words are listed, so that the pattern claims no other application's keys.
            Family.Part scope =
                new Family.Part(
                    "text",
                    wordsOf(fillers).stream()
                        .map(
                            word ->
                                new Family(List.of(Family.Part.literal(word)), List.of()).pattern())
                        .collect(joining("|", "(?:", ")")));
            joined.add(
                new Family(
                    Stream.of(
                            gap.before().stream(), Stream.of(List.of(scope)), gap.after().stream())
                        .flatMap(part -> part)
                        .flatMap(List::stream)
                        .toList(),
                    members.stream().flatMap(family -> family.keys().stream()).toList()));
          }
        });
    return joined.isEmpty()
        ? families
        : join(Stream.concat(left.stream(), joined.stream()).toList());
  }

  private static Set<String> wordsOf(List<Filled> fillers) {
    return fillers.stream().map(Filled::word).collect(toCollection(TreeSet::new));
  }

  /**
   * Two kinds of value can go on alike too, as {@code user:detail:7} and {@code order:detail:7} do.
   * So a tenant needs a further sign: a word for it, a slug, or several families that agree.
   */
  private static boolean isScope(Gap gap, Set<String> words, Map<Gap, List<Filled>> gaps) {
    String previous =
        gap.before().isEmpty() ? null : wordOf(gap.before().get(gap.before().size() - 2));
    if (words.stream()
            .map(LOCALE::matcher)
            .allMatch(locale -> locale.matches() && LANGUAGES.contains(locale.group(1)))
        && !words.contains("id")) {
      return true;
    }
    if (wordOf(gap.after().get(1)) == null) {
      return false;
    }
    if (previous != null && TENANT_WORD.matcher(previous).matches()) {
      return true;
    }
    return words.stream().noneMatch(VERSION.asMatchPredicate())
        && (gap.after().stream()
                .flatMap(List::stream)
                .anyMatch(part -> part.isId() && part.text().equals("text"))
            || gaps.entrySet().stream()
                    .filter(
                        other ->
                            other.getKey().before().equals(gap.before())
                                && wordsOf(other.getValue()).equals(words))
                    .count()
                > 2);
  }

  /** The parts between the major separators, and at each odd place those separators. */
  private static List<List<Family.Part>> segmentsOf(Family family) {
    List<List<Family.Part>> segments = new ArrayList<>(List.of(new ArrayList<>()));
    for (Family.Part part : family.parts()) {
      if ((!part.isId() && Families.MAJOR.contains(part.text())) != (segments.size() % 2 == 0)) {
        segments.add(new ArrayList<>());
      }
      segments.get(segments.size() - 1).add(part);
    }
    return segments;
  }

  /** Null if it is empty, or has an id. */
  private static @Nullable String wordOf(List<Family.Part> segment) {
    return segment.isEmpty() || segment.stream().anyMatch(Family.Part::isId)
        ? null
        : segment.stream().map(Family.Part::text).collect(joining());
  }
}
