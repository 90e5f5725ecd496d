package dev.keepwarm.worker.guard;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.keepwarm.core.store.Authors;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;

/** How a value's bytes are laid out, as far as they show it. */
public enum Format {
  JSON("JSON", true),
  PICKLE("a Python pickle", true),
  MARSHAL("Ruby Marshal", true),
  PHP("PHP serialization", true),
  JAVA("Java serialization", true),
  HTML("an HTML page", false),
  MARKUP("XML or a piece of HTML", false),
  TEXT("plain text", false),
  BINARY("binary data", false);

  private static final int HEAD_BYTES = 1_024;
  private static final int MAX_NAME = 40;
  private static final int MAX_NAMES = 200;

  /** Rails puts a byte before Marshal's own two, or before zlib's, or has a header of its own. */
  private static final Pattern MARSHAL_START =
      Pattern.compile("\\x00?\\x04\\x08|\\x00\\x11[\\x01-\\x04\\x81-\\x84]|\\x01\\x78\\x9c");

  /** Flask-Caching puts a mark before it. */
  private static final Pattern PICKLE_START = Pattern.compile("!?\\x80[\\x02-\\x05]");

  private static final Pattern PHP_START =
      Pattern.compile("N;$|[bid]:[^;]{1,30};$|[aOCEs]:\\d+:[{\"]");
  private static final Pattern PAGE_START =
      Pattern.compile(
          "(?is)\\s*(<\\?xml[^>]*>\\s*)?(<!--.*?-->\\s*)?<(!doctype\\s+html|html|head|body)\\b");
  private static final Pattern MARKUP_START = Pattern.compile("\\s*<[A-Za-z?!]");
  private static final Pattern CONTROLS = Pattern.compile("[\\x00-\\x08\\x0e-\\x1a\\x1c-\\x1f]");

  private final String label;
  private final boolean structured;

  Format(String label, boolean structured) {
    this.label = label;
    this.structured = structured;
  }

  /** For bytes that are not JSON. */
  static Format ofOther(byte[] value) {
    String head =
        StringUtils.removeStart(
            new String(value, 0, Math.min(value.length, HEAD_BYTES), ISO_8859_1),
            "\u00ef\u00bb\u00bf");
    if (head.startsWith("\u00ac\u00ed\u0000\u0005")) {
      return JAVA;
    }
    if (MARSHAL_START.matcher(head).lookingAt()) {
      return MARSHAL;
    }
    if (PICKLE_START.matcher(head).lookingAt()) {
      return PICKLE;
    }
    if (PHP_START.matcher(head).lookingAt()) {
      return PHP;
    }
    if (PAGE_START.matcher(head).lookingAt()) {
      return HTML;
    }
    if (MARKUP_START.matcher(head).lookingAt()) {
      return MARKUP;
    }
    return CONTROLS.matcher(head).find() ? BINARY : TEXT;
  }

  /** Whether it is a language's own serialization, which a worker cannot decode. */
  public boolean isOpaque() {
    return structured && this != JSON;
  }

  /**
   * The words in an opaque value that come after their length, as its fields' and classes' names
   * do. Some of its strings do too, so only those that many values share are names.
   */
  Set<String> wordsIn(byte[] value) {
    String text = new String(value, 0, Math.min(value.length, Authors.MAX_BYTES), ISO_8859_1);
    Set<String> words = new LinkedHashSet<>();
    for (int at = 2; at < text.length() && words.size() <= MAX_NAMES; at++) {
      int length = lengthBefore(text, at);
      if (length > 1
          && length <= MAX_NAME
          && at + length <= text.length()
          && isName(text, at, length)) {
        words.add(text.substring(at, at + length));
      }
    }
    return words;
  }

  static boolean areTooMany(Set<String> words) {
    return words.size() > MAX_NAMES;
  }

  private int lengthBefore(String text, int at) {
    char marker = text.charAt(at - 2);
    char last = text.charAt(at - 1);
    return switch (this) {
      case PICKLE -> marker == 0x8c ? last : 0;
      case MARSHAL -> marker == ':' || marker == '"' ? last - 5 : 0;
      case JAVA -> marker == 0 ? last : 0;
      case PHP ->
          marker == ':' && last == '"'
              ? text.substring(at, Math.min(text.length(), at + MAX_NAME + 1)).indexOf('"')
              : 0;
      default -> 0;
    };
  }

  private static boolean isName(String text, int at, int length) {
    return !Character.isDigit(text.charAt(at))
        && IntStream.range(at, at + length)
            .map(text::charAt)
            .allMatch(
                each ->
                    each < 128 && (Character.isLetterOrDigit(each) || "_@:.\\".indexOf(each) >= 0));
  }

  @Override
  public String toString() {
    return label;
  }
}
