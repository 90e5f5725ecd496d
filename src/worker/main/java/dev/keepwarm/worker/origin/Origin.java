package dev.keepwarm.worker.origin;

import dev.keepwarm.core.Gzip;
import dev.keepwarm.core.load.Source;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** An open connection to somewhere that values come from. */
public interface Origin extends AutoCloseable {
  /** A call that keeps within the room that it reserves. A key left out has no row. */
  interface BoundedSource {
    Map<String, LoadedValue> load(List<String> keys, LoadMemory.Reservation room) throws Exception;

    /** The same, with a basis for each value. */
    default BoundedSource basedOn(BiFunction<String, LoadedValue, String> basis) {
      return (keys, room) -> {
        Map<String, LoadedValue> values = new HashMap<>(load(keys, room));
        values.replaceAll((key, value) -> value.basedOn(basis.apply(key, value)));
        return values;
      };
    }
  }

  /** Asks whether values have changed, given the bases of those that have one. */
  interface Versions {
    Changes since(List<String> keys, Map<String, String> bases, LoadMemory.Reservation room)
        throws Exception;
  }

  /** The keys whose basis still holds, and how to load the others with theirs. */
  record Changes(Set<String> unchanged, BoundedSource rest) {}

  /** How one cache is loaded, and whether one call can take several keys. */
  record Fetcher(BoundedSource source, boolean bulk, @Nullable Versions versions) {
    public Fetcher(BoundedSource source, boolean bulk) {
      this(source, bulk, null);
    }

    /** The user's own code cannot be held to a size, so room is reserved for what is likely. */
    public static Fetcher ofJava(Source source, boolean bulk) {
      return new Fetcher(
          (keys, room) -> {
            room.resize(
                room.expectedBytes() == 0 && keys.size() > 1
                    ? room.largestAnswer() / 2
                    : room.expectedBytes());
            return source.load(keys);
          },
          bulk);
    }

    public Fetcher with(Versions others) {
      return new Fetcher(source, bulk, others);
    }

    /** The same, with its values as the cache stores them. */
    public Fetcher storing(CacheConfig.Compression compression) {
      return compression == CacheConfig.Compression.NONE
          ? this
          : new Fetcher(
              compressed(source),
              bulk,
              versions == null
                  ? null
                  : (keys, bases, room) -> {
                    Changes found = versions.since(keys, bases, room);
                    return new Changes(found.unchanged(), compressed(found.rest()));
                  });
    }

    private static BoundedSource compressed(BoundedSource plain) {
      return (keys, room) -> {
        Map<String, LoadedValue> values = new HashMap<>(plain.load(keys, room));
        for (Map.Entry<String, LoadedValue> each : values.entrySet()) {
          each.setValue(each.getValue().withBytes(Gzip.compress(each.getValue().bytes())));
        }
        return values;
      };
    }

    /** Loads outside a worker, where nothing else needs the memory. */
    public Map<String, LoadedValue> loadAlone(List<String> keys) throws Exception {
      return source.load(keys, LoadMemory.fifthOfHeap().reservation(0, Duration.ZERO));
    }
  }

  /** The settings of an origin that this worker can open. */
  interface Opener extends OriginConfig.Source {
    Origin open(OriginConfig config, Map<String, Fetcher> supplied, Clock clock);
  }

  /** Connects lazily: an origin that is down does not stop a worker from starting. */
  static Origin open(OriginConfig config, Map<String, Fetcher> supplied, Clock clock) {
    return ((Opener) config.source()).open(config, supplied, clock);
  }

  /** Throws a {@link ConfigException} if the cache cannot be loaded at all. */
  Fetcher fetcher(CacheConfig cache);

  /** The cache's {@code versionQuery}, for an origin that it names. */
  default Versions versions(CacheConfig cache, BoundedSource values) {
    throw new IllegalStateException("only a database has versions");
  }

  /**
   * Tests the connection and what can be tested of its part in the cache without loading a key, and
   * says what that was.
   */
  String check(CacheConfig cache) throws Exception;

  @Override
  default void close() {}
}
