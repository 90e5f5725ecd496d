package dev.keepwarm.worker.simulate;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.model.XFetch;
import dev.keepwarm.worker.policy.KeyState;
import dev.keepwarm.worker.policy.ModelValue;
import dev.keepwarm.worker.policy.Policy;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plays a trace against a lock alone, or against the planner's own {@link Policy}, the rebuilders'
 * batches and the reader's backstop. A reader that misses loads its key itself.
 */
public final class Simulation {
  /**
   * What one policy costs.
   *
   * @param minReadsPerTtl null for a lock alone
   * @param repeatWaits reads that waited for the origin, other than for a key's first load
   * @param loads keys loaded
   * @param calls to the origin, of which a batch is one
   */
  public record Result(
      @JsonInclude(JsonInclude.Include.ALWAYS) @Nullable Double minReadsPerTtl,
      long repeatWaits,
      long loads,
      long calls) {}

  /** Each worker gathers batches of its own. */
  public record Batching(int size, long waitMs, int workers) {
    public static final Batching NONE = new Batching(1, 0, 1);
  }

  /**
   * For how long an unread value is renewed, and the changes per key per TTL, each of which is
   * invalidated.
   */
  public record Renewal(long forMs, double changeRate) {
    static final Renewal NONE = new Renewal(0, 0);
  }

  private static final int RENEWALS_PER_AUDIT = 1_000;

  /** Zero means "unknown" to the policy, so the virtual clock starts later. */
  private static final long START = 1L << 40;

  private static final KeyId ID = new KeyId("trace", "key");
  private static final AccessEvent READ =
      new AccessEvent(ID.cache(), ID.key(), AccessEvent.Type.ACCESSED, 1, null, null, null);

  private record Step(long at, long number, Runnable action) {}

  private final Lifetime lifetime;
  private final long loadMs;
  private final @Nullable Policy policy;
  private final Batching batching;
  private final Renewal renewal;
  private long renewals;
  private final Queue<Step> steps =
      new PriorityQueue<>(Comparator.comparingLong(Step::at).thenComparingLong(Step::number));
  private long scheduled;
  private long clock = START;
  private long repeatWaits;
  private long loads;
  private long calls;

  private Simulation(
      Lifetime lifetime,
      long loadMs,
      @Nullable Double minReadsPerTtl,
      Batching batching,
      Renewal renewal) {
    this.renewal = renewal;
    this.lifetime = lifetime;
    this.loadMs = loadMs;
    this.batching = batching;
    policy =
        minReadsPerTtl == null
            ? null
            : new Policy(lifetime, minReadsPerTtl, batching.waitMs(), renewal.forMs());
  }

  /** Gives the same result every time. */
  public static Result run(
      Trace trace,
      Lifetime lifetime,
      long loadMs,
      @Nullable Double minReadsPerTtl,
      Batching batching) {
    return run(
        trace,
        new Simulation(lifetime, loadMs, minReadsPerTtl, batching, Renewal.NONE),
        minReadsPerTtl);
  }

  /** With the default demand and no batches, where the fleet makes every load. */
  public static Result renewed(Trace trace, Lifetime lifetime, long loadMs, Renewal renewal) {
    return run(trace, new Simulation(lifetime, loadMs, 1.0, Batching.NONE, renewal), 1.0);
  }

  private static Result run(Trace trace, Simulation simulation, @Nullable Double minReadsPerTtl) {
    Batching batching = simulation.batching;
    List<Batcher> workers =
        Stream.generate(() -> simulation.new Batcher()).limit(batching.workers()).toList();
    trace
        .reads()
        .forEach(
            (key, times) -> {
              simulation
                  .new Key(
                      key, times, workers.get(new KeyId(ID.cache(), key).partition(workers.size())))
                  .plan();
              // Without batches keys do not affect each other, and one at a time is faster.
              if (batching.size() == 1) {
                simulation.playUntil(START + trace.spanMs());
              }
            });
    simulation.playUntil(START + trace.spanMs());
    long audits =
        Math.min(
            simulation.renewals,
            Math.max(
                simulation.renewals / RENEWALS_PER_AUDIT,
                trace.spanMs() / simulation.lifetime.ttl()));
    return new Result(
        minReadsPerTtl,
        simulation.repeatWaits,
        simulation.loads + audits,
        simulation.calls + audits);
  }

  private void at(long time, Runnable action) {
    steps.add(new Step(time, scheduled++, action));
  }

  private void playUntil(long end) {
    for (Step step = steps.poll(); step != null && step.at() <= end; step = steps.poll()) {
      clock = step.at();
      step.action().run();
    }
    steps.clear();
    clock = START;
  }

  private final class Batcher {
    private Map<Key, RebuildRequest> batch = new LinkedHashMap<>();

    void add(Key key, RebuildRequest request) {
      Map<Key, RebuildRequest> joined = batch;
      joined.put(key, request);
      if (joined.size() == batching.size()) {
        send(joined);
      } else if (joined.size() == 1) {
        at(clock + batching.waitMs(), () -> send(joined));
      }
    }

    private void send(Map<Key, RebuildRequest> leaving) {
      if (!leaving.isEmpty()) {
        batch = new LinkedHashMap<>();
        long before = loads;
        leaving.forEach(Key::answer);
        calls += loads > before ? 1 : 0;
        leaving.clear();
      }
    }
  }

