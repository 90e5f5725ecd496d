package dev.keepwarm.worker.planner;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.worker.policy.KeyState;
import dev.keepwarm.worker.policy.Policy;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.processor.Cancellable;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;
import org.jspecify.annotations.Nullable;

/**
 * Plans one partition's keys. They live on the heap, and the changelogged store is written only
 * when a key has changed enough to matter to its next owner.
 *
 * <p>It runs on a stream thread, and holds its table's monitor because the status thread reads it.
 */
final class KeyPlanner implements Processor<String, byte[], String, KeyPlanner.Addressed> {
  /** A request, and its origin's topic. */
  record Addressed(String topic, byte[] json) {}

  static final String STORE = "keys";
  private static final Duration TICK = ofMillis(25);
  private static final int TIMERS_PER_TICK = 5_000;

  /** A long tick holds up the thread's other tasks, and with them their hot keys. */
  private static final long MAX_TICK_MS = 5;

  private static final long FLOODED_LAG_MS = 1_000;
  private static final int MAX_ORPHANS = 100_000;

  /** A key that waits for its origin's budget is looked at this often, in case it has lapsed. */
  private static final long HELD_RECHECK_MS = 30_000;

  private final PlannerContext planner;
  private @Nullable Task task;

  KeyPlanner(PlannerContext planner) {
    this.planner = planner;
  }

  @Override
  public void init(ProcessorContext<String, Addressed> context) {
    task = new Task(context);
  }

  @Override
  public void process(Record<String, byte[]> record) {
    if (record.key() != null && record.value() != null) {
      requireNonNull(task).process(record.key(), record.value());
    }
  }

  @Override
  public void close() {
    if (task != null) {
      task.close();
      task = null;
    }
  }

  /** What lives from one {@code init} to its {@code close}. */
  private final class Task {
    private final ProcessorContext<String, Addressed> context;
    private final KeyValueStore<String, byte[]> store;
    private final KeyTable table;
    private final FirstReads firstReads;
    private final UnexplainedChanges unexplained = new UnexplainedChanges();
    private final Cancellable ticker;

    /** Stored keys that are not tracked, to be deleted once the task runs. */
    private final Deque<String> orphans = new ArrayDeque<>();

    private final Cancellable heartbeat;
    private final EventLag lag;

    /** The caches that its keys may have, as of so many changes of the configuration. */
    private final Set<PlannedCache> known = new HashSet<>();

    /** Those whose {@code alwaysWarm} keys it has added. */
    private final Set<PlannedCache> pinned = new HashSet<>();

    private int changes = -1;

    Task(ProcessorContext<String, Addressed> context) {
      this.context = context;
      store = context.getStateStore(STORE);
      table = new KeyTable(planner, context.taskId().partition());
      long now = planner.clock.millis();
      lag = new EventLag(planner.backlog, now);
      firstReads = new FirstReads(planner.firstReadsPerTask(), now);
      planner.tables.add(table);
      synchronized (table) {
        restore(now);
        followChanges(now);
      }
      heartbeat = planner.heartbeats.watch(context);
      ticker = context.schedule(TICK, PunctuationType.WALL_CLOCK_TIME, unused -> tick());
    }

    private void restore(long now) {
      try (KeyValueIterator<String, byte[]> all = store.all()) {
        while (all.hasNext()) {
          KeyValue<String, byte[]> stored = all.next();
          adopt(stored.key, stored.value, now);
        }
      }
    }

    /**
     * Tracks a key by its stored state. Returns null if its cache is gone, or that cannot be read.
     */
    private @Nullable TrackedKey adopt(String id, byte[] state, long now) {
      PlannedCache cache = planner.caches.named(KeyId.parse(id).cache());
      TrackedKey key = cache == null ? null : new TrackedKey(id, cache);
      if (key == null || !key.decode(state)) {
        orphan(id);
        return null;
      }
      key.cache.policy.limitLife(key, now);
      key.lockFreshUntil = key.freshUntil();
      key.takenOver = key.lastReadAt() != 0;
      admit(key, now, this::orphan);
      long dueAt = key.cache.policy.dueAt(key, now, now);
      table.wakeBy(
          key,
          dueAt == Policy.NEVER ? key.cache.policy.forgetAt(key) : dueAt,
          dueAt != Policy.NEVER,
          now);
      return key;
    }

