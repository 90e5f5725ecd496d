package dev.keepwarm.core.load;

import dev.keepwarm.core.InFlightLimiter;
import dev.keepwarm.core.model.LoadTrace;
import dev.keepwarm.core.model.Prover;
import dev.keepwarm.core.model.Stamp;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The loads that a thread is in the middle of, innermost first. A read that a loader makes must not
 * wait for anything that its own load holds.
 */
public final class LoadChain {
  /** What the innermost load has of the pipeline. */
  public interface Hold {
    /** Whether Redis answered, and refused to lock, as for a user who may not run scripts. */
    boolean isRefused();

    /**
     * Whether a key of a hosted cache may have been evicted since this reading of the clock's
     * nanos.
     */
    boolean wasEvictedSince(long nanos);

    /** Asks Redis whether nothing has voided the load so far. */
    CompletableFuture<Boolean> confirm();

    /** The origin has answered, and the locks are kept a little longer. */
    void freeSlot();
  }

  private static final ThreadLocal<@Nullable LoadChain> CURRENT = new ThreadLocal<>();

  /** Until a load is traced, a read need not ask whether it is a part of one. */
  private static volatile boolean anyIsTraced;

  private final String keyPrefix;
  private final Set<String> keys;
  private final boolean holdsSlot;
  private final Hold hold;
  private final @Nullable LoadTrace trace;
  private final List<LoadTrace> traces;
  private final @Nullable LoadChain outer;
  private final InFlightLimiter slotUsers = new InFlightLimiter(1);
  private volatile boolean ended;

  LoadChain(
      String keyPrefix,
      Set<String> keys,
      boolean hasSlot,
      Hold hold,
      @Nullable LoadTrace trace,
      @Nullable LoadChain outer) {
    this.hold = hold;
    this.keyPrefix = keyPrefix;
    this.keys = keys;
    this.outer = outer;
    this.trace = trace;
    List<LoadTrace> outers = outer == null ? List.of() : outer.traces;
    traces = trace == null ? outers : Stream.concat(Stream.of(trace), outers.stream()).toList();

    holdsSlot = hasSlot || (outer != null && outer.holdsSlot);
  }

  static LoadTrace beginTrace(Prover prover, String cache) {
    anyIsTraced = true;
    return prover.begin(cache);
  }

  /** Null outside a load, and in a callback that has outlived its load. */
  public static @Nullable LoadChain current() {
    LoadChain chain = CURRENT.get();
    return chain == null || chain.ended ? null : chain;
  }

  /** Those of the followed loads that this thread is in the middle of. */
  public static List<LoadTrace> currentTraces() {
    LoadChain chain = anyIsTraced ? current() : null;
    return chain == null ? List.of() : chain.traces;
  }

  /** These loads have used a cached value, which has no stamp unless its cache is followed. */
  public static void noteUse(List<LoadTrace> loads, @Nullable Stamp stamp) {
    for (int i = 0; i < loads.size(); i++) {
      if (stamp == null) {
        loads.get(i).doubt("it uses a cached value that is not followed");
      } else {
        loads.get(i).add(stamp);
      }
    }
  }

  /** For a thread that does a load's work. It must put the old chain back. */
  public static void adopt(@Nullable LoadChain chain) {
    CURRENT.set(chain);
  }

  public static void during(@Nullable LoadChain chain, Runnable work) {
    LoadChain before = CURRENT.get();
    CURRENT.set(chain);
    try {
      work.run();
    } finally {
      CURRENT.set(before);
    }
  }

  void end() {
    ended = true;
  }

  /** The innermost load's, if its cache is followed. */
  public @Nullable LoadTrace trace() {
    return trace;
  }

  public List<LoadTrace> traces() {
    return traces;
  }

  public Hold hold() {
    return hold;
  }

  /** Those of the innermost load. */
  public Set<String> keys() {
    return keys;
  }

  public String keyPrefix() {
    return keyPrefix;
  }

  public int depth() {
    return outer == null ? 1 : 1 + outer.depth();
  }

  public boolean holdsSlot() {
    return holdsSlot;
  }

  /** The loads that borrow this one's slot take turns here. */
  public InFlightLimiter slotUsers() {
    return slotUsers;
  }

  public boolean isLoading(String prefix, String key) {
    return (keyPrefix.equals(prefix) && keys.contains(key))
        || (outer != null && outer.isLoading(prefix, key));
  }

  public boolean isLoading(String prefix) {
    return keyPrefix.equals(prefix) || (outer != null && outer.isLoading(prefix));
  }
}
