package dev.keepwarm.spring.properties;

import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The properties that only the JSON format has, as a {@code RedisCacheManager} decides these things
 * by itself.
 */
public final class JsonOnly {
  private static final Map<String, Function<KeepwarmProperties.CacheSettings, @Nullable Object>>
      SETTINGS =
          new TreeMap<>(
              Map.<String, Function<KeepwarmProperties.CacheSettings, @Nullable Object>>of(
                  "ttl", KeepwarmProperties.CacheSettings::ttl,
                  "key-prefix", KeepwarmProperties.CacheSettings::keyPrefix,
                  "stale-while-revalidate", KeepwarmProperties.CacheSettings::staleWhileRevalidate,
                  "stale-if-error", KeepwarmProperties.CacheSettings::staleIfError,
                  "absent-ttl", KeepwarmProperties.CacheSettings::absentTtl,
                  "codec", KeepwarmProperties.CacheSettings::codec,
                  "verify-values", KeepwarmProperties.CacheSettings::verifyValues,
                  "ttl-from", KeepwarmProperties.CacheSettings::ttlFrom,
                  "share-values", KeepwarmProperties.CacheSettings::shareValues));

  private JsonOnly() {}

  /**
   * Throws unless the format has every property that is set. With spring, a {@code ttl} can
   * describe a {@code TtlFunction}.
   */
  public static void check(KeepwarmProperties properties) {
    if (properties.format() == KeepwarmProperties.Format.JSON) {
      return;
    }
    Map<String, KeepwarmProperties.CacheSettings> places =
        new TreeMap<>(Map.of("defaults", properties.defaults()));
    properties.caches().forEach((name, settings) -> places.put("caches." + name, settings));
    places.forEach(
        (place, settings) ->
            SETTINGS.forEach(
                (name, setting) -> {
                  boolean isCeiling = name.equals("ttl") && properties.format() != null;
                  if (setting.apply(settings) != null && !isCeiling) {
                    throw refusal("keepwarm." + place + "." + name);
                  }
                }));
  }

  public static IllegalArgumentException refusal(String property) {
    return new IllegalArgumentException(
        property
            + " needs keepwarm.format: json. Otherwise the RedisCacheManager decides keys, TTLs and how each value is decoded");
  }
}
