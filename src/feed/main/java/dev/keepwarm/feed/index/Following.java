package dev.keepwarm.feed.index;

import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.TagTemplate;
import dev.keepwarm.feed.reads.Query;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a cache asks to have followed.
 *
 * @param queries those that load it from the followed database, if any do
 * @param all whether every table that they read is followed, and not only the listed ones
 * @param renewed if not, a table that is listed only with a tag is left to that tag. If so, and it
 *     has no queries, its listings stand for them.
 */
public record Following(
    KeyRules keys,
    List<Query> queries,
    boolean all,
    List<Listing> listings,
    boolean renewed,
    Speller speller) {
  /**
   * A table whose columns give a key, or with a tag that tag's parts.
   *
   * @param columns none stands for the primary key
   * @param isWhole if so, each of its changes clears the cache, and the columns do not count
   */
  public record Listing(
      String table, List<String> columns, @Nullable TagTemplate tag, boolean isWhole) {}

  /** How services write a column's value in a key. It serves the values that they store. */
  public interface Speller {
    boolean canSpell(String type);

    List<String> spellings(String text, String type);
  }

  /** Whether loads must list their keys in the index. */
  public boolean isIndexed() {
    return renewed || !queries.isEmpty();
  }

  /** The same, where the queries run against some other database. */
  public Following withoutQueries() {
    return new Following(keys, List.of(), all, listings, false, speller);
  }
}
