package dev.keepwarm.feed.reads;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The words that a database takes for the present when it reads a text as a date or a time. */
public final class Moments {
  private static final Pattern WORD = Pattern.compile("(?i)\\b(now|today|tomorrow|yesterday)\\b");
  private static final Pattern PROSE = Pattern.compile("[a-z]{2}");

  private Moments() {}

  /** Whether this text could be one of them, perhaps with a time of day or a zone. */
  public static boolean areNamedIn(String text) {
    Matcher word = WORD.matcher(text);
    return word.find() && !PROSE.matcher(word.replaceAll("")).find();
  }
}
