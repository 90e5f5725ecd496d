package dev.keepwarm.spring.guard;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.internal.reader.HostedRead;
import dev.keepwarm.spring.calls.EachMethod;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.transaction.TransactionAwareCacheDecorator;

/**
 * One call of a method with {@code CacheableEach}. The application's cache makes each key and
 * value, as it does for one id. The reads share a round trip, and the misses one call under their
 * locks.
 */
final class EachCall {
  private static final Logger log = LoggerFactory.getLogger(EachCall.class);
  private static final Throttle WARNINGS = new Throttle();

  /** Calls the method with these ids. */
  interface Target {
    @Nullable Object call(Object ids);
  }

  /**
   * One id. As a caller, it learns the id's key, and then passes its bytes to and from the cache.
   */
  private final class Element extends Caller {
    final Object id;
    final Object key;

    /** Null if it is read and written by itself, as by hand. */
    @Nullable KeyAccess access;

    @Nullable Stored bytes;
    @Nullable Object value;
    boolean isKnown;
    boolean mayStore = true;

    Element(Object id) {
      super(cache.getName(), call);
      this.id = id;
      key = method.keyFor(id);
    }

    @Override
    public boolean isLoading() {
      return true;
    }

    @Override
    public void bypass() {
      mayStore = false;
    }

    @Override
    public @Nullable Stored read(KeyAccess given) {
      if (given.shelf().route.isOpaque() || given.idle() != null) {
        return super.read(given);
      }
      access = given;
      return bytes;
    }

    @Override
    public void write(KeyAccess given, @Nullable Stored stored) {
      bytes = stored;
    }

    void ask() {
      Cache.ValueWrapper found = this.<Cache.@Nullable ValueWrapper>during(() -> cache.get(key));
      value = found == null ? null : found.get();
      isKnown =
          found != null && (value == null || method.elementType().toClass().isInstance(value));
    }

    /** Takes what Redis holds. If that cannot be read, the id is still missing. */
    void take(Stored stored) {
      bytes = stored;
      try {
        ask();
      } catch (RuntimeException unreadable) {
        isKnown = false;
      }
      if (!isKnown && !stored.isAbsent()) {
        requireNonNull(access).discardUnreadable();
      }
    }

    /** Null if it is not to be stored. */
    @Nullable Stored serialized() {
      bytes = null;
      if (value != null) {
        during(
            () -> {
              CallCache.unwrap(cache).put(key, value);
              return true;
            });
      }
      return bytes;
    }
  }

  private final EachMethod method;
  private final Invocation call;
  private final Cache cache;
  private final boolean isGuarded;
  private final Target target;

  /** What the method has given beside one element for each id. */
  private final List<Map.Entry<@Nullable Object, Object>> strays = new ArrayList<>();

  private final List<Runnable> afterwards = new ArrayList<>();
  private @Nullable RuntimeException failure;

  EachCall(EachMethod method, Invocation call, Cache cache, boolean isGuarded, Target target) {
    this.method = method;
    this.call = call;
    this.cache = cache;
    this.isGuarded = isGuarded;
    this.target = target;
  }

  Object resolve(List<Object> ids) {
    List<Element> all = ids.stream().distinct().map(Element::new).toList();
    if (call.rehearsal != null) {
      rehearse(all, call.rehearsal);
    } else if (call.isPartOfATrial()) {
      load(all);
    } else {
      for (int from = 0; from < all.size(); from += Limits.MAX_KEYS_PER_CALL) {
        find(all.subList(from, Math.min(all.size(), from + Limits.MAX_KEYS_PER_CALL)));
      }
    }
    List<Map.Entry<@Nullable Object, Object>> elements = new ArrayList<>();
    for (Element each : all) {
      if (each.value != null) {
        elements.add(new AbstractMap.SimpleEntry<>(each.id, each.value));
      }
    }
    elements.addAll(strays);
    return method.resultOf(elements);
  }

  private void rehearse(List<Element> all, Rehearsal rehearsal) {
    Map<Element, Cache> parts = new LinkedHashMap<>();
    for (Element each : all) {
      Cache part = call.bind(cache, isGuarded, method.operation());
      var unused = part.get(each.key);
      parts.put(each, part);
    }
    rehearsal.requireItsKey();
    load(all);
    parts.forEach(
        (each, part) -> {
          if (each.value != null && each.mayStore) {
            part.put(each.key, each.value);
          }
        });
  }

  private void find(List<Element> all) {
    if (!isGuarded) {
      LoadChain.noteUse(LoadChain.currentTraces(), null);
    }
    Map<String, Element> byKey = new LinkedHashMap<>();
    Shelf shelf = null;
    for (Element each : all) {
      try {
        each.ask();
      } catch (RuntimeException e) {
        call.errors.handleCacheGetError(e, cache, each.key);
      }
      KeyAccess access = each.access;
      if (access != null) {
        shelf = requireNonNullElse(shelf, access.shelf());
        each.mayStore =
            !access.isLoadingIt()
                && access.shelf().equals(shelf)
                && byKey.putIfAbsent(access.key(), each) == null;
      }
    }
    if (shelf != null && !shelf.isOffLimits()) {
      findOn(shelf, byKey, all);
    }
    List<Element> rest = unknownOf(all);
    load(rest);
    for (Element each : rest) {
      if (each.access == null && each.mayStore && each.value != null) {
        try {
          cache.put(each.key, each.value);
        } catch (RuntimeException e) {
          call.errors.handleCachePutError(e, cache, each.key, each.value);
        }
      }
    }
  }

