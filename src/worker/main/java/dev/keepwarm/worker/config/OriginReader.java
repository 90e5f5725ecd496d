package dev.keepwarm.worker.config;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import dev.keepwarm.internal.Limits;
import dev.keepwarm.internal.OriginLimits;
import dev.keepwarm.internal.redis.CacheStore;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpRequest;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reads one entry of {@code origins}. */
final class OriginReader {
  private OriginReader() {}

  static OriginConfig read(String name, Setting origin) {
    origin.allow(
        "jdbc",
        "http",
        "java",
        "timeout",
        "maxConcurrency",
        "maxLoadsPerSecond",
        "includeReaders",
        "breaker");
    List<String> kinds =
        Stream.of("jdbc", "http", "java").filter(origin.entries()::containsKey).toList();
    if (kinds.size() != 1) {
      throw origin.mistake("expected exactly one of jdbc, http and java");
    }
    Setting breaker = origin.get("breaker").allow("failures", "delay");
    Setting details = origin.get(kinds.get(0));
    return new OriginConfig(
        name,
        switch (kinds.get(0)) {
          case "jdbc" -> jdbc(details);
          case "http" -> http(details);
          default -> java(details);
        },
        origin
            .get("timeout")
            .duration(CacheStore.Settings.DEFAULT_LOAD_TIMEOUT, ofMillis(10), Limits.MAX_TIMEOUT),
        new OriginLimits(
            name,
            origin.get("maxConcurrency").integer(16, 1, 1_000),
            origin.get("maxLoadsPerSecond").number(0, 0.01, 1_000_000),
            origin.get("includeReaders").flag(false)),
        new OriginConfig.Breaker(
            breaker.get("failures").integer(5, 1, 1_000),
            breaker.get("delay").duration(ofSeconds(2), ofMillis(100), ofMinutes(10))));
  }

  private static OriginConfig.Jdbc jdbc(Setting jdbc) {
    jdbc.allow("url", "user", "password", "properties");
    String url = jdbc.get("url").text().strip();
    if (!url.startsWith("jdbc:")) {
      throw jdbc.get("url").mistake("expected a JDBC URL such as jdbc:postgresql://host/database");
    }
    Map<String, String> properties = jdbc.get("properties").texts();
    for (String credential : List.of("user", "password")) {
      if (jdbc.get(credential).isSet()) {
        properties.put(credential, jdbc.get(credential).text());
      }
    }
    return new OriginConfig.Jdbc(url, properties);
  }

  private static OriginConfig.Http http(Setting http) {
    http.allow("baseUrl", "headers");
    Map<String, String> headers = new LinkedHashMap<>();
    http.get("headers")
        .entries()
        .forEach(
            (name, setting) -> {
              // A secret read from a file often ends with a line break.
              String value = setting.text().strip();
              try {
                HttpRequest.newBuilder().header(name, value);
              } catch (IllegalArgumentException e) {
                throw setting.mistake(
                    "not a header that can be set, or its value has a line break or other characters that HTTP forbids");
              }
              headers.put(name, value);
            });
    return new OriginConfig.Http(http.get("baseUrl").as(OriginReader::baseUrl), headers);
  }

  private static String baseUrl(String typed) {
    String expected =
        "expected a URL such as http://host:9000/api, with no user, query or fragment; credentials go in headers";
    try {
      URI url = new URI(typed.strip());
      if (url.getHost() == null
          || url.getUserInfo() != null
          || url.getQuery() != null
          || url.getFragment() != null
          || !String.valueOf(url.getScheme()).matches("(?i)https?")) {
        throw new IllegalArgumentException(expected);
      }
      return url.toString().replaceAll("/+$", "");
    } catch (URISyntaxException e) {
      throw new IllegalArgumentException(expected);
    }
  }

  private static OriginConfig.Java java(Setting java) {
    if (!java.entries().isEmpty()) {
      throw java.mistake("has no settings: write java: {}, and name a loader class on each cache");
    }
    return new OriginConfig.Java();
  }
}
