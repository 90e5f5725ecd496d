package dev.keepwarm.feed.index;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.TagTemplate;
import dev.keepwarm.feed.reads.Column;
import dev.keepwarm.feed.reads.Equality;
import dev.keepwarm.feed.reads.Lookup;
import dev.keepwarm.feed.reads.Table;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The way from a change of one table to what it invalidates in one cache. */
public final class TableRule {
  private record Tagging(List<Column> columns, TagTemplate tag) {}

  private final Table table;
  private final @Nullable Following following;
  private final Set<KeyRoute> routes = new LinkedHashSet<>();
  private final List<Tagging> taggings = new ArrayList<>();

  /** The columns of each kind of token. */
  private final Set<List<Column>> shapes = new LinkedHashSet<>();

  /** Those whose old values it counts on. */
  private final Set<String> oldColumns = new HashSet<>();

  private final Set<String> columns = new HashSet<>();
  private boolean isRead;
  private @Nullable String whole;

  TableRule(Table table, @Nullable Following following) {
    this.table = table;
    this.following = following;
  }

  /** One that gives a token of each of these kinds, and no keys. */
  public static TableRule ofTokens(Table table, Collection<List<Column>> shapes) {
    TableRule rule = new TableRule(table, null);
    rule.shapes.addAll(shapes);
    shapes.forEach(rule::use);
    return rule;
  }

  private Following following() {
    return requireNonNull(following);
  }

  /** The cache's queries read it: through these lookups, or if there is a reason as a whole. */
  void addReads(List<Lookup> lookups, @Nullable String reason) {
    isRead = true;
    whole = reason;
    for (Lookup lookup : lookups) {
      KeyRoute.of(lookup, following().keys()).ifPresent(routes::add);
      shapes.add(lookup.columns());
      if (!lookup.seesRowsLeave()) {
        shapes.add(table.identity());
      }
    }
    shapes.forEach(this::use);
  }

  void addListing(List<Column> named, @Nullable TagTemplate tag) {
    use(named);
    if (tag == null) {
      routes.add(new KeyRoute(named, following().keys().partNames(), false));
    } else {
      taggings.add(new Tagging(named, tag));
    }
  }

  private void use(List<Column> some) {
    some.forEach(column -> columns.add(column.name()));
    columns.stream().filter(table.logged()::contains).forEach(oldColumns::add);
  }

  /** The only ones that it looks at. */
  public Set<String> columns() {
    return columns;
  }

  public Table table() {
    return table;
  }

  /** Why each of its changes clears the cache; null if none does. */
  public @Nullable String whole() {
    return whole;
  }

  /** Whether the cache's queries are followed in it, and not only its listed columns. */
  public boolean isRead() {
    return isRead;
  }

  /** With its rows gone, so are the names of their tags. */
  boolean reachesKeys() {
    return isRead || !routes.isEmpty() || hasRowTags();
  }

  boolean hasRowTags() {
    return taggings.stream().anyMatch(each -> !each.columns().isEmpty());
  }

  List<String> fixedTags() {
    return taggings.stream()
        .filter(each -> each.columns().isEmpty())
        .map(each -> each.tag().format(Map.of()))
        .toList();
  }

  void apply(RowChange change, Effects effects) {
    if (!Collections.disjoint(columns, change.unknown())
        || !change.logged().containsAll(oldColumns)) {
      effects.addAllRows(Effects.Clearing.AT_ONCE);
      return;
    }
    if (isRead) {
      effects.clearOwn(whole == null ? Effects.Clearing.UNTRACKED : Effects.Clearing.AT_ONCE);
    }
    for (Map<String, String> row : change.images()) {
      for (List<Column> shape : shapes) {
        List<String> values = shape.stream().map(column -> row.get(column.name())).toList();
        if (!values.contains(null)) {
          effects.tokens.add(Tokens.of(table, shape, values));
        }
      }
      for (KeyRoute route : whole == null ? routes : Set.<KeyRoute>of()) {
        spellings(row, route.columns()).stream()
            .map(values -> route.key(values, following().keys()))
            // One that the pattern refuses can still lead to the row's other spellings.
            .filter(KeyRules.under("")::accepts)
            .forEach(effects.keys::add);
      }
      for (Tagging each : taggings) {
        List<String> names = each.tag().names();
        for (List<String> values : spellings(row, each.columns())) {
          each.tag()
              .spellings(
                  IntStream.range(0, names.size()).boxed().collect(toMap(names::get, values::get)))
              .forEach(effects.tags::add);
        }
      }
    }
  }

  /** None if a value is null. */
  private List<List<String>> spellings(Map<String, String> row, List<Column> some) {
    return Tokens.combinations(some.stream().map(column -> spellings(row, column)).toList());
  }

  private Set<String> spellings(Map<String, String> row, Column column) {
    String text = row.get(column.name());
    if (text == null) {
      return Set.of();
    }
    Equality equality = requireNonNullElse(column.equality(), Equality.TEXT);
    Set<String> all =
        new HashSet<>(following().speller().spellings(equality.written(text), column.type()));
    all.add(equality.usual(text));
    return all;
  }
}