  private static List<Element> unknownOf(List<Element> all) {
    return all.stream().filter(each -> !each.isKnown).toList();
  }

  private void findOn(Shelf shelf, Map<String, Element> byKey, List<Element> all) {
    List<Element> asked = List.copyOf(byKey.values());
    List<HostedRead<Stored>> looks = shelf.warm.lookUpAll(List.copyOf(byKey.keySet()));
    Map<Element, HostedRead<Stored>> misses = new LinkedHashMap<>();
    for (int i = 0; i < asked.size(); i++) {
      Element each = asked.get(i);
      KeyAccess access = requireNonNull(each.access);
      Stored hit = access.counted(looks.get(i)).value();
      if (hit != null) {
        each.take(hit);
      } else if (!shelf.uncacheable.containsKey(access.key())) {
        misses.put(each, looks.get(i));
      }
    }
    if (misses.isEmpty() || !canStoreOn(shelf)) {
      return;
    }
    misses.keySet().forEach(each -> Commit.free(requireNonNull(each.access)));
    // Those that need no lock go with the first call, so that there is only one.
    List<Element> unlocked =
        unknownOf(all).stream()
            .filter(each -> !misses.containsKey(each) && each.access != null)
            .toList();
    try {
      HostedRead.resolveAll(
          List.copyOf(misses.values()),
          chain -> loadUnder(chain, shelf, byKey, unknownOf(unlocked)),
          Connections.areHeld()
              ? LockingCaller.CONNECTED_PATIENCE
              : shelf.definition.get(Settings.READ_TIMEOUT));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    afterwards.forEach(Runnable::run);
    afterwards.clear();
    if (failure != null) {
      throw failure;
    }
    misses.forEach(
        (each, miss) -> {
          if (!each.isKnown && miss.isAnswered()) {
            each.take(requireNonNullElse(miss.answer(), Stored.ABSENT));
          }
        });
  }

  /** What would have to wait for a commit is not stored, as so many locks cannot be kept for it. */
  private boolean canStoreOn(Shelf shelf) {
    return shelf.isFollowed()
        ? shelf.all.following.sessions().canBeRecorded()
        : !Commit.isPending()
            || !(shelf.isStrict() || cache instanceof TransactionAwareCacheDecorator);
  }

  private Map<String, LoadedValue> loadUnder(
      LoadChain chain, Shelf shelf, Map<String, Element> byKey, List<Element> others) {
    Map<String, LoadedValue> values = new HashMap<>();
    chain.keys().forEach(key -> values.put(key, LoadedValue.VETO));
    List<Element> locked =
        byKey.entrySet().stream()
            .filter(each -> values.containsKey(each.getKey()))
            .map(Map.Entry::getValue)
            .toList();
    Long beganAt = Transaction.beganAt();
    if (failure != null || (beganAt != null && chain.hold().wasEvictedSince(beganAt))) {
      return values;
    }
    Runnable leave = shelf.enter(chain, call);
    try {
      LoadChain.during(
          chain,
          () -> {
            load(unknownOf(Stream.concat(locked.stream(), others.stream()).toList()));
            others.stream()
                .filter(each -> each.value != null)
                .forEach(each -> shelf.uncacheable.remove(requireNonNull(each.access).key()));
            locked.stream().filter(each -> each.mayStore).forEach(each -> offer(each, values));
          });
    } catch (RuntimeException e) {
      failure = e;
    } finally {
      leave.run();
    }
    return values;
  }

  private void offer(Element each, Map<String, LoadedValue> values) {
    KeyAccess access = requireNonNull(each.access);
    Shelf shelf = access.shelf();
    try {
      Stored stored = each.serialized();
      if (stored == null) {
        shelf.uncacheable.put(access.key(), true);
        return;
      }
      values.put(access.key(), shelf.encoder.encode(access.key(), stored));
      afterwards.add(
          shelf
              .rebuilder
              .record(access, call.with(method.argumentOf(List.of(each.id))))
              .apply(stored));
      access.countPut();
      if (!shelf.isFollowed()) {
        Transaction.evictOnRollback(access);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (RuntimeException e) {
      call.errors.handleCachePutError(e, cache, each.key, each.value);
    }
  }

  /**
   * Unless each element is plainly one id's, they are all given as they are, and none is stored.
   */
  private void load(List<Element> missing) {
    if (missing.isEmpty()) {
      return;
    }
    List<Map.Entry<@Nullable Object, Object>> elements =
        method.elementsOf(
            target.call(method.argumentOf(missing.stream().map(each -> each.id).toList())));
    Map<Object, Element> byId = new HashMap<>();
    missing.forEach(each -> byId.put(comparable(each.id), each));
    Set<@Nullable Element> claimed =
        elements.stream().map(each -> byId.get(comparable(each.getKey()))).collect(toSet());
    boolean isPlain = !claimed.contains(null) && claimed.size() == elements.size();
    for (Element each : missing) {
      each.isKnown = true;
      each.value = null;
      each.mayStore &= isPlain;
    }
    if (isPlain) {
      elements.forEach(
          each -> requireNonNull(byId.get(comparable(each.getKey()))).value = each.getValue());
      return;
    }
    strays.addAll(elements);
    if (WARNINGS.allow(call.method.toString())) {
      log.warn(
          "{} gave an element whose id it was not asked for, or two with one id, so that result is not cached. Check its keyOf, or the keys of its map",
          call.method.getName());
    }
  }

  /** An id may be an int in the element and a long in the list. */
  private static Object comparable(@Nullable Object id) {
    return id instanceof Integer number
        ? Long.valueOf(number.longValue())
        : requireNonNullElse(id, Optional.empty());
  }
}
