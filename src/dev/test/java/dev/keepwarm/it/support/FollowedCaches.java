package dev.keepwarm.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.core.Json;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Caches of one text column, which only the fleet loads, and whose TTL hides no loss. */
public final class FollowedCaches {
  private final TestEnvironment env;
  private final Set<String> names = new HashSet<>(Set.of("item"));
  private final Map<String, WarmCache<String>> readers = new HashMap<>();
  private Keepwarm client;

  public FollowedCaches(TestEnvironment env) {
    this.env = env;
    env.ttl = ofHours(1);
    env.cacheSettings = "follow: auto, renewFor: 1d";
  }

  public FollowedCaches add(String name, String query) {
    return add(name, query, "follow: auto");
  }

  public FollowedCaches add(String name, String query, String settings) {
    names.add(name);
    env.otherCaches +=
        "%s: {origin: main, keyPrefix: '%s', ttl: 1h, absentTtl: 1h, renewFor: 1d, formCheck: false, result: column, query: %s, %s}\n  "
            .formatted(name, prefixOf(name), TextNode.valueOf(query), settings);
    return this;
  }

  private String prefixOf(String name) {
    return name.equals("item") ? env.prefix : env.namespace.name() + "-" + name + ":";
  }

  public synchronized String get(String name, String key) {
    client = client == null ? env.client(true) : client;
    return readers
        .computeIfAbsent(
            name,
            same ->
                client
                    .cache(name, Codec.text())
                    .keyPrefix(prefixOf(name))
                    .ttl(ofHours(1))
                    .readTimeout(ofSeconds(30))
                    .build())
        .get(key);
  }

  /** Whether its value is there, and has not been cut short as after a gap. */
  public boolean isKept(String name, String key) {
    return env.redis().pttl(prefixOf(name) + key) > 30_000;
  }

  /** The latest; missing if there is none. */
  public JsonNode proofOf(String name) {
    return proofOf(env, name);
  }

  public static JsonNode proofOf(TestEnvironment env, String name) {
    return env.redis().hvals(env.namespace.proofsKey()).stream()
        .map(json -> Json.readOrNull(json.getBytes(UTF_8), JsonNode.class))
        .filter(proof -> proof.path("cache").asText().equals(name))
        .max(Comparator.comparingLong(proof -> proof.path("at").asLong()))
        .orElse(MissingNode.getInstance());
  }

  /** Waits until every change so far has reached these caches, or with none named all. */
  public void awaitApplied(String... some) {
    long now = System.currentTimeMillis();
    await("the feed")
        .atMost(ofSeconds(60))
        .until(
            () ->
                (some.length == 0 ? names.stream() : Stream.of(some))
                    .allMatch(name -> proofOf(name).path("at").asLong() > now));
  }
}
