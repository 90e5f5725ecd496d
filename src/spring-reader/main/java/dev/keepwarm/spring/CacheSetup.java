package dev.keepwarm.spring;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.model.CacheDefinition;
import dev.keepwarm.internal.model.KeyRules;
import dev.keepwarm.internal.model.Limits;
import dev.keepwarm.internal.model.SettingValues;
import dev.keepwarm.internal.model.Settings;
import dev.keepwarm.spring.KeepwarmProperties.CacheSettings;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;

/**
 * One cache's properties, with {@code keepwarm.defaults} filled in.
 *
 * @param qualifier tells it from another manager's cache of the same name
 */
record CacheSetup(String springName, String qualifier, KeepwarmProperties properties) {
  private static final String DEFAULT_ORIGIN = "application";
  private static final Duration DEFAULT_TTL = ofMinutes(10);

  /** A caller that has waited so long for another's result runs the method itself. */
  private static final Duration LONGEST_WAIT = ofSeconds(30);

  /** Every cache that the application names in its code or its properties. */
  static Set<String> names(KeepwarmProperties properties, Rebuilders rebuilders) {
    Set<String> names = new TreeSet<>(rebuilders.methods().keySet());
    names.addAll(rebuilders.loaderBeans().keySet());
    Set<String> bound = names.stream().map(CacheSetup::asBound).collect(toSet());
    properties.caches().keySet().stream().filter(name -> !bound.contains(name)).forEach(names::add);
    return names;
  }

  /** What Boot's binder leaves of a name that is not in brackets. */
  private static String asBound(String name) {
    return name.replaceAll("[^A-Za-z0-9._-]", "");
  }

  <T> @Nullable T own(Function<CacheSettings, @Nullable T> setting) {
    CacheSettings own =
        properties
            .caches()
            .get(properties.caches().containsKey(springName) ? springName : asBound(springName));
    return own == null ? null : setting.apply(own);
  }

  <T> @Nullable T get(Function<CacheSettings, @Nullable T> setting) {
    T value = own(setting);
    return value == null ? setting.apply(properties.defaults()) : value;
  }

  /** Runs a step of the set-up, and names the cache in its refusal. */
  <T> T checked(Supplier<T> step) {
    try {
      return step.get();
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "keepwarm.caches." + springName + ": " + e.getMessage(), e);
    }
  }

  /** The name in events and metrics, where Spring's may have characters that topics forbid. */
  String name() {
    String name = qualifier + springName;
    if (name.matches("[A-Za-z0-9][A-Za-z0-9._-]{0,79}")) {
      return name;
    }
    String plain = name.replaceAll("^[^A-Za-z0-9]*", "").replaceAll("[^A-Za-z0-9._-]", "-");
    return (plain.isEmpty() ? "cache" : plain.substring(0, Math.min(70, plain.length())))
        + "-"
        + Integer.toHexString(name.hashCode());
  }

  String originName() {
    return requireNonNullElse(get(CacheSettings::origin), DEFAULT_ORIGIN);
  }

  /** Null for the default origin, if it has no properties. */
  KeepwarmProperties.@Nullable OriginSettings origin() {
    KeepwarmProperties.OriginSettings origin = properties.origins().get(originName());
    if (origin == null && !originName().equals(DEFAULT_ORIGIN)) {
      throw new IllegalArgumentException(
          "keepwarm.origins has no entry named " + Text.quote(originName()));
    }
    return origin;
  }

  String jsonPrefix() {
    return requireNonNullElse(get(CacheSettings::keyPrefix), KeyRules.defaultPrefix("{name}"))
        .replace("{name}", springName);
  }

  CacheDefinition jsonDefinition(StockTtls stock) {
    Duration ttl =
        Stream.<Supplier<@Nullable Duration>>of(
                () -> own(CacheSettings::ttl),
                () -> stock.of(springName),
                properties.defaults()::ttl,
                stock::usual)
            .flatMap(source -> Stream.ofNullable(source.get()))
            .findFirst()
            .orElse(DEFAULT_TTL);
    return definition(jsonPrefix(), SettingValues.DEFAULTS.with(Settings.TTL, ttl));
  }

  /** The application's own limits are its only ones. A null TTL is a function's. */
  CacheDefinition stockDefinition(String prefix, @Nullable Duration ttl) {
    Map<String, Function<CacheSettings, @Nullable Object>> theirs =
        new TreeMap<>(
            Map.<String, Function<CacheSettings, @Nullable Object>>of(
                "key-prefix",
                CacheSettings::keyPrefix,
                "stale-while-revalidate",
                CacheSettings::staleWhileRevalidate,
                "stale-if-error",
                CacheSettings::staleIfError,
                "absent-ttl",
                CacheSettings::absentTtl,
                "codec",
                CacheSettings::codec,
                "verify-values",
                CacheSettings::verifyValues,
                "ttl-from",
                CacheSettings::ttlFrom,
                "share-values",
                CacheSettings::shareValues,
                "ttl",
                settings -> ttl == null ? null : settings.ttl()));
    theirs.forEach(
        (name, setting) -> {
          if (get(setting) != null) {
            throw new IllegalArgumentException(
                name
                    + " cannot be set with keepwarm.format: spring, where the RedisCacheManager decides keys, TTLs and how each value is decoded");
          }
        });
    Duration typical =
        ttl == null
            ? requireNonNullElse(get(CacheSettings::ttl), DEFAULT_TTL)
            : ttl.compareTo(Limits.MIN_TTL) < 0 || ttl.compareTo(Limits.MAX_TTL) > 0
                ? Limits.MAX_TTL
                : ttl;
    return definition(
        prefix,
        SettingValues.DEFAULTS
            .with(Settings.TTL, typical)
            .with(Settings.LOAD_TIMEOUT, Limits.MAX_TIMEOUT)
            .with(Settings.READ_TIMEOUT, LONGEST_WAIT)
            .with(Settings.MAX_CONCURRENT_LOADS, 10_000)
            .with(Settings.MAX_VALUE_SIZE, 512 << 20));
  }

  private CacheDefinition definition(String prefix, SettingValues usual) {
    DataSize maxValueSize = get(CacheSettings::maxValueSize);
    DataSize nearCache = get(CacheSettings::nearCache);
    KeepwarmProperties.OriginSettings origin = origin();
    return CacheDefinition.of(
        name(),
        KeyRules.under(prefix),
        usual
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
