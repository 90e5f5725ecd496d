package dev.keepwarm.internal.reader;

import org.jspecify.annotations.Nullable;

/** One key of a read. One thread at a time works on it. */
final class Lookup<V> {
  private static final ReadTable.Entry COUNTED = new ReadTable.Entry();

  final String key;
  final ReadTable.Entry entry;

  /** The value's {@code PTTL}, as remembered or as asked for. */
  long ttl = -2;

  /** The answer once there is one; null also stands for "no such row". */
  @Nullable V value;

  boolean isHit;

  /** Whether a miss has since been given its {@link #value}. */
  boolean isAnswered;

  /** Whether this miss has a value to fall back on if loads fail. */
  boolean staleIfError;

  /** The bytes, if they are why this is a miss. */
  byte @Nullable [] undecodable;

  /** Its expiry does not matter, so it passes for a value that has none. */
  static <V> Lookup<V> uncounted(String key) {
    Lookup<V> lookup = new Lookup<>(key, COUNTED);
    lookup.ttl = -1;
    return lookup;
  }

  /** A hit that needs no trip. */
  static <V> Lookup<V> ofNearHit(String key, V value) {
    Lookup<V> lookup = new Lookup<>(key, COUNTED);
    lookup.value = value;
    lookup.isHit = true;
    return lookup;
  }

  Lookup(String key, ReadTable.Entry entry) {
    this.key = key;
    this.entry = entry;
  }
}
