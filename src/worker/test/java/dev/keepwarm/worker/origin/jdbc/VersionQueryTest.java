package dev.keepwarm.worker.origin.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VersionQueryTest {
  private static final long NOON = Instant.parse("2027-03-01T12:00:00Z").getEpochSecond();

  private final OpenTransactions transactions = new OpenTransactions(null, SqlDialect.POSTGRESQL);

  /** In a session that is an hour ahead of UTC. */
  private OpenTransactions.Horizon look(long seconds, String transaction, Long began) {
    return transactions.horizonOf(
        List.of(
            Arrays.asList(
                "" + (NOON + seconds),
                "3600",
                "0",
                transaction,
                began == null ? null : "" + (NOON + began))));
  }

  @ParameterizedTest
  @CsvSource({
    "7, true",
    "2027-03-01T11:59:57Z, true",
    "2027-03-01T11:59:59.5Z, false",
    "2027-03-01T12:59:50, true",
    "2027-03-01 12:59:59, false",
    "2027-03-01 06:59:59-05, false",
    "2027-02-28, true",
    "2027-03-01, false",
    "2030-01-01, true",
    "0000-00-00 00:00:00, true"
  })
  void aTimeCountsOnceItIsOlderThanItsPrecision(String version, boolean settled) {
    assertThat(VersionQuery.isSettled("[{\"v\":\"" + version + "\"}]", look(0, null, null)))
        .isEqualTo(settled);
  }

  @Test
  void aTransactionWhoseStartIsHiddenBeganAfterTheLastLookThatLackedIt() {
    assertThat(look(0, "a", null).earliest()).isEqualTo(Instant.MIN);
    assertThat(look(10, "b", null).earliest().getEpochSecond()).isEqualTo(NOON);
    assertThat(look(20, "b", null).earliest().getEpochSecond()).isEqualTo(NOON);
    assertThat(look(30, "c", 25L).earliest().getEpochSecond()).isEqualTo(NOON + 25);
  }
}
