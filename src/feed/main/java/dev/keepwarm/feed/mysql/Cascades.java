package dev.keepwarm.feed.mysql;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Works out what a change does to followed tables through foreign keys. */
final class Cascades {
  /** InnoDB goes no deeper. */
  private static final int MAX_DEPTH = 15;

  /** Of the followed tables, and of those that cascade into them. None is ever taken out. */
  private final Map<Name, List<ForeignKey>> byChild = new HashMap<>();

  private Map<Name, List<ForeignKey>> byParent = Map.of();

  void put(Name child, List<ForeignKey> keys) {
    if (!keys.equals(byChild.put(child, keys))) {
      byParent =
          byChild.values().stream().flatMap(List::stream).collect(groupingBy(ForeignKey::parent));
    }
  }

  Set<Name> tables() {
    return byChild.keySet();
  }

  private List<ForeignKey> from(Name parent) {
    return byParent.getOrDefault(parent, List.of());
  }

  /** Those that a child refers to. */
  Set<String> columnsOf(Name parent) {
    return from(parent).stream().flatMap(key -> key.parentColumns().stream()).collect(toSet());
  }

  /** Adds a table of which any row may have changed, and all that it cascades into. */
  void addAllRows(Name table, Set<Name> whole) {
    if (whole.add(table)) {
      from(table).forEach(key -> addAllRows(key.child(), whole));
    }
  }

  /**
   * Adds a change for the children of each key. It knows their rows by that key alone, and where
   * not even by that, their table goes to {@code whole}.
   *
   * @param needed the columns that are asked of each table
   */
  void addEffects(
      Change change, Function<Name, Set<String>> needed, List<Change> changes, Set<Name> whole) {
    addEffects(change, needed, changes, whole, 0);
  }

  private void addEffects(
      Change change,
      Function<Name, Set<String>> needed,
      List<Change> changes,
      Set<Name> whole,
      int depth) {
    Change.Image before = change.before();
    Change.Image after = change.result();
    for (ForeignKey key : from(change.table())) {
      ForeignKey.Action action = after == null ? key.onDelete() : key.onUpdate();
      if (before == null
          || action == ForeignKey.Action.NONE
          || !change.mayRemove(key.parentColumns())) {
        continue;
      }
      if (depth > MAX_DEPTH || !key.parentColumns().stream().allMatch(before::knows)) {
        addAllRows(key.child(), whole);
      } else if (before.texts().keySet().containsAll(key.parentColumns())) {
        Set<String> others = new HashSet<>(needed.apply(key.child()));
        key.columns().forEach(others::remove);
        Change.Image unknown = new Change.Image(others, Map.of(), others);
        Change effect =
            new Change(
                key.child(),
                ofChild(key, before).over(unknown),
                action == ForeignKey.Action.SET_NULL
                    ? new Change.Image(Set.copyOf(key.columns()), Map.of(), Set.of())
                    : after == null ? null : ofChild(key, after));
        changes.add(effect);
        addEffects(effect, needed, changes, whole, depth + 1);
      }
    }
  }

  private static Change.Image ofChild(ForeignKey key, Change.Image parent) {
    Change.Image child =
        new Change.Image(Set.copyOf(key.columns()), new HashMap<>(), new HashSet<>());
    for (int i = 0; i < key.columns().size(); i++) {
      String theirs = key.parentColumns().get(i);
      String text = parent.texts().get(theirs);
      if (!parent.knows(theirs)) {
        child.unknown().add(key.columns().get(i));
      } else if (text != null) {
        child.texts().put(key.columns().get(i), text);
      }
    }
    return child;
  }
}
