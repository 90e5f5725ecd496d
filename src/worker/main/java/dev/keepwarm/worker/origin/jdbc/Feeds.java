package dev.keepwarm.worker.origin.jdbc;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.feed.Connector;
import dev.keepwarm.feed.DatabaseLog;
import dev.keepwarm.feed.index.Following;
import dev.keepwarm.feed.index.Indexer;
import dev.keepwarm.feed.index.ReadPlan;
import dev.keepwarm.feed.mysql.MySqlLog;
import dev.keepwarm.feed.postgres.PostgresLog;
import dev.keepwarm.feed.reads.Query;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.origin.Origin;
import io.micrometer.core.instrument.Counter;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a feed needs of an origin that is PostgreSQL, MySQL or MariaDB. */
public final class Feeds {
  private Feeds() {}

  /** {@code loads} is another origin of its kind that the caches are loaded from. */
  public static DatabaseLog open(
      OriginConfig database, @Nullable OriginConfig loads, Namespace namespace, Clock clock)
      throws SQLException {
    Connector other = loads == null ? null : connector(loads);
    return isPostgres(database)
        ? PostgresLog.open(connector(database), other, namespace, clock)
        : MySqlLog.open(connector(database), other, clock);
  }

  /** Null unless it is PostgreSQL. */
  public static @Nullable Connector postgresOf(OriginConfig origin) {
    return origin.source() instanceof JdbcSource && isPostgres(origin) ? connector(origin) : null;
  }

  private static boolean isPostgres(OriginConfig database) {
    return ((JdbcSource) database.source()).dialect() == SqlDialect.POSTGRESQL;
  }

  private static Connector connector(OriginConfig database) {
    JdbcSource jdbc = (JdbcSource) database.source();
    return more -> {
      Map<String, String> properties = new HashMap<>(jdbc.properties());
      properties.putAll(more);
      return new JdbcLogin(new JdbcSource(jdbc.url(), properties, jdbc.password(), jdbc.timeZone()))
          .getConnection();
    };
  }

  /** Each as it is for one key. There are none unless the cache's origin is of this one's kind. */
  public static List<Query> queriesOf(CacheConfig cache, OriginConfig database) {
    return cache.origin().sharesFeedKind(database) && cache.fetch() instanceof SqlFetch sql
        ? sql.loads().stream().map(query -> query.forOneKey(cache.keys().partNames())).toList()
        : List.of();
  }

  /** {@code statements} counts those that it runs. */
  public static Indexer.Site siteOf(Origin origin, Following following, Counter statements) {
    JdbcOrigin jdbc = (JdbcOrigin) origin;
    return new Indexer.Site() {
      @Override
      public ReadPlan plan() throws SQLException {
        Connector connector = connector(jdbc.config);
        if (isPostgres(jdbc.config)) {
          try (var session = new dev.keepwarm.feed.postgres.Session(connector)) {
            return ReadPlan.forLoads(following, session.catalogue());
          }
        }
        try (var session = new dev.keepwarm.feed.mysql.Session(connector)) {
          return ReadPlan.forLoads(following, session.catalogue());
        }
      }

      @Override
      public Indexer.Answer ask(String sql, List<String> parameters) throws SQLException {
        statements.increment();
        return jdbc.pool.texts(sql, parameters);
      }

      @Override
      public void expect(String server) {
        jdbc.pool.expect(server);
      }
    };
  }
}
