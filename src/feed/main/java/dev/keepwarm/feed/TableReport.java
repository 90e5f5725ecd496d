package dev.keepwarm.feed;

import dev.keepwarm.feed.reads.Rung;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * How one of a cache's tables is followed.
 *
 * @param why it is on no higher rung
 * @param invalidations the keys that its changes have invalidated since the reader started
 */
public record TableReport(String name, Rung rung, @Nullable String why, long invalidations) {
  /** The name under which a doubt is reported. */
  public static final String ANYTHING_ELSE = "anything else";

  /** Each table of either, as the later has it. A doubt lasts only while it is the latest. */
  public static List<TableReport> latest(List<TableReport> earlier, List<TableReport> later) {
    Map<String, TableReport> all = new TreeMap<>();
    earlier.stream()
        .filter(each -> each.rung() != Rung.UNKNOWN)
        .forEach(each -> all.put(each.name(), each));
    later.forEach(each -> all.put(each.name(), each));
    return List.copyOf(all.values());
  }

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
