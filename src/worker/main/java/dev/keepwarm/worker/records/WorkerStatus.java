package dev.keepwarm.worker.records;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.worker.config.TeamFiles;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one worker says of itself. Times are epoch milliseconds; counts are since it started.
 *
 * @param at when its caches' figures were taken
 */
public record WorkerStatus(
    int v,
    String name,
    long at,
    List<OriginStatus> origins,
    List<CacheStatus> caches,
    List<TopicLag> lag,
    Health health) {
  public static final int HOT_KEYS = 10;

  public WorkerStatus {
    requireNonNull(name);
    requireNonNull(origins);
    requireNonNull(caches);
    requireNonNull(lag);
    requireNonNull(health);
  }

  /**
   * How it is, as of its last post.
   *
   * @param partitions those of the planner that its caches' figures cover
   * @param death why it has stopped; null while it runs
   * @param unknownCaches those whose reports it has dropped in the last minute
   * @param files the included ones
   * @param filesChangedAt when it last saw one of them change
   */
  public record Health(
      long startedAt,
      long postedAt,
      Set<Integer> partitions,
      List<Problem> problems,
      @Nullable String death,
      Set<String> unknownCaches,
      List<TeamFiles.State> files,
      long filesChangedAt) {
    public Health {
      requireNonNull(unknownCaches);
      requireNonNull(files);
    }
  }

  public long lastHeardAt() {
    return health.postedAt();
  }

  /** What is left of it once it has stopped for this reason. */
  public WorkerStatus dead(String cause) {
    return new WorkerStatus(
        v,
        name,
        at,
        List.of(),
        List.of(),
        List.of(),
        new Health(
            health.startedAt(), lastHeardAt(), Set.of(), List.of(), cause, Set.of(), List.of(), 0));
  }

  /**
   * {@code limit} is the one in force, and {@code limitReason} why it is below {@code
   * maxConcurrency}.
   */
  public record OriginStatus(
      String name,
      int slotsHeld,
      int backlog,
      boolean breakerOpen,
      int maxConcurrency,
      @Nullable Integer limit,
      @Nullable String limitReason) {}

  public record CacheStatus(
      String name,
      boolean paused,
      int tracked,
      int inDemand,
      long rebuildsRead,
      long rebuildsUnread,
      @Nullable Observed observed,
      List<HotKey> hottest,
      Details details) {}

  /**
   * More of a cache.
   *
   * @param file null for the main one, as is {@code redis}
   * @param notWarm keys in demand of which the planner knows no fresh value
   * @param missed the latest missed invalidations; null if changes need not be invalidated
   */
  public record Details(
      @Nullable String file,
      @Nullable String owner,
      @Nullable String redis,
      String origin,
      long ttlMs,
      boolean watched,
      int notWarm,
      int failing,
      @Nullable List<MissedKey> missed,
      @Nullable Renewal renewal) {}

  /**
   * One worker's part in a cache's renewal.
   *
   * @param bytesHeld an estimate of the memory that its keys which are not in demand take in Redis
   * @param provenAt when it last had a proof; null if it has had none
   */
  public record Renewal(long bytesHeld, @Nullable Long provenAt) {}

  /** A key whose change only a timed rebuild found. */
  public record MissedKey(String key, long at) {
    private static final int EXAMPLES = 5;

    /** A few, each once, and the latest first. */
    public static List<MissedKey> latest(Stream<MissedKey> all) {
      Set<String> seen = new HashSet<>();
      return all.sorted(Comparator.comparingLong(MissedKey::at).reversed())
          .filter(each -> seen.add(each.key()))
          .limit(EXAMPLES)
          .toList();
    }
  }

  /**
   * What the fleet would change for a cache that it only observes.
   *
   * @param waitsSaved against a lock and against cache-aside alike
   * @param loadsAdded against a lock
   * @param loadTimeKnown if not, loads are taken as instant, and so the savings are too low
   */
  public record Observed(
      long waitsSaved, long loadsAdded, long loadsSavedVsCacheAside, boolean loadTimeKnown) {}

  /**
   * A key in demand. Rates are reads per second.
   *
   * @param rate over the planner's memory of several TTLs
   * @param recentRate over about the last minute; null until this worker has measured it
   * @param state warm, not warm, failing, shed, paused or observed
   * @param freshUntil null if no fresh value is known
   * @param loadMs null if no load has been timed
   */
  public record HotKey(
      String key,
      double rate,
      double score,
      long nextRebuildAt,
      @Nullable Double recentRate,
      @Nullable String state,
      @Nullable Long freshUntil,
      @Nullable Long loadMs) {
    public static final Comparator<HotKey> COLDEST_FIRST =
        Comparator.comparingDouble(key -> requireNonNullElse(key.recentRate(), key.rate()));

    public HotKey withUnknownRate() {
      return new HotKey(key, rate, score, nextRebuildAt, null, state, freshUntil, loadMs);
    }

    public HotKey withUnknownState() {
      return new HotKey(key, rate, score, nextRebuildAt, recentRate, null, null, loadMs);
    }
  }
}