  private final class Key {
    private final ModelValue value = new ModelValue();
    private final RandomGenerator random;
    private final long[] times;
    private final Batcher worker;
    private KeyState state = new KeyState();
    private @Nullable RebuildResult onItsWay;
    private int reads;
    private long changeAt;
    private long loadedAt;

    /** Only its latest plan is carried out. */
    private int plans;

    Key(String key, long[] times, Batcher worker) {
      random = new SplittableRandom(key.hashCode());
      this.times = times;
      this.worker = worker;
      changeAt = nextChange(START + times[0]);
    }

    private long nextChange(long after) {
      return renewal.changeRate() == 0
          ? Policy.NEVER
          : after
              + 1
              + (long)
                  Math.min(
                      1e15,
                      random.nextExponential() * (double) lifetime.ttl() / renewal.changeRate());
    }

    private void change() {
      changeAt = nextChange(clock);
      value.invalidate();
      requireNonNull(policy)
          .onEvent(state, AccessEvent.invalidated(ID.cache(), ID.key()), clock, clock);
    }

    /** Schedules whichever comes first: a result, its timer or its next read. */
    void plan() {
      long readAt = reads < times.length ? START + times[reads] : Policy.NEVER;
      long dueAt =
          policy == null ? Policy.NEVER : Math.max(clock, policy.dueAt(state, clock, clock));
      long resultAt = onItsWay == null ? Policy.NEVER : Math.max(clock, onItsWay.at());
      long next = Math.min(Math.min(resultAt, changeAt), Math.min(dueAt, readAt));
      Runnable action =
          next == resultAt
              ? this::deliver
              : next == dueAt ? this::ask : next == changeAt ? this::change : this::read;
      int plan = ++plans;
      if (next != Policy.NEVER) {
        at(
            next,
            () -> {
              if (plan == plans) {
                action.run();
                plan();
              }
            });
      }
    }

    private void deliver() {
      requireNonNull(policy).onResult(state, requireNonNull(onItsWay), clock);
      onItsWay = null;
    }

    private void ask() {
      if (requireNonNull(policy).dueAt(state, clock, clock) <= clock) {
        RebuildRequest request = policy.request(ID, state, clock);
        boolean due = value.needsLoad(request, clock);
        if (due && policy.renews() && value.isFresh(clock) && !isReloaded(request)) {
          renewals++;
          onItsWay = value.renew(request, clock, lifetime.drawTtl(random));
        } else if (due && request.idleMs() != null && !value.isFresh(clock)) {
          onItsWay = RebuildResult.unsettled(request, Outcome.LAPSED, clock, null, null);
        } else if (due) {
          worker.add(this, request);
        } else {
          answer(request);
        }
      }
    }

    /** Keys are played one at a time, so the audit of each TTL is added at the end. */
    private boolean isReloaded(RebuildRequest request) {
      return clock - requireNonNullElse(request.idleMs(), 0L) - loadedAt > renewal.forMs();
    }

    void answer(RebuildRequest request) {
      onItsWay = value.answer(request, clock, loadMs, lifetime.drawTtl(random));
      loadedAt = onItsWay.outcome() == Outcome.REBUILT ? clock : loadedAt;
      loads += onItsWay.outcome() == Outcome.REBUILT ? 1 : 0;
      plan();
    }

    private void read() {
      boolean repeat = times[reads++] >= times[0] + Math.max(1, loadMs);
      boolean missed = !value.isFresh(clock);
      boolean early =
          policy != null
              && !missed
              && XFetch.fires(
                  value.freshUntil(clock) - clock,
                  lifetime.ttl(),
                  (double) loadMs,
                  1 - random.nextDouble());
      boolean loaded = (missed || early) && value.load(clock, loadMs, lifetime.drawTtl(random));
      repeatWaits += missed && repeat ? 1 : 0;
      loadedAt = loaded ? clock : loadedAt;
      loads += loaded ? 1 : 0;
      calls += loaded ? 1 : 0;
      if (policy != null) {
        if (policy.forgetAt(state) <= clock) {
          state = new KeyState();
        }
        policy.onEvent(
            state,
            loaded
                ? new AccessEvent(
                    ID.cache(), ID.key(), AccessEvent.Type.MISSED, 1, null, loadMs, null)
                : READ,
            clock,
            clock);
      }
    }
  }

  /** Plain cache-aside: every read that misses loads, and each load writes when it ends. */
  public static Result cacheAside(Trace trace, Lifetime lifetime, long loadMs) {
    long repeatWaits = 0;
    long loads = 0;
    for (Map.Entry<String, long[]> key : trace.reads().entrySet()) {
      RandomGenerator random = new SplittableRandom(key.getKey().hashCode());
      Deque<Long> writes = new ArrayDeque<>();
      long freshUntil = 0;
      for (long time : key.getValue()) {
        while (!writes.isEmpty() && writes.element() <= time) {
          freshUntil = writes.remove() + lifetime.drawTtl(random);
        }
        if (time >= freshUntil) {
          writes.add(time + loadMs);
          loads++;
          repeatWaits += time >= key.getValue()[0] + Math.max(1, loadMs) ? 1 : 0;
        }
      }
    }
    return new Result(null, repeatWaits, loads, loads);
  }
}
