package dev.keepwarm.worker.discover;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * Sorts keys into families by their names alone.
 *
 * <p>Names are cut into words, ids and separators, and then grouped from the left. A number, a UUID
 * or a hash is an id by its look. A slug or a user's name is one because many others stand in its
 * place, each with few keys.
 */
final class Families {
  private static final String HEX = "[0-9a-fA-F]";
  private static final String UUID_PATTERN = HEX + "{8}(?:-" + HEX + "{4}){3}-" + HEX + "{12}";
  private static final String END = "(?![\\p{L}\\p{N}])";
  private static final Pattern TOKEN =
      Pattern.compile(
          "(?s)("
              + UUID_PATTERN
              + ")"
              + END
              + "|([0-9]+)"
              + END
              + "|("
              + HEX
              + "{16,})"
              + END
              + "|\\p{L}{2,}(?=[0-9]+"
              + END
              + ")|[\\p{L}\\p{N}]+|.");
  private static final List<Family.Part> IDS =
      List.of(
          new Family.Part("uuid", UUID_PATTERN),
          new Family.Part("number", "[0-9]+"),
          new Family.Part("hash", HEX + "+"));
  static final String MAJOR = ":/|";
  private static final int MAX_TOKENS = 64;

  /** So many rare words in one place make it an id. */
  private static final int MANY = 4;

  private static final int MANY_AT_THE_START = 20;

  /** With more words than this in one place, all but the commonest are rare. */
  private static final int CROWD = 200;

  /** A key, and how far it has been read. */
  private record Cursor(String key, int at) {
    boolean isAtEnd() {
      return at == key.length();
    }

    private Matcher token() {
      Matcher token = TOKEN.matcher(key).region(at, key.length());
      var unused = token.lookingAt();
      return token;
    }

    Family.Part part() {
      Matcher token = token();
      return IntStream.range(0, IDS.size())
          .filter(kind -> token.start(kind + 1) >= 0)
          .mapToObj(IDS::get)
          .findFirst()
          .orElseGet(() -> Family.Part.literal(token.group()));
    }

    String text() {
      return token().group();
    }

    Cursor next() {
      return new Cursor(key, token().end());
    }

    Cursor afterSegment() {
      int end = StringUtils.indexOfAny(key.substring(at), MAJOR);
      return new Cursor(key, end < 0 ? key.length() : at + end);
    }

    String segment() {
      return key.substring(at, afterSegment().at());
    }

    /** The rest, with a mark in place of each id. */
    String shape() {
      return TOKEN
          .matcher(key.substring(at))
          .replaceAll(token -> token.start(1) + token.start(2) + token.start(3) > -3 ? "\0" : "$0");
    }
  }

  private Families() {}

  /** The largest first. Past so many, the rest are in one family with no parts. */
  static List<Family> of(Collection<String> keys, int most) {
    List<Family> found =
        new ArrayList<>(
            Scopes.join(split(List.of(), keys.stream().map(key -> new Cursor(key, 0)).toList())));
    found.sort(
        Comparator.comparing((Family family) -> family.parts().isEmpty())
            .thenComparing(family -> -family.keys().size())
            .thenComparing(Family::label));
    int named =
        (int) Math.min(most, found.stream().filter(family -> !family.parts().isEmpty()).count());
    List<String> rest =
        found.stream().skip(named).flatMap(family -> family.keys().stream()).toList();
    return Stream.concat(
            found.stream().limit(named),
            rest.isEmpty() ? Stream.of() : Stream.of(new Family(List.of(), rest)))
        .toList();
  }

  private static List<Family> split(List<Family.Part> start, List<Cursor> all) {
    if (start.size() > MAX_TOKENS) {
      return List.of(family(plus(start, new Family.Part("any", ".*")), all));
    }
    List<Family> found = new ArrayList<>();
    if (!start.isEmpty()
        && MAJOR.contains(start.get(start.size() - 1).text())
        && Slugs.fill(all.stream().map(Cursor::segment).toList())) {
      Map<Boolean, List<Cursor>> bySlug =
          all.stream()
              .collect(Collectors.partitioningBy(cursor -> Slugs.mayBeOne(cursor.segment())));
      found.addAll(splitVaried(start, requireNonNull(bySlug.get(true))));
      found.addAll(split(start, requireNonNull(bySlug.get(false))));
      return found;
    }
    List<Cursor> ended = all.stream().filter(Cursor::isAtEnd).toList();
    if (!ended.isEmpty()) {
      found.add(family(start, ended));
    }
    Map<Family.Part, List<Cursor>> groups =
        all.stream().filter(cursor -> !cursor.isAtEnd()).collect(groupingBy(Cursor::part));
    List<Cursor> varied = takeVaried(groups, all.size(), start.isEmpty());
    if (!varied.isEmpty()) {
      found.addAll(
          start.isEmpty()
                  && varied.stream()
                      .noneMatch(cursor -> StringUtils.containsAny(cursor.key(), MAJOR))
              ? List.of(family(start, varied))
              : splitVaried(start, varied));
    }
    groups.forEach(
        (part, cursors) -> {
          if (part.isId() && isFixed(cursors)) {
            cursors.stream()
                .collect(groupingBy(Cursor::text))
                .forEach(
                    (text, some) ->
                        found.addAll(
                            split(
                                plus(start, Family.Part.literal(text)),
                                some.stream().map(Cursor::next).toList())));
          } else {
            found.addAll(split(plus(start, part), cursors.stream().map(Cursor::next).toList()));
          }
        });
    return found;
  }

