package dev.keepwarm.worker.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.Setting;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.worker.ConfigException;
import java.io.ByteArrayInputStream;
import java.math.BigDecimal;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/** A place in the YAML file, set or not, which can say what is wrong there. */
public final class YamlNode {
  private static final Pattern VARIABLE =
      Pattern.compile("\\$\\$\\{|\\$\\{(?:([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?})?");
  private static final Pattern ODD_SPACE =
      Pattern.compile("(?m)^[ -]*+(?:[\\w.-]++: *+)?[\\p{Zs}&&[^ ]]");
  private static final int MAX_CHARACTERS = 1_000_000;

  /** Enough to hold more than that. */
  static final int MAX_BYTES = 5 * MAX_CHARACTERS;

  /** What an unset variable is tried as, offline, until one fits the setting. */
  private static final List<String> STAND_INS =
      List.of(
          "1",
          "1s",
          "localhost:1",
          "redis://localhost",
          "rediss://localhost",
          "http://localhost",
          "jdbc:postgresql://localhost/",
          "/",
          "true");

  /** Offline, what only a deployment has goes to {@code unchecked}, and is no mistake. */
  record Source(
      String name,
      Map<String, String> environment,
      @Nullable Consumer<String> unchecked,
      Lane lane,
      Mistakes mistakes) {
    Source(String name, Map<String, String> environment, @Nullable Consumer<String> unchecked) {
      this(name, environment, unchecked, new Lane.Open(), new Mistakes());
    }
  }

  private final Source source;
  private final String path;
  private final int line;
  private final @Nullable Node node;

  private YamlNode(Source source, String path, int line, @Nullable Node node) {
    this.source = source;
    this.path = path;
    this.line = line;
    this.node =
        node instanceof ScalarNode scalar
                && scalar.isPlain()
                && scalar.getValue().matches("|~|null")
            ? null
            : node;
  }

  static YamlNode parse(Source source, byte[] yaml) {
    String name = source.name();
    LoadSettings settings = LoadSettings.builder().setCodePointLimit(MAX_CHARACTERS).build();
    try {
      Node root =
          new Compose(settings).composeInputStream(new ByteArrayInputStream(yaml)).orElse(null);
      return new YamlNode(source, "", 1, root);
    } catch (MarkedYamlEngineException e) {
      requireOrdinarySpaces(name, new String(yaml, UTF_8));
      // The library's own message quotes the line, which may hold a password.
      throw new ConfigException(
          "%s:%d: not valid YAML: %s%s"
              .formatted(
                  name,
                  e.getProblemMark().map(mark -> mark.getLine() + 1).orElse(1),
                  e.getProblem(),
                  e.getContextMark()
                      .map(
                          mark ->
                              " (" + e.getContext() + " from line " + (mark.getLine() + 1) + ")")
                      .orElse("")));
    } catch (YamlEngineException e) {
      throw new ConfigException(
          name
              + ": "
              + (e.getCause() instanceof CharacterCodingException
                  ? "not UTF-8 text: save the file as UTF-8"
                  : "not valid YAML: " + Text.of(e)));
    }
  }

  /** The parser takes any other kind of space for text, and fails only further on. */
  private static void requireOrdinarySpaces(String name, String yaml) {
    Matcher odd = ODD_SPACE.matcher(yaml);
    if (odd.find()) {
      throw new ConfigException(
          "%s:%d: not valid YAML: it has a no-break space or the like; type an ordinary space"
              .formatted(name, yaml.substring(0, odd.end()).lines().count()));
    }
  }

  Lane lane() {
    return source.lane();
  }

  /** Throws a mistake here, if this is a team's file. */
  public void requireTrust(String what) {
    keepToLane(source.lane() instanceof Lane.Open ? null : "a team's file may not name " + what);
  }

  private void keepToLane(@Nullable String refusal) {
    if (refusal != null) {
      throw mistake(refusal + ". Only trustIncludes: true in the main file allows that");
    }
  }

  String variable(String name, String fallback) {
    return source.environment().getOrDefault(name, fallback);
  }

