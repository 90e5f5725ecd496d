package dev.keepwarm.worker.records;

import static java.util.Objects.requireNonNull;

/** A cache and one of its keys. Its text is the record key of every topic that is keyed. */
public record KeyId(String cache, String key) {
  public KeyId {
    requireNonNull(cache, "cache");
    requireNonNull(key, "key");
  }

  /** A cache's name has no colon, so the first one ends it. */
  public static KeyId parse(String text) {
    int colon = text.indexOf(':');
    return new KeyId(text.substring(0, Math.max(0, colon)), text.substring(colon + 1));
  }

  @Override
  public String toString() {
    return cache + ":" + key;
  }
}
