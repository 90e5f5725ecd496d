package dev.keepwarm.feed;

import dev.keepwarm.feed.index.Effects;
import dev.keepwarm.feed.index.RowChange;
import dev.keepwarm.feed.index.TableRule;
import dev.keepwarm.feed.reads.Table;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Gathers what each transaction invalidates, until it has committed and is passed on. */
final class Transactions<A extends Transactions.Audience> implements ChangeLog.Listener {
  /** Whoever wants to hear of some tables. */
  interface Audience {
    Collection<TableRule> rules();
  }

  private record Target<A>(A subscriber, TableRule rule) {}

  /** What some commits invalidate, and the reader's last heartbeat among them. */
  static final class Batch<A> {
    final Map<A, Map<Long, Effects>> effects = new HashMap<>();
    final Set<Long> transactions = new HashSet<>();
    long position;
    @Nullable Mark heartbeat;

    boolean isEmpty() {
      return effects.isEmpty() && heartbeat == null;
    }

    private Effects of(A subscriber, TableRule rule) {
      return effects
          .computeIfAbsent(subscriber, first -> new HashMap<>())
          .computeIfAbsent(rule.table().id(), first -> new Effects(rule));
    }
  }

  private final String heartbeatPrefix;
  private final Map<Long, List<Target<A>>> targets = new HashMap<>();
  private final Map<Long, Set<String>> columns = new HashMap<>();

  /** A large transaction comes in pieces, before its end is known. */
  private final Map<Long, Batch<A>> open = new HashMap<>();

  private Batch<A> current = new Batch<>();
  private Batch<A> committed = new Batch<>();

  /** Other readers' heartbeats come through the same log. */
  Transactions(String reader) {
    heartbeatPrefix = reader + " ";
  }

  String heartbeat(long nanos) {
    return heartbeatPrefix + nanos;
  }

  void route(List<A> subscribers) {
    targets.clear();
    columns.clear();
    for (A subscriber : subscribers) {
      for (TableRule rule : subscriber.rules()) {
        for (long part : rule.table().parts()) {
          targets
              .computeIfAbsent(part, first -> new ArrayList<>())
              .add(new Target<>(subscriber, rule));
          columns.computeIfAbsent(part, first -> new HashSet<>()).addAll(rule.columns());
        }
      }
    }
  }

  /** What is not yet visible was read by other rules, and may matter to values of the new ones. */
  void distrust(A subscriber, Predicate<Table> tables) {
    List<Batch<A>> unseen = new ArrayList<>(open.values());
    if (!committed.isEmpty()) {
      unseen.add(committed);
    }
    for (Batch<A> batch : unseen) {
      subscriber.rules().stream()
          .filter(rule -> tables.test(rule.table()))
          .forEach(rule -> batch.of(subscriber, rule).addAllRows(Effects.Clearing.GENTLY));
    }
  }

  Batch<A> committed() {
    return committed;
  }

  void passedOn() {
    committed = new Batch<>();
  }

  @Override
  public void onTransaction(long id) {
    current = open.computeIfAbsent(id, first -> new Batch<>());
  }

  @Override
  public boolean wants(long part) {
    for (Target<A> target : targets.getOrDefault(part, List.of())) {
      if (!current.of(target.subscriber(), target.rule()).isWhole()) {
        return true;
      }
    }
    return false;
  }

  @Override
  public Set<String> columnsOf(long part) {
    return columns.getOrDefault(part, Set.of());
  }

  @Override
  public void onRow(long part, RowChange change) {
    for (Target<A> target : targets.getOrDefault(part, List.of())) {
      current.of(target.subscriber(), target.rule()).add(change);
    }
  }

  @Override
  public void onAllRows(long part) {
    for (Target<A> target : targets.getOrDefault(part, List.of())) {
      current.of(target.subscriber(), target.rule()).addAllRows(Effects.Clearing.AT_ONCE);
    }
  }

  @Override
  public void onGap() {
    targets.values().stream()
        .flatMap(List::stream)
        .forEach(
            target ->
                current.of(target.subscriber(), target.rule()).addAllRows(Effects.Clearing.GENTLY));
  }

  @Override
  public void onHeartbeat(String content) {
    if (content.startsWith(heartbeatPrefix)) {
      current.heartbeat = new Mark(0, Long.parseLong(content.substring(heartbeatPrefix.length())));
    }
  }

  @Override
  public void onCommit(long id, long position) {
    Batch<A> ended = open.remove(id);
    if (ended == null || ended.isEmpty()) {
      return;
    }
    committed.position = Math.max(committed.position, position);
    if (ended.heartbeat != null) {
      committed.heartbeat = new Mark(position, ended.heartbeat.nanos());
    } else {
      committed.transactions.add(id);
    }
    ended.effects.forEach(
        (subscriber, tables) ->
            tables.values().forEach(each -> committed.of(subscriber, each.rule).addAll(each)));
  }

  @Override
  public void onRollback(long id) {
    open.remove(id);
  }
}