  public boolean isMapping() {
    return node instanceof MappingNode;
  }

  public boolean isOffline() {
    return source.unchecked() != null;
  }

  /** A file that must be readable. */
  public Path file() {
    Path file = as(Path::of);
    if (!hasUnsetVariable()) {
      keepToLane(source.lane().refusalOf(file));
    }
    if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
      missing("cannot read the file " + Text.quote(file.toString()));
    }
    return file;
  }

  private void missing(String problem) {
    if (source.unchecked() == null) {
      note(problem);
    } else {
      source.unchecked().accept(place() + problem);
    }
  }

  public boolean isSet() {
    return node != null;
  }

  /** Where this is, as the start of a message. */
  public String place() {
    return source.name() + ":" + line + ": " + (path.isEmpty() ? "" : path + ": ");
  }

  public ConfigException mistake(String problem) {
    return new ConfigException(place() + problem);
  }

  /** Notes a mistake here, and lets the reading go on. */
  public void note(String problem) {
    source.mistakes().add(mistake(problem), line);
  }

  /** Takes one step of the reading. Its mistake is noted, and leaves the result empty. */
  public <T> Optional<T> attempt(Supplier<@Nullable T> step) {
    try {
      return Optional.ofNullable(step.get());
    } catch (ConfigException e) {
      String place =
          StringUtils.substringBetween(String.valueOf(e.getMessage()), source.name() + ":", ":");
      source.mistakes().add(e, NumberUtils.toInt(place, line));
      return Optional.empty();
    }
  }

  /** Whether any mistake has been noted in the file so far. */
  boolean hasMistakes() {
    return !source.mistakes().isEmpty();
  }

  /** Reads the whole file, or throws a {@link ConfigException} with all its mistakes. */
  <T> T readAs(Layout layout, Supplier<@Nullable T> reader) {
    layout.check(this);
    Optional<T> read = attempt(reader);
    source.mistakes().throwAll();
    return read.orElseThrow();
  }

  /** Notes any setting here that is not one of these. */
  public YamlNode allow(Collection<String> names) {
    entries()
        .forEach(
            (name, setting) -> {
              if (!names.contains(name)) {
                setting.note(
                    "unknown setting; "
                        + (names.isEmpty() ? "none goes here" : suggest(name, names)));
                nearest(name, names)
                    .ifPresent(meant -> source.mistakes().meant(child(meant, line, null).path));
              }
            });
    return this;
  }

  public static String suggest(String typed, Collection<String> known) {
    return nearest(typed, known)
        .map(name -> "did you mean " + name + "?")
        .orElse("expected one of: " + String.join(", ", known));
  }

  private static Optional<String> nearest(String typed, Collection<String> known) {
    ToIntFunction<String> distance =
        name ->
            LevenshteinDistance.getDefaultInstance()
                .apply(name.toLowerCase(Locale.ROOT), typed.toLowerCase(Locale.ROOT));
    return known.stream()
        .min(Comparator.comparingInt(distance))
        .filter(name -> distance.applyAsInt(name) <= 2);
  }

  public YamlNode get(String name) {
    YamlNode found = entries().get(name);
    return found == null ? child(name, line, null) : found;
  }

  public Map<String, YamlNode> entries() {
    Map<String, YamlNode> entries = new LinkedHashMap<>();
    if (node == null) {
      return entries;
    }
    if (!(node instanceof MappingNode mapping)) {
      throw mistake("expected settings of the form \"name: value\", with a space after the colon");
    }
    for (NodeTuple tuple : mapping.getValue()) {
      if (!(tuple.getKeyNode() instanceof ScalarNode name)) {
        throw mistake("expected a setting's name; put a value that starts with { in quotes");
      }
      YamlNode entry = child(name.getValue(), lineOf(name), tuple.getValueNode());
      YamlNode earlier = entries.put(name.getValue(), entry);
      if (earlier != null) {
        entry.note("set twice; the first is on line " + earlier.line);
      }
    }
    YamlNode merged = entries.remove("<<");
    if (merged != null) {
      for (YamlNode defaults : merged.items()) {
        if (defaults.node == null || defaults.node.isRecursive()) {
          throw merged.mistake("expected an alias of other settings");
        }
        defaults
            .entries()
            .forEach(
                (name, entry) -> entries.putIfAbsent(name, child(name, entry.line, entry.node)));
      }
    }
    return entries;
  }

  /** The items of a list. A single value counts as a list of one. */
  public List<YamlNode> items() {
    if (node instanceof SequenceNode list) {
      return list.getValue().stream()
          .map(item -> new YamlNode(source, path, lineOf(item), item))
          .toList();
    }
    return node == null ? List.of() : List.of(this);
  }

  List<YamlNode> requiredItems() {
    if (items().isEmpty()) {
      throw mistake("is required");
    }
    return items();
  }

  /**
   * Changes with any value in it, and not with its layout. Call it once they are known to be valid.
   */
  String stamp() {
    return isMapping()
        ? Text.stamp(
            entries().entrySet().stream()
                .map(entry -> entry.getKey() + "=" + entry.getValue().stamp())
                .sorted()
                .toArray())
        : node instanceof SequenceNode
            ? Text.stamp(items().stream().map(YamlNode::stamp).toArray())
            : isSet() ? Text.stamp(text()) : "";
  }

  public Map<String, String> texts() {
    Map<String, String> texts = new LinkedHashMap<>();
    entries().forEach((name, setting) -> texts.put(name, setting.text()));
    return texts;
  }

  public YamlNode require() {
    if (node == null) {
      throw mistake("is required");
    }
    return this;
  }

  public String text() {
    return text(STAND_INS.get(0));
  }

  private String text(String standIn) {
    if (!(require().node instanceof ScalarNode scalar)) {
      throw mistake("expected a single value; put one that starts with { or [ in quotes");
    }
    return VARIABLE
        .matcher(scalar.getValue())
        .replaceAll(found -> Matcher.quoteReplacement(expand(found, standIn)));
  }

  public @Nullable String textOrNull() {
    return asOrNull(text -> text);
  }

  /**
   * Converts the text, and reports the conversion's {@link IllegalArgumentException} as a mistake
   * here.
   */
  public <T> T as(Function<String, T> convert) {
    ConfigException first = null;
    for (String text : STAND_INS.stream().map(this::text).distinct().toList()) {
      try {
        return check(() -> convert.apply(text));
      } catch (ConfigException e) {
        first = requireNonNullElse(first, e);
      }
    }
    throw requireNonNull(first);
  }

  public <T> T check(Supplier<T> step) {
    try {
      return step.get();
    } catch (IllegalArgumentException e) {
      throw mistake(Text.of(e));
    }
  }

  /** Null also where the mistake has been noted. */
  public <T> @Nullable T asOrNull(Function<String, T> convert) {
    return isSet() ? attempt(() -> as(convert)).orElse(null) : null;
  }

  /** Those of these settings that are given here, each under its own name. */
  SettingValues read(List<Setting<?>> settings) {
    return read(SettingValues.DEFAULTS, settings);
  }

  SettingValues read(SettingValues start, List<Setting<?>> settings) {
    SettingValues values = start;
    for (Setting<?> setting : settings) {
      values = get(setting.name()).addTo(values, setting);
    }
    return values;
  }

  /** The setting's value, which is given here under its own name, or else its default. */
  public <T extends Comparable<T>> T get(Setting<T> setting) {
    return read(List.of(setting)).get(setting);
  }

  /**
   * Takes this node, if it is set, as the setting's value. A wrong one stands as the largest, which
   * other settings fit under.
   */
  <T extends Comparable<T>> SettingValues addTo(SettingValues values, Setting<T> setting) {
    return attempt(() -> parsedInto(values, setting))
        .orElseGet(
            () ->
                setting.kind() == Setting.Kind.FLAG
                    ? values
                    : values.with(setting, setting.max(values)));
  }

  @SuppressWarnings("unchecked") // A setting's kind says what its type is.
  private <T extends Comparable<T>> SettingValues parsedInto(
      SettingValues values, Setting<T> setting) {
    if (!isSet()) {
      return values;
    }
    if (hasUnsetVariable()) {
      return values.with(setting, setting.max(values));
    }
    T min = setting.min();
    T max = setting.max(values);
    Object value =
        switch (setting.kind()) {
          case DURATION ->
              as(text -> Limits.checkRange("the duration", (T) Units.duration(text), min, max));
          case COUNT ->
              inRange(
                      "a whole number",
                      (Number) min,
                      (Number) max,
                      text -> BigDecimal.valueOf(new BigDecimal(text).intValueExact()))
                  .intValue();
          case BYTES ->
              inRange("a number of bytes", (Number) min, (Number) max, Units::size).intValue();
          case NUMBER ->
              inRange("a number", (Number) min, (Number) max, BigDecimal::new).doubleValue();
          case FLAG -> parseFlag();
        };
    return values.with(setting, (T) value);
  }

  public boolean flag(boolean fallback) {
    return isSet() ? attempt(this::parseFlag).orElse(fallback) : fallback;
  }

  private boolean parseFlag() {
    return as(
        text ->
            switch (text.strip().toLowerCase(Locale.ROOT)) {
              case "true", "yes", "on" -> true;
              case "false", "no", "off" -> false;
              default -> throw mistake("expected true or false, but found " + Text.quote(text));
            });
  }

  public boolean hasUnsetVariable() {
    return !text(STAND_INS.get(0)).equals(text(STAND_INS.get(1)));
  }

  public <E extends Enum<E>> E choice(E fallback) {
    return attempt(() -> parseChoice(fallback)).orElse(fallback);
  }

  private <E extends Enum<E>> E parseChoice(E fallback) {
    if (!isSet() || hasUnsetVariable()) {
      return fallback;
    }
    List<E> all = List.of(fallback.getDeclaringClass().getEnumConstants());
    return all.stream()
        .filter(option -> option.name().equalsIgnoreCase(text().strip()))
        .findAny()
        .orElseThrow(
            () ->
                mistake(
                    "expected one of "
                        + all.toString().toLowerCase(Locale.ROOT)
                        + ", but found "
                        + Text.quote(text())));
  }

  private BigDecimal inRange(
      String what, Number min, Number max, Function<String, BigDecimal> parse) {
    Supplier<ConfigException> refusal =
        () ->
            mistake(
                "expected %s from %s to %s, but found %s"
                    .formatted(what, Text.ofAmount(min), Text.ofAmount(max), Text.quote(text())));
    BigDecimal value =
        as(
            text -> {
              try {
                return parse.apply(text.strip().replace("_", ""));
              } catch (NumberFormatException | ArithmeticException e) {
                throw refusal.get();
              }
            });
    if (value.doubleValue() < min.doubleValue() || value.doubleValue() > max.doubleValue()) {
      throw refusal.get();
    }
    return value;
  }

  private String expand(MatchResult found, String standIn) {
    if (found.group().equals("$${")) {
      return "${";
    }
    if (found.group(1) == null) {
      throw mistake("expected ${NAME} or ${NAME:-default}; write $${ for a literal ${");
    }
    keepToLane(source.lane().refusalOf(found.group(1)));
    String value = source.environment().get(found.group(1));
    if (found.group(2) != null && (value == null || value.isEmpty())) {
      return found.group(2);
    }
    if (value == null) {
      missing("the environment variable " + found.group(1) + " is not set");
      return standIn;
    }
    return value;
  }

  private YamlNode child(String name, int at, @Nullable Node value) {
    String shown = name.matches("[!-~]{1,120}") ? name : Text.quote(name);
    return new YamlNode(source, path.isEmpty() ? shown : path + "." + shown, at, value);
  }

  private int lineOf(Node item) {
    return item.getStartMark().map(mark -> mark.getLine() + 1).orElse(line);
  }

  /** Whether this may be what an offline check has put in place of a variable. */
  static boolean isStandIn(@Nullable String text) {
    return STAND_INS.get(0).equals(text);
  }
}
