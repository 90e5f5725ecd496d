package dev.keepwarm.core.invalidate;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Invalidation;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Rechecks;
import io.lettuce.core.RedisException;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Invalidates one cache's keys, whoever asks: it deletes them, tells the planner, and waits for
 * Redis's replicas. It never blocks, and its futures fail with a {@link RedisException}.
 */
public final class Invalidator {
  /** Hears of each key before the invalidation's future ends. */
  public interface Listener {
    Listener NONE = (key, wantsRebuild) -> {};

    /**
     * It may not have taken effect. {@code wantsRebuild} is for a named key that is in its grace.
     */
    void onInvalidated(String key, boolean wantsRebuild);
  }

  /** What one attempt to delete has done so far. Read it once its future has completed. */
  public static final class Removal {
    private final LongAdder deleted = new LongAdder();
    private final LongAdder spared = new LongAdder();
    private final Queue<String> witnesses = new ConcurrentLinkedQueue<>();
    private final Map<String, Throwable> failures = new ConcurrentHashMap<>();

    public long deleted() {
      return deleted.sum();
    }

    /** Enough of the deleted keys to name every Redis node that was written to. */
    public Collection<String> witnesses() {
      return witnesses;
    }

    /** Why each key that may still be there is not confirmed. */
    public Map<String, Throwable> failures() {
      return failures;
    }
  }

  private static final Logger log = LoggerFactory.getLogger(Invalidator.class);

  /** Spread out, so that the values which nobody rebuilds do not all expire together. */
  private static final long GENTLE_FROM_MS = 10_000;

  private static final long GENTLE_TO_MS = 25_000;
  private static final int SAMPLE_PAGES = 10;
  private static final int SAMPLE_KEYS = 50;

  private final Throttle warnings = new Throttle();
  private final CacheStore store;
  private final Supplier<CompletableFuture<Map<String, KeyRules>>> knownCaches;
  private final Consumer<AccessEvent> announce;
  private final Listener listener;
  private final BooleanSupplier loadsAreListed;

  /** {@code knownCaches} gives every cache that may share this Redis, this one included. */
  public Invalidator(
      CacheStore store,
      Supplier<CompletableFuture<Map<String, KeyRules>>> knownCaches,
      Consumer<AccessEvent> announce,
      Listener listener) {
    this(store, knownCaches, announce, listener, () -> false);
  }

  /**
   * While every process that loads the cache's keys lists its loads, clearing it takes one scan.
   */
  public Invalidator(
      CacheStore store,
      Supplier<CompletableFuture<Map<String, KeyRules>>> knownCaches,
      Consumer<AccessEvent> announce,
      Listener listener,
      BooleanSupplier loadsAreListed) {
    this.loadsAreListed = loadsAreListed;
    this.listener = listener;
    this.store = store;
    this.knownCaches = knownCaches;
    this.announce = announce;
  }

  public CacheDefinition definition() {
    return store.definition();
  }

  /** Completes with the number of keys, once Redis and its replicas have confirmed them all. */
  public CompletableFuture<Long> apply(Invalidation what) {
    return remove(what)
        .thenCompose(
            removal ->
                confirmed(removal)
                    .thenCompose(done -> replicate(removal.witnesses()))
                    .thenApply(done -> removal.deleted()));
  }

  /** The first step alone. Named keys fail one by one; a whole cache stops at its first failure. */
  public CompletableFuture<Removal> remove(Invalidation what) {
    return attempt(what)
        .thenApply(
            removal -> {
              if (removal.spared.sum() > 0 && warnings.allow()) {
                log.warn(
                    "An invalidation of cache {} left {} of the keys under its prefix alone, as it cannot have written them",
                    store.definition().name(),
                    removal.spared.sum());
              }
              return removal;
            });
  }

  private CompletableFuture<Removal> attempt(Invalidation what) {
    Removal removal = new Removal();
    if (what instanceof Invalidation.Keys named) {
      return removeNamed(named, removal).thenApply(done -> removal);
    }
    if (((Invalidation.All) what).gently()) {
      // It follows no one change, and a recheck would end its values' grace early.
      return clear(
              () -> ThreadLocalRandom.current().nextLong(GENTLE_FROM_MS, GENTLE_TO_MS), removal)
          .thenApply(done -> removal);
    }
    recheckAllLater();
    return clear(definition().lifetime()::grace, removal).thenApply(done -> removal);
  }

  /** What has been loaded since is served while it is loaded once more. */
  private void recheckLater(String key) {
    Rechecks.Step step =
        () ->
            store
                .recheck(key, recheckGraceMs())
                .thenApply(
                    outcome -> {
                      outcome
                          .filter(removed -> removed != CacheStore.Removed.FOREIGN)
                          .ifPresent(
                              removed ->
                                  tell(
                                      key, removed == CacheStore.Removed.GRACED, recheckGraceMs()));
                      return outcome.isPresent();
                    });
    if (!store.recheckLater(key, step)) {
      recheckAllLater();
    }
  }

  private void recheckAllLater() {
    store.recheckLater(
        "", () -> clear(this::recheckGraceMs, new Removal()).thenApply(done -> true));
  }

  private long recheckGraceMs() {
    return Math.max(definition().lifetime().grace(), Rechecks.LAG.toMillis());
  }

