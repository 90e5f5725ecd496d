package dev.keepwarm.worker.cli;

import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.feed.ChangeLog;
import dev.keepwarm.feed.DatabaseLog;
import dev.keepwarm.feed.Footing;
import dev.keepwarm.feed.TableReport;
import dev.keepwarm.feed.reads.Table;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.invalidation.FeedPlan;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * Tests whether each followed database can give the changes that each cache needs, and leaves it as
 * it was.
 */
final class FeedChecks {
  private static final Duration PATIENCE = ofSeconds(10);
  private static final String LOCK_TIMEOUT = "55P03";

  private FeedChecks() {}

  static void run(WorkerConfig config, Checklist list) {
    for (FeedPlan plan : FeedPlan.of(config)) {
      String name = "the feed of origin " + plan.database().name();
      try (DatabaseLog log = plan.open(config.namespace(), Clock.SYSTEM)) {
        list.step(name, () -> rehearse(log));
        plan.caches().forEach(cache -> cache(cache, plan, log, list));
      } catch (SQLException e) {
        list.fail(name, e);
      }
    }
  }

  private static String rehearse(DatabaseLog log) throws SQLException, Checklist.Warning {
    try {
      log.rehearse(PATIENCE);
      return "a heartbeat has come through it";
    } catch (SQLException e) {
      if (LOCK_TIMEOUT.equals(e.getSQLState())) {
        throw new Checklist.Warning(
            "it was not tried, as a new slot waits for a transaction that has been writing for over "
                + Text.of(PATIENCE));
      }
      throw e;
    }
  }

  private static void cache(CacheConfig cache, FeedPlan plan, DatabaseLog log, Checklist list) {
    String name = "cache " + cache.name();

    try {
      Footing footing =
          Footing.of(
              FeedPlan.following(cache, plan.database()),
              log,
              table -> new ChangeLog.Delivery("", log.obstacleTo(table), false));
      footing.faults().forEach(fault -> list.fail(name + ", following", new SQLException(fault)));
      for (TableReport table : footing.report(each -> null, each -> 0)) {
        if (!footing.faults().contains(table.why())) {
          list.step(name + ", following", () -> judge(table, cache));
        }
      }
      warnOfLimits(name, cache, footing, log, list);
      String obstacle = footing.obstacle();
      if (cache.isRenewedByFeed() && obstacle != null && footing.faults().isEmpty()) {
        list.fail(name + ", renewal", new SQLException(obstacle));
      } else if (cache.isRenewedByFeed() && obstacle == null) {
        list.step(
            name + ", renewal",
            () ->
                cache.fetch().queries().isEmpty()
                    ? "it rests on the listed tables, so list each one that a load reads"
                    : "its query reads only the tables that it follows");
      }
    } catch (SQLException e) {
      list.fail(name + ", following", e);
    }
  }

  private static String judge(TableReport table, CacheConfig cache) throws Checklist.Warning {
    Checklist.Warning.ifSet(
        switch (table.rung()) {
          case ROWS -> null;
          case TABLE -> table.describe(false) + ", so each of its changes clears the cache";
          case UNKNOWN ->
              table.describe(false)
                  + ", so such a change can show only after "
                  + Text.ofMillis(cache.lifetime().ttl());
        });
    return table.describe(false);
  }

  private static void warnOfLimits(
      String name, CacheConfig cache, Footing footing, DatabaseLog log, Checklist list)
      throws SQLException {
    List<Table> indexed = footing.plan().needingTheIndex();
    if (!indexed.isEmpty()) {
      String limit =
          "its key does not show every change of "
              + indexed.stream().map(Table::name).collect(joining(", "))
              + ", so a value that a service stores itself can miss one until its TTL ends or the fleet loads it. That cannot happen if it leaves every miss to the gateway, or to a client with no loader";
      if (cache.isWatched()) {
        list.warn(name, limit);
      } else {
        list.step(name, () -> limit);
      }
    }
    for (Table table : footing.tables()) {
      Optional.ofNullable(log.warningOf(table)).ifPresent(warning -> list.warn(name, warning));
    }
  }
}
