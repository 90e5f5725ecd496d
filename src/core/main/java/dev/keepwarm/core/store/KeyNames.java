package dev.keepwarm.core.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.cluster.SlotHash;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Names the lock and the markers that stand beside a value. */
public final class KeyNames {
  static final String LOCK = "lock:";
  static final String ABSENT = "keepwarm:absent:";
  static final String FAILED = "keepwarm:failed:";
  public static final String CALL = "keepwarm:call:";
  public static final String LOADS = "keepwarm:loads";

  private KeyNames() {}

  /** The value, its lock, its absent marker and its failure marker: every script's keys. */
  public static List<String> of(String redisKey, boolean hashTags) {
    String tagged = hashTags ? tagged(redisKey) : redisKey;
    return List.of(redisKey, LOCK + tagged, ABSENT + tagged, FAILED + tagged);
  }

  /**
   * A name that hashes to the key's slot under any prefix. A key with braces cannot be wrapped in
   * more, so it follows the smallest number that has its slot. No two keys get one name.
   */
  static String tagged(String redisKey) {
    return redisKey.indexOf('{') < 0 && redisKey.indexOf('}') < 0
        ? "{" + redisKey + "}"
        : "{" + hashTagOf(SlotHash.getSlot(redisKey.getBytes(UTF_8))) + "}" + redisKey;
  }

  /** The smallest number that hashes to a slot. */
  static String hashTagOf(int slot) {
    return Integer.toString(SlotTags.SMALLEST[slot]);
  }

  /** A pattern for {@code SCAN} that matches every key with this prefix. */
  public static String glob(String prefix) {
    return prefix.replaceAll("[*?\\[\\]\\\\]", "\\\\$0") + "*";
  }

  /** The value's key, from what follows a side key's prefix; empty if it is not such a name. */
  static String valueKey(String tagged, boolean hashTags) {
    if (!hashTags) {
      return tagged;
    }
    int close = tagged.indexOf('}');
    return close < 1
        ? ""
        : close == tagged.length() - 1 ? tagged.substring(1, close) : tagged.substring(close + 1);
  }

  /** The key of the value that a marker or a recorded call is of; null if it is neither. */
  public static @Nullable String markedBy(String name, boolean hashTags) {
    return Stream.of(ABSENT, FAILED, CALL)
        .filter(name::startsWith)
        .findAny()
        .map(prefix -> valueKey(name.substring(prefix.length()), hashTags && !prefix.equals(CALL)))
        .orElse(null);
  }

  public static boolean isSideKey(String name) {
    return name.startsWith(LOCK)
        || name.startsWith(ABSENT)
        || name.startsWith(FAILED)
        || name.startsWith(CALL)
        || name.equals(LOADS);
  }

  private static final class SlotTags {
    static final int[] SMALLEST = new int[SlotHash.SLOT_COUNT];

    static {
      Arrays.fill(SMALLEST, -1);
      for (int tag = 0, left = SMALLEST.length; left > 0; tag++) {
        int slot = SlotHash.getSlot(Integer.toString(tag));
        if (SMALLEST[slot] < 0) {
          SMALLEST[slot] = tag;
          left--;
        }
      }
    }
  }
}
