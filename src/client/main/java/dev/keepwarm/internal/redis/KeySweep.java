package dev.keepwarm.internal.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.internal.Futures;
import io.lettuce.core.KeyScanCursor;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** Finds every key of one cache, and none of another's, by scanning Redis. */
public final class KeySweep {
  private static final int PAGE = 1_000;

  private final CacheStore store;
  private final KeySpace own;
  private final List<KeySpace> others;

  /** Takes every known cache by name, this one included. */
  public KeySweep(CacheStore store, Map<String, KeySpace> caches) {
    this.store = store;
    String name = store.settings().name();
    own = requireNonNull(caches.get(name));
    others =
        caches.entrySet().stream()
            .filter(cache -> !cache.getKey().equals(name))
            .map(Map.Entry::getValue)
            .toList();
    if (own.prefix().isEmpty() && own.pattern() == null) {
      throw new IllegalStateException(
          "cache "
              + name
              + " has no keyPrefix and no keyPattern, so its keys cannot be told from others");
    }
  }

  /**
   * Passes on the cache's keys, a page at a time. Locks are scanned first: a load in flight is then
   * either fenced, or has already written a value that the later scan finds.
   */
  public void run(Consumer<List<String>> page) {
    String glob = own.prefix().replaceAll("[*?\\[\\]\\\\]", "\\\\$0") + "*";
    boolean cluster = store.link.cluster();
    for (String side : List.of(KeyNames.LOCK, KeyNames.ABSENT, KeyNames.FAILED)) {
      scan(
          side + (cluster ? "{*" : "") + glob,
          name -> KeyNames.valueKey(name.substring(side.length()), cluster),
          page);
    }
    scan(glob, name -> KeyNames.isSideKey(name) ? "" : name, page);
  }

  private void scan(String glob, UnaryOperator<String> toValueKey, Consumer<List<String>> page) {
    ScanArgs arguments = ScanArgs.Builder.limit(PAGE).match(glob.getBytes(UTF_8));
    ScanCursor cursor = ScanCursor.INITIAL;
    do {
      ScanCursor from = cursor;
      KeyScanCursor<byte[]> found =
          Futures.join(store.link.call(redis -> redis.scan(from, arguments)));
      List<String> keys =
          found.getKeys().stream()
              .map(name -> toValueKey.apply(new String(name, UTF_8)))
              .filter(this::owns)
              .map(name -> name.substring(own.prefix().length()))
              .toList();
      if (!keys.isEmpty()) {
        page.accept(keys);
      }
      cursor = found;
    } while (!cursor.isFinished());
  }

  /** Where two caches claim a key, the longer prefix wins, then the one with a pattern. */
  private boolean owns(String redisKey) {
    return own.contains(redisKey)
        && others.stream().noneMatch(other -> other.contains(redisKey) && rank(other) > rank(own));
  }

  private static int rank(KeySpace space) {
    return 2 * space.prefix().length() + (space.pattern() == null ? 0 : 1);
  }
}
