package dev.keepwarm.it.support;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each checker passes a sound history, and fails one with its violation in it. */
class GuaranteesTest {
  private static final Duration TTL = ofSeconds(10);
  private final History history = new History();

  private static long at(double seconds) {
    return (long) (seconds * 1e9);
  }

  private void call(long id, String key, double start, double end) {
    history.add(
        new History.Call(id, List.of(key), true, at(start), at(end), true, false, List.of()));
  }

  private void read(double start, long version, long call, boolean waited) {
    history.reads.add(
        new History.Read(
            "k", at(start), at(start + 0.01), new History.Value(version, call, "k"), null, waited));
  }

  private void judge() {
    Guarantees.warm(history, List.of("k"), at(2));
    Guarantees.singleFlight(history, ofSeconds(2));
    Guarantees.noStaleWrite(history);
    Guarantees.boundedAge(history, TTL);
    Guarantees.answered(history, ofSeconds(5));
    Guarantees.boundedCost(history, call -> true, 2, 1, TTL);
  }

  private void assertViolates(String guarantee) {
    assertThatThrownBy(this::judge)
        .isInstanceOf(AssertionError.class)
        .hasMessageContaining(guarantee);
  }

  @BeforeEach
  void soundHistory() {
    call(1, "k", 0, 1);
    read(0, 0, 1, true);
    read(5, 0, 1, false);
    call(2, "k", 8, 9);
    read(10, 0, 2, false);
    judge();
  }

  @Test
  void aWaitIsNotWarm() {
    read(8.5, 0, 2, true);
    assertViolates("Warm");
  }

  @Test
  void overlappingLoadsAreNotSingleFlight() {
    call(3, "k", 8.5, 9.5);
    assertViolates("Single flight");
  }

  @Test
  void onlyAKeyThatABatchLeftOutMayBeAskedForAgainAtOnce() {
    history.add(
        new History.Call(3, List.of("a", "b"), true, at(20), at(21), true, false, List.of("b")));
    call(4, "b", 21, 22);
    Guarantees.singleFlight(history, ofSeconds(2));
    call(5, "a", 22, 23);
    assertViolates("Single flight");
  }

  @Test
  void rebuildingOneValueTwiceIsNotSingleFlight() {
    call(3, "k", 9.5, 10);
    assertViolates("Single flight");
  }

  @Test
  void anOldVersionAfterAnInvalidationIsStale() {
    history.invalidations.add(new History.Invalidation("k", 1, at(8.2), at(8.3)));
    assertViolates("No stale write");
  }

  @Test
  void aValuePastItsTtlIsTooOld() {
    read(13, 0, 1, false);
    assertViolates("Bounded age");
  }

  @Test
  void aFailedReadIsWorse() {
    history.reads.add(
        new History.Read("other", at(3), at(4), null, new IllegalStateException(), true));
    assertViolates("Never worse");
  }

  @Test
  void aSlowReadIsWorse() {
    history.reads.add(new History.Read("other", at(3), at(30), null, null, true));
    assertViolates("Never worse");
  }

  @Test
  void tooManyCallsAtOnceCostTooMuch() {
    call(3, "a", 8.1, 9);
    call(4, "b", 8.2, 9);
    assertViolates("concurrent calls");
  }

  @ParameterizedTest
  @CsvSource({"8.05,2,true", "8.05,4,false", "7,2,false", "8.5,2,false"})
  void twiceTheCallsMayRunOnlyForASecondAfterAFlush(double flush, int more, boolean allowed) {
    history.flushes.add(at(flush));
    IntStream.range(0, more).forEach(i -> call(10 + i, "key" + i, 8.1, 9));
    if (allowed) {
      assertThatCode(this::judge).doesNotThrowAnyException();
    } else {
      assertViolates("concurrent calls");
    }
  }

  @Test
  void tooManyCallsASecondCostTooMuch() {
    IntStream.range(0, 6).forEach(i -> call(10 + i, "key" + i, 20 + i * 0.2, 20.1 + i * 0.2));
    assertViolates("nanoseconds for");
  }

  @Test
  void rebuildingAnUnreadKeyCostsTooMuch() {
    call(3, "k", 45, 46);
    assertViolates("unread keys");
  }

  @ParameterizedTest
  @CsvSource({"1,10,10,failures", "0,10,25,loads", "0,40,10,mean time"})
  void doingWorseThanALockIsWorse(long failed, double meanMs, long loads, String how) {
    Guarantees.Cost lock = new Guarantees.Cost(1_000, 0, 10, 10);
    Guarantees.neverWorse(new Guarantees.Cost(1_000, 0, 55, 24), lock, ofMillis(250), 400);
    assertThatThrownBy(
            () ->
                Guarantees.neverWorse(
                    new Guarantees.Cost(1_000, failed, meanMs, loads), lock, ofMillis(250), 100))
        .hasMessageContaining("Never worse: " + how);
  }
}
