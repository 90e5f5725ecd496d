package dev.keepwarm.worker.invalidation;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.feed.DatabaseLog;
import dev.keepwarm.feed.index.Following;
import dev.keepwarm.feed.reads.Query;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.origin.jdbc.Feeds;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The caches that share one change feed.
 *
 * @param replica the other origin of its kind that they are loaded from, if there is one
 */
public record FeedPlan(
    OriginConfig database, @Nullable OriginConfig replica, List<CacheConfig> caches) {
  public static List<FeedPlan> of(WorkerConfig config) {
    Map<List<String>, List<CacheConfig>> groups = new LinkedHashMap<>();
    for (CacheConfig cache : new TreeMap<>(config.caches()).values()) {
      for (String origin : cache.followedOrigins()) {
        String loads =
            cache.origin().sharesFeedKind(requireNonNull(config.origins().get(origin)))
                ? cache.origin().name()
                : origin;
        groups.computeIfAbsent(List.of(origin, loads), first -> new ArrayList<>()).add(cache);
      }
    }
    List<FeedPlan> plans = new ArrayList<>();
    groups.forEach(
        (origins, caches) ->
            plans.add(
                new FeedPlan(
                    requireNonNull(config.origins().get(origins.get(0))),
                    origins.get(0).equals(origins.get(1))
                        ? null
                        : config.origins().get(origins.get(1)),
                    caches)));
    return plans;
  }

  /** What a cache asks of the feed of one of its followed origins. */
  public static Following following(CacheConfig cache, OriginConfig origin) {
    List<Query> queries = Feeds.queriesOf(cache, origin);
    List<CacheConfig.Follow> own =
        cache.followedTables().stream()
            .filter(each -> origin.name().equals(each.origin()))
            .toList();
    return new Following(
        cache.keys(),
        queries,
        own.stream().anyMatch(CacheConfig.Follow::isAuto),
        own.stream()
            .filter(each -> !each.isAuto())
            .map(
                each ->
                    new Following.Listing(
                        each.source(), each.columns(), each.tag(), each.isWhole()))
            .toList(),
        queries.isEmpty() ? cache.isRenewedByFeed() : cache.isRenewed(),
        RowKeys.SPELLER);
  }

  public DatabaseLog open(Namespace namespace, Clock clock) throws SQLException {
    return Feeds.open(database, replica, namespace, clock);
  }

  /** The same for as long as its origins keep their names. */
  String name() {
    return database.name() + " " + (replica == null ? "" : replica.name());
  }

  /** Workers that would apply changes differently have different ones. */
  String version(WorkerConfig config) {
    return Text.stamp(
        name(),
        reach(config)
            .map(
                cache ->
                    Text.stamp(
                        cache.proofStamp(),
                        cache.redis().location(),
                        cache.lifetime().grace(),
                        cache.get(Settings.SECOND_INVALIDATION)))
            .sorted()
            .toList());
  }

  /** Changes also with how this worker connects. */
  String id(WorkerConfig config) {
    return Text.stamp(
        version(config), database.stamp(), caches.stream().map(CacheConfig::stamp).toList());
  }

  private Stream<CacheConfig> reach(WorkerConfig config) {
    boolean tags =
        caches.stream()
            .flatMap(cache -> cache.followedTables().stream())
            .anyMatch(follow -> follow.tag() != null);
    return Stream.concat(
        caches.stream(),
        config.caches().values().stream().filter(cache -> tags && cache.isTagged()));
  }
}
