package dev.keepwarm.worker.config;

import dev.keepwarm.KeyTemplate;
import dev.keepwarm.internal.Lifetime;
import dev.keepwarm.internal.Limits;
import dev.keepwarm.internal.Text;
import dev.keepwarm.internal.redis.CacheStore;
import dev.keepwarm.internal.redis.Invalidator;
import dev.keepwarm.internal.redis.KeySpace;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One cache.
 *
 * @param place the file and line that define it, as the start of a message
 */
public record CacheConfig(
    String name,
    String place,
    OriginConfig origin,
    Mode mode,
    Keys keys,
    Lifetime lifetime,
    double minReadsPerTtl,
    int maxValueBytes,
    Duration lockLease,
    Fetch fetch,
    Batch batch,
    Invalidation invalidation) {

  /** Which keys the cache has, and what they are made of. */
  public record Keys(String prefix, @Nullable Pattern pattern, @Nullable KeyTemplate template) {
    /**
     * Throws an {@link IllegalArgumentException} that names the cause if this is not one of them.
     */
    public String check(String key) {
      Limits.checkKey(key);
      if (pattern != null && !matches(pattern, key)) {
        throw new IllegalArgumentException(
            "the key does not match keyPattern " + Text.quote(pattern.pattern()));
      }
      if (template != null) {
        template.parse(key);
      }
      return key;
    }

    public boolean accepts(String key) {
      try {
        check(key);
        return true;
      } catch (IllegalArgumentException e) {
        return false;
      }
    }

    private static boolean matches(Pattern pattern, String key) {
      try {
        return pattern.matcher(key).matches();
      } catch (StackOverflowError e) {
        // Java's matcher recurses on a repeated group, and a long key must not end a worker.
        return false;
      }
    }

    /** The template's parts, or just "key". */
    public List<String> partNames() {
      return template == null ? List.of("key") : template.names();
    }

    /** What a query or a path may name: each part, and the whole as "key". */
    public Map<String, String> parameters(String key) {
      Map<String, String> parameters =
          new HashMap<>(template == null ? Map.of() : template.parse(key));
      parameters.putIfAbsent("key", key);
      return parameters;
    }

    public String join(List<String> parts) {
      return template == null ? parts.get(0) : template.format(parts.toArray());
    }

    public KeySpace space() {
      return new KeySpace(prefix, pattern);
    }
  }

  /** How the origin is asked. */
  public sealed interface Fetch {}

  /** At least one of the queries is set. */
  public record Sql(@Nullable NamedSql query, @Nullable NamedSql batchQuery, Shape result)
      implements Fetch {}

  public record Get(PathTemplate path) implements Fetch {}

  /** Without a class, the embedding program supplies the loader. */
  public record Code(@Nullable String className) implements Fetch {}

  public enum Mode {
    WARM,
    /** Plans, but loads and writes nothing. */
    OBSERVE
  }

  public boolean isObserved() {
    return mode == Mode.OBSERVE;
  }

  public enum Shape {
    ROW,
    ROWS,
    COLUMN
  }

  /** Applies if the cache can load several keys at once. */
  public record Batch(int size, long waitMs) {}

  public record Invalidation(
      Duration secondAfter, Invalidator.Replicas replicas, List<Follow> follow) {}

  /**
   * A change-data-capture topic, and the column of each key part; none means the primary key's one
   * column.
   */
  public record Follow(String topic, List<String> columns) {}

  public CacheStore.Settings store() {
    return new CacheStore.Settings(
        name, keys.prefix(), lifetime, lockLease, origin.timeout(), maxValueBytes);
  }
}
