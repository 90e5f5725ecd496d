package dev.keepwarm.core.model;

import java.time.Duration;
import java.util.List;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a cache is, whether a builder, a worker's file or Spring described it.
 *
 * @param prover null unless its loaders' own statements are followed
 */
public record CacheDefinition(
    String name,
    KeyRules keys,
    SettingValues settings,
    Lifetime lifetime,
    HostRules host,
    ValueRules values,
    @Nullable Prover prover) {
  /** From {@link #drawTtl}: the value never expires. */
  public static final long FOR_EVER = 0;

  /** From {@link #drawTtl}: the value must not be stored. */
  public static final long NOT_STORED = -1;

  private static final long MIN_REBUILDER_LEASE_MS = 2_000;

  public static CacheDefinition of(String name, KeyRules keys, SettingValues settings) {
    if (!settings.given().containsKey(Settings.TTL)) {
      throw new IllegalStateException("ttl is not set for cache " + name);
    }
    if (settings.get(Settings.NEAR_CACHE) == 0
        && !settings.get(Settings.SERVE_WHILE_REDIS_IS_DOWN).isZero()) {
      throw new IllegalArgumentException(
          "serveWhileRedisIsDown needs a nearCache to serve from, which cache "
              + name
              + " does not have");
    }
    return new CacheDefinition(
        Limits.checkName("the cache's name", name),
        keys,
        settings,
        Lifetime.of(settings),
        HostRules.NONE,
        ValueRules.NONE,
        null);
  }

  public CacheDefinition within(HostRules rules) {
    return new CacheDefinition(name, keys, settings, lifetime, rules, values, prover);
  }

  public CacheDefinition provenBy(@Nullable Prover other) {
    return new CacheDefinition(name, keys, settings, lifetime, host, values, other);
  }

  public CacheDefinition cappedAt(long ttlMs) {
    return new CacheDefinition(
        name, keys, settings, lifetime.cappedAt(ttlMs), host, values, prover);
  }

  /** Adds to what its values say about themselves. */
  public CacheDefinition with(ValueRules more) {
    ValueRules all =
        new ValueRules(
            values.ownTtls() || more.ownTtls(),
            values.ownTags() || more.ownTags(),
            Stream.concat(values.keyTags().stream(), more.keyTags().stream()).toList());
    return new CacheDefinition(
        name, keys, settings, lifetime.withPerValue(all.ownTtls()), host, all, prover);
  }

  /** What its values' TTLs are drawn from. One that an application chose is never lengthened. */
  public Lifetime drawnLifetime() {
    return !lifetime.perValue() && (host.exist() || get(Settings.WATCH))
        ? lifetime.endingByTtl()
        : lifetime;
  }

  /** False for a value whose own TTL is zero. */
  public boolean stores(LoadedValue value) {
    return host.setsTtls() || value.ttlMs() != 0;
  }

  /** The TTL to give Redis for this value, {@link #FOR_EVER} or {@link #NOT_STORED}. */
  public long drawTtl(LoadedValue value, RandomGenerator random) {
    if (host.setsTtls()) {
      return value.ttlMs();
    }
    if (!stores(value)) {
      return NOT_STORED;
    }
    if (value.firm()) {
      return lifetime.drawOwnTtl(ownTtl(value), random) - lifetime.staleWindow();
    }
    return lifetime.perValue()
        ? lifetime.drawOwnTtl(ownTtl(value), random)
        : drawnLifetime().drawTtl(random);
  }

  private long ownTtl(LoadedValue value) {
    return value.ttlMs() == LoadedValue.NO_OWN_TTL ? lifetime.ttl() : value.ttlMs();
  }

  /** The tags of a value, or with null of "no such row". */
  public List<String> tagsOf(String key, @Nullable LoadedValue value) {
    return Stream.concat(
            values.keyTags().stream().flatMap(tag -> tag.spellings(keys.parameters(key))),
            value == null ? Stream.empty() : value.tags().stream())
        .distinct()
        .toList();
  }

  public <T extends Comparable<T>> T get(Setting<T> setting) {
    return settings.get(setting);
  }

  /**
   * A reader that has stalled holds up a key that is missing anyway, but a rebuilder holds up one
   * that is warm. So unless the lease is set, a rebuilder's ends within a hot key's lead where it
   * can, and a reader then rebuilds the value in time.
   */
  public long lockLeaseMs(boolean ofRebuilder) {
    long lease = millis(Settings.LOCK_LEASE);
    return ofRebuilder && !settings.given().containsKey(Settings.LOCK_LEASE)
        ? Math.min(lease, Math.max(MIN_REBUILDER_LEASE_MS, lifetime.ttl() / 12))
        : lease;
  }

  public long millis(Setting<Duration> setting) {
    return settings.millis(setting);
  }

  /** Throws an {@link IllegalArgumentException} if the value or its tags are past a limit. */
  public void check(String key, @Nullable LoadedValue value) {
    int limit = get(Settings.MAX_VALUE_SIZE);
    if (value != null && value.bytes().length > limit) {
      throw new IllegalArgumentException(
          "the value is "
              + value.bytes().length
              + " bytes; maxValueSize of cache "
              + name
              + " is "
              + limit);
    }
    if (values.isTagged()) {
      List<String> tags = tagsOf(key, value);
      try {
        Limits.checkRange("the number of a value's tags", tags.size(), 0, Limits.MAX_TAGS);
        tags.forEach(Limits::checkTag);
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException("cache " + name + ": " + e.getMessage());
      }
    }
  }
}
