package dev.keepwarm.worker.status;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.keepwarm.feed.FeedProof;
import dev.keepwarm.feed.TableReport;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.TeamFiles;
import dev.keepwarm.worker.records.Problem;
import dev.keepwarm.worker.records.TopicLag;
import dev.keepwarm.worker.records.WorkerStatus;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import org.jspecify.annotations.Nullable;

/**
 * The whole fleet, as {@code /status.json} gives it. A figure that is not known is null. Times are
 * epoch milliseconds.
 *
 * @param mode fleet, or single for one worker with a broker of its own
 * @param problems one line for each of {@code problemDetails}
 * @param lagAt when Kafka gave the lag and the partitions
 * @param lagIsOld whether Kafka has stopped answering since then
 * @param totalsSince the start of the period that the caches' totals cover
 * @param unknownCaches those whose reports a worker has dropped in the last minute
 * @param sweepHits what watching has added to Redis's {@code keyspace_hits} in that period
 * @param sweepMisses the same for {@code keyspace_misses}
 */
@JsonInclude(JsonInclude.Include.ALWAYS)
public record FleetStatus(
    int v,
    String namespace,
    String mode,
    long at,
    List<String> problems,
    List<Problem> problemDetails,
    List<Member> workers,
    List<Departed> departed,
    List<TopicLag> lag,
    @Nullable Long lagAt,
    boolean lagIsOld,
    List<LagMonitor.Sample> history,
    List<OriginSummary> origins,
    @Nullable Long totalsSince,
    List<CacheSummary> caches,
    List<String> unknownCaches,
    @Nullable Long sweepHits,
    @Nullable Long sweepMisses) {

  /** A worker, its partitions by topic, and its version of each included file. */
  public record Member(
      String name, Map<String, SortedSet<Integer>> partitions, List<TeamFiles.State> files) {}

  /** A worker that died in the last hour. */
  public record Departed(String name, long at, String cause) {}

  @JsonInclude(JsonInclude.Include.ALWAYS)
  public record OriginSummary(
      String name,
      @Nullable Integer slotsHeld,
      @Nullable Integer maxConcurrency,
      @Nullable Integer limit,
      @Nullable String limitReason,
      @Nullable Integer backlog,
      @Nullable Integer breakersOpen,
      @Nullable Boolean paused) {}

  /**
   * One cache.
   *
   * @param state warm, observe, paused, held or unknown
   * @param redis null for the main one
   * @param originCalls the fleet's own, of which a batch is one
   * @param keysAt when the oldest of its figures about keys was taken
   * @param complete false if some workers' keys are left out of {@code hottest}
   */
  @JsonInclude(JsonInclude.Include.ALWAYS)
  public record CacheSummary(
      String name,
      @Nullable String owner,
      @Nullable String redis,
      @Nullable String origin,
      String state,
      @Nullable Long ttlMs,
      boolean watched,
      @Nullable Long tracked,
      @Nullable Long inDemand,
      @Nullable Long notWarm,
      @Nullable Long failing,
      @Nullable Long rebuildsRead,
      @Nullable Long rebuildsUnread,
      @Nullable Long waitsSaved,
      @Nullable Long loadsAdded,
      @Nullable Long loadsSaved,
      @Nullable Long originCalls,
      @JsonInclude(JsonInclude.Include.NON_NULL) WorkerStatus.@Nullable Observed observed,
      @Nullable Accuracy accuracy,
      @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Renewal renewal,
      @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Follow follow,
      @Nullable Long keysAt,
      boolean complete,
      List<WorkerStatus.HotKey> hottest) {}

  /**
   * What the period's timed rebuilds found.
   *
   * @param missedInvalidations null if changes need not be invalidated
   */
  @JsonInclude(JsonInclude.Include.ALWAYS)
  public record Accuracy(
      long compared,
      long changed,
      @Nullable Long missedInvalidations,
      List<WorkerStatus.MissedKey> missedKeys,
      @Nullable String advice) {}

  /** The tables that a cache reads. They are null, and so unknown, while no feed says. */
  @JsonInclude(JsonInclude.Include.ALWAYS)
  public record Follow(@Nullable List<TableReport> tables) {
    /** Older than this, a feed's word is of a reader that has gone. */
    private static final long CURRENT_MS = 60_000;

    /** Null for a cache that follows no database. */
    static @Nullable Follow of(CacheConfig cache, Map<String, FeedProof> proofs, long now) {
      List<FeedProof> own =
          cache.followedOrigins().stream()
              .map(origin -> proofs.get(cache.feedVersion(origin)))
              .filter(proof -> proof != null && now - proof.at() < CURRENT_MS)
              .toList();
      return cache.followedOrigins().isEmpty()
          ? null
          : new Follow(
              own.size() < cache.followedOrigins().size()
                  ? null
                  : own.stream().flatMap(proof -> proof.tables().stream()).toList());
    }

    public List<String> lines() {
      return tables == null
          ? List.of("unknown, as no feed has said")
          : tables.stream().map(table -> table.describe(true)).toList();
    }
  }

  /** What renewal saves and costs. Null is unknown. */
  public record Renewal(
      @Nullable Long loadsSaved, @Nullable Long bytesHeld, @Nullable Long provenAt) {}
}