    /**
     * A changed cache keeps its keys' demand. If its values are now elsewhere, those in demand are
     * due.
     */
    private void followChanges(long now) {
      if (changes == planner.changes.get()) {
        return;
      }
      changes = planner.changes.get();
      if (known.removeIf(cache -> cache.runtime.isRetired())) {
        unexplained.forgetRetired();
        for (TrackedKey old : table.removeRetired()) {
          TrackedKey key = adopt(old.id, old.encode(null), now);
          if (key != null && key.wanted && !key.cache.placement.equals(old.cache.placement)) {
            key.cache.policy.onLost(key, now, now);
            table.wakeBy(key, now, true, now);
          }
        }
      }
      for (PlannedCache cache : planner.caches.all()) {
        if (pinned.add(cache)) {
          addAlwaysWarm(cache, now);
        }
      }
      pinned.removeIf(cache -> cache.runtime.isRetired());
    }

    private void addAlwaysWarm(PlannedCache cache, long now) {
      for (String listed : cache.config.alwaysWarm()) {
        KeyId id = new KeyId(cache.config.name(), listed);
        if (id.partition(planner.partitions) == context.taskId().partition()) {
          TrackedKey key = table.get(id.toString());
          if (key == null) {
            key = new TrackedKey(id.toString(), cache);
            admit(key, now, this::orphan);
          }
          // Redis may have lost the value while no worker was running.
          cache.policy.onLost(key, now, now);
          table.wakeBy(key, now, true, now);
        }
      }
    }

    private void orphan(String id) {
      if (orphans.size() < MAX_ORPHANS) {
        orphans.add(id);
      }
    }

    void process(String id, byte[] value) {
      KeyId parts = KeyId.parse(id);
      PlannedCache cache = planner.caches.named(parts.cache());
      if (cache == null) {
        return;
      }
      long now = planner.clock.millis();
      TimedEvent timed = TimedEvent.decode(parts, value);
      synchronized (table) {
        followChanges(now);
        TrackedKey key = table.get(id);
        if (timed != null) {
          lag.onEvent(timed.at(), now);
          cache.events.increment();
          cache.reads.increment(timed.event().count());
          if (timed.event().type() == AccessEvent.Type.INVALIDATED) {
            unexplained.onInvalidated(cache, id);
          }
          if (key == null) {
            onNewKey(new TrackedKey(id, cache), timed, now);
          } else {
            onEvent(key, timed, now);
          }
        } else if (key != null) {
          onResult(key, Json.readOrNull(value, RebuildResult.class), now);
        }
      }
    }

    private void onNewKey(TrackedKey key, TimedEvent timed, long now) {
      AccessEvent event = timed.event();
      Policy policy = key.cache.policy;
      boolean urgent = Policy.isUrgent(event, now - timed.at());
      if (!urgent
          && ((event.count() == 0 && !event.isGraced()) || now - timed.at() > policy.memory())) {
        return;
      }
      long firstReadAt = firstReads.take(key.id);
      if (firstReadAt != FirstReads.UNSEEN && now - firstReadAt <= policy.demand().memory()) {
        policy.demand().count(key, 1, firstReadAt);
      } else if (!urgent && event.count() == 1 && !policy.renews()) {
        firstReads.put(key.id, timed.at());
        return;
      } else if (!urgent && event.count() == 0) {
        return;
      }
      key.cache.onEvent(key, timed, now);
      admit(key, now, id -> store.put(id, null));
      save(key);
      plan(key, now);
    }

    private void onEvent(TrackedKey key, TimedEvent timed, long now) {
      Policy policy = key.cache.policy;
      long mark = policy.demand().mark(key);
      boolean wasUnread = key.isUnread();
      boolean wasWanted = key.wanted;
      key.cache.onEvent(key, timed, now);
      if (wasUnread && !key.isUnread()) {
        key.cache.rebuildsRead.increment();
      }
      if (plan(key, now) && (mark != policy.demand().mark(key) || wasWanted != key.wanted)) {
        save(key);
      }
    }

