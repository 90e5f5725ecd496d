package dev.keepwarm.feed;

import static dev.keepwarm.feed.reads.FakeCatalogue.BRAND;
import static dev.keepwarm.feed.reads.FakeCatalogue.PRODUCT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.feed.index.RowChange;
import dev.keepwarm.feed.reads.FakeCatalogue;
import dev.keepwarm.feed.reads.Relation;
import dev.keepwarm.testing.ManualScheduler;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReaderTest {
  private final ManualScheduler clock = new ManualScheduler();
  private final FakeLog log = new FakeLog(clock);
  private final FakeFollower cache = new FakeFollower(clock);
  private final Reader reader = new Reader("me", List.of(cache), clock);

  private void run(long millis) throws SQLException {
    for (long end = clock.millis() + millis; clock.millis() < end; ) {
      reader.step(log);
    }
  }

  private void start() throws SQLException {
    reader.start(log);
    run(3_000);
    assertThat(cache.done).as("a start is a gap").containsExactly("all gently");
    cache.done.clear();
  }

  private long proofAgeMs() {
    return clock.millis() - cache.proof().at();
  }

  @Test
  void nothingIsProvenUntilTheGapOfItsStartIsMended() throws SQLException {
    cache.down = true;
    reader.start(log);
    run(5_000);
    assertThat(cache.proofs).isEmpty();
    assertThat(cache.claimed.to()).isNegative();
    cache.down = false;
    run(2_000);
    assertThat(cache.proof().epoch()).isNotNull();
  }

  @Test
  void aChangeAndTheProofWaitUntilLoadsSeeIt() throws SQLException {
    start();
    log.visible = false;
    log.update(BRAND, 7, 7);
    run(6_000);
    assertThat(cache.done).isEmpty();
    assertThat(proofAgeMs()).isGreaterThan(6_000);
    assertThat(reader.faults().toString()).contains("stalled");
    log.visible = true;
    run(1_100);
    assertThat(cache.done).containsExactly("7");
    assertThat(proofAgeMs()).isLessThan(1_100);
  }

  @Test
  void theProofWaitsForAnInvalidationThatRedisHasNotConfirmed() throws SQLException {
    start();
    cache.down = true;
    log.update(BRAND, 7, 7);
    run(4_000);
    assertThat(proofAgeMs()).isGreaterThanOrEqualTo(4_000);
    cache.down = false;
    run(2_200);
    assertThat(cache.done).containsExactly("7");
    assertThat(proofAgeMs()).isLessThan(1_100);
  }

  @Test
  void anotherReadersHeartbeatProvesNothing() throws SQLException {
    start();
    log.stalled = true;
    run(3_500);
    log.messages.clear();
    log.beat("other " + clock.nanos());
    log.stalled = false;
    run(100);
    assertThat(proofAgeMs()).isGreaterThanOrEqualTo(3_500);
  }

  @Test
  void aFloodIsOneChangeOfItsTableAndHoldsUpNoOther() throws SQLException {
    cache.sql = "select 1 from brand b, product p where b.id = ?::bigint and p.id = ?::bigint";
    start();
    log.update(BRAND, 1, 50_000);
    log.update(PRODUCT, -7, -7);
    run(100);
    assertThat(cache.done).containsExactlyInAnyOrder("all gently", "-7");
  }

  @ParameterizedTest
  @CsvSource({"1000, 0, false, 5", "1, 2000, false, 5", "6000, 0, true, 5"})
  void aBusyTableThatIsFollowedWholeIsClearedAtThePaceOfItsLoads(
      long keys, long loadMs, boolean leaving, int most) throws SQLException {
    cache.sql = "select count(*) from brand";
    start();
    cache.keysCleared = keys;
    cache.loadMs = loadMs;
    if (leaving) {
      reader.hurry();
    }
    for (long end = clock.millis() + 19_000; clock.millis() < end; ) {
      log.update(BRAND, 1, 1);
      run(10);
    }
    run(31_000);
    assertThat(cache.done).containsOnly("all").hasSizeBetween(3, most);
    assertThat(proofAgeMs()).isLessThan(1_100);
  }

  @Test
  void theRestAfterAFloodHoldsUpNoOtherTableAndNoSingleRow() throws SQLException {
    cache.sql = "select 1 from brand, product where brand.id = ?::bigint";
    start();
    cache.keysCleared = 6_000;
    for (int flood = 0; flood < 2; flood++) {
      log.update(BRAND, 1, 20_000);
      run(100);
    }
    log.update(BRAND, 1, 1_000);
    run(100);
    log.update(PRODUCT, 1, 1);
    log.update(BRAND, -7, -7);
    run(100);
    assertThat(cache.done).containsExactlyInAnyOrder("all gently", "all", "-7");
  }

  @ParameterizedTest
  @CsvSource({"name, id, 1", "id, id, all", "name, name, all"})
  void aValueThatItNeedsAndTheLogLeavesOutIsAChangeOfTheTable(
      String unknown, String logged, String done) throws SQLException {
    start();
    RowChange change = new RowChange(FakeLog.row(1).images(), Set.of(logged), Set.of(unknown));
    log.commit(listener -> listener.onRow(BRAND.id(), change));
    run(100);
    assertThat(cache.done).containsExactly(done);
  }

  @Test
  void aTransactionInPiecesCountsOnlyOnceItCommits() throws SQLException {
    start();
    for (long id : List.of(900L, 901L)) {
      log.messages.add(listener -> listener.onTransaction(id));
      log.messages.add(listener -> listener.onRow(BRAND.id(), FakeLog.row(id)));
    }
    run(2_000);
    assertThat(cache.done).isEmpty();
    log.messages.add(listener -> listener.onRollback(900));
    log.messages.add(listener -> listener.onCommit(901, ++log.position));
    run(100);
    assertThat(cache.done).containsExactly("901");
  }

  @ParameterizedTest
  @CsvSource({
    "'', '', rewritten, '', true",
    "'', altered, '', all gently, false",
    "'', altered, rewritten, all+all gently, false",
    "other, '', '', all+all gently, false"
  })
  void aChangeOfADefinitionIsAGapAndOneOfResultsClearsAtOnce(
      String meaning, String history, String storage, String done, boolean sameEpoch)
      throws SQLException {
    start();
    String epoch = cache.proof().epoch();
    log.catalogue.version = new ChangeLog.Version(meaning, history, storage);
    log.altered = true;
    run(4_000);
    assertThat(String.join("+", cache.done)).isEqualTo(done);
    assertThat(cache.proof().epoch().equals(epoch)).isEqualTo(sameEpoch);
  }

  @Test
  void aFailoverOfRedisIsAGap() throws SQLException {
    start();
    cache.continuity = "another master";
    run(2_000);
    assertThat(cache.done).containsExactly("all gently");
  }

  @Test
  void whileDefinitionsCannotBeReadChangesGoOnAndProofsDoNot() throws SQLException {
    start();
    log.catalogue =
        new FakeCatalogue() {
          @Override
          public Relation relation(String name) throws SQLException {
            throw new SQLException("lock timeout");
          }
        };
    log.altered = true;
    run(1_100);
    log.update(BRAND, 7, 7);
    run(3_000);
    assertThat(cache.done).containsExactly("7");
    assertThat(proofAgeMs()).isGreaterThan(3_000);
    assertThat(reader.faults().toString()).contains("lock timeout");
  }

  @Test
  void aTableThatIsPublishedLaterIsProvenOnlyByASuccessor() throws SQLException {
    start();
    log.needsRestart = true;
    log.altered = true;
    run(2_000);
    assertThat(reader.needsSuccessor()).isTrue();
    assertThat(cache.proof().epoch()).isNull();
  }

  @Test
  void aRepeatHoldsBackAHandoverAndNotTheProof() throws SQLException {
    cache.repeatMs = 4_000;
    reader.start(log);
    run(8_000);
    cache.done.clear();
    log.update(BRAND, 7, 7);
    long changedAt = log.position;
    run(3_900);
    assertThat(cache.done).containsExactly("7");
    assertThat(cache.claimed.to()).isLessThan(changedAt);
    assertThat(proofAgeMs()).isLessThan(1_100);
    run(2_000);
    assertThat(cache.done).containsExactly("7", "7");
    assertThat(cache.claimed.to()).isGreaterThan(changedAt);
  }
}
