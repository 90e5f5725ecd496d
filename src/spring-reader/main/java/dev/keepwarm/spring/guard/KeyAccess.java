package dev.keepwarm.spring.guard;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.keepwarm.core.Failures;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.load.LoadChain;
import dev.keepwarm.internal.reader.HostedRead;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.cache.CacheStatisticsCollector;

/**
 * Reads and writes one key with no lock, by its shelf's {@link Route}.
 *
 * @param cache the name that the writer knows the cache by
 * @param idle the life that a read restarts, if the cache has a time to idle
 */
public record KeyAccess(Shelf shelf, String key, String cache, @Nullable Duration idle) {
  private static final Logger log = LoggerFactory.getLogger(KeyAccess.class);
  private static final Throttle WARNINGS = new Throttle();

  public String redisKey() {
    return shelf.prefix() + key;
  }

  /** Whether this thread must not read the key. */
  public boolean isOffLimits() {
    return isLoadingIt() || shelf.isOffLimits();
  }

  boolean isLoadingIt() {
    LoadChain chain = LoadChain.current();
    return chain != null && chain.isLoading(shelf.prefix(), key);
  }

  private boolean readsByWriter() {
    return shelf.route.isOpaque()
        || ((idle != null || shelf.route.kind() == Route.Kind.READS)
            && shelf.mayReadByWriter
            && shelf.all.isRedisUp());
  }

  HostedRead<Stored> look() {
    return readsByWriter()
        ? shelf.warm.onForeignRead(key, readByWriter())
        : counted(shelf.warm.lookUp(key));
  }

  /** The future may complete on a thread that must not block. */
  CompletableFuture<HostedRead<Stored>> lookAsync() {
    return readsByWriter() && shelf.route.writer().supportsAsyncRetrieve()
        ? shelf
            .route
            .writer()
            .retrieve(cache, redisKey().getBytes(UTF_8), idle)
            .handle((found, error) -> shelf.warm.onForeignRead(key, found))
        : shelf.warm.lookUpAsync(key).thenApply(this::counted);
  }

  byte @Nullable [] readByWriter() {
    byte[] name = redisKey().getBytes(UTF_8);
    try {
      return idle == null
          ? shelf.route.writer().get(cache, name)
          : shelf.route.writer().get(cache, name, idle);
    } catch (DataAccessException e) {
      if (shelf.route.isOpaque()) {
        throw e;
      }
      return null;
    }
  }

  HostedRead<Stored> counted(HostedRead<Stored> read) {
    CacheStatisticsCollector statistics = shelf.route.statistics();
    statistics.incGets(cache);
    if (read.isHit()) {
      statistics.incHits(cache);
    } else {
      statistics.incMisses(cache);
    }
    return read;
  }

  /**
   * Replaces the value, and voids a load in flight. With null, for a value that cannot be kept, it
   * removes the old one.
   */
  public void write(@Nullable Stored value) {
    Commit.free(this);
    if (value == null || shelf.isFollowed()) {
      shelf.warm.discard(key);
    } else if (value.isAbsent()) {
      shelf.warm.discard(key);
      shelf.warm.get(key, unused -> null);
    } else if (shelf.route.isOpaque()) {
      writeByWriter(value);
    } else {
      shelf.warm.put(key, value);
      countPut();
    }
  }

  @SuppressWarnings("removal") // Spring Data 3 has no other name for it.
  void discardUnreadable() {
    if (WARNINGS.allow(cache)) {
      log.warn(
          "Cache {} holds a value that this instance cannot read, as after a change of its class. Such values count as misses",
          cache);
    }
    Failures.reported(
            "Removing an unreadable value",
            () -> {
              if (shelf.route.isOpaque()) {
                shelf.route.writer().remove(cache, redisKey().getBytes(UTF_8));
              }
              write(null);
            })
        .run();
  }

  void writeByWriter(Stored value) {
    shelf.route.writer().put(cache, redisKey().getBytes(UTF_8), value.bytes(), value.ttl());
  }

  /**
   * A writer of the application's own stores a load's value by itself, while Redis still has the
   * lock.
   */
  void beforeStoring(@Nullable LoadChain load, Stored value) {
    if (shelf.route.isOpaque() && load != null && load.hold().confirm().join()) {
      writeByWriter(value);
    }
  }

  void countPut() {
    if (!shelf.route.isOpaque()) {
      shelf.route.statistics().incPuts(cache);
    }
  }

  /**
   * Stores a result that was computed without the lock, in the background, unless there is a value.
   */
  void fill(Stored value) {
    if (shelf.route.isOpaque()) {
      Continuations.detach(() -> writeByWriter(value));
    } else if (!shelf.all.isStopped() && !shelf.isFollowed()) {
      Futures.detach(
          shelf
              .warm
              .getAsync(key, unused -> value.isAbsent() ? null : value)
              .exceptionally(error -> null));
      countPut();
    }
  }

  /** The writer changes the key by itself. */
  public void onForeignWrite() {
    Commit.free(this);
    shelf.warm.onForeignWrite(key);
  }

  /** Null if Redis has no value, or does not answer. */
  public byte @Nullable [] peek() {
    return shelf.warm.peek(key).exceptionally(down -> Optional.empty()).join().orElse(null);
  }

  public void evict() {
    Commit.free(this);
    shelf.warm.invalidate(key);
    if (!shelf.route.isOpaque()) {
      shelf.route.statistics().incDeletes(cache);
    }
  }
}
