package dev.keepwarm.feed.reads;

import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A table, with its partitions or children.
 *
 * @param name qualified and quoted for SQL
 * @param logged the columns whose old values the log has, in every part
 * @param parts the ids under which the log gives its rows
 * @param doubt why reading it depends on more than its rows, as a whole clause
 */
public record Table(
    long id,
    String name,
    List<Column> columns,
    Set<String> logged,
    List<Long> parts,
    @Nullable String doubt)
    implements Relation {
  public Optional<Column> column(String wanted) {
    return columns.stream().filter(column -> column.name().equals(wanted)).findAny();
  }

  public List<Column> primaryKey() {
    return columns.stream().filter(Column::inPrimaryKey).toList();
  }

  public boolean logs(Collection<Column> some) {
    return some.stream().allMatch(column -> logged.contains(column.name()));
  }

  /** The columns by which a row that leaves is known. They need not be unique. */
  public List<Column> identity() {
    return columns.stream()
        .filter(column -> logged.contains(column.name()))
        .filter(column -> column.equality() != null && column.readable())
        .toList();
  }

  /** It can have thousands of parts. */
  @Override
  public int hashCode() {
    return Long.hashCode(id);
  }

  @Override
  public String toString() {
    return name;
  }
}
