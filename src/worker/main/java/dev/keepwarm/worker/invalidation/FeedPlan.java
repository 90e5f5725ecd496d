package dev.keepwarm.worker.invalidation;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.origin.jdbc.FeedSession;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The follows that share one change feed.
 *
 * @param replica the other PostgreSQL origin that their caches are loaded from, if there is one
 * @param slot its name. Workers that would apply changes differently choose different ones, so each
 *     version of a file has a reader.
 */
record FeedPlan(
    OriginConfig database, @Nullable OriginConfig replica, List<Follower> followers, String slot) {
  /** One entry of a cache's {@code follow}. */
  record Follower(CacheConfig cache, CacheConfig.Follow follow) {}

  static List<FeedPlan> of(WorkerConfig config) {
    Map<List<String>, List<Follower>> groups = new HashMap<>();
    for (CacheConfig cache : new TreeMap<>(config.caches()).values()) {
      for (CacheConfig.Follow follow : cache.followedTables()) {
        String origin = requireNonNull(follow.origin());
        if (!cache.isObserved()) {
          groups
              .computeIfAbsent(
                  List.of(
                      origin,
                      cache.origin().source().hasChangeFeed() ? cache.origin().name() : origin),
                  first -> new ArrayList<>())
              .add(new Follower(cache, follow));
        }
      }
    }
    List<FeedPlan> plans = new ArrayList<>();
    groups.forEach(
        (origins, followers) ->
            plans.add(
                new FeedPlan(
                    requireNonNull(config.origins().get(origins.get(0))),
                    origins.get(0).equals(origins.get(1))
                        ? null
                        : config.origins().get(origins.get(1)),
                    followers,
                    "keepwarm_"
                        + Text.stamp(
                                config.namespace().name(),
                                origins,
                                FeedSession.nameOf(
                                    requireNonNull(config.origins().get(origins.get(0)))),
                                reach(config, followers))
                            .toLowerCase(Locale.ROOT))));
    return plans;
  }

  private static List<String> reach(WorkerConfig config, List<Follower> followers) {
    boolean tags = followers.stream().anyMatch(follower -> follower.follow().tag() != null);
    return Stream.concat(
            followers.stream().map(Follower::cache),
            config.caches().values().stream().filter(cache -> tags && cache.isTagged()))
        .map(
            cache ->
                Text.stamp(
                    cache.name(),
                    cache.redis().location(),
                    cache.isRenewedByFeed() ? cache.proofStamp() : cache.placement(),
                    cache.get(Settings.SECOND_INVALIDATION)))
        .sorted()
        .toList();
  }

  /**
   * Changes also with how this worker connects. The slot is then the same, and is created again
   * after a gap.
   */
  String id() {
    return Text.stamp(slot, database.stamp(), replica == null ? null : replica.stamp());
  }
}
