package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.internal.Futures;
import dev.keepwarm.internal.Json;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.codec.Gzip;
import dev.keepwarm.internal.model.Clock;
import dev.keepwarm.internal.model.LoadedValue;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.origin.Origin;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;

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
    List<String> differences =
        loaded == null
            ? List.of("a worker would delete the value")
            : differences(held, loaded, ignored);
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

  static List<String> differences(byte[] held, byte[] loaded, Set<String> ignored) {
    List<String> found = new ArrayList<>();
    try {
      compare("$", Json.EXACT.readTree(held), Json.EXACT.readTree(loaded), ignored, found);
      return found;
    } catch (IOException notJson) {
      return List.of("from byte " + Arrays.mismatch(held, loaded));
    }
  }

  private static void compare(
      String path, JsonNode held, JsonNode loaded, Set<String> ignored, List<String> found) {
    if (held.isObject() && loaded.isObject()) {
      Set<String> names = new LinkedHashSet<>();
      held.fieldNames().forEachRemaining(names::add);
      loaded.fieldNames().forEachRemaining(names::add);
      names.removeIf(name -> ignored.contains(name) || ignored.contains(path + "." + name));
      names.forEach(
          name ->
              compare(
                  path + "." + (name.matches("\\w+") ? name : Text.quote(name)),
                  held.path(name),
                  loaded.path(name),
                  ignored,
                  found));
    } else if (held.isArray() && loaded.isArray()) {
      IntStream.range(0, Math.max(held.size(), loaded.size()))
          .forEach(
              i -> compare(path + "[" + i + "]", held.path(i), loaded.path(i), ignored, found));
    } else if ((held.isNumber() && loaded.isNumber())
        ? held.decimalValue().compareTo(loaded.decimalValue()) != 0
        : !held.equals(loaded)) {
      found.add(path + ": Redis has " + show(held) + ", the origin " + show(loaded));
    }
  }

  private static String show(JsonNode value) {
    return value.isMissingNode() ? "nothing" : StringUtils.abbreviate(value.toString(), 80);
  }
}