    private void onResult(TrackedKey key, @Nullable RebuildResult result, long now) {
      if (result == null) {
        return;
      }
      if (key.isUnread() && result.outcome() == Outcome.REBUILT) {
        key.cache.rebuildsUnread.increment();
      }
      planner.backlog.onResult(result.at(), now);
      Boolean changed = key.isOwn() ? result.changed() : null;
      if (key.cache.policy.onResult(key, result, now)) {
        key.cache.gain.onResult(key, result);
        if (changed != null) {
          (changed ? key.cache.changes.changed : key.cache.changes.same).increment();
          if (changed) {
            unexplained.add(key, now);
          }
        }
        store.put(key.id, key.encode(result.error()));
      }
      plan(key, now);
    }

    private void admit(TrackedKey key, long now, Consumer<String> evicted) {
      if (!table.hasRoom()) {
        evicted.accept(evict(now));
      }
      known.add(key.cache);
      // It may have been replaced since it was looked up.
      if (key.cache.runtime.isRetired()) {
        changes = -1;
      }
      table.add(key);
    }

    private String evict(long now) {
      TrackedKey least = table.leastWorth(now);
      least.cache.evictions.increment();
      table.remove(least);
      return least.id;
    }

    /** Does what is due and sets the timer. Returns false if the key is forgotten. */
    private boolean plan(TrackedKey key, long now) {
      Policy policy = key.cache.policy;
      long seenUntil = key.wanted ? now - lag.millis(now) : now;
      // Reads that are still queued have not been counted, so a rate must not decay past them.
      double urgency = policy.urgency(key, now, seenUntil);
      long extraLeadMs = key.cache.budget.extraLeadMs(urgency, now);
      long dueAt = policy.dueAt(key, now, seenUntil, extraLeadMs);
      if (dueAt == Policy.NEVER || !key.awaitsAnswer(now)) {
        key.cache.budget.release(key);
      }
      if (dueAt <= now && key.cache.isPaused()) {
        // The more keys there are to look at again, the longer between looks.
        dueAt = now + Math.max(1_000, key.cache.inDemand.get() / 20);
      } else if (dueAt <= now) {
        if (!key.cache.config.isObserved() && !key.cache.budget.admit(key, urgency, now)) {
          table.hold(key, now + HELD_RECHECK_MS, now);
          return true;
        }
        request(key, now);
        dueAt = Math.max(now + 1, policy.dueAt(key, now, seenUntil, extraLeadMs));
      }
      if (dueAt != Policy.NEVER) {
        table.wakeBy(key, dueAt, true, now);
      } else if (policy.forgetAt(key) > now) {
        table.wakeBy(key, policy.forgetAt(key), false, now);
      } else {
        if (key.isUnread()) {
          key.cache.rebuildsUnread.increment();
        }
        table.remove(key);
        store.put(key.id, null);
        return false;
      }
      return true;
    }

    private void request(TrackedKey key, long now) {
      RebuildRequest request = key.cache.request(key, now);
      if (request != null) {
        context.forward(
            new Record<>(key.id, new Addressed(key.cache.requestTopic, Json.write(request)), now));
      }
    }

    private void save(TrackedKey key) {
      store.put(key.id, key.encode(key.hasError() ? KeyState.errorIn(store.get(key.id)) : null));
    }

    private void tick() {
      long now = planner.clock.millis();
      lag.onTick(now);
      long lagMs = lag.millis(now);
      if (lagMs > FLOODED_LAG_MS) {
        planner.budgets.all().forEach(budget -> budget.onFlood(now));
      }
      unexplained.expire(now - lagMs);
      synchronized (table) {
        followChanges(now);
        long startedAt = planner.clock.nanos();
        for (int fired = 0;
            fired < TIMERS_PER_TICK && planner.clock.millisSince(startedAt) < MAX_TICK_MS;
            fired++) {
          TrackedKey key = table.due(now);
          if (table.mustGiveWay()) {
            store.put(evict(now), null);
          } else if (key != null) {
            plan(key, now);
          } else if (orphans.isEmpty()) {
            return;
          } else if (table.get(orphans.element()) == null) {
            store.put(orphans.remove(), null);
          } else {
            orphans.remove();
          }
        }
      }
    }

    void close() {
      ticker.cancel();
      heartbeat.cancel();
      planner.tables.remove(table);
      synchronized (table) {
        table.clear();
      }
    }
  }
}
