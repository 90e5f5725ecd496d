package dev.keepwarm.feed;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.store.RedisState;
import dev.keepwarm.feed.index.Effects;
import dev.keepwarm.feed.index.ReadIndex;
import dev.keepwarm.feed.reads.Table;
import io.lettuce.core.RedisCommandExecutionException;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns what one reader has applied of one cache into claims and proofs. A claim that starts a new
 * epoch has found a gap, which it has mended before anything is proven.
 */
final class Witness {
  private static final Logger log = LoggerFactory.getLogger(Witness.class);
  private static final Throttle WARNINGS = new Throttle();
  private static final String NO_INFO =
      "its Redis does not answer INFO, so a failover would go unseen";

  /** What a reader has to say at one time. */
  record Evidence(Footing footing, String server, long from, Mark heard, long askedAt) {}

  /** The cache was cleared after this heartbeat, when Redis had evicted so many keys. */
  private record Cleared(Mark heard, long evicted) {}

  private final Follower follower;
  private final Applier applier;
  private final Clock clock;
  private final AtomicBoolean claiming = new AtomicBoolean();
  private List<Mark> claimed = List.of();
  private volatile String epoch = "";
  private volatile String next = newEpoch();
  private volatile Mark proven = Mark.NONE;
  private volatile Cleared cleared = new Cleared(Mark.NONE, -1);
  private volatile boolean settled;
  private volatile boolean failing;

  Witness(Follower follower, Applier applier) {
    this.follower = follower;
    this.applier = applier;
    clock = applier.attempts.scheduler;
  }

  private static String newEpoch() {
    return Text.stamp(UUID.randomUUID());
  }

  /** Whether the reader before this one has nothing more to give it. */
  boolean isSettled() {
    return settled;
  }

  boolean isFailing() {
    return failing;
  }

  /**
   * Makes a claim if there is news. Returns whether it will have more before the next heartbeat.
   */
  boolean testify(Evidence evidence) {
    if (claiming.get()) {
      return true;
    }
    Mark applied = applier.appliedUntil(evidence.heard());
    List<Mark> news = List.of(evidence.heard(), applied);
    if (news.equals(claimed)) {
      return applied.isBefore(evidence.heard());
    }
    claimed = news;
    claiming.set(true);
    Futures.whenDone(
        completedFuture(evidence).thenCompose(same -> claim(same, applied)),
        (done, error) -> {
          failing = error != null;
          if (error != null && WARNINGS.allow()) {
            log.warn("The proof of cache {} cannot be posted: {}", follower.name(), Text.of(error));
          }
          claiming.set(false);
        });
    return true;
  }

  private CompletableFuture<?> claim(Evidence evidence, Mark applied) {
    if (evidence.footing().needsRestart()) {
      settled = true;
      return post(evidence.footing(), null, "a table has been published, and waits for a new slot");
    }
    // What a clearing has covered does not rest on the index.
    Mark swept = applied.orEarlier(cleared.heard());
    boolean isSwept = proven.isBefore(swept);
    boolean looked = !isSwept && applier.takeLooked();
    return follower
        .redisState(evidence.askedAt())
        .<Optional<RedisState>>thenApply(Optional::of)
        .exceptionallyCompose(
            error ->
                Futures.unwrap(error) instanceof RedisCommandExecutionException
                    ? completedFuture(Optional.empty())
                    : failedFuture(error))
        .thenCompose(
            redis -> claim(evidence, isSwept ? swept : applied, looked, redis.orElse(null)))
        .whenComplete(
            (extended, error) -> {
              if (looked && !Boolean.TRUE.equals(extended)) {
                applier.keepLooked();
              }
            });
  }

  /** Completes with whether what it had looked for is accounted for. */
  private CompletableFuture<Boolean> claim(
      Evidence evidence, Mark applied, boolean looked, @Nullable RedisState redis) {
    Footing footing = evidence.footing();
    // With no count of evictions, there may always have been one.
    long evicted = redis == null ? clock.millis() : redis.evicted();
    return follower
        .index()
        .claim(
            new ReadIndex.Coverage(
                Text.stamp(
                    footing.stamp(),
                    evidence.server(),
                    redis == null ? null : redis.continuity(),
                    follower.hasRival()),
                footing.servesTheLoads() ? footing.plan().stamp() : "",
                evidence.server(),
                epoch,
                next,
                evidence.from(),
                applier.repeatedUntil(applied).position(),
                evicted,
                cleared.evicted(),
                looked))
        .thenCompose(
            standing -> {
              settled |= standing.verdict() != ReadIndex.Verdict.EARLY;
              switch (standing.verdict()) {
                case BEGUN -> begin(footing, standing.epoch());
                case EVICTED -> {
                  epoch = standing.epoch();
                  Futures.detach(
                      applier
                          .clearAll(proven)
                          .thenRun(() -> cleared = new Cleared(evidence.heard(), evicted)));
                }
                case EXTENDED -> {
                  epoch = standing.epoch();
                  if (proven.isBefore(applied)) {
                    proven = applied;
                    return post(footing, standing, redis == null ? NO_INFO : footing.obstacle())
                        .thenApply(done -> true);
                  }
                }
                case EARLY, RIVAL -> {
                  return completedFuture(false);
                }
              }
              return completedFuture(true);
            });
  }

  private void begin(Footing footing, String begun) {
    log.info(
        "The values of cache {} are replaced within 30 s, as its feed is new or had a gap, or a definition that it reads has changed",
        follower.name());
    applier.acceptAll(footing.plan().rules(), Effects.Clearing.GENTLY, Mark.NONE);
    epoch = begun;
    next = newEpoch();
    proven = Mark.NONE;
    cleared = new Cleared(Mark.NONE, -1);
  }

  private CompletableFuture<?> post(
      Footing footing, ReadIndex.@Nullable Standing standing, @Nullable String obstacle) {
    return follower.post(
        new FeedProof(
            follower.name(),
            obstacle == null ? epoch : null,
            proven.equals(Mark.NONE) ? 0 : clock.millisAt(proven.nanos()),
            obstacle,
            footing.report(table -> coarse(table, standing), applier::invalidationsBy)));
  }

  private static @Nullable String coarse(Table table, ReadIndex.@Nullable Standing standing) {
    if (standing != null && standing.lossy()) {
      return "Redis has evicted keys, and so perhaps a part of the index";
    }
    return standing != null && standing.crowded() == table.id()
        ? "for the values that read too many of its rows"
        : null;
  }
}
