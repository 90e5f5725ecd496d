package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.codec.Gzip;
import dev.keepwarm.internal.model.Clock;
import dev.keepwarm.internal.model.LoadedValue;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.origin.Origin;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Loads one key as a worker would, and shows how the result differs from what Redis holds. */
final class KeyCheck {
  private static final int MAX_DIFFERENCES = 40;

  private KeyCheck() {}

  static int run(
      CacheConfig cache, String key, Set<String> ignored, Servers servers, PrintWriter out)
      throws Exception {
    cache.keys().check(key);
    byte[] stored =
        Futures.join(
            servers
                .redis()
                .link()
                .call(redis -> redis.get((cache.keys().prefix() + key).getBytes(UTF_8))));
    byte[] held =
        stored != null && cache.compression() == CacheConfig.Compression.GZIP
            ? Gzip.expand(stored)
            : stored;
    LoadedValue value;
    try (Origin origin = Origin.open(cache.origin(), Map.of(), Clock.SYSTEM)) {
      Origin.Fetcher fetcher = origin.fetcher(cache);
      value =
          CheckCommand.within(cache.origin().timeout(), () -> fetcher.loadAlone(List.of(key)))
              .get(key);
    }
    cache.definition().check(key, value);
    byte[] loaded = value == null ? null : value.bytes();
    out.println("origin: " + (loaded == null ? "no such row" : describe(loaded)));
    if (value != null && cache.lifetime().perValue()) {
      out.println(
          "TTL:    "
              + (value.ttlMs() == LoadedValue.NO_OWN_TTL
                  ? "none of its own"
                  : Text.ofMillis(value.ttlMs())));
    }
    if (cache.definition().values().isTagged()) {
      out.println(
          "tags:   " + cache.definition().tagsOf(key, value).stream().map(Text::quote).toList());
    }
    out.println("Redis:  " + (held == null ? "no value" : describe(held)));
    if (held == null || Arrays.equals(held, loaded)) {
      out.println(
          held == null
              ? "There is nothing to compare with. Read the key through your service first."
              : "They are identical.");
      return 0;
    }
    if (loaded == null) {
      out.println("They differ:");
      out.println("  a worker would delete the value");
      return 1;
    }
    JsonDifference difference = new JsonDifference(held, loaded, ignored);
    difference
        .unmatched()
        .forEach(field -> out.println("--ignore " + Text.quote(field) + " matches no field."));
    List<String> differences = difference.lines();
    out.println(
        differences.isEmpty()
            ? "They are the same JSON, "
                + (ignored.isEmpty()
                    ? "laid out differently."
                    : "apart from the fields that are ignored.")
            : "They differ:");
    differences.stream().limit(MAX_DIFFERENCES).forEach(line -> out.println("  " + line));
    if (differences.size() > MAX_DIFFERENCES) {
      out.println("  and " + (differences.size() - MAX_DIFFERENCES) + " more");
    }
    return differences.isEmpty() ? 0 : 1;
  }

  private static String describe(byte[] value) {
    return value.length + " bytes, " + Text.quote(new String(value, UTF_8));
  }
}
