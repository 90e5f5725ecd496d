package dev.keepwarm.feed;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Text;
import dev.keepwarm.feed.index.Following;
import dev.keepwarm.feed.index.ReadPlan;
import dev.keepwarm.feed.index.TableRule;
import dev.keepwarm.feed.reads.Rung;
import dev.keepwarm.feed.reads.Table;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one cache's following rests on in the database, at one time.
 *
 * @param servesTheLoads whether its queries run against the followed database
 * @param deliveries by table
 */
public record Footing(
    ReadPlan plan,
    ChangeLog.Version version,
    boolean servesTheLoads,
    Map<Long, ChangeLog.Delivery> deliveries) {
  /** Says whether a table's changes arrive. */
  public interface Deliveries {
    ChangeLog.Delivery of(Table table) throws SQLException;
  }

  public static Footing of(Following following, ChangeLog log, Deliveries source)
      throws SQLException {
    ChangeLog.Definitions definitions = log.definitions();
    boolean serves = log.servesTheLoads() || following.queries().isEmpty();
    ReadPlan plan = ReadPlan.of(serves ? following : following.withoutQueries(), definitions);
    Map<Long, ChangeLog.Delivery> deliveries = new TreeMap<>();
    for (TableRule rule : plan.rules()) {
      deliveries.put(rule.table().id(), source.of(rule.table()));
    }
    return new Footing(plan, definitions.version(), serves, deliveries);
  }

  public List<Table> tables() {
    return plan.rules().stream().map(TableRule::table).toList();
  }

  /** Changes with anything that could make a value wrong with no row's change. */
  String stamp() {
    return Text.stamp(
        plan.stamp(),
        version.meaning(),
        version.history(),
        tables(),
        deliveries.values().stream().map(ChangeLog.Delivery::stamp).toList());
  }

  boolean needsRestart() {
    return deliveries.values().stream().anyMatch(ChangeLog.Delivery::needsRestart);
  }

  /** Why some changes of its tables do not reach it, each with the remedy. */
  public List<String> faults() {
    return Stream.concat(
            plan.mistakes().stream(),
            deliveries.values().stream().map(ChangeLog.Delivery::obstacle))
        .filter(Objects::nonNull)
        .distinct()
        .toList();
  }

  /** Why the feed cannot prove its values; null if it can. */
  public @Nullable String obstacle() {
    if (!servesTheLoads) {
      return "its origin is neither the followed database nor a direct or physical replica of it";
    }
    return Stream.of(
            faults().stream(),
            Stream.ofNullable(plan.doubt()),
            plan.unfollowed().stream()
                .map(
                    table ->
                        "its query reads "
                            + table
                            + ", which it does not follow; set follow: auto"))
        .flatMap(Function.identity())
        .findFirst()
        .orElse(null);
  }

  /** {@code coarse} says why a table that the index serves is in effect followed as a whole. */
  public List<TableReport> report(
      Function<Table, @Nullable String> coarse, ToLongFunction<Table> invalidations) {
    List<TableReport> all = new ArrayList<>();
    for (TableRule rule : plan.rules()) {
      Table table = rule.table();
      String undelivered = requireNonNull(deliveries.get(table.id())).obstacle();
      String whole = rule.whole() == null && rule.isRead() ? coarse.apply(table) : rule.whole();
      all.add(
          new TableReport(
              table.name(),
              undelivered != null ? Rung.UNKNOWN : whole != null ? Rung.TABLE : Rung.ROWS,
              undelivered != null
                  ? undelivered
                  : rule.isRead() ? whole : "by its listed columns or tag alone",
              invalidations.applyAsLong(table)));
    }
    plan.unfollowed().stream()
        .filter(table -> !deliveries.containsKey(table.id()))
        .forEach(
            table -> all.add(new TableReport(table.name(), Rung.UNKNOWN, "it is not listed", 0)));
    String doubt = servesTheLoads ? plan.doubt() : obstacle();
    if (doubt != null) {
      all.add(new TableReport(TableReport.ANYTHING_ELSE, Rung.UNKNOWN, doubt, 0));
    }
    return all;
  }
}
