package dev.keepwarm.feed.reads;

/** How a database writes names and values. */
public interface Dialect {
  /** The name that an identifier stands for. */
  String nameOf(String identifier);

  String quote(String name);

  /** SQL for the text that the log would give for this value, or for null. */
  String textOf(String expression, Equality equality);
}
