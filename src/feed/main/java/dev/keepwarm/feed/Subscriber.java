package dev.keepwarm.feed;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.feed.index.Effects;
import dev.keepwarm.feed.index.TableRule;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One cache as one reader follows it. Only that reader's thread changes it. */
final class Subscriber implements Transactions.Audience {
  final Follower follower;
  final Applier applier;
  final Witness witness;
  private volatile @Nullable Footing footing;
  private volatile @Nullable String failure;

  Subscriber(Follower follower, Scheduler scheduler) {
    this.follower = follower;
    applier = new Applier(follower, scheduler);
    witness = new Witness(follower, applier);
  }

  /** As last read, which may be out of date if it is not {@link #isCurrent}. */
  @Nullable Footing footing() {
    return footing;
  }

  boolean isCurrent() {
    return footing != null && failure == null;
  }

  @Override
  public Collection<TableRule> rules() {
    Footing last = footing;
    return last == null ? List.of() : last.plan().rules();
  }

  /** Reads its definitions again, and returns whether they have changed. */
  boolean describe(ChangeLog log, Footing.Deliveries deliveries, Mark heard) {
    Footing before = footing;
    try {
      Footing now = Footing.of(follower.following(), log, deliveries);
      footing = now;
      failure = null;
      if (before != null && now.version().altersResultsOf(before.version())) {

        applier.acceptAll(
            (now.plan().rules().isEmpty() ? before : now).plan().rules(),
            Effects.Clearing.AT_ONCE,
            heard);
      }
      return before == null || !before.stamp().equals(now.stamp());
    } catch (SQLException e) {
      // Most often a migration holds a lock.
      failure = "its tables' definitions cannot be read: " + Text.of(e);
      return false;
    }
  }

  /** Why some of its changes do not reach it. */
  List<String> faults() {
    Footing last = footing;
    String failed = failure;
    if (failed != null) {
      return List.of(failed);
    }
    return applier.attempts.areFailing()
        ? List.of("the feed is stalled, as its invalidations wait for Redis")
        : last == null ? List.of() : last.faults();
  }
}
