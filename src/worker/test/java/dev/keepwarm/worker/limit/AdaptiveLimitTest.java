package dev.keepwarm.worker.limit;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.model.OriginLimits;
import dev.keepwarm.core.store.OriginSlots;
import dev.keepwarm.core.store.Slot;
import dev.keepwarm.testing.FakeLedger;
import dev.keepwarm.testing.ManualScheduler;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A worker with an endless backlog, on a manual clock, against models of origins. */
class AdaptiveLimitTest {
  /** A call's remaining work, in milliseconds of an idle origin. */
  private static final class Call {
    double workMs;
    double pace;
    long beganAt;
    Slot slot;
    AdaptiveLimit.Timing timing;
  }

  private final ManualScheduler clock = new ManualScheduler();
  private final FakeLedger ledger = new FakeLedger(clock);
  private final OriginSlots slots = new OriginSlots(ledger, clock);
  private final List<Call> running = new ArrayList<>();
  private final Random random = new Random(1);

  private DoubleSupplier workMs = () -> 200;
  private IntToDoubleFunction slowdown = calls -> 1;

  /** Whether a call's pace is set when it arrives, or follows the load. */
  private boolean pacedOnArrival;

  private int refusesPast = Integer.MAX_VALUE;
  private int demand = Integer.MAX_VALUE;
  private Limit leaders;
  private OriginLimits limits;
  private AdaptiveLimit limit;
  private int asked;
  private long answers;
  private long slotMs;

  private void start(int ceiling) {
    limits = new OriginLimits("db", ceiling, 0, false);
    limit =
        new AdaptiveLimit(
            limits,
            slots,
            own -> completedFuture(Optional.ofNullable(leaders)),
            clock,
            new SimpleMeterRegistry());
  }

  private void step() {
    for (Call call : List.copyOf(running)) {
      call.workMs -= 1 / (pacedOnArrival ? call.pace : slowdown.applyAsDouble(running.size()));
      if (call.workMs <= 0 || clock.millis() - call.beganAt >= 10_000) {
        boolean answered = call.workMs <= 0 && call.pace > 0;
        answers += answered ? 1 : 0;
        running.remove(call);
        call.timing.end(
            answered ? Ending.ANSWERED : call.workMs > 0 ? Ending.TIMED_OUT : Ending.FAILED);
        call.slot.close();
      }
    }
    while (asked < limits.maxConcurrency() && asked + running.size() < demand) {
      asked++;
      Futures.whenDone(
          limit.take(limits, clock.nanos() + 500_000_000),
          (slot, error) -> {
            asked--;
            if (slot != null) {
              begin(slot);
            }
          });
    }
    slotMs += running.size();
    clock.pass(1);
  }

  private void begin(Slot slot) {
    Call call = new Call();
    boolean refused = running.stream().filter(other -> other.pace > 0).count() >= refusesPast;
    running.add(call);
    call.workMs = refused ? 20 : workMs.getAsDouble();
    call.pace = refused ? 0 : slowdown.applyAsDouble(running.size());
    call.beganAt = clock.millis();
    call.slot = slot;
    call.timing = limit.begin();
  }

  /** Returns the answers a second. */
  private double run(int seconds) {
    answers = 0;
    slotMs = 0;
    for (int ms = 0; ms < 1_000 * seconds; ms++) {
      step();
    }
    return (double) answers / seconds;
  }

  private double useOfTheCeiling(int seconds) {
    run(seconds);
    return slotMs / 1_000.0 / seconds / limits.maxConcurrency();
  }

  /** It does 40 a second with so many calls at once, and 10 with 64. */
  private void thrashesPast(int best, double noise) {
    double power = 1 + Math.log(4) / Math.log(64.0 / best);
    workMs = () -> 25.0 * best * (1 + noise * (2 * random.nextDouble() - 1));
    slowdown = calls -> Math.max(1, Math.pow((double) calls / best, power));
  }

  @ParameterizedTest
  @CsvSource({
    "1,false,0",
    "2,true,0",
    "4,false,0",
    "4,true,0",
    "8,false,0",
    "8,true,0",
    "8,false,0.5",
    "8,true,0.5",
    "16,false,0",
    "16,true,0.2"
  })
  void anOriginThatThrashesIsKeptNearItsBestAndGetsItsCeilingBack(
      int best, boolean onArrival, double noise) {
    thrashesPast(best, noise);
    pacedOnArrival = onArrival;
    start(64);
    assertThat(run(40)).isGreaterThan(0.8 * 40);
    assertThat(limit.inForce().reason()).contains("calls took");
    slowdown = calls -> 1;
    run(15);
    assertThat(limit.inForce().slots()).isEqualTo(64);
  }

