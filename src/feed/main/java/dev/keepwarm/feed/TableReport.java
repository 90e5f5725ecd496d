package dev.keepwarm.feed;

import dev.keepwarm.feed.reads.Rung;
import org.jspecify.annotations.Nullable;

/**
 * How one of a cache's tables is followed.
 *
 * @param why it is on no higher rung
 * @param invalidations the keys that its changes have invalidated since the reader started
 */
public record TableReport(String name, Rung rung, @Nullable String why, long invalidations) {
  /** One line, with or without the count. */
  public String describe(boolean counted) {
    return name
        + ": "
        + switch (rung) {
          case ROWS -> "by row";
          case TABLE -> "as a whole table";
          case UNKNOWN -> "not followed";
        }
        + (why == null ? "" : " (" + why + ")")
        + (counted ? "; invalidations: " + invalidations : "");
  }
}
