package dev.keepwarm.it.support;

import static java.util.Comparator.comparingLong;

import dev.keepwarm.WarmCache;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Everything that readers and the origin saw, for {@link Guarantees} to judge. Times are {@link
 * System#nanoTime}.
 */
public final class History {
  /** What the origin stores for a key: its version, and which call read it. */
  public record Value(long version, long call, String key) {
    public static Value parse(String text) {
      String[] parts = text.split("\\|", 3);
      return new Value(Long.parseLong(parts[0]), Long.parseLong(parts[1]), parts[2]);
    }

    @Override
    public String toString() {
      return version + "|" + call + "|" + key;
    }
  }

  /** One call to the origin. One that hung was abandoned by its caller, unknown to the origin. */
  public record Call(
      long id,
      List<String> keys,
      boolean byFleet,
      long start,
      long end,
      boolean answered,
      boolean hung,
      List<String> leftOut) {}

  /**
   * {@code allowance} is for how long after an invalidation its reader may still get the old value.
   */
  public record Read(
      String key,
      long start,
      long end,
      Value value,
      RuntimeException error,
      boolean waited,
      Duration allowance) {
    public Read(
        String key, long start, long end, Value value, RuntimeException error, boolean waited) {
      this(key, start, end, value, error, waited, Duration.ZERO);
    }
  }

  /** The key's version was raised, and its invalidation was confirmed at {@code end}. */
  public record Invalidation(String key, long version, long start, long end) {}

  /** A time in which locks may be lost, such as a failover. */
  public record Lapse(long start, long end) {}

  public final Queue<Call> calls = new ConcurrentLinkedQueue<>();
  public final Queue<Read> reads = new ConcurrentLinkedQueue<>();
  public final Queue<Invalidation> invalidations = new ConcurrentLinkedQueue<>();
  public final Queue<Lapse> lapses = new ConcurrentLinkedQueue<>();

  /** When Redis was emptied, and so forgot the origin slots of the calls that were running. */
  public final Queue<Long> flushes = new ConcurrentLinkedQueue<>();

  public final Map<WarmCache<String>, Duration> allowances = new ConcurrentHashMap<>();
  final Map<Long, Call> callsById = new ConcurrentHashMap<>();

  public void add(Call call) {
    callsById.put(call.id(), call);
    calls.add(call);
  }

  public List<Call> callsOf(String key) {
    return calls.stream()
        .filter(call -> call.keys().contains(key))
        .sorted(comparingLong(Call::start))
        .toList();
  }

  public long waitsOf(Collection<String> keys) {
    return reads.stream().filter(read -> read.waited() && keys.contains(read.key())).count();
  }

  /** Reads a key, and records what happened. */
  public Read read(WarmCache<String> cache, String key) {
    long waitsBefore = cache.stats().waits();
    long start = System.nanoTime();
    Read read;
    try {
      read = answered(cache, key, start, cache.get(key), cache.stats().waits() > waitsBefore);
    } catch (RuntimeException e) {
      read = new Read(key, start, System.nanoTime(), null, e, true);
    }
    reads.add(read);
    return read;
  }

  public void readAll(WarmCache<String> cache, List<String> keys) {
    long waitsBefore = cache.stats().waits();
    long start = System.nanoTime();
    Map<String, String> values = cache.getAll(keys);
    keys.forEach(
        key ->
            reads.add(
                answered(cache, key, start, values.get(key), cache.stats().waits() > waitsBefore)));
  }

  /**
   * A read waited if its client counted a wait, and its value's load had not ended long before it
   * began.
   */
  private Read answered(
      WarmCache<String> cache, String key, long start, String text, boolean someoneWaited) {
    Value value = text == null ? null : Value.parse(text);
    Call call = value == null ? null : callsById.get(value.call());
    return new Read(
        key,
        start,
        System.nanoTime(),
        value,
        null,
        someoneWaited && (call == null || call.end() > start),
        allowances.getOrDefault(cache, Duration.ZERO));
  }

  /** Starts afresh, but can still date the values that are in Redis. */
  public void clear() {
    calls.clear();
    reads.clear();
  }
}
