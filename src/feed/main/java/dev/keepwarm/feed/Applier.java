package dev.keepwarm.feed;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.feed.index.Effects;
import dev.keepwarm.feed.index.ReadIndex;
import dev.keepwarm.feed.index.TableRule;
import dev.keepwarm.feed.index.Tokens;
import dev.keepwarm.feed.reads.Table;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.stream.Stream;

/**
 * Sees one cache's invalidations through, without ever waiting, and knows up to which heartbeat
 * they are all done. Each table has a lane and a pace of its own, so that none holds up another.
 */
final class Applier {
  private static final long LEAST_SCAN_REST_MS = 1_000;
  private static final long LEAST_REST_MS = 50;

  /** Repeats are gathered for this part of their delay. */
  private static final int REPEAT_ROUNDS = 10;

  /** While a flood waits for its clearing, a change of more rows than this is a part of it. */
  private static final int FEW = 100;

  private record Repeat(Map<Long, Effects> tables, Mark since, long openedAt) {}

  final Attempts attempts;
  private final Follower follower;
  private final Pacer untracked;

  /** For what is no one table's doing. */
  private final Pacer whole;

  private final Map<Long, Pacer> clearings = new ConcurrentHashMap<>();
  private final Pacer tagged;
  private final Map<Long, Lane> lanes = new ConcurrentHashMap<>();
  private final Map<Long, LongAdder> counts = new ConcurrentHashMap<>();

  /** The round that stands for each flooded table's changes, for as long as it has not begun. */
  private final Map<Long, CompletableFuture<?>> floods = new ConcurrentHashMap<>();

  private final Deque<Repeat> repeats = new ArrayDeque<>();
  private final AtomicBoolean looked = new AtomicBoolean();

  Applier(Follower follower, Scheduler scheduler) {
    this.follower = follower;
    attempts = new Attempts(follower.name(), scheduler);
    untracked = new Pacer(attempts, LEAST_REST_MS, follower::loadMs, how -> clearUntracked());
    whole = scans(follower::clear);
    tagged = scans(follower::clearTagged);
  }

  private Pacer scans(Function<Boolean, CompletableFuture<Long>> clear) {
    return new Pacer(
        attempts,
        LEAST_SCAN_REST_MS,
        follower::loadMs,
        how -> clear.apply(how == Effects.Clearing.GENTLY));
  }

  private Pacer pacerOf(long table) {
    return clearings.computeIfAbsent(table, first -> scans(follower::clear));
  }

  private List<Pacer> pacers() {
    return Stream.concat(Stream.of(untracked, whole, tagged), clearings.values().stream()).toList();
  }

  /** These changes came after that heartbeat. */
  synchronized void accept(Collection<Effects> batch, Mark since) {
    batch.forEach(effects -> apply(effects, since));
    repeatLater(batch, since);
  }

  private void apply(Effects effects, Mark since) {
    long table = effects.rule.table().id();
    boolean isCovered =
        pacerOf(table).isWaiting(floods.get(table))
            && effects.tags.isEmpty()
            && effects.keys.size() + effects.tokens.size() > FEW;
    clear(effects, since);
    if (!isCovered && effects.hasNames()) {
      lanes
          .computeIfAbsent(table, first -> new Lane(follower, this, counter(table)))
          .add(effects, since);
    }
  }

  /** Sees to what goes beyond names. */
  void clear(Effects effects, Mark since) {
    long table = effects.rule.table().id();
    if (effects.own() != Effects.Clearing.NONE) {
      CompletableFuture<?> round =
          (effects.own() == Effects.Clearing.UNTRACKED ? untracked : pacerOf(table))
              .request(effects.own(), since, counter(table));
      if (effects.isWhole()) {
        floods.put(table, round);
      }
    }
    if (effects.tagged() != Effects.Clearing.NONE) {
      Futures.detach(tagged.request(effects.tagged(), since, counter(table)));
    }
  }

  CompletableFuture<ReadIndex.Page> find(List<String> tokens) {
    return follower.index().find(tokens).whenComplete((page, error) -> looked.set(true));
  }

  private CompletableFuture<Long> clearUntracked() {
    return find(List.of(Tokens.ANY_CHANGE))
        .thenCompose(
            page -> {
              if (page.found().isEmpty()) {
                return completedFuture(0L);
              }
              ReadIndex.Listed listed = page.found().get(0);
              return (listed.overflowed()
                      ? follower.clear(false)
                      : follower.invalidate(listed.keys()))
                  .thenCompose(done -> follower.index().drop(page.found()))
                  .thenApply(done -> (long) listed.keys().size());
            });
  }

  /** Any row of these tables may have changed after that heartbeat, or in a gap at any time. */
  synchronized void acceptAll(Collection<TableRule> rules, Effects.Clearing how, Mark since) {
    Futures.detach(whole.request(how, since, keys -> {}));
    List<Effects> all = rules.stream().map(Effects::new).toList();
    all.forEach(effects -> effects.addAllRows(how));
    repeatLater(all, since);
    for (Effects effects : all) {
      effects.forgetOwn();
      apply(effects, since);
    }
  }

  /** Completes once the whole cache has been cleared. */
  CompletableFuture<?> clearAll(Mark since) {
    return whole.request(Effects.Clearing.AT_ONCE, since, keys -> {});
  }

  private void repeatLater(Collection<Effects> batch, Mark since) {
    long delayMs = follower.repeatMs();
    if (delayMs == 0) {
      return;
    }
    Scheduler scheduler = attempts.scheduler;
    long gatherMs = delayMs / REPEAT_ROUNDS;
    if (repeats.isEmpty() || scheduler.millisSince(repeats.getLast().openedAt()) >= gatherMs) {
      repeats.add(new Repeat(new HashMap<>(), since, scheduler.nanos()));
      scheduler.after(ofMillis(delayMs + gatherMs), this::repeatFirst);
    }
    Map<Long, Effects> tables = repeats.getLast().tables();
    for (Effects effects : batch) {
      tables
          .computeIfAbsent(effects.rule.table().id(), first -> new Effects(effects.rule))
          .addAll(effects);
    }
  }

  private synchronized void repeatFirst() {
    Repeat repeat = repeats.remove();
    repeat.tables().values().forEach(effects -> apply(effects, repeat.since()));
  }

  /** Every change before the heartbeat that it returns has been applied. */
  synchronized Mark appliedUntil(Mark latest) {
    // A lane hands work to the pacers, so it is asked first.
    for (Lane lane : lanes.values()) {
      latest = lane.appliedUntil(latest);
    }
    for (Pacer pacer : pacers()) {
      latest = pacer.appliedUntil(latest);
    }
    return latest;
  }

  /** The same, counting the repeats that have yet to come. */
  synchronized Mark repeatedUntil(Mark applied) {
    return repeats.stream().map(Repeat::since).reduce(applied, Mark::orEarlier);
  }

  /** Whether it has relied on the index since it was last asked. */
  boolean takeLooked() {
    return looked.getAndSet(false);
  }

  void keepLooked() {
    looked.set(true);
  }

  /** Starts what is resting, as another reader waits for it. */
  void hurry() {
    pacers().forEach(Pacer::hurry);
  }

  long invalidationsBy(Table table) {
    return counts.getOrDefault(table.id(), new LongAdder()).sum();
  }

  private LongConsumer counter(long table) {
    return counts.computeIfAbsent(table, first -> new LongAdder())::add;
  }
}
