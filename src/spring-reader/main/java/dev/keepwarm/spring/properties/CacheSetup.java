package dev.keepwarm.spring.properties;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.CacheDefinition;
import dev.keepwarm.core.model.KeyRules;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.spring.properties.KeepwarmProperties.CacheSettings;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;

/**
 * One cache's properties, with {@code keepwarm.defaults} filled in.
 *
 * @param qualifier tells it from another manager's cache of the same name
 */
public record CacheSetup(String springName, String qualifier, KeepwarmProperties properties) {
  private static final String DEFAULT_ORIGIN = "application";
  public static final Duration DEFAULT_TTL = ofMinutes(10);

  private static final Duration DEFAULT_LOCK_WAIT = ofSeconds(8);

  /**
   * A caller that can neither have another's result nor take over runs the method itself after so
   * long.
   */
  private static final Duration LONGEST_WAIT = ofSeconds(30);

  /** Every cache that the application names in its code or its properties. */
  public static Set<String> names(KeepwarmProperties properties, Set<String> inCode) {
    Set<String> names = new TreeSet<>(inCode);
    Set<String> bound = names.stream().map(CacheSetup::asBound).collect(toSet());
    properties.caches().keySet().stream().filter(name -> !bound.contains(name)).forEach(names::add);
    return names;
  }

  /** What Boot's binder leaves of a name that is not in brackets. */
  private static String asBound(String name) {
    return name.replaceAll("[^A-Za-z0-9._-]", "");
  }

  public <T> @Nullable T own(Function<CacheSettings, @Nullable T> setting) {
    CacheSettings own =
        properties
            .caches()
            .get(properties.caches().containsKey(springName) ? springName : asBound(springName));
    return own == null ? null : setting.apply(own);
  }

  public <T> @Nullable T get(Function<CacheSettings, @Nullable T> setting) {
    T value = own(setting);
    return value == null ? setting.apply(properties.defaults()) : value;
  }

  /** Runs a step of the set-up, and names the cache in its refusal. */
  public <T> T checked(Supplier<T> step) {
    try {
      return step.get();
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "keepwarm.caches." + springName + ": " + e.getMessage(), e);
    }
  }

  /** The name in events and metrics, where Spring's may have characters that topics forbid. */
  public String name() {
    String name = qualifier + springName;
    if (name.matches("[A-Za-z0-9][A-Za-z0-9._-]{0,79}")) {
      return name;
    }
    String plain = name.replaceAll("^[^A-Za-z0-9]*", "").replaceAll("[^A-Za-z0-9._-]", "-");
    return (plain.isEmpty() ? "cache" : plain.substring(0, Math.min(70, plain.length())))
        + "-"
        + Integer.toHexString(name.hashCode());
  }

  public String originName() {
    return requireNonNullElse(get(CacheSettings::origin), DEFAULT_ORIGIN);
  }

  /** Null for the default origin, if it has no properties. */
  public KeepwarmProperties.@Nullable OriginSettings origin() {
    KeepwarmProperties.OriginSettings origin = properties.origins().get(originName());
    if (origin == null && !originName().equals(DEFAULT_ORIGIN)) {
      throw new IllegalArgumentException(
          "keepwarm.origins has no entry named " + Text.quote(originName()));
    }
    return origin;
  }

  /** The same settings, for a second shelf. */
  public CacheSetup forOtherPrefixes() {
    return new CacheSetup(springName, qualifier + "scoped.", properties);
  }

  public boolean wantsRebuilds() {
    return requireNonNullElse(get(CacheSettings::rebuild), false);
  }

  /** {@code isRead} says whether a method reads it. The defaults leave any other cache alone. */
  public boolean follows(boolean isRead) {
    return (isRead ? get(CacheSettings::follow) : own(CacheSettings::follow))
        == KeepwarmProperties.Follow.AUTO;
  }

  public boolean isObserved() {
    return requireNonNullElse(get(CacheSettings::observe), false);
  }

  /** {@code usual} has the format's own defaults, with a TTL. */
  public CacheDefinition definition(String prefix, SettingValues usual) {
    Duration lockWait = requireNonNullElse(get(CacheSettings::lockWait), DEFAULT_LOCK_WAIT);
    DataSize maxValueSize = get(CacheSettings::maxValueSize);
    DataSize nearCache = get(CacheSettings::nearCache);
    KeepwarmProperties.OriginSettings origin = origin();
    return CacheDefinition.of(
        name(),
        KeyRules.under(prefix),
        usual
            .with(Settings.LOCK_WAIT, lockWait)
            .with(
                Settings.READ_TIMEOUT,
                Collections.max(List.of(LONGEST_WAIT, lockWait.multipliedBy(2))))
            .withIfGiven(Settings.JITTER, get(CacheSettings::jitter))
            .withIfGiven(Settings.STALE_WHILE_REVALIDATE, get(CacheSettings::staleWhileRevalidate))
            .withIfGiven(Settings.STALE_IF_ERROR, get(CacheSettings::staleIfError))
            .withIfGiven(Settings.ABSENT_TTL, get(CacheSettings::absentTtl))
            .withIfGiven(Settings.LOAD_TIMEOUT, origin == null ? null : origin.timeout())
            // With no back-off every caller gets the method's own exception, as Spring documents.
            // With staleIfError, a back-off lets the stale value be served at once.
            .withIfGiven(
                Settings.FAILURE_BACKOFF,
                get(CacheSettings::staleIfError) == null ? Duration.ZERO : null)
            .withIfGiven(Settings.FAILURE_BACKOFF, get(CacheSettings::failureBackoff))
            .withIfGiven(Settings.MAX_CONCURRENT_LOADS, get(CacheSettings::maxConcurrentLoads))
            .withIfGiven(Settings.SECOND_INVALIDATION, get(CacheSettings::secondInvalidation))
            .withIfGiven(Settings.INVALIDATION_GRACE, get(CacheSettings::invalidationGrace))
            .withIfGiven(
                Settings.NEAR_CACHE,
                nearCache == null || nearCache.toBytes() == 0 ? null : nearCache.toBytes())
            .withIfGiven(
                Settings.SERVE_WHILE_REDIS_IS_DOWN, get(CacheSettings::serveWhileRedisIsDown))
            .withIfGiven(Settings.MIN_READS_PER_TTL, get(CacheSettings::minReadsPerTtl))
            .withIfGiven(
                Settings.MAX_VALUE_SIZE,
                maxValueSize == null
                    ? null
                    : (int) Math.min(Integer.MAX_VALUE, maxValueSize.toBytes())));
  }
}
