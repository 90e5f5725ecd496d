package dev.keepwarm.worker.origin.jdbc;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.Throttle;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds the earliest time that a transaction could still write as its own. */
final class OpenTransactions {
  private static final Logger log = LoggerFactory.getLogger(OpenTransactions.class);

  /**
   * Each row has the time, the zone's offset, whether it is a replica, and a transaction with its
   * start, if this role may see that.
   */
  private static final Map<SqlDialect, String> QUERIES =
      Map.of(
          SqlDialect.POSTGRESQL,
"""
select extract(epoch from now()), extract(timezone from now()), pg_is_in_recovery()::int, id, extract(epoch from began)
from (select) always left join (
  select virtualtransaction, xact_start from pg_locks join pg_stat_activity using (pid)
  where locktype = 'virtualxid' and granted and pid <> pg_backend_pid() and datname = current_database() and usesysid is not null
  union all select gid, null from pg_prepared_xacts where database = current_database()) running(id, began) on true""",
          SqlDialect.MARIADB,
"""
select unix_timestamp(), timestampdiff(second, utc_timestamp(), now()), @@read_only + 0, trx_mysql_thread_id, unix_timestamp(trx_started)
from (select 1) always left join information_schema.innodb_trx on trx_mysql_thread_id <> connection_id()""");

  /**
   * On the database's clock.
   *
   * @param zone that of a time which names none
   */
  record Horizon(Instant now, Instant earliest, ZoneOffset zone) {}

  private final JdbcPool pool;
  private final @Nullable String query;
  private final Throttle warnings = new Throttle();

  /** For each that was open at the last look, a time at or before its start. */
  private Map<String, Instant> began = Map.of();

  private Instant lookedAt = Instant.MIN;

  OpenTransactions(JdbcPool pool, SqlDialect dialect) {
    this.pool = pool;
    query = QUERIES.get(dialect);
  }

  /** Null if it cannot be known, as on a replica, which does not see its primary's writers. */
  @Nullable Horizon horizon() {
    try {
      return query == null ? null : horizonOf(pool.texts(query, List.of()).rows());
    } catch (SQLException e) {
      if (warnings.allow()) {
        log.warn(
            "A version that holds a time proves nothing, as the open transactions cannot be listed: {}",
            Text.of(e));
      }
      return null;
    }
  }

  synchronized @Nullable Horizon horizonOf(List<List<@Nullable String>> rows) {
    List<@Nullable String> first = rows.get(0);
    Instant now = instant(first.get(0));
    // Looks can overlap, and an older one says nothing of what the last had not seen.
    Instant unseenSince = now.isAfter(lookedAt) ? lookedAt : Instant.MIN;
    Map<String, Instant> open = new HashMap<>();
    for (List<@Nullable String> row : rows) {
      String id = row.get(3);
      if (id != null) {
        open.put(
            id, row.get(4) == null ? began.getOrDefault(id, unseenSince) : instant(row.get(4)));
      }
    }
    if (now.isAfter(lookedAt)) {
      began = open;
      lookedAt = now;
    }
    return "0".equals(first.get(2))
        ? new Horizon(
            now,
            open.values().stream().reduce(now, (a, b) -> a.isBefore(b) ? a : b),
            ZoneOffset.ofTotalSeconds(new BigDecimal(requireNonNull(first.get(1))).intValue()))
        : null;
  }

  private static Instant instant(@Nullable String epochSeconds) {
    return Instant.ofEpochMilli(
        new BigDecimal(requireNonNull(epochSeconds)).movePointRight(3).longValue());
  }
}
