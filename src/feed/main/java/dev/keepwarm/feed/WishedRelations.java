package dev.keepwarm.feed;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.feed.board.Status;
import dev.keepwarm.feed.index.TableRule;
import dev.keepwarm.feed.reads.Relation;
import dev.keepwarm.feed.reads.Table;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The relations that loads have wished for, as one reader finds them at one time. */
final class WishedRelations implements Transactions.Audience {
  static final WishedRelations NONE = new WishedRelations(Map.of());

  final Map<String, Set<List<String>>> wishes;

  /** Each {@link Status} as JSON. */
  final Map<String, String> statuses = new HashMap<>();

  private final Map<String, ChangeLog.Version> versions = new HashMap<>();

  /** By relation, why its changes do not all arrive. */
  final Map<String, String> obstacles = new HashMap<>();

  private final List<TableRule> rules = new ArrayList<>();
  private boolean needsRestart;

  private WishedRelations(Map<String, Set<List<String>>> wishes) {
    this.wishes = wishes;
  }

  static WishedRelations read(
      Map<String, Set<List<String>>> wishes, ChangeLog log, Footing.Deliveries deliveries) {
    WishedRelations all = new WishedRelations(wishes);
    wishes.forEach(
        (name, shapes) -> {
          Status status;
          try {
            status = all.statusOf(name, shapes, log, deliveries);
          } catch (SQLException e) {
            // Most often a migration holds a lock.
            status = new Status("", "", List.of(), "its definition cannot be read: " + Text.of(e));
          }
          if (status.obstacle() != null) {
            all.obstacles.put(name, status.obstacle());
          }
          all.statuses.put(name, new String(Json.write(status), UTF_8));
        });
    return all;
  }

  private Status statusOf(
      String name, Set<List<String>> wished, ChangeLog log, Footing.Deliveries deliveries)
      throws SQLException {
    ChangeLog.Definitions definitions = log.definitions();
    Relation relation = definitions.relation(name);
    ChangeLog.Version version = definitions.version();
    versions.put(name, version);
    String form = Status.formOf(relation, log.server());
    String history = Text.stamp(version.meaning(), version.history());
    if (!(relation instanceof Table table)) {
      return new Status(
          form,
          history,
          List.of(),
          relation instanceof Relation.Opaque opaque ? opaque.why() : null);
    }
    if (!table.name().equals(name)) {
      return new Status(form, history, List.of(), "it is now called " + table);
    }
    ChangeLog.Delivery delivery = deliveries.of(table);
    needsRestart |= delivery.needsRestart();
    List<List<String>> shapes =
        wished.stream()
            .filter(
                shape ->
                    shape.stream()
                        .allMatch(
                            column ->
                                table
                                    .column(column)
                                    .filter(found -> found.equality() != null && !found.generated())
                                    .isPresent()))
            .sorted(Comparator.comparing(List::toString))
            .toList();
    rules.add(
        TableRule.ofTokens(
            table,
            shapes.stream()
                .map(
                    shape ->
                        shape.stream().map(column -> table.column(column).orElseThrow()).toList())
                .toList()));
    return new Status(
        form,
        Text.stamp(history, delivery.stamp()),
        shapes,
        delivery.needsRestart() ? "it waits for a new slot" : delivery.obstacle());
  }

  @Override
  public List<TableRule> rules() {
    return rules;
  }

  /** Whether some table's changes are sure to come only through a log that is started later. */
  boolean needsRestart() {
    return needsRestart;
  }

  /** Those that have been replaced since, which their statuses need not show. */
  List<String> alteredSince(WishedRelations before) {
    return versions.entrySet().stream()
        .filter(
            each ->
                each.getValue()
                    .altersResultsOf(before.versions.getOrDefault(each.getKey(), each.getValue())))
        .map(Map.Entry::getKey)
        .toList();
  }
}
