package dev.keepwarm.internal.invalidate;

import static java.time.Duration.ofMillis;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.groupingBy;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.events.AccessEvent;
import dev.keepwarm.internal.model.CacheDefinition;
import dev.keepwarm.internal.model.Invalidation;
import dev.keepwarm.internal.model.KeyRules;
import dev.keepwarm.internal.model.Limits;
import dev.keepwarm.internal.model.SettingValues;
import dev.keepwarm.internal.model.Settings;
import dev.keepwarm.internal.store.Backend;
import dev.keepwarm.internal.store.TaggedKey;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Invalidates a tag's keys in every cache of a namespace, each through its cache's {@link
 * Invalidator}.
 */
public final class TagInvalidator {
  private final Backend backend;
  private final Function<String, @Nullable Invalidator> own;
  private final Consumer<AccessEvent> announce;

  /** {@code own} gives the invalidator of a cache that this process has. */
  public TagInvalidator(
      Backend backend,
      Function<String, @Nullable Invalidator> own,
      Consumer<AccessEvent> announce) {
    this.backend = backend;
    this.own = own;
    this.announce = announce;
  }

  /**
   * Completes with the number of keys, or fails with a {@code RedisException}. A repeat goes on
   * where it failed.
   */
  public CompletableFuture<Long> apply(String tag) {
    LongAdder count = new LongAdder();
    return backend
        .invalidateTag(
            tag,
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
        .thenApply(done -> count.sum());
  }

  private Invalidator invalidatorOf(TaggedKey listed) {
    Invalidator known = own.apply(listed.cache());
    if (known != null && known.definition().keys().prefix().equals(listed.prefix())) {
      return known;
    }
    // An invalidation needs no TTL, but every definition has one.
    SettingValues settings =
        SettingValues.DEFAULTS
            .with(Settings.TTL, Limits.MAX_TTL)
            .with(Settings.INVALIDATION_GRACE, ofMillis(listed.graceMs()));
    return new Invalidator(
        backend.cache(
            CacheDefinition.of(listed.cache(), KeyRules.under(listed.prefix()), settings)),
        () -> completedFuture(Map.of()),
        announce,
        Invalidator.Listener.NONE);
  }
}
