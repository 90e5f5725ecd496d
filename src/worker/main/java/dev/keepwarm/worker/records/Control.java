package dev.keepwarm.worker.records;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.worker.config.CacheConfig;
import java.util.Set;

/** A record of the controls topic. Its record key is its target, such as {@code origin:shop-db}. */
public record Control(int v, String target, boolean paused, long at) {
  public static final String ALL = "all";

  public Control {
    requireNonNull(target, "target");
  }

  public static String ofCache(String name) {
    return "cache:" + name;
  }

  public static String ofOrigin(String name) {
    return "origin:" + name;
  }

  /** Whether these paused targets hold the cache or its origin. */
  public static boolean covers(Set<String> paused, CacheConfig cache) {
    return !paused.isEmpty()
        && (paused.contains(ofCache(cache.name())) || coversOrigin(paused, cache.origin().name()));
  }

  public static boolean coversOrigin(Set<String> paused, String origin) {
    return paused.contains(ALL) || paused.contains(ofOrigin(origin));
  }
}
