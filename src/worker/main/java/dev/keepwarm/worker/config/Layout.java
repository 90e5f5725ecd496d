package dev.keepwarm.worker.config;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Setting;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The settings that one mapping of a file may hold. It refuses any other, and gives the JSON Schema
 * for editors. Immutable.
 */
public final class Layout {
  public static final Layout EMPTY = new Layout(Map.of(), List.of());

  static final Layout SECRET_FILE = EMPTY.text("file").required("file");

  private static final String VARIABLE = "|\\$\\{";

  /** One setting. {@code parts} gives the mappings in it that {@code inner} lays out. */
  private record Field(
      JsonNode schema, Layout inner, Function<YamlNode, Collection<YamlNode>> parts) {}

  private final Map<String, Field> fields;
  private final List<String> required;

  private Layout(Map<String, Field> fields, List<String> required) {
    this.fields = fields;
    this.required = required;
  }

  private Layout with(Field field, String... names) {
    Map<String, Field> more = new LinkedHashMap<>(fields);
    Stream.of(names).forEach(name -> more.put(name, field));
    return new Layout(more, required);
  }

  private Layout plain(JsonNode schema, String... names) {
    return with(new Field(schema, this, node -> List.of()), names);
  }

  public Layout and(Layout other) {
    Map<String, Field> both = new LinkedHashMap<>(fields);
    both.putAll(other.fields);
    return new Layout(both, Stream.concat(required.stream(), other.required.stream()).toList());
  }

  public Layout required(String... names) {
    return new Layout(fields, List.of(names));
  }

  public Layout text(String... names) {
    return plain(scalar(), names);
  }

  public Layout flag(String... names) {
    return plain(
        ofType("boolean", "string")
            .put("pattern", anyOf(Stream.of("true", "false", "yes", "no", "on", "off"))),
        names);
  }

  public Layout choice(String name, Class<? extends Enum<?>> options) {
    List<String> words =
        Stream.of(options.getEnumConstants())
            .map(option -> option.name().toLowerCase(Locale.ROOT))
            .toList();
    return plain(
        ofType("string").put("pattern", anyOf(words.stream())).putPOJO("examples", words), name);
  }

  /** A value, or a list of them. */
  public Layout list(String... names) {
    return plain(either(scalar(), ofType("array").set("items", scalar())), names);
  }

  /** A mapping whose names are the user's. */
  public Layout map(String... names) {
    return plain(ofType("object"), names);
  }

  public Layout secret(String name) {
    return textOrSection(name, SECRET_FILE);
  }

  public Layout section(String name, Layout inner) {
    return with(new Field(inner.schema(), inner, List::of), name);
  }

  /** A value or a section. */
  public Layout textOrSection(String name, Layout inner) {
    return with(
        new Field(
            either(scalar(), inner.schema()),
            inner,
            node -> node.isMapping() ? List.of(node) : List.of()),
        name);
  }

  /** A mapping from the user's names to sections. */
  public Layout entries(String name, Layout each) {
    return with(
        new Field(
            ofType("object").set("additionalProperties", each.schema()),
            each,
            node -> node.entries().values()),
        name);
  }

  /** A section or this word, or a list of those. */
  public Layout items(String name, Layout each, String word) {
    JsonNode item = either(each.schema(), ofType("string").put("pattern", anyOf(Stream.of(word))));
    return with(
        new Field(
            either(item, ofType("array").set("items", item)),
            each,
            node -> node.items().stream().filter(YamlNode::isMapping).toList()),
        name);
  }

  public Layout settings(List<Setting<?>> settings) {
    Layout layout = this;
    for (Setting<?> setting : settings) {
      layout = layout.setting(setting.name(), setting);
    }
    return layout;
  }

  public Layout setting(String name, Setting<?> setting) {
    Object most = setting.max(SettingValues.DEFAULTS.with(Settings.TTL, Limits.MAX_TTL));
    String number = "^\\s*[0-9._eE+-]+\\s*$" + VARIABLE;
    return switch (setting.kind()) {
      case FLAG -> flag(name);
      case DURATION ->
          plain(
              ofType("string", "integer")
                  .put("maximum", 0)
                  .put("pattern", "^\\s*(0|[Pp].+|([0-9.]+\\s*[A-Za-z]+\\s*)+)\\s*$" + VARIABLE)
                  .put(
                      "description",
                      "A duration with its unit, such as 90s, from "
                          + Text.of((Duration) setting.min())
                          + " to "
                          + Text.of((Duration) most)
                          + "."),
              name);
      case BYTES ->
          plain(
              ofType("integer", "string")
                  .putPOJO("minimum", setting.min())
                  .putPOJO("maximum", most)
                  .put("description", "A size, such as 500KB or 8MiB."),
              name);
      case COUNT, NUMBER ->
          plain(
              ofType(setting.kind() == Setting.Kind.COUNT ? "integer" : "number", "string")
                  .putPOJO("minimum", setting.min())
                  .putPOJO("maximum", most)
                  .put("pattern", number),
              name);
    };
  }

  public Set<String> names() {
    return Collections.unmodifiableSet(fields.keySet());
  }

  /** Notes each setting, at any depth, that has no place. */
  public void check(YamlNode mapping) {
    mapping
        .attempt(() -> mapping.allow(names()).entries())
        .orElse(Map.of())
        .forEach(
            (name, node) -> {
              Field field = fields.get(name);
              if (field != null) {
                node.attempt(() -> field.parts().apply(node))
                    .orElse(List.of())
                    .forEach(field.inner()::check);
              }
            });
  }

  public ObjectNode schema() {
    ObjectNode schema = ofType("object").put("additionalProperties", false);
    ObjectNode properties = schema.putObject("properties");
    fields.forEach((name, field) -> properties.set(name, field.schema()));
    return required.isEmpty() ? schema : schema.putPOJO("required", required);
  }

  /** An empty value is the same as none. */
  private static ObjectNode ofType(String... types) {
    return Json.MAPPER
        .createObjectNode()
        .putPOJO("type", Stream.concat(Stream.of(types), Stream.of("null")).toList());
  }

  private static ObjectNode scalar() {
    return ofType("string", "number", "boolean");
  }

  private static ObjectNode either(JsonNode first, JsonNode second) {
    return Json.MAPPER.createObjectNode().putPOJO("anyOf", List.of(first, second));
  }

  /** In any case, which a schema's patterns have no flag for. */
  private static String anyOf(Stream<String> words) {
    return words
        .map(
            word ->
                word.chars()
                    .mapToObj(
                        letter -> "[" + (char) letter + Character.toUpperCase((char) letter) + "]")
                    .collect(joining()))
        .collect(joining("|", "^\\s*(", ")\\s*$" + VARIABLE));
  }
}
