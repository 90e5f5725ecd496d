package dev.keepwarm.feed.reads;

import java.util.Locale;

/** How closely a table is followed for a cache, from the closest down. */
public enum Rung {
  /** A change invalidates the values that read that row, or would now. */
  ROWS,
  /** A change invalidates every value. */
  TABLE,
  /** The result may depend on more than can be followed, so it is not renewed. */
  UNKNOWN;

  @com.fasterxml.jackson.annotation.JsonValue
  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
