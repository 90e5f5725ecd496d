package dev.keepwarm.worker.planner;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.internal.AccessEvent;
import dev.keepwarm.internal.Json;
import dev.keepwarm.worker.policy.Policy;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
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
 */
final class KeyPlanner implements Processor<String, byte[], String, byte[]> {
  static final String STORE = "keys";
  private static final Duration TICK = ofMillis(25);
  private static final int TIMERS_PER_TICK = 5_000;
  private static final int MAX_ORPHANS = 100_000;
  private static final long HEALTHY_LAG_MS = 2_000;
  private static final long MAX_ALLOWED_LAG_MS = 300_000;

  private final PlannerShare share;
  private @Nullable Task task;

  KeyPlanner(PlannerShare share) {
    this.share = share;
  }

  @Override
  public void init(ProcessorContext<String, byte[]> context) {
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
    private final ProcessorContext<String, byte[]> context;
    private final KeyValueStore<String, byte[]> store;
    private final KeyTable table = new KeyTable(share);
    private final FirstReads firstReads;
    private final Cancellable ticker;

    /** Stored keys that are not tracked, to be deleted once the task runs. */
    private final Deque<String> orphans = new ArrayDeque<>();

    private long newestEventAt;
    private long lastEventCameAt;

    Task(ProcessorContext<String, byte[]> context) {
      this.context = context;
      store = context.getStateStore(STORE);
      newestEventAt = share.clock.getAsLong();
      firstReads = new FirstReads(share.firstReadsPerTask(), newestEventAt);
      share.tables.add(table);
      synchronized (table) {
        restore(newestEventAt);
      }
      ticker = context.schedule(TICK, PunctuationType.WALL_CLOCK_TIME, unused -> tick());
    }

    private void restore(long now) {
      try (KeyValueIterator<String, byte[]> all = store.all()) {
        while (all.hasNext()) {
          KeyValue<String, byte[]> stored = all.next();
          PlannedCache cache = share.caches.get(KeyId.parse(stored.key).cache());
          TrackedKey key = cache == null ? null : new TrackedKey(stored.key, cache);
          if (key == null || !key.decode(stored.value)) {
            orphan(stored.key);
          } else {
            admit(key, now, this::orphan);
            long dueAt = key.cache.policy.dueAt(key, now, now);
            table.wakeBy(
                key,
                dueAt == Policy.NEVER ? key.cache.policy.forgetAt(key) : dueAt,
                dueAt != Policy.NEVER,
                now);
          }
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
      PlannedCache cache = share.caches.get(parts.cache());
      if (cache == null) {
        return;
      }
      long now = share.clock.getAsLong();
      TimedEvent timed = TimedEvent.decode(parts, value);
      synchronized (table) {
        TrackedKey key = table.get(id);
        if (timed != null) {
          newestEventAt = Math.max(newestEventAt, timed.at());
          lastEventCameAt = now;
          cache.events.increment();
          cache.reads.increment(timed.event().count());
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
      if (!urgent && (event.count() == 0 || now - timed.at() > policy.demand().memory())) {
        return;
      }
      long firstReadAt = firstReads.take(key.id);
      if (firstReadAt != FirstReads.UNSEEN && now - firstReadAt <= policy.demand().memory()) {
        policy.demand().count(key, 1, firstReadAt);
      } else if (!urgent && event.count() == 1) {
        firstReads.put(key.id, timed.at());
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
      key.cache.policy.onResult(key, result, now);
      save(key);
      plan(key, now);
    }

    private void admit(TrackedKey key, long now, Consumer<String> evicted) {
      if (!table.hasRoom()) {
        evicted.accept(evict(now));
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
      long seenUntil = key.wanted ? now - lag(now) : now;
      long dueAt = policy.dueAt(key, now, seenUntil);
      if (dueAt <= now && key.cache.isPaused()) {
        // The more keys there are to look at again, the longer between looks.
        dueAt = now + Math.max(1_000, key.cache.inDemand.get() / 20);
      } else if (dueAt <= now) {
        request(key, now);
        dueAt = Math.max(now + 1, policy.dueAt(key, now, seenUntil));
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

    /**
     * While events queue up, a key in demand must not lapse for want of reads that are in the
     * queue.
     */
    private long lag(long now) {
      return now - lastEventCameAt > HEALTHY_LAG_MS
          ? 0
          : Math.max(0, Math.min(MAX_ALLOWED_LAG_MS, now - newestEventAt - HEALTHY_LAG_MS));
    }

    private void request(TrackedKey key, long now) {
      RebuildRequest request = key.cache.request(key, now);
      if (request != null) {
        context.forward(new Record<>(key.id, Json.write(request), now));
      }
    }

    private void save(TrackedKey key) {
      store.put(key.id, key.encode());
    }

    private void tick() {
      long now = share.clock.getAsLong();
      synchronized (table) {
        for (int fired = 0; fired < TIMERS_PER_TICK; fired++) {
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
      share.tables.remove(table);
      synchronized (table) {
        table.clear();
      }
    }
  }
}
