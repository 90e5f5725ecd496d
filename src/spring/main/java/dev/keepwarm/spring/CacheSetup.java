package dev.keepwarm.spring;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.CacheBuilder;
import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.internal.Text;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;

/** One cache's properties, with the defaults filled in. */
record CacheSetup(String springName, KeepwarmProperties properties) {
  private static final String DEFAULT_ORIGIN = "application";

  <T> @Nullable T get(Function<KeepwarmProperties.CacheSettings, @Nullable T> setting) {
    KeepwarmProperties.CacheSettings own = properties.caches().get(springName);
    T value = own == null ? null : setting.apply(own);
    return value == null ? setting.apply(properties.defaults()) : value;
  }

  /** The name in events and metrics, where Spring's may have characters that topics forbid. */
  String name() {
    if (springName.matches("[A-Za-z0-9][A-Za-z0-9._-]{0,79}")) {
      return springName;
    }
    String plain = springName.replaceAll("^[^A-Za-z0-9]*", "").replaceAll("[^A-Za-z0-9._-]", "-");
    return (plain.isEmpty() ? "cache" : plain.substring(0, Math.min(70, plain.length())))
        + "-"
        + Integer.toHexString(springName.hashCode());
  }

  String keyPrefix() {
    return requireNonNullElse(get(KeepwarmProperties.CacheSettings::keyPrefix), "{name}:")
        .replace("{name}", springName);
  }

  Duration ttl() {
    return requireNonNullElse(get(KeepwarmProperties.CacheSettings::ttl), ofMinutes(10));
  }

  @Nullable Integer maxValueBytes() {
    DataSize size = get(KeepwarmProperties.CacheSettings::maxValueSize);
    return size == null ? null : (int) Math.min(Integer.MAX_VALUE, size.toBytes());
  }

  String originName() {
    return requireNonNullElse(get(KeepwarmProperties.CacheSettings::origin), DEFAULT_ORIGIN);
  }

  KeepwarmProperties.OriginSettings origin() {
    KeepwarmProperties.OriginSettings origin = properties.origins().get(originName());
    if (origin == null && !originName().equals(DEFAULT_ORIGIN)) {
      throw new IllegalArgumentException(
          "keepwarm.origins has no entry named " + Text.quote(originName()));
    }
    return requireNonNullElse(
        origin, new KeepwarmProperties.OriginSettings(ofSeconds(10), 16, null, false));
  }

  <V> CacheBuilder<V> builder(Keepwarm keepwarm, Codec<V> codec) {
    // With no back-off every caller gets the method's own exception, as Spring documents. With
    // staleIfError, one lets the stale value be served at once.
    CacheBuilder<V> builder =
        keepwarm
            .cache(name(), codec)
            .ttl(ttl())
            .keyPrefix(keyPrefix())
            .loadTimeout(origin().timeout())
            .failureBackoff(
                get(KeepwarmProperties.CacheSettings::staleIfError) == null
                    ? Duration.ZERO
                    : ofSeconds(1));
    apply(KeepwarmProperties.CacheSettings::jitter, builder::jitter);
    apply(KeepwarmProperties.CacheSettings::staleWhileRevalidate, builder::staleWhileRevalidate);
    apply(KeepwarmProperties.CacheSettings::staleIfError, builder::staleIfError);
    apply(KeepwarmProperties.CacheSettings::absentTtl, builder::absentTtl);
    apply(KeepwarmProperties.CacheSettings::failureBackoff, builder::failureBackoff);
    apply(KeepwarmProperties.CacheSettings::maxConcurrentLoads, builder::maxConcurrentLoads);
    apply(KeepwarmProperties.CacheSettings::secondInvalidation, builder::secondInvalidation);
    apply(settings -> maxValueBytes(), builder::maxValueSize);
    return builder;
  }

  private <T> void apply(
      Function<KeepwarmProperties.CacheSettings, @Nullable T> setting, Consumer<T> setter) {
    Optional.ofNullable(get(setting)).ifPresent(setter);
  }
}
