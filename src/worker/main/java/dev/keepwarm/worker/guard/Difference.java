package dev.keepwarm.worker.guard;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A way in which an origin's answer could break a service that reads it.
 *
 * @param text names it, with no data
 * @param isMendedBy whether another answer is free of it
 */
public record Difference(String text, boolean inFormat, Predicate<Form> isMendedBy) {
  private static final int MAX_LISTED = 20;
  private static final int ENOUGH_FOR_A_MAP = 3;

  /**
   * How an answer differs from the service's value of the same key. Its values of other keys tell a
   * map from a record, and in an opaque format a name from a string.
   */
  public static List<Difference> between(Form held, Form answer, List<Form> others) {
    if (!hasFormatOf(held, answer)) {
      return List.of(ofFormat(held, answer));
    }
    List<Form> alike = others.stream().filter(other -> other.format() == held.format()).toList();
    if (held.format().isOpaque()) {
      return alike.size() < 2 ? List.of() : ofWords(common(alike).with(held.shape()), answer);
    }
    return held.format() == Format.JSON
        ? new Walk(answer, alike, !held.partial()).of(held.shape(), held.isKeyvEnvelope())
        : List.of();
  }

  /** How an answer differs from what all of these values of the service's have in common. */
  static List<Difference> fromAll(List<Form> held, Form answer) {
    List<Form> alike = held.stream().filter(each -> hasFormatOf(each, answer)).toList();
    if (alike.isEmpty()) {
      return held.isEmpty() ? List.of() : List.of(ofFormat(held.get(0), answer));
    }
    if (answer.format().isOpaque()) {
      return alike.size() < 2 ? List.of() : ofWords(common(alike), answer);
    }
    return alike.stream().allMatch(each -> each.format() == Format.JSON)
        ? new Walk(answer, alike, false).of(common(alike), alike.get(0).isKeyvEnvelope())
        : List.of();
  }

  private static Shape common(List<Form> forms) {
    return forms.stream().map(Form::shape).reduce(Shape::with).orElse(Shape.NULL);
  }

  private static boolean hasFormatOf(Form held, Form answer) {
    return held.gzip() == answer.gzip()
        && (held.format() == answer.format() || (held.format() == Format.TEXT && answer.isBare()));
  }

  private static Difference ofFormat(Form held, Form answer) {
    return new Difference(
        "the service writes " + held.describe() + ", and the origin gives " + answer.describe(),
        true,
        other -> hasFormatOf(held, other));
  }

  /** The word may be data, so it is not shown. */
  private static List<Difference> ofWords(Shape common, Form answer) {
    Set<String> lacking = new HashSet<>(answer.partial() ? Set.of() : common.required());
    lacking.removeAll(answer.shape().members().keySet());
    return lacking.isEmpty()
        ? List.of()
        : List.of(
            new Difference(
                "the origin's answer lacks a name that the service's values all have, in "
                    + answer.describe()
                    + ", such as that of a class that wraps them",
                false,
                other -> other.shape().members().keySet().containsAll(lacking)));
  }

  /** One comparison of JSON. Only all of the same key's value can show a field too many. */
  private record Walk(Form answer, List<Form> others, boolean isWhole) {
    List<Difference> of(Shape held, boolean keyv) {
      List<Difference> found = new ArrayList<>();
      compare(
          List.of(),
          keyv
              ? new Shape(
                  held.types(),
                  false,
                  Map.of(
                      ".value",
                      requireNonNull(held.members().get(".value")),
                      ".expires",
                      new Shape(0, true, Map.of())))
              : held,
          answer.shape(),
          found);
      return found;
    }

    private void compare(List<String> path, Shape held, Shape given, List<Difference> found) {
      if (held.types() != 0 && given.types() != 0 && (held.types() & given.types()) == 0) {
        found.add(
            new Difference(
                show(path)
                    + " is "
                    + held.describe()
                    + " in the service's values, and "
                    + given.describe()
                    + " in the origin's",
                false,
                other ->
                    (requireNonNullElse(other.shape().at(path), Shape.NULL).types() & held.types())
                        != 0));
        return;
      }
      Set<String> names = new LinkedHashSet<>(held.members().keySet());
      names.addAll(isWhole ? given.members().keySet() : Set.of());
      for (String name : names) {
        List<String> inner = Stream.concat(path.stream(), Stream.of(name)).toList();
        Shape own = held.members().get(name);
        Shape counterpart = given.members().get(name);
        boolean lacks = counterpart == null;
        if (found.size() >= MAX_LISTED) {
          return;
        }
        if (own != null && counterpart != null) {
          compare(inner, own, counterpart, found);
        } else if (Shape.isField(name)
            && !requireNonNullElse(own, counterpart).optional()
            && (lacks ? given : held).is(Shape.Type.OBJECT)
            && !(lacks && answer.partial())
            && !isMap(path)) {
          found.add(
              new Difference(
                  (lacks
                          ? "the service's values have %s, and the origin's do not"
                          : "the origin's values have %s, and the service's do not")
                      .formatted(show(inner)),
                  false,
                  other -> lacks == (other.shape().at(inner) != null)));
        }
      }
    }

    /** Several values have an object there, and no field is in all of them. */
    private boolean isMap(List<String> path) {
      List<Shape> objects =
          others.stream()
              .map(other -> other.shape().at(path))
              .filter(
                  shape ->
                      shape != null && shape.is(Shape.Type.OBJECT) && !shape.members().isEmpty())
              .toList();
      return objects.size() >= ENOUGH_FOR_A_MAP
          && objects.stream().reduce(Shape::with).orElseThrow().required().isEmpty();
    }

    private static String show(List<String> path) {
      return "$"
          + path.stream()
              .map(
                  member ->
                      !Shape.isField(member) || member.matches("\\.[\\w@$-]+")
                          ? member
                          : "." + Text.quote(member.substring(1)))
              .collect(joining());
    }
  }
}
