package dev.keepwarm.feed.board;

import dev.keepwarm.core.Text;
import dev.keepwarm.feed.reads.Relation;
import dev.keepwarm.feed.reads.Table;
import java.util.List;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * How the reader in charge follows a table or a view. Any change of it bars the relation.
 *
 * @param form see {@link #formOf}
 * @param history changes with whatever else could alter results with no row's change
 * @param shapes the columns of each kind of token that its changes give
 * @param obstacle why its changes do not all arrive, with the remedy
 */
public record Status(
    String form, String history, List<List<String>> shapes, @Nullable String obstacle) {
  /**
   * The same for a reader and a loader that mean one relation, and would give it the same tokens.
   */
  public static String formOf(Relation relation, String server) {
    String machine = server.substring(0, server.lastIndexOf('/'));
    if (relation instanceof Table table) {
      return Text.stamp(
          machine,
          table.id(),
          new TreeSet<>(table.logged()),
          table.doubt(),
          table.columns().stream()
              .map(column -> column.name() + " " + column.equality() + " " + column.generated())
              .toList());
    }
    return Text.stamp(machine, relation);
  }
}