  @ParameterizedTest
  @CsvSource({"1,4,false", "1,16,true", "1000,8,false", "1000,8,true"})
  void soIsOneThatWasQuietOrHealthyUntilThen(int earlierDemand, int best, boolean onArrival) {
    workMs = () -> 25.0 * best;
    demand = earlierDemand;
    pacedOnArrival = onArrival;
    start(64);
    run(10);
    thrashesPast(best, 0.1);
    demand = Integer.MAX_VALUE;
    run(20);
    assertThat(run(20)).isGreaterThan(0.8 * 40);
  }

  @ParameterizedTest
  @ValueSource(ints = {40, 43, 46, 49, 52, 55, 58, 61})
  void anOriginWithSlowCallsAndNoKneeGetsItsCeilingBackSoon(int healsAfter) {
    workMs = () -> 1_400;
    pacedOnArrival = true;
    start(64);
    run(10);
    slowdown = calls -> 1 + calls * calls / 140.0;
    run(healsAfter);
    assertThat(limit.inForce().slots()).isLessThan(20);
    slowdown = calls -> 1;
    run(30);
    assertThat(limit.inForce().slots()).isEqualTo(64);
  }

  @Test
  void whereCallsOnlyQueueFewerAreMade() {
    slowdown = calls -> Math.max(1, calls / 8.0);
    start(64);
    assertThat(run(30)).isGreaterThan(0.9 * 40);
    assertThat(limit.inForce().slots()).isLessThan(20);
  }

  @Test
  void anOriginThatGainsLessAndLessStillGetsMostOfItsBest() {
    slowdown = calls -> 1 + 0.02 * (calls - 1) + 0.0005 * calls * (calls - 1);
    start(200);
    assertThat(run(30)).isGreaterThan(0.8 * 44 / slowdown.applyAsDouble(44) / 0.2);
    assertThat(limit.inForce().slots()).isLessThan(80);
  }

  @Test
  void callsThatAllTimeOutHalveIt() {
    start(64);
    run(5);
    slowdown = calls -> Math.max(1, Math.pow(calls / 4.0, 2));
    run(11);
    assertThat(limit.inForce().cause()).isEqualTo(Limit.Cause.TIMEOUTS);
    run(40);
    assertThat(run(10)).isGreaterThan(0.8 * 20);
  }

  @Test
  void anOriginThatRefusesCallsPastItsOwnLimitGetsFewer() {
    refusesPast = 8;
    start(64);
    assertThat(run(30)).isGreaterThan(0.8 * 40);
    assertThat(limit.inForce().slots()).isLessThan(20);
  }

  @ParameterizedTest
  @CsvSource({
    "steady,32",
    "slow,16",
    "even,16",
    "even,64",
    "logarithmic,16",
    "logarithmic,64",
    "a slow tenth,16",
    "a slow tenth,64",
    "batches,16",
    "turns,16"
  })
  void aHealthyOriginKeepsItsCeiling(String keys, int ceiling) {
    workMs =
        switch (keys) {
          case "steady" -> () -> 20;
          case "slow" -> () -> 2_000;
          case "even" -> () -> 1 + random.nextInt(2_000);
          case "logarithmic" -> () -> Math.pow(2_000, random.nextDouble());
          case "a slow tenth" -> () -> random.nextInt(10) == 0 ? 2_000 : 1;
          case "batches" -> () -> 5 + 4 * random.nextInt(100);
          default -> () -> clock.millis() / 4_000 % 2 == 0 ? 10 : 500;
        };
    start(ceiling);
    assertThat(useOfTheCeiling(20)).isGreaterThan(0.88);
    assertThat(useOfTheCeiling(130)).isGreaterThan(0.95);
  }

  @Test
  void aWorkerThatJoinsABusyFleetGetsSlots() {
    ledger.leased.addAll(List.of("a", "b", "c", "d", "e", "f"));
    leaders = new Limit(16, null, "");
    start(16);
    assertThat(run(2)).isGreaterThan(0.8 * 10 / 0.2);
  }

  @Test
  void aLeaderThatWasBrieflyIdleGetsSlotsUnderTheNextOnesHigherLimit() {
    thrashesPast(4, 0);
    start(64);
    run(10);
    demand = 0;
    run(4);
    slowdown = calls -> 1;
    IntStream.range(0, 54).forEach(i -> ledger.leased.add("another's " + i));
    leaders = new Limit(64, null, "");
    demand = Integer.MAX_VALUE;
    assertThat(run(2)).isGreaterThan(0.8 * 10 / 0.1);
  }

  @Test
  void anOriginThatIsLeftAloneGetsItsCeilingBack() {
    thrashesPast(8, 0);
    start(64);
    run(10);
    demand = 0;
    run(12);
    assertThat(limit.inForce()).isEqualTo(new Limit(64, null, ""));
  }
}
