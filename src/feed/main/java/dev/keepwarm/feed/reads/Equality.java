package dev.keepwarm.feed.reads;

import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A kind of value whose equal values have one text, once that is made plain. There is one instance
 * of each kind.
 */
public final class Equality {
  private static final Pattern FRACTION = Pattern.compile("(\\.\\d*[1-9])0+$|\\.0+$");
  private static final Map<String, Equality> COLLATED = new ConcurrentHashMap<>();

  public static final Equality NUMBER =
      new Equality(
          "NUMBER",
          "0|-?[1-9]\\d{0,17}",
          text -> text.indexOf('.') < 0 ? text : FRACTION.matcher(text).replaceFirst("$1"));
  public static final Equality TEXT = new Equality("TEXT", "(?s).*");

  /** Text whose trailing spaces do not count. */
  public static final Equality PADDED =
      new Equality("PADDED", "(?s).*[^ ]", text -> text.replaceFirst("(?<! ) +\\z", ""));

  public static final Equality LABEL = new Equality("LABEL", "(?s).*");
  public static final Equality UUID =
      new Equality("UUID", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");
  public static final Equality DATE = new Equality("DATE", "\\d{4}-\\d\\d-\\d\\d");
  public static final Equality BOOLEAN = new Equality("BOOLEAN", null);
  public static final Equality TIMESTAMP = new Equality("TIMESTAMP", null);

  /** Its text must be in UTC. */
  public static final Equality INSTANT =
      new Equality("INSTANT", null, text -> text.replace("+00", ""));

  /** Its text is hexadecimal, with or without the zero bytes at its end. */
  public static final Equality BYTES =
      new Equality("BYTES", null, text -> withoutEnding(text, "00"));

  private static final String COLLATION = "collation ";

  private final String name;
  private final @Nullable Pattern ownText;
  private final UnaryOperator<String> plain;

  private Equality(String name, @Nullable String ownText) {
    this(name, ownText, UnaryOperator.identity());
  }

  private Equality(String name, @Nullable String ownText, UnaryOperator<String> plain) {
    this.name = name;
    this.ownText = ownText == null ? null : Pattern.compile(ownText);
    this.plain = plain;
  }

  /**
   * Text under a collation that may ignore case or accents. A value's text is its weights in that
   * collation, and then perhaps a space and the text itself.
   */
  public static Equality collated(String collation) {
    return COLLATED.computeIfAbsent(
        collation,
        first -> new Equality(COLLATION + collation, null, text -> text.split(" ", 2)[0]));
  }

  /** Takes off every repeat of an ending. */
  public static String withoutEnding(String text, String ending) {
    int end = text.length();
    while (!ending.isEmpty() && text.startsWith(ending, end - ending.length())) {
      end -= ending.length();
    }
    return text.substring(0, end);
  }

  public boolean isCollated() {
    return name.startsWith(COLLATION);
  }

  /** What the database's texts of all equal values have in common. */
  public String plain(String text) {
    return plain.apply(text);
  }

  /** The value as it was stored. */
  public String written(String text) {
    return isCollated() ? text.substring(text.indexOf(' ') + 1) : text;
  }

  /** The likeliest key for it. */
  public String usual(String text) {
    return isCollated() ? written(text).toLowerCase(Locale.ROOT) : plain(text);
  }

  /**
   * Whether this part of a key is sure to be the {@link #plain} text of the value that it means.
   */
  public boolean isPlain(String part) {
    return ownText != null && ownText.matcher(part).matches();
  }

  @Override
  public String toString() {
    return name;
  }
}
