package dev.keepwarm.spring.guard;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.keepwarm.Codec;
import dev.keepwarm.Loader;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.core.load.ValueEncoder;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.feed.TableReport;
import dev.keepwarm.feed.jdbc.Recording;
import dev.keepwarm.internal.reader.HostedCache;
import dev.keepwarm.internal.reader.Loaders;
import dev.keepwarm.spring.calls.Likeness;
import dev.keepwarm.spring.follow.FollowedCaches;
import dev.keepwarm.spring.properties.CacheSetup;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One cache's keys under one prefix, in either format. */
public final class Shelf {
  private static final int MAX_UNCACHEABLE = 10_000;

  public final CacheSetup setup;
  public final CacheDefinition definition;
  public final ValueEncoder<Stored> encoder;
  public final HostedCache<Stored> warm;

  /** Null if it is not rebuilt. */
  public final @Nullable Loader<Stored> loader;

  public final Rebuilder rebuilder;

  /** Why the latest value of each type was not stored. */
  public final Map<Type, String> unstored = new ConcurrentHashMap<>();

  /** In a followed cache, what each method's loads in this instance have read. */
  public final Map<Method, List<TableReport>> reads = new ConcurrentHashMap<>();

  private final Function<Stored, @Nullable Object> contents;
  final Route route;
  final Shelves all;

  /**
   * Keys for which a caller has waited in vain, because the result was not cached. Waiting again
   * would only delay it.
   */
  final Map<String, Boolean> uncacheable =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumSize(MAX_UNCACHEABLE)
          .<String, Boolean>build()
          .asMap();

  /** The keys whose locks this instance's callers hold. */
  final Set<String> held = ConcurrentHashMap.newKeySet();

  /**
   * Only Keepwarm's own connection learns of a value's changes, and of its age in the same trip.
   */
  final boolean mayReadByWriter;

  public Shelf(
      Shelves all,
      CacheSetup setup,
      CacheDefinition definition,
      Codec<Stored> codec,
      Function<Stored, @Nullable Object> contents,
      ValueEncoder<Stored> encoder,
      Route route,
      Rebuilder rebuilder) {
    this.all = all;
    this.setup = setup;
    this.definition = definition;
    this.contents = contents;
    this.encoder = encoder;
    this.route = route;
    this.rebuilder = rebuilder;
    mayReadByWriter =
        !isFollowed()
            && definition.get(Settings.NEAR_CACHE) == 0
            && definition.lifetime().staleWindow() == 0;
    loader = rebuilder.isOn() ? this::rebuild : null;
    warm =
        all.runtime()
            .cache(
                definition,
                new Loaders<>(codec, encoder, loader, null, all.rebuilds, this::areAlike));
    all.add(this);
  }

  private @Nullable Stored rebuild(String key) throws Exception {
    KeyAccess access = new KeyAccess(this, key, setup.springName(), null);
    Stored value = inLoad(() -> rebuilder.rebuild(access));
    access.beforeStoring(LoadChain.current(), value);
    return value.isAbsent() ? null : value;
  }

  /** For a worker, if the rebuilder takes batches. */
  public Map<String, LoadedValue> rebuildAll(List<String> keys) throws Exception {
    List<KeyAccess> accesses =
        keys.stream().map(key -> new KeyAccess(this, key, setup.springName(), null)).toList();
    Map<String, Stored> rebuilt = inLoad(() -> rebuilder.rebuildAll(accesses));
    Map<String, LoadedValue> values = new HashMap<>();
    for (KeyAccess access : accesses) {
      Stored value = rebuilt.get(access.key());
      if (value == null) {
        values.put(access.key(), LoadedValue.VETO);
      } else if (!value.isAbsent()) {
        access.beforeStoring(LoadChain.current(), value);
        values.put(access.key(), encoder.encode(access.key(), value));
      }
    }
    return values;
  }

  private <T> T inLoad(Callable<T> rebuild) throws Exception {
    return inSession(
        () -> {
          Runnable leave = enter(LoadChain.current(), null);
          try {
            return rebuild.call();
          } finally {
            leave.run();
          }
        });
  }

  public <T> T inSession(Callable<T> call) throws Exception {
    return OpenSessions.during(all.beans, call);
  }

  /** Equal objects can be serialized otherwise, as when one of them was in a session. */
  public boolean areAlike(byte[] first, byte[] second) {
    try {
      return Arrays.equals(first, second)
          || Likeness.difference(
                  contents.apply(new Stored(first, null, null)),
                  contents.apply(new Stored(second, null, null)))
              == null;
    } catch (RuntimeException | StackOverflowError unreadable) {
      return false;
    }
  }

  /**
   * Whether the application has stopped, or this thread has written what a followed value may show.
   */
  boolean isOffLimits() {
    return all.isStopped()
        || (isFollowed()
            && (warm.readsAround() || all.following.sessions().haveUnflushedChanges()));
  }

  public boolean isFollowed() {
    return definition.prover() != null;
  }

  /**
   * This load begins on this thread. Returns what is to be run when its value has been serialized.
   */
  Runnable enter(@Nullable LoadChain load, @Nullable Invocation call) {
    if (load == null || !(load.trace() instanceof Recording recording)) {
      return () -> {};
    }
    if (call != null && FollowedCaches.isAsynchronous(call.method)) {
      recording.spoil("its statements run on other threads");
    }
    Runnable leave = all.following.sessions().enter(recording);
    return () -> {
      leave.run();
      if (call != null) {
        reads.compute(
            call.method,
            (method, before) ->
                TableReport.latest(requireNonNullElse(before, List.of()), recording.report()));
      }
    };
  }

  public String prefix() {
    return definition.keys().prefix();
  }

  /**
   * Whether a miss is stored only under its lock, and only after its transaction has committed.
   * Otherwise it is stored whenever the application's own manager would store it.
   */
  boolean isStrict() {
    return !definition.host().setsTtls();
  }

  /**
   * Whether the callers who wait for a {@code sync} method get its failure, and do not each run it.
   */
  boolean sharesFailures() {
    return isStrict() || definition.millis(Settings.FAILURE_BACKOFF) > 0;
  }
}
