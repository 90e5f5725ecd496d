package dev.keepwarm.worker.records;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import org.apache.kafka.common.utils.Utils;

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

  /** Where Kafka's Java producer puts its records. */
  public int partition(int partitions) {
    return Utils.toPositive(Utils.murmur2(toString().getBytes(UTF_8))) % partitions;
  }

  public long hash() {
    return hash(toString());
  }

  /** 64 bits of a record key. */
  public static long hash(String id) {
    return ((long) id.hashCode() << 32) | Integer.toUnsignedLong(Utils.murmur2(id.getBytes(UTF_8)));
  }

  @Override
  public String toString() {
    return cache + ":" + key;
  }
}
