package dev.keepwarm.worker.origin.jdbc;

import dev.keepwarm.feed.index.Following;
import dev.keepwarm.feed.index.Indexer;
import dev.keepwarm.feed.index.ReadPlan;
import dev.keepwarm.feed.postgres.Connector;
import dev.keepwarm.feed.postgres.Session;
import dev.keepwarm.feed.reads.Query;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.origin.Origin;
import io.micrometer.core.instrument.Counter;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What a feed needs of an origin that is PostgreSQL. */
public final class Postgres {
  private Postgres() {}

  public static Connector connector(OriginConfig database) {
    JdbcSource jdbc = (JdbcSource) database.source();
    return more -> {
      Map<String, String> properties = new HashMap<>(jdbc.properties());
      properties.putAll(more);
      return new JdbcLogin(new JdbcSource(jdbc.url(), properties, jdbc.password(), jdbc.timeZone()))
          .getConnection();
    };
  }

  /** Each as it is for one key. A cache with another kind of origin has none. */
  public static List<Query> queriesOf(CacheConfig cache) {
    return cache.origin().source().hasChangeFeed() && cache.fetch() instanceof SqlFetch sql
        ? sql.loads().stream().map(query -> query.forOneKey(cache.keys().partNames())).toList()
        : List.of();
  }

  /** {@code statements} counts those that it runs. */
  public static Indexer.Site siteOf(Origin origin, Following following, Counter statements) {
    JdbcOrigin jdbc = (JdbcOrigin) origin;
    return new Indexer.Site() {
      @Override
      public ReadPlan plan() throws SQLException {
        try (Session session = new Session(connector(jdbc.config))) {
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
