package dev.keepwarm.worker.discover;

import static java.util.Objects.requireNonNullElseGet;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.model.KeyParts;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keys whose names fit one template. One with no parts holds those that fit none. */
record Family(List<Part> parts, List<String> keys) {
  /** Text that every key has, or with a pattern an id. */
  record Part(String text, @Nullable String pattern) {
    static Part literal(String text) {
      return new Part(text, null);
    }

    boolean isId() {
      return pattern != null;
    }
  }

  /** The text before the first id. A single key is its own id. */
  String prefix() {
    String text = parts.stream().takeWhile(part -> !part.isId()).map(Part::text).collect(joining());
    return hasId() ? text : text.replaceFirst("[^:/|]+$", "");
  }

  boolean hasId() {
    return parts.stream().anyMatch(Part::isId);
  }

  private Stream<Part> afterPrefix() {
    return hasId()
        ? parts.stream().dropWhile(part -> !part.isId())
        : Stream.of(Part.literal(label().substring(prefix().length())));
  }

  String pattern() {
    return afterPrefix()
        .map(
            part ->
                requireNonNullElseGet(
                    part.pattern(),
                    () -> part.text().replaceAll("[\\\\.\\[\\]{}()*+?^$|]", "\\\\$0")))
        .collect(joining());
  }

  /** As people would write it, such as <code>user:{number}:cart</code>. */
  String label() {
    return parts.stream()
        .map(part -> part.isId() ? "{" + part.text() + "}" : part.text())
        .collect(joining());
  }

  /**
   * The setting {@code key}, where there is more to a key than one id and the worker can take it
   * apart.
   */
  Optional<KeyParts> template() {
    AtomicInteger ids = new AtomicInteger();
    String template =
        afterPrefix()
            .map(
                part ->
                    !part.isId()
                        ? part.text()
                        : ids.incrementAndGet() == 1 ? "{id}" : "{id" + ids + "}")
            .collect(joining());
    try {
      KeyParts found = KeyParts.of(template);
      keys.forEach(key -> found.parse(key.substring(prefix().length())));
      return Optional.of(found).filter(same -> !template.equals("{id}"));
    } catch (IllegalArgumentException cannot) {
      return Optional.empty();
    }
  }

  /** What its fixed text says, in lower case. */
  List<String> words() {
    return List.of(
        parts.stream()
            .map(part -> part.isId() ? " " : part.text())
            .collect(joining())
            .replaceAll("([a-z])([A-Z])", "$1 $2")
            .toLowerCase(Locale.ROOT)
            .replaceFirst("^[^a-z]+", "")
            .split("[^a-z0-9]+", -1));
  }
}
