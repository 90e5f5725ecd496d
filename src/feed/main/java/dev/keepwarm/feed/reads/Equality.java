package dev.keepwarm.feed.reads;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The types whose values are equal only if their texts are, once those are made plain. */
public enum Equality {
  NUMBER("0|-?[1-9]\\d{0,17}"),
  TEXT("(?s).*"),
  /** Text whose trailing spaces do not count. */
  PADDED("(?s).*[^ ]"),
  LABEL("(?s).*"),
  UUID("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
  DATE("\\d{4}-\\d\\d-\\d\\d"),
  BOOLEAN(null),
  TIMESTAMP(null),
  /** Its text must be in UTC. */
  INSTANT(null);

  private static final Pattern FRACTION = Pattern.compile("(\\.\\d*[1-9])0+$|\\.0+$");

  private final @Nullable Pattern ownText;

  Equality(@Nullable String ownText) {
    this.ownText = ownText == null ? null : Pattern.compile(ownText);
  }

  /** What the database's texts of all equal values have in common. */
  public String plain(String text) {
    return switch (this) {
      case NUMBER -> text.indexOf('.') < 0 ? text : FRACTION.matcher(text).replaceFirst("$1");
      case PADDED -> text.replaceFirst("(?<! ) +\\z", "");
      case INSTANT -> text.replace("+00", "");
      default -> text;
    };
  }

  /**
   * Whether this part of a key is sure to be the {@link #plain} text of the value that it means.
   */
  public boolean isPlain(String part) {
    return ownText != null && ownText.matcher(part).matches();
  }
}
