package dev.keepwarm.worker.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.origin.jdbc.ChangeStream;
import dev.keepwarm.worker.origin.jdbc.FeedSession;
import dev.keepwarm.worker.origin.jdbc.FollowedTable;
import dev.keepwarm.worker.origin.jdbc.Publication;
import dev.keepwarm.worker.origin.jdbc.QueryReach;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Tests whether PostgreSQL can give each followed table's changes, and alters nothing. */
final class FeedChecks {
  private FeedChecks() {}

  static void run(WorkerConfig config, Checklist list) {
    for (CacheConfig cache : config.caches().values()) {
      for (CacheConfig.Follow follow : cache.followedTables()) {
        list.step(
            "cache " + cache.name() + ", following " + follow.source(),
            () ->
                check(
                    requireNonNull(config.origins().get(follow.origin())),
                    config.namespace(),
                    follow));
      }
      if (cache.isRenewedByFeed()) {
        list.step("cache " + cache.name() + ", renewal", () -> checkQueries(cache, config));
      }
    }
  }

  private static String checkQueries(CacheConfig cache, WorkerConfig config) throws SQLException {
    List<CacheConfig.Follow> follows = cache.followedTables();
    OriginConfig database = requireNonNull(config.origins().get(follows.get(0).origin()));
    try (FeedSession feed = new FeedSession(database);
        FeedSession replica =
            database.name().equals(cache.origin().name())
                ? null
                : new FeedSession(cache.origin())) {
      List<FollowedTable> tables = new ArrayList<>();
      for (CacheConfig.Follow follow : follows) {
        tables.add(new Publication(feed, config.namespace()).read(follow.source()));
      }
      String obstacle = QueryReach.obstacle(feed, requireNonNullElse(replica, feed), cache, tables);
      if (obstacle != null) {
        throw new SQLException(obstacle);
      }
      return "its query reads only the tables that it follows";
    }
  }

  private static String check(OriginConfig database, Namespace namespace, CacheConfig.Follow follow)
      throws SQLException {
    try (FeedSession session = new FeedSession(database)) {
      Publication publication = new Publication(session, namespace);
      FollowedTable table = publication.read(follow.source());
      String lacking =
          Stream.of(
                  publication.obstacle(),
                  session.hasRoomForASlot()
                      ? null
                      : "every replication slot is taken; raise max_replication_slots",
                  table.obstacle(follow.neededColumns()),
                  publication.canMend(table) ? null : publication.lacking(table))
              .filter(Objects::nonNull)
              .collect(joining(" Also, "));
      if (!lacking.isEmpty()) {
        throw new SQLException(lacking);
      }
      new ChangeStream(database).close();
      return "its changes give the old and the new key"
          + (publication.lacking(table) == null
              ? ""
              : ", and a worker will add it to publication " + publication.name());
    }
  }
}
