package dev.keepwarm.it.oracle;

import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.dev.LocalMySql;
import dev.keepwarm.dev.LocalPostgres;
import dev.keepwarm.it.oracle.Changes.Upheaval;
import dev.keepwarm.it.support.TestEnvironment;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/**
 * Holds {@code follow: auto} to its promise: a committed change that alters a statement's result
 * invalidates every value that was loaded with it. Schemas, queries, keys and changes come from a
 * seed, and the database itself says what is true.
 *
 * <p>With {@code -Dkeepwarm.oracle.listed=true}, each cache lists its tables instead, and is judged
 * only while it has an epoch.
 */
@EnabledIfSystemProperty(
    named = "keepwarm.faults.long",
    matches = "true|false",
    disabledReason = "bin/faults runs it")
class OracleFaultsIT {
  private static final int QUERIES =
      Integer.getInteger(
          "keepwarm.oracle.queries", Boolean.getBoolean("keepwarm.faults.long") ? 800 : 150);
  private static final int ROUNDS =
      Integer.getInteger("keepwarm.oracle.rounds", QUERIES < 250 ? 11 : 20);
  private static final long SEED = Long.getLong("keepwarm.oracle.seed", 1);
  private static final boolean LISTED = Boolean.getBoolean("keepwarm.oracle.listed");
  private static final int REPORTS = Integer.getInteger("keepwarm.oracle.reports", 12);

  /**
   * A {@code mysqld} or a {@code mariadbd} to run in place of PostgreSQL, and its further settings.
   */
  private static final String MYSQL = System.getProperty("keepwarm.mysql", "");

  private static final String[] SETTINGS =
      StringUtils.split(System.getProperty("keepwarm.mysql.settings", ""), ',');
  private static final int CACHES_A_SCHEMA = 400;

  @Test
  void noCachedValueDiffersFromTheDatabasesAnswer() throws Exception {
    Tally tally = new Tally();
    Dice dice =
        new Dice(
            SEED,
            MYSQL.isEmpty()
                ? Dialect.POSTGRES
                : MYSQL.endsWith("mysqld") ? Dialect.MYSQL : Dialect.MARIADB);
    List<Upheaval> upheavals = Upheaval.drawn(dice);
    try {
      for (int done = 0;
          done < QUERIES && tally.reports.size() < REPORTS;
          done += CACHES_A_SCHEMA) {
        String title = "Seed %d, schema %d".formatted(SEED, 1 + done / CACHES_A_SCHEMA);
        int caches = Math.min(CACHES_A_SCHEMA, QUERIES - done);
        try (TestEnvironment env = new TestEnvironment()) {
          String url =
              MYSQL.isEmpty()
                  ? env.own(new LocalPostgres()).url()
                  : env.own(new LocalMySql(Path.of(MYSQL), SETTINGS)).url();
          new Trial(env, url, title, dice.fork(), caches, LISTED, tally).run(ROUNDS, upheavals);
        }
      }
    } finally {
      tally.reports.stream().limit(REPORTS).forEach(report -> System.out.println(report + "\n"));
      System.out.println(tally.summary());
    }
    assertThat(tally.wrong).as("wrong values with seed %d, printed above", SEED).isZero();
    // A fleet that dropped every value in every round would never be wrong.
    assertThat(tally.survivors)
        .as("checks of values that survived")
        .isGreaterThan(tally.checks / 3);
  }
}
