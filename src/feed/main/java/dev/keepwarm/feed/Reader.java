package dev.keepwarm.feed;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.feed.reads.Table;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Reads one log for as long as it lasts, for a fixed set of caches. Changes are passed on only once
 * a load would see them. One thread steps it, and any may ask how it is.
 *
 * <p>It looks at the definitions before it sends a heartbeat. So once that has come through, and
 * the changes before it are applied, nothing from before that time has been missed.
 */
final class Reader implements LogReader {
  static final long SHORTEST_BEAT_MS = 100;
  static final long LONGEST_BEAT_MS = 1_000;

  /** Changes are gathered for at least the first, and under a steady stream at most the second. */
  private static final int LEAST_GATHERED_MS = 5;

  private static final int MOST_GATHERED_MS = 20;
  private static final long STALLED_MS = 5_000;

  /** For so long a handover beats faster, and waits for a cache that cannot be followed now. */
  private static final long HANDOVER_MS = 8_000;

  /** Meanwhile, what is resting is started this often. */
  private static final long SPUR_MS = 2_500;

  /** A remedy, such as a grant, need not show in the definitions. */
  private static final long RECHECK_MS = 5_000;

  /** A log that is not read is kept, so one that is this far behind is given up. */
  private static final long MAX_BEHIND_MS = 300_000;

  private final Clock clock;
  private final List<Subscriber> subscribers;
  private final Transactions<Subscriber> transactions;
  private final long beatMs;
  private long from;
  private long beatAt;
  private long describedAt;
  private long passedOnAt;
  private long testifiedAt;
  private boolean owes;
  private boolean waits;
  private Mark heard = Mark.NONE;
  private volatile long heardAt;
  private volatile boolean started;
  private volatile boolean covering;
  private volatile @Nullable Long hurriedAt;
  private long startedAt;
  private long spurredAt;

  Reader(String id, List<Follower> followers, Scheduler scheduler) {
    clock = scheduler;
    subscribers = followers.stream().map(each -> new Subscriber(each, scheduler)).toList();
    transactions = new Transactions<>(id);
    beatMs =
        followers.stream()
            .mapToLong(Follower::proofMs)
            .filter(period -> period > 0)
            .min()
            .orElse(LONGEST_BEAT_MS);
    heardAt = clock.nanos();
  }

  @Override
  public void start(ChangeLog log) throws SQLException {
    var unused = log.hasNewDefinitions();
    Set<Table> tables = new HashSet<>();
    for (Subscriber subscriber : subscribers) {
      subscriber.describe(
          log,
          table -> {
            tables.add(table);
            return new ChangeLog.Delivery("", null, false);
          },
          heard);
    }
    from = log.start(tables, earliestReached(log.server()));
    describe(log, true);
    heardAt = clock.nanos();
    passedOnAt = heardAt;
    testifiedAt = heardAt;
    startedAt = heardAt;
    spurredAt = heardAt;
    started = true;
    beat(log);
  }

  private long earliestReached(String server) {
    List<CompletableFuture<Long>> all =
        subscribers.stream()
            .map(each -> each.follower.index().reached(server).exceptionally(down -> -1L))
            .toList();
    return all.stream()
        .mapToLong(CompletableFuture::join)
        .filter(position -> position >= 0)
        .min()
        .orElse(-1);
  }

