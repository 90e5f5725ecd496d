package dev.keepwarm.core.invalidate;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.groupingBy;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.Invalidation;
import dev.keepwarm.core.model.KeyPattern;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.Backend;
import dev.keepwarm.core.store.TagRoll;
import dev.keepwarm.core.store.TaggedKey;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Invalidates a tag's keys in every cache of a namespace, each through its cache's {@link
 * Invalidator}.
 */
public final class TagInvalidator {
  /** How often a process with tagged caches should call {@link #attend}. */
  public static final Duration ATTENDANCE = Duration.ofSeconds(1);

  private static final Logger log = LoggerFactory.getLogger(TagInvalidator.class);

  private final Backend backend;
  private final Supplier<Collection<Invalidator>> own;
  private final Consumer<AccessEvent> announce;
  private final Function<String, Invalidator.Listener> listenerOfPrefix;
  private final AtomicBoolean attending = new AtomicBoolean();
  private final Throttle warnings = new Throttle();

  /**
   * {@code own} gives the invalidators of the caches that this process has. The listeners are for
   * the others.
   */
  public TagInvalidator(
      Backend backend,
      Supplier<Collection<Invalidator>> own,
      Consumer<AccessEvent> announce,
      Function<String, Invalidator.Listener> listenerOfPrefix) {
    this.backend = backend;
    this.own = own;
    this.announce = announce;
    this.listenerOfPrefix = listenerOfPrefix;
  }

  /**
   * Completes with the number of keys, or fails with a {@code RedisException}. A repeat goes on
   * where it failed.
   */
  public CompletableFuture<Long> apply(String tag) {
    return apply(tag, null);
  }

  /** The same, in only some caches unless that is null. */
  public CompletableFuture<Long> apply(String tag, @Nullable Set<String> only) {
    LongAdder count = new LongAdder();
    return backend
        .invalidateTag(
            tag,
            only,
            page ->
                Futures.all(
                    page.stream()
                        .collect(
                            groupingBy(
                                listed ->
                                    new TaggedKey(
                                        listed.cache(), listed.prefix(), listed.graceMs(), ""),
                                Collectors.mapping(TaggedKey::key, Collectors.toList())))
                        .entrySet()
                        .stream()
                        .map(
                            cache ->
                                invalidatorOf(cache.getKey())
                                    .apply(
                                        new Invalidation.Keys(
                                            cache.getValue(), Invalidation.Manner.SWEPT))
                                    .thenAccept(count::add))
                        .toList()))
        .thenCompose(done -> backend.mendTags(true, new Mending(true, count)))
        .thenApply(done -> count.sum());
  }

  /**
   * Ends the tagged values whose TTL another client has slid. Where Redis evicts, it also makes
   * this process's tagged caches known to whoever invalidates a tag, and clears any that was
   * overlooked.
   */
  public void attend() {
    if (!ownTagged().isEmpty() && backend.isUp() && attending.compareAndSet(false, true)) {
      Futures.detach(
          completedFuture(true)
              .thenCompose(unused -> backend.mendTags(false, new Mending(false, new LongAdder())))
              .thenCompose(
                  mended ->
                      Futures.all(
                          own.get().stream()
                              .filter(each -> each.definition().values().isTagged())
                              .map(Invalidator::endOverdueValues)
                              .toList()))
              .whenComplete((done, error) -> attending.set(false)));
    }
  }

  private List<TagRoll.TaggedCache> ownTagged() {
    return own.get().stream()
        .map(Invalidator::definition)
        .filter(cache -> cache.values().isTagged())
        .map(
            cache ->
                TagRoll.TaggedCache.of(
                    cache.name(),
                    cache.keys(),
                    cache.lifetime().longest(),
                    cache.host().authorship() != null))
        .toList();
  }

  private Optional<Invalidator> ownOf(String name, String prefix) {
    return own.get().stream()
        .filter(
            each ->
                each.definition().name().equals(name)
                    && each.definition().keys().prefix().equals(prefix))
        .findAny();
  }

  private Invalidator invalidatorOf(TaggedKey listed) {
    return ownOf(listed.cache(), listed.prefix())
        .orElseGet(
            () -> ofAnother(listed.cache(), KeyRules.under(listed.prefix()), listed.graceMs()));
  }

  /** The invalidator of a cache that only other processes have. */
  private Invalidator ofAnother(String name, KeyRules keys, long graceMs) {
    // An invalidation needs no TTL, but every definition has one.
    SettingValues settings =
        SettingValues.DEFAULTS
            .with(Settings.TTL, Limits.MAX_TTL)
            .with(Settings.INVALIDATION_GRACE, ofMillis(graceMs));
    return new Invalidator(
        backend.cache(CacheDefinition.of(name, keys, settings)),
        () ->
            backend
                .publishedCaches()
                .thenApply(
                    published -> {
                      Map<String, KeyRules> known = new HashMap<>();
                      published.forEach((other, cache) -> known.put(other, cache.keys()));
                      known.put(name, keys);
                      return known;
                    }),
        announce,
        listenerOfPrefix.apply(keys.prefix()));
  }

  private final class Mending implements TagRoll.Caches {
    private final boolean workersToo;
    private final LongAdder count;

    Mending(boolean workersToo, LongAdder count) {
      this.workersToo = workersToo;
      this.count = count;
    }

    @Override
    public CompletableFuture<List<TagRoll.TaggedCache>> known() {
      return !workersToo
          ? completedFuture(ownTagged())
          : backend
              .publishedCaches()
              .thenApply(
                  published ->
                      Stream.concat(
                              ownTagged().stream(),
                              published.entrySet().stream()
                                  .filter(
                                      cache ->
                                          cache.getValue().tagged() && !cache.getValue().observed())
                                  .map(
                                      cache ->
                                          TagRoll.TaggedCache.of(
                                              cache.getKey(),
                                              cache.getValue().keys(),
                                              cache.getValue().lifetime().longest(),
                                              false)))
                          .distinct()
                          .toList());
    }

    @Override
    public CompletableFuture<Boolean> clear(TagRoll.TaggedCache cache) {
      Optional<Invalidator> known = ownOf(cache.name(), cache.prefix());
      if (known.isEmpty() && cache.ownerOnly()) {
        return completedFuture(false);
      }
      if (warnings.allow(cache.name())) {
        log.warn(
            "Cache {} is cleared, as Redis may have evicted the index of a tag that was invalidated. Give Redis more room; if it evicts nothing, let this user run INFO",
            cache.name());
      }
      return known
          .orElseGet(
              () ->
                  ofAnother(
                      cache.name(),
                      new KeyRules(
                          cache.prefix(),
                          cache.pattern() == null ? null : new KeyPattern(cache.pattern()),
                          null),
                      0))
          .apply(Invalidation.ALL)
          .thenApply(
              keys -> {
                count.add(keys);
                return true;
              });
    }
  }
}
