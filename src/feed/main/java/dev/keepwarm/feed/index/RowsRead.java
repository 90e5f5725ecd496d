package dev.keepwarm.feed.index;

import dev.keepwarm.feed.reads.Table;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one table that one run of a statement reads.
 *
 * @param shapes the columns of each kind of token among them
 * @param whole why any change of the table counts; null if only its tokens do
 */
public record RowsRead(
    Table table, Set<String> tokens, Set<List<String>> shapes, @Nullable String whole) {
  static RowsRead whole(Table table, String why) {
    return new RowsRead(table, Set.of(), Set.of(), why);
  }
}
