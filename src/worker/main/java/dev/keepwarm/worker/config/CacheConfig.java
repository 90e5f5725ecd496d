package dev.keepwarm.worker.config;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.KeyPattern;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.model.PublishedCache;
import dev.keepwarm.core.model.Setting;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.model.TagTemplate;
import dev.keepwarm.core.model.ValueRules;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One cache, as a worker needs to know it.
 *
 * @param place the file and line that define it, as the start of a message
 * @param stamp changes with any setting of its own, its owner, its origin or its Redis
 */
public record CacheConfig(
    CacheDefinition definition,
    String place,
    OriginConfig origin,
    Mode mode,
    Fetch fetch,
    List<Follow> follow,
    @Nullable Versions versions,
    Compression compression,
    Set<String> alwaysWarm,
    Team team,
    RedisConfig redis,
    String stamp) {
  public static final int SWEEPS_PER_TTL = 4;
  private static final long FOLLOWED_WITHIN_MS = 5_000;

  public CacheConfig with(ValueRules more) {
    return new CacheConfig(
        definition.with(more),
        place,
        origin,
        mode,
        fetch,
        follow,
        versions,
        compression,
        alwaysWarm,
        team,
        redis,
        stamp);
  }

  /** Refuses keys under which an event could make a worker overwrite something else. */
  public static KeyRules requireSafe(KeyRules keys) {
    if (keys.prefix().isEmpty() && keys.pattern() == null) {
      throw new IllegalArgumentException(
          "an empty prefix needs a keyPattern, or any event could overwrite any Redis key");
    }
    if (keys.prefix().startsWith("lock:")) {
      throw new IllegalArgumentException(
          "the prefix must not start with lock:, which names the locks");
    }
    return keys;
  }

  public String name() {
    return definition.name();
  }

  public KeyRules keys() {
    return definition.keys();
  }

  public Lifetime lifetime() {
    return definition.lifetime();
  }

  public <T extends Comparable<T>> T get(Setting<T> setting) {
    return definition.get(setting);
  }

  /** Changes with whatever decides which Redis keys an invalidation reaches. */
  public String placement() {
    return Text.stamp(
        redis.isMain() ? "" : redis.location(),
        keys(),
        followedTables().isEmpty() ? follow : List.of(follow, fetch.queries()),
        mode,
        isTagged(),
        team.file());
  }

  public List<Follow> followedTopics() {
    return follow.stream().filter(each -> each.origin() == null).toList();
  }

  public List<Follow> followedTables() {
    return follow.stream().filter(each -> each.origin() != null).toList();
  }

  /** The databases whose feeds invalidate it. */
  public List<String> followedOrigins() {
    return isObserved()
        ? List.of()
        : follow.stream().map(Follow::origin).filter(Objects::nonNull).distinct().toList();
  }

  /** Its {@link #proofStamp} in the feed of one of those. */
  public String feedVersion(String followedOrigin) {
    return Text.stamp(proofStamp(), followedOrigin);
  }

  /**
   * A value is loaded again once it is read {@code renewFor} after its load, and lapses once it is
   * unread for as long.
   */
  public long longestRenewalMs() {
    return 2 * renewForMs();
  }

  public long renewForMs() {
    return isObserved() ? 0 : definition.millis(WorkerSettings.RENEW_FOR);
  }

  public boolean isRenewed() {
    return renewForMs() > 0;
  }

  /** Whether its proof is a feed. A {@code versionQuery} goes before that, and an ETag after. */
  public boolean isRenewedByFeed() {
    return isRenewed() && versions == null && followedOrigins().size() == 1;
  }

  public boolean isRenewedByItsRequest() {
    return isRenewed() && versions == null && !isRenewedByFeed();
  }

  /** Changes with whatever a proof of its values rests on, and is the same on every worker. */
  public String proofStamp() {
    return Text.stamp(
        name(),
        placement(),
        origin.name(),
        fetch.queries() + (versions == null ? "" : ";" + versions.query().queries()),
        renewForMs());
  }

  public boolean isTagged() {
    return definition.values().isTagged();
  }

  /** Whether the invalidator that stays this far behind acts on this cache. Zero is the first. */
  public boolean isInvalidatedAfter(long delayMs) {
    return !isObserved()
        && (delayMs == 0 || definition.millis(Settings.SECOND_INVALIDATION) == delayMs);
  }

  /** Throws an {@link IllegalArgumentException} if workers may not invalidate its keys. */
  public CacheConfig requireWritable() {
    if (isObserved()) {
      throw new IllegalArgumentException(
          "cache " + name() + " is in observe mode, in which workers write nothing");
    }
    return this;
  }

  /** Throws an {@link IllegalArgumentException} for a key that the origin cannot be asked for. */
  public String checkLoadable(String key) {
    fetch.check(keys(), keys().check(key));
    return key;
  }

  /** If so, its values cannot differ from the service's, and need no checks. */
  public boolean isRebuiltByItsService() {
    return fetch.isService();
  }

  /** Whether a check needs to tell the fleet's values from the service's. */
  public boolean marksItsValues() {
    return !isRebuiltByItsService()
        && (isRenewed()
            || get(WorkerSettings.FORM_CHECK)
            || isWatched()
            || fetch.mayReadTheCache());
  }

  public enum Mode {
    WARM,
    /** Plans, but loads and writes nothing. */
    OBSERVE
  }

  /**
   * What readers are told. With {@code limitsReaders}, their loads count towards the origin's
   * limits.
   */
  public PublishedCache published(long loadMs, boolean hashTags, boolean limitsReaders) {
    Lifetime lifetime = lifetime();
    KeyPattern pattern = keys().pattern();
    OriginLimits limits = origin.limits();
    return new PublishedCache(
        1,
        keys().prefix(),
        pattern == null ? null : pattern.toString(),
        lifetime.ttl(),
        lifetime.staleWhileRevalidate(),
        lifetime.staleIfError(),
        loadMs,
        new OriginLimits(
            limits.origin(), limits.maxConcurrency(), limits.maxLoadsPerSecond(), limitsReaders),
        lifetime.jitter(),
        lifetime.absentTtl(),
        hashTags,
        lifetime.grace(),
        lifetime.perValue(),
        definition.values().isTagged(),
        !follow.isEmpty(),
        isObserved());
  }

  /** How soon after a change its invalidation should come; zero if none need come. */
  public long invalidatedWithinMs() {
    return follow.isEmpty()
            || definition.settings().given().containsKey(WorkerSettings.INVALIDATED_WITHIN)
        ? definition.millis(WorkerSettings.INVALIDATED_WITHIN)
        : FOLLOWED_WITHIN_MS;
  }

  /** The time between sweeps, if it is watched. */
  public long sweepMs() {
    return lifetime().ttl() / SWEEPS_PER_TTL;
  }

  public boolean isWatched() {
    return get(Settings.WATCH);
  }

  public boolean isObserved() {
    return mode == Mode.OBSERVE;
  }

  /** A {@code versionQuery}, and the database that answers it. */
  public record Versions(OriginConfig origin, Fetch query) {}

  public enum Compression {
    NONE,
    GZIP
  }

  /**
   * A source of changes, and the column of each key part; none means the primary key's one column.
   * With a tag, the columns are its parts, and a change invalidates it instead of a key.
   *
   * @param source a table of {@code origin}, or without that a change-data-capture topic
   */
  public record Follow(
      String source, @Nullable String origin, List<String> columns, @Nullable TagTemplate tag) {
    /** The source that stands for every table which the cache's queries read. */
    static final String AUTO = "*";

    /** The columns of a table whose every change clears the cache. */
    static final List<String> WHOLE = List.of("*");

    public boolean isWhole() {
      return columns.equals(WHOLE);
    }

    public boolean isAuto() {
      return source.equals(AUTO);
    }
  }
}