  /**
   * A version or an application's hash looks like an id, but is the same in many keys that go on
   * differently.
   */
  private static boolean isFixed(List<Cursor> cursors) {
    long values = cursors.stream().map(Cursor::text).distinct().limit(3).count();
    return cursors.size() >= (values == 1 ? 2 : 20)
        && values <= 2
        && cursors.stream().noneMatch(cursor -> cursor.next().isAtEnd());
  }

  /** Takes out the keys in which the next word is an id. */
  private static List<Cursor> takeVaried(
      Map<Family.Part, List<Cursor>> groups, int total, boolean isStart) {
    int words = groups.size();
    List<Family.Part> rare =
        groups.entrySet().stream()
            .filter(
                group ->
                    !group.getKey().isId()
                        && !MAJOR.contains(group.getKey().text())
                        && isRare(group.getValue(), words, total))
            .map(Map.Entry::getKey)
            .toList();
    if (rare.size() < (isStart ? MANY_AT_THE_START : MANY)) {
      return List.of();
    }
    List<Cursor> varied = new ArrayList<>();
    rare.forEach(word -> varied.addAll(requireNonNull(groups.remove(word))));
    // Some random ids are all digits by chance, and some slugs start with a year.
    for (Family.Part id : IDS) {
      if (groups.getOrDefault(id, List.of()).size() < varied.size() / 4 + 2) {
        varied.addAll(requireNonNullElse(groups.remove(id), List.of()));
      }
    }
    return varied;
  }

  private static boolean isRare(List<Cursor> cursors, int words, int total) {
    if (words > CROWD && cursors.size() < total / 20) {
      return words > total / 1_000 && !(cursors.size() >= 20 * total / words && hasOwnIds(cursors));
    }
    boolean endsASegment =
        cursors.stream()
            .limit(100)
            .map(Cursor::next)
            .allMatch(next -> !next.isAtEnd() && next.afterSegment().at() == next.at());
    return !(hasOwnIds(cursors) && (cursors.size() >= 8 || words <= 12))
        && !(cursors.size() >= 20
            && (endsASegment
                || cursors.size() > total * 3 / 10
                || cursors.stream()
                    .limit(100)
                    .allMatch(cursor -> cursor.afterSegment().at() < cursor.key().length() - 1)));
  }

  /** Whether most of them go on in a few ways, each with an id. */
  private static boolean hasOwnIds(List<Cursor> cursors) {
    Map<String, Long> shapes =
        cursors.stream().limit(200).collect(groupingBy(Cursor::shape, Collectors.counting()));
    return shapes.entrySet().stream()
                .filter(
                    shape ->
                        shape.getKey().contains("\0")
                            && (shape.getValue() > 1
                                || (shapes.size() == 1
                                    && shape.getKey().matches("\\p{L}+[:/|]+\0"))))
                .mapToLong(Map.Entry::getValue)
                .sum()
            * 2
        > Math.min(200, cursors.size());
  }

  /**
   * The id runs to the next major separator. What follows it makes a family only if it has a word
   * that many share.
   */
  private static List<Family> splitVaried(List<Family.Part> start, List<Cursor> varied) {
    Family.Part text = new Family.Part("text", "[^" + MAJOR + "]+");
    List<Family> found =
        split(plus(start, text), varied.stream().map(Cursor::afterSegment).toList());
    Map<Boolean, List<Family>> named =
        found.stream()
            .collect(
                Collectors.partitioningBy(
                    family ->
                        family.keys().size() >= Math.max(MANY, varied.size() / 20)
                            && family.parts().stream()
                                .skip(start.size())
                                .anyMatch(
                                    part -> !part.isId() && StringUtils.isAlpha(part.text()))));
    List<Family> rest = requireNonNull(named.get(false));
    List<Family> merged = new ArrayList<>(requireNonNull(named.get(true)));
    if (rest.size() == 1 && rest.get(0).parts().size() == start.size() + 1) {
      merged.add(start.isEmpty() ? new Family(start, rest.get(0).keys()) : rest.get(0));
    } else if (!rest.isEmpty()) {
      merged.add(
          new Family(
              start.isEmpty() ? start : plus(start, new Family.Part("any", ".+")),
              rest.stream().flatMap(family -> family.keys().stream()).toList()));
    }
    return merged;
  }

  private static Family family(List<Family.Part> parts, List<Cursor> cursors) {
    return new Family(parts, cursors.stream().map(Cursor::key).toList());
  }

  private static List<Family.Part> plus(List<Family.Part> start, Family.Part next) {
    return Stream.concat(start.stream(), Stream.of(next)).toList();
  }
}
