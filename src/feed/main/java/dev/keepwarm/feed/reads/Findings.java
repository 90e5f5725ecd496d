package dev.keepwarm.feed.reads;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What has been found so far on the way through one statement. */
final class Findings {
  /** Each use of a view or a common table expression counts again. */
  private static final int MAX_STEPS = 500;

  final Catalogue catalogue;
  final List<Query.Parameter> parameters;
  final List<Scan> scans = new ArrayList<>();
  private @Nullable String doubt;
  private int steps;

  Findings(Catalogue catalogue, List<Query.Parameter> parameters) {
    this.catalogue = catalogue;
    this.parameters = parameters;
  }

  String nameOf(String identifier) {
    return catalogue.dialect().nameOf(identifier);
  }

  String tableNameOf(String identifier) {
    return catalogue.dialect().tableNameOf(identifier);
  }

  /** The result may depend on more than tables. What is known of those still holds. */
  void doubt(@Nullable String why) {
    doubt = doubt == null ? why : doubt;
  }

  @Nullable String doubt() {
    return doubt;
  }

  void step() {
    if (++steps > MAX_STEPS) {
      throw new NotUnderstoodException("over " + MAX_STEPS + " tables and subqueries");
    }
  }

  /** Holds the scans from this one up to that to a condition. */
  void restrict(int from, int to, Condition condition) {
    scans.subList(from, to).forEach(scan -> scan.conditions.add(condition));
  }
}
