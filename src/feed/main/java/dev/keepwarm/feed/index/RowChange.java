package dev.keepwarm.feed.index;

import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * An insert, an update or a delete.
 *
 * @param images the row before it, as far as that is logged, and after it. A null is left out.
 * @param logged the columns whose old values the log had at the time
 * @param unknown the columns whose values the log has, but does not give
 */
public record RowChange(
    List<Map<String, String>> images, Set<String> logged, Set<String> unknown) {}