  private CompletableFuture<?> removeNamed(Invalidation.Keys named, Removal removal) {
    Set<String> keys = Collections.synchronizedSet(new LinkedHashSet<>(named.keys()));
    long graceMs =
        named.manner() == Invalidation.Manner.AT_ONCE ? 0 : definition().lifetime().grace();
    KeyRules rules = definition().keys();
    return addSpellings(named, keys, removal)
        // A row's key that the pattern refuses serves only to find the row's other spellings.
        .thenRun(() -> keys.removeIf(key -> rules.pattern() != null && !rules.accepts(key)))
        .thenCompose(
            found ->
                delete(
                    keys,
                    key -> {
                      recheckLater(key);
                      return store.invalidate(key, graceMs);
                    },
                    named.manner() == Invalidation.Manner.NAMED,
                    removal))
        .thenRun(
            () ->
                keys.stream()
                    .filter(key -> !removal.failures.containsKey(key))
                    .forEach(removal.witnesses::add));
  }

  private CompletableFuture<?> clear(LongSupplier graceMs, Removal removal) {
    return knownCaches
        .get()
        .thenApply(this::ownership)
        .thenCompose(
            isOurs ->
                scan(page -> clearPage(page.stream().filter(isOurs).toList(), graceMs, removal)));
  }

  private CompletableFuture<?> clearPage(List<String> keys, LongSupplier graceMs, Removal removal) {
    // A page comes from one node.
    keys.stream().limit(1).forEach(removal.witnesses::add);
    return Strangers.among(keys, store)
        .thenCompose(
            strangers -> {
              removal.spared.add(strangers.size());
              return delete(
                  keys.stream().filter(key -> !strangers.contains(key)).toList(),
                  key -> store.invalidateFound(key, graceMs.getAsLong()),
                  false,
                  removal);
            })
        .thenCompose(done -> confirmed(removal));
  }

  private CompletableFuture<?> scan(Function<List<String>, CompletableFuture<?>> page) {
    return loadsAreListed.getAsBoolean() ? store.scanOnce(page) : store.scan(page);
  }

  /** A tag or a scan names each spelling by itself. */
  private CompletableFuture<?> addSpellings(
      Invalidation.Keys named, Set<String> keys, Removal removal) {
    return named.manner() == Invalidation.Manner.SWEPT
        ? completedFuture(true)
        : Futures.all(
            named.keys().stream()
                .map(
                    key ->
                        store
                            .otherSpellings(key)
                            .handle(
                                (others, error) ->
                                    error == null
                                        ? keys.addAll(others)
                                        : removal.failures.put(key, Futures.unwrap(error)) == null))
                .toList());
  }

  /** Some of the keys under the prefix that are not the cache's, from the start of a scan. */
  public CompletableFuture<Set<String>> sampleStrangers() {
    CompletableFuture<Set<String>> sample = new CompletableFuture<>();
    AtomicInteger pages = new AtomicInteger();
    Futures.whenDone(
        knownCaches
            .get()
            .thenApply(this::ownership)
            .thenCompose(
                isOurs ->
                    store.scanValues(
                        page ->
                            Strangers.among(
                                    page.stream().filter(isOurs).limit(SAMPLE_KEYS).toList(), store)
                                .thenCompose(
                                    found -> {
                                      if (found.isEmpty()
                                          && pages.incrementAndGet() < SAMPLE_PAGES) {
                                        return completedFuture(true);
                                      }
                                      sample.complete(found);
                                      return failedFuture(new CancellationException());
                                    }))),
        (done, error) -> sample.complete(Set.of()));
    return sample;
  }

  CompletableFuture<?> endOverdueValues() {
    return store.endOverdueValues();
  }

  /** The second step alone, for a removal's witnesses. */
  public CompletableFuture<?> replicate(Collection<String> witnesses) {
    return store.definition().get(Settings.WAIT_FOR_REPLICAS) == 0
        ? completedFuture(true)
        : store.awaitReplicas(witnesses);
  }

  private CompletableFuture<Void> delete(
      Collection<String> keys,
      Function<String, CompletableFuture<CacheStore.Removed>> command,
      boolean named,
      Removal removal) {
    return Futures.all(
        keys.stream()
            .map(
                key ->
                    command
                        .apply(key)
                        .handle(
                            (removed, error) -> {
                              account(key, removed, error, named, removal);
                              return key;
                            }))
            .toList());
  }

  private void account(
      String key,
      CacheStore.@Nullable Removed removed,
      @Nullable Throwable error,
      boolean named,
      Removal removal) {
    if (error != null) {
      listener.onInvalidated(key, false);
      removal.failures.put(key, Futures.unwrap(error));
    } else if (removed == CacheStore.Removed.FOREIGN) {
      listener.onInvalidated(key, false);
      removal.spared.increment();
    } else {
      removal.deleted.increment();
      tell(key, named && removed == CacheStore.Removed.GRACED, definition().lifetime().grace());
    }
  }

  private void tell(String key, boolean wantsRebuild, long graceMs) {
    listener.onInvalidated(key, wantsRebuild);
    announce.accept(
        wantsRebuild
            ? AccessEvent.graced(definition().name(), key, graceMs)
            : AccessEvent.invalidated(definition().name(), key));
  }

  private static CompletableFuture<Boolean> confirmed(Removal removal) {
    return removal.failures.isEmpty()
        ? completedFuture(true)
        : failedFuture(removal.failures.values().iterator().next());
  }

  /** Tells this cache's keys from those of other caches under the same prefix. */
  private Predicate<String> ownership(Map<String, KeyRules> caches) {
    String name = store.definition().name();
    KeyRules own = requireNonNull(caches.get(name));
    if (own.prefix().isEmpty() && (own.pattern() == null || definition().host().exist())) {
      throw new IllegalStateException(
          "cache "
              + name
              + " has no keyPrefix and no keyPattern, so its keys cannot be told from others");
    }
    List<KeyRules> rivals = caches.values().stream().filter(other -> other.outranks(own)).toList();
    return key ->
        own.claims(own.prefix() + key)
            && rivals.stream().noneMatch(rival -> rival.claims(own.prefix() + key));
  }
}