  @Override
  public void step(ChangeLog log) throws SQLException {
    boolean takesOver = !covering && clock.millisSince(startedAt) < HANDOVER_MS;
    long periodMs = handsOver() || takesOver ? SHORTEST_BEAT_MS : beatMs;
    if (clock.millisSince(beatAt) >= periodMs) {
      beat(log);
    }
    boolean isIdle = !owes && transactions.committed().isEmpty();
    long waitMs = isIdle ? periodMs - clock.millisSince(beatAt) : LEAST_GATHERED_MS;
    if (waits) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(LEAST_GATHERED_MS));
    } else if (log.poll(transactions, (int) Math.max(1, waitMs))) {
      long firstAt = clock.nanos();
      while (clock.millisSince(firstAt) < MOST_GATHERED_MS && log.poll(transactions, 0)) {}
    }
    if (!transactions.committed().isEmpty() && clock.millisSince(passedOnAt) >= LEAST_GATHERED_MS) {
      passOn(log);
    }
    if (owes && clock.millisSince(testifiedAt) >= MOST_GATHERED_MS) {
      testify(log.server());
    }
  }

  private void beat(ChangeLog log) throws SQLException {
    if (clock.millisSince(heardAt) > MAX_BEHIND_MS) {
      throw new SQLException("the feed fell " + Text.ofMillis(MAX_BEHIND_MS) + " behind");
    }
    beatAt = clock.nanos();
    describe(log, false);
    log.beat(transactions.heartbeat(beatAt));
    boolean isLate = clock.millisSince(startedAt) > HANDOVER_MS;
    covering =
        covering
            || subscribers.stream()
                .allMatch(
                    each ->
                        each.witness.isSettled()
                            || (isLate && (!each.isCurrent() || each.witness.isFailing())));
    if (handsOver() && clock.millisSince(spurredAt) >= SPUR_MS) {
      spurredAt = beatAt;
      subscribers.forEach(subscriber -> subscriber.applier.hurry());
    }
  }

  private boolean handsOver() {
    Long since = hurriedAt;
    return since != null && clock.millisSince(since) < HANDOVER_MS;
  }

  private void describe(ChangeLog log, boolean anyway) throws SQLException {
    boolean all = log.hasNewDefinitions() || anyway;
    boolean recheck = clock.millisSince(describedAt) >= RECHECK_MS;
    List<Subscriber> due =
        subscribers.stream()
            .filter(each -> all || !each.isCurrent() || (recheck && !each.faults().isEmpty()))
            .toList();
    for (Subscriber subscriber : due) {
      if (subscriber.describe(log, log::deliveryOf, heard)) {
        transactions.distrust(subscriber, table -> true);
      }
    }
    if (!due.isEmpty()) {
      transactions.route(subscribers);
      describedAt = clock.nanos();
    }
  }

  private void passOn(ChangeLog log) throws SQLException {
    Transactions.Batch<Subscriber> batch = transactions.committed();
    waits = !log.isVisible(batch.transactions, batch.position);
    if (waits) {
      return;
    }
    transactions.passedOn();
    passedOnAt = clock.nanos();
    Mark since = heard;
    batch.effects.forEach(
        (subscriber, tables) -> subscriber.applier.accept(tables.values(), since));
    if (batch.heartbeat != null) {
      heard = batch.heartbeat;
      heardAt = heard.nanos();
      owes = true;
    }
  }

  private void testify(String server) {
    testifiedAt = clock.nanos();
    owes = false;
    for (Subscriber subscriber : subscribers) {
      Footing footing = subscriber.footing();
      if (footing != null && subscriber.isCurrent()) {
        owes |=
            subscriber.witness.testify(
                new Witness.Evidence(footing, server, from, heard, testifiedAt));
      }
    }
  }

  @Override
  public boolean isCovering() {
    return covering;
  }

  @Override
  public boolean needsSuccessor() {
    return started
        && subscribers.stream()
            .map(Subscriber::footing)
            .anyMatch(footing -> footing != null && footing.needsRestart());
  }

  @Override
  public void hurry() {
    hurriedAt = clock.nanos();
  }

  @Override
  public Map<String, List<String>> faults() {
    String shared =
        clock.millisSince(heardAt) <= STALLED_MS
            ? null
            : started
                ? "the feed is stalled: its changes come late, or are not yet visible to loads"
                : "its slot is waiting for an open transaction to end";
    return subscribers.stream()
        .collect(
            toMap(
                each -> each.follower.name(),
                each -> shared == null ? each.faults() : List.of(shared)));
  }

  @Override
  public void stop() {
    subscribers.forEach(subscriber -> subscriber.applier.attempts.stop());
  }
}
