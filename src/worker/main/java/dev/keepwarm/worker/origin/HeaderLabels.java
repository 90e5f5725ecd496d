package dev.keepwarm.worker.origin;

import static java.time.Duration.ofMillis;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.model.Clock;
import dev.keepwarm.internal.model.LoadedValue;
import dev.keepwarm.worker.config.CacheConfig;
import java.net.http.HttpHeaders;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a value's own TTL and its tags from an answer's headers. Freshness is a shared cache's, as
 * in RFC 9111.
 */
record HeaderLabels(CacheConfig.Labels names, HttpHeaders headers, Clock clock) {
  private static final Pattern DIRECTIVE =
      Pattern.compile("([\\w-]+)(?:\\s*=\\s*(?:\"([^\"]*)\"|([^,;\\s]*)))?");

  LoadedValue on(byte[] body) throws OriginException {
    return LoadedValue.of(
        body,
        names.ttl() == null ? null : ttl(names.ttl()),
        names.tags() == null ? List.of() : LabelText.tags(joined(names.tags())));
  }

  private String joined(String name) {
    return String.join(",", headers.allValues(name));
  }

  /** Null if the answer names none. */
  private @Nullable Duration ttl(String name) throws OriginException {
    String text = joined(name);
    if (name.toLowerCase(Locale.ROOT).endsWith("-control")) {
      return freshness(text);
    }
    if (headers.allValues(name).isEmpty()) {
      return null;
    }
    if (name.equalsIgnoreCase("Expires")) {
      return until(text);
    }
    Duration seconds = LabelText.seconds(text);
    if (seconds == null) {
      throw OriginException.ofKey(
          "the header " + name + " is not a number of seconds: " + Text.quote(text));
    }
    return seconds;
  }

  private @Nullable Duration freshness(String text) {
    Map<String, String> directives = new HashMap<>();
    DIRECTIVE
        .matcher(text)
        .results()
        .forEach(
            found ->
                directives.putIfAbsent(
                    found.group(1).toLowerCase(Locale.ROOT),
                    requireNonNullElse(found.group(2), requireNonNullElse(found.group(3), ""))));
    // With an argument, no-cache and private are about the headers that it names.
    if (Stream.of("no-store", "no-cache", "private")
        .anyMatch(name -> "".equals(directives.get(name)))) {
      return Duration.ZERO;
    }
    String maxAge = directives.getOrDefault("s-maxage", directives.get("max-age"));
    if (maxAge == null) {
      return headers.firstValue("Expires").map(this::until).orElse(null);
    }
    return requireNonNullElse(LabelText.seconds(maxAge), Duration.ZERO).minus(age());
  }

  /** An invalid date means "already expired". The origin's own clock is used if it gives it. */
  private Duration until(String expires) {
    return date(expires)
        .map(
            end ->
                headers
                    .firstValue("Date")
                    .flatMap(HeaderLabels::date)
                    .map(now -> ofMillis(end - now).minus(age()))
                    .orElse(ofMillis(end - clock.millis())))
        .orElse(Duration.ZERO);
  }

  private Duration age() {
    return headers.firstValue("Age").map(LabelText::seconds).orElse(Duration.ZERO);
  }

  static Optional<Long> date(String text) {
    try {
      return Optional.of(
          ZonedDateTime.parse(text, DateTimeFormatter.RFC_1123_DATE_TIME)
              .toInstant()
              .toEpochMilli());
    } catch (DateTimeParseException e) {
      return Optional.empty();
    }
  }
}
