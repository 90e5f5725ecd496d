package dev.keepwarm.worker.invalidation;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.core.store.PostedHash;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.origin.jdbc.FeedSession;
import dev.keepwarm.worker.origin.jdbc.FollowedTable;
import dev.keepwarm.worker.origin.jdbc.QueryReach;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.ServerRuntime;
import dev.keepwarm.worker.renewal.FeedProof;
import dev.keepwarm.worker.renewal.RedisState;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns one slot's heartbeats into proofs for its renewed caches. A cache's epoch lasts while its
 * tables, the database's definitions and its Redis stay as they were. It is posted only once a
 * heartbeat from its start has come through, and any {@code secondInvalidation} has passed, so
 * every load in it sees the changes from before it.
 */
final class FeedWitness {
  private static final Logger log = LoggerFactory.getLogger(FeedWitness.class);
  private static final long RETRY_MS = 5_000;

  /** What an epoch rests on in the database, since the heartbeat that was sent at {@code since}. */
  private record Footing(String stamp, String id, long since, @Nullable String obstacle) {}

  /** A cache's Redis as last seen, with a name for the time since it has been so. */
  private record Spell(String continuity, String id) {}

  private final Registry registry;
  private final Clock clock;
  private final FeedReader.Links links;
  private final PostedHash<FeedProof> board;
  private final Throttle warnings = new Throttle();
  private final Map<String, List<FeedPlan.Follower>> caches;
  private final Map<String, Footing> footings = new HashMap<>();

  private final Map<String, Spell> spells = new ConcurrentHashMap<>();

  private final Map<ServerRuntime, CompletableFuture<?>> posts = new HashMap<>();
  private long postedFor;

  FeedWitness(FeedPlan plan, FeedReader.Links links, Registry registry) {
    this.links = links;
    this.registry = registry;
    clock = registry.mainRedis().scheduler();
    board = FeedProof.board(registry);
    caches =
        plan.followers().stream()
            .filter(follower -> follower.cache().isRenewedByFeed())
            .collect(groupingBy(follower -> follower.cache().name()));
  }

  /** Call it with the tables as they are, before the heartbeat of this time is sent. */
  void beforeBeat(
      long beatAt,
      Function<FeedPlan.Follower, FollowedTable> tables,
      Map<FeedPlan.Follower, String> obstacles,
      Set<String> altered)
      throws SQLException {
    if (caches.isEmpty()) {
      return;
    }
    FeedSession loads = requireNonNullElse(links.replica(), links.session());
    String definitions = QueryReach.definitions(loads);
    for (Map.Entry<String, List<FeedPlan.Follower>> cache : caches.entrySet()) {
      List<FeedPlan.Follower> followers = cache.getValue();
      String unfollowed =
          followers.stream().map(obstacles::get).filter(Objects::nonNull).findFirst().orElse(null);
      String stamp = Text.stamp(definitions, unfollowed);
      Footing before = footings.get(cache.getKey());
      if (before == null
          || !before.stamp().equals(stamp)
          || followers.stream().anyMatch(follower -> altered.contains(follower.follow().source()))
          || (before.obstacle() != null && clock.millisSince(before.since()) > RETRY_MS)) {
        footings.put(
            cache.getKey(),
            new Footing(
                stamp,
                Text.stamp(UUID.randomUUID()),
                beatAt,
                unfollowed != null
                    ? unfollowed
                    : reach(
                        loads, followers.get(0).cache(), followers.stream().map(tables).toList())));
      }
    }
  }

  private @Nullable String reach(FeedSession loads, CacheConfig cache, List<FollowedTable> tables) {
    try {
      return QueryReach.obstacle(links.session(), loads, cache, tables);
    } catch (SQLException e) {
      return "its query cannot be planned: " + Text.of(e);
    }
  }

  /** The changes before the heartbeat of this time are applied. */
  void applied(long beatAt) {
    if (beatAt == postedFor || caches.isEmpty()) {
      return;
    }
    postedFor = beatAt;
    posts.values().removeIf(CompletableFuture::isDone);
    Map<ServerRuntime, Map<CacheConfig, Footing>> due = new HashMap<>();
    footings.forEach(
        (name, footing) -> {
          CacheConfig cache = requireNonNull(caches.get(name)).get(0).cache();
          CacheRuntime running = registry.caches.named(name);
          // Invalidations follow the configuration in force, which may no longer be this feed's.
          if (running != null
              && running.proofStamp.equals(cache.proofStamp())
              && running.config.origin().stamp().equals(cache.origin().stamp())
              && running.config.redis().location().equals(cache.redis().location())
              && (beatAt - footing.since() >= cache.get(Settings.SECOND_INVALIDATION).toNanos()
                  || footing.obstacle() != null)) {
            due.computeIfAbsent(running.server, first -> new HashMap<>()).put(cache, footing);
          }
        });
    due.forEach(
        (server, own) ->
            posts.computeIfAbsent(
                server,
                idle ->
                    RedisState.of(server.redis().link())
                        .thenCompose(
                            state ->
                                Futures.all(
                                    own.entrySet().stream()
                                        .map(
                                            each ->
                                                post(
                                                    each.getKey(),
                                                    each.getValue(),
                                                    state,
                                                    clock.millisAt(beatAt)))
                                        .toList()))
                        .whenComplete(
                            (done, error) -> {
                              if (error != null && warnings.allow()) {
                                log.warn("A feed's proof cannot be posted: {}", Text.of(error));
                              }
                            })));
  }

  private CompletableFuture<?> post(CacheConfig cache, Footing footing, RedisState redis, long at) {
    String spell =
        spells
            .compute(
                cache.name(),
                (name, before) ->
                    before != null && before.continuity().equals(redis.continuity())
                        ? before
                        : new Spell(redis.continuity(), UUID.randomUUID().toString()))
            .id();
    return board.post(
        cache.proofStamp(),
        new FeedProof(
            footing.obstacle() == null ? Text.stamp(footing.id(), spell) : null,
            at,
            footing.obstacle()));
  }
}
