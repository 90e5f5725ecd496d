package dev.keepwarm.feed.index;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.TagTemplate;
import dev.keepwarm.feed.reads.Catalogue;
import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Dialect;
import dev.keepwarm.feed.reads.Lookup;
import dev.keepwarm.feed.reads.Query;
import dev.keepwarm.feed.reads.Reads;
import dev.keepwarm.feed.reads.Table;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How one cache is followed, given the database's definitions at one time. Its reader and its
 * loaders each work it out, and compare stamps.
 */
public final class ReadPlan {
  private final Following following;
  private final Dialect dialect;
  private final Reads reads;
  private final Map<Long, TableRule> rules = new LinkedHashMap<>();
  private final List<Lookup> lookups = new ArrayList<>();
  private final List<String> mistakes = new ArrayList<>();
  private final String stamp;

  /** As a loader needs it. It may lack tables that are followed as a whole. */
  public static ReadPlan forLoads(Following following, Catalogue catalogue) throws SQLException {
    return new ReadPlan(following, Reads.of(following.queries(), catalogue), catalogue);
  }

  public static ReadPlan of(Following following, Catalogue catalogue) throws SQLException {
    List<Query> queries = following.queries();
    return new ReadPlan(
        following, Reads.of(queries, catalogue).checkedAgainstPlans(queries, catalogue), catalogue);
  }

  private ReadPlan(Following following, Reads ofQueries, Catalogue catalogue) throws SQLException {
    this.following = following;
    dialect = catalogue.dialect();
    Map<Following.Listing, Table> listed = new LinkedHashMap<>();
    for (Following.Listing listing : following.listings()) {
      if (catalogue.relation(listing.table()) instanceof Table table) {
        listed.put(listing, table);
      } else {
        mistakes.add(
            "the database has no such table as "
                + listing.table()
                + ", other than a view or a foreign or unlogged table; write it as in SQL, such as public.product");
      }
    }
    reads = following.renewed() && following.queries().isEmpty() ? readsOf(listed) : ofQueries;
    reads.tables().stream().filter(table -> isFollowed(table, listed)).forEach(this::addReads);
    listed.forEach(this::addListing);
    stamp =
        Text.stamp(
            lookups.stream()
                .map(lookup -> List.of(lookup, lookup.table().id(), lookup.table().identity()))
                .toList());
  }

  /** So the database says what a key equals for these too, where no spelling could be sure. */
  private Reads readsOf(Map<Following.Listing, Table> listed) {
    Reads all = Reads.NOTHING;
    List<String> parts = following.keys().partNames();
    for (Map.Entry<Following.Listing, Table> each : listed.entrySet()) {
      List<Column> columns = columnsOf(each.getKey(), each.getValue());
      if (each.getKey().tag() == null && columns.size() == parts.size()) {
        all = all.andRowsBy(each.getValue(), columns, parts);
      }
    }
    return all;
  }

  private static boolean isByKey(Following.Listing listing) {
    return listing.columns().isEmpty()
        && (listing.tag() == null || !listing.tag().names().isEmpty());
  }

  private List<Column> columnsOf(Following.Listing listing, Table table) {
    return isByKey(listing)
        ? table.primaryKey()
        : listing.columns().stream().flatMap(name -> columnOf(table, name).stream()).toList();
  }

  private Optional<Column> columnOf(Table table, String name) {
    return table.column(name).or(() -> table.column(dialect.nameOf(name)));
  }

  private boolean isFollowed(Table table, Map<Following.Listing, Table> listed) {
    List<Following.Listing> own =
        listed.entrySet().stream()
            .filter(each -> each.getValue().parts().containsAll(table.parts()))
            .map(Map.Entry::getKey)
            .toList();
    return own.isEmpty()
        ? following.all()
        : following.renewed() || own.stream().anyMatch(listing -> listing.tag() == null);
  }

  private TableRule ruleOf(Table table) {
    return rules.computeIfAbsent(table.id(), first -> new TableRule(table, following));
  }

  private void addReads(Table table) {
    String whole = reads.whole().get(table.id());
    List<Lookup> own =
        reads.lookups().stream()
            .filter(lookup -> whole == null && lookup.table().id() == table.id())
            .toList();
    lookups.addAll(own);
    ruleOf(table).addReads(own, whole);
  }

  private void addListing(Following.Listing listing, Table table) {
    TableRule rule = ruleOf(table);
    if (listing.isWhole()) {
      rule.addReads(List.of(), "it is listed with wholeTable");
      return;
    }
    TagTemplate tag = listing.tag();
    boolean byKey = isByKey(listing);
    List<Column> columns = columnsOf(listing, table);
    String unusable =
        byKey && columns.size() != 1
            ? "the primary key of "
                + table
                + " is not one column; name the column in follow.columns"
            : unfit(listing, table, columns);
    if (unusable == null) {
      rule.addListing(columns, tag);
    }
    // Where the query is followed, the listed columns serve only what a service has stored.
    boolean isNeeded = tag != null || !rule.isRead();
    if (unusable != null && (isNeeded || !byKey)) {
      mistakes.add(unusable);
    } else if (isNeeded && !table.logs(columns) && !table.logged().isEmpty()) {
      mistakes.add(lackOfOldValues(table, columns));
    }
  }

  private @Nullable String unfit(Following.Listing listing, Table table, List<Column> columns) {
    for (String name : listing.columns()) {
      if (columnOf(table, name).isEmpty()) {
        return table + " has no column " + name + "; check follow.columns";
      }
    }
    return columns.stream()
        .filter(column -> column.generated() || !following.speller().canSpell(column.type()))
        .findFirst()
        .map(
            column ->
                "column "
                    + column.name()
                    + (column.generated()
                        ? " is generated, and so is not in the feed"
                        : " is of type "
                            + Text.quote(column.type())
                            + ", whose changes cannot be spelt as keys")
                    + "; follow another column, or a tag")
        .orElse(null);
  }

  private String lackOfOldValues(Table table, List<Column> columns) {
    return "updates and deletes of "
        + table
        + " do not give the old "
        + columns.stream().map(Column::name).collect(joining(", "))
        + "; "
        + dialect.wayToOldValues(table);
  }

  public Collection<TableRule> rules() {
    return rules.values();
  }

  /** The tables that the queries read, and that are not followed for them. */
  public List<Table> unfollowed() {
    return reads.tables().stream()
        .filter(table -> !rules.containsKey(table.id()) || !ruleOf(table).isRead())
        .toList();
  }

  /** Why the queries may depend on more than their tables. */
  public @Nullable String doubt() {
    return reads.doubt();
  }

  /** Why some changes of the listed tables do not reach their keys, each with its remedy. */
  public List<String> mistakes() {
    return mistakes;
  }

  /** The same for two plans that list a value under the same tokens. */
  public String stamp() {
    return stamp;
  }

  /** The tables with changes that a key alone does not show. */
  public List<Table> needingTheIndex() {
    return lookups.stream()
        .filter(
            lookup ->
                KeyRoute.of(lookup, following.keys())
                    .filter(route -> route.exact() && lookup.table().logs(route.columns()))
                    .isEmpty())
        .map(Lookup::table)
        .distinct()
        .toList();
  }

  Survey surveyOf(List<String> keys) {
    return new Survey(lookups, following.keys(), keys, dialect);
  }
}
