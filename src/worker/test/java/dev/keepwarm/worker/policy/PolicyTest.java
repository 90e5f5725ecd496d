package dev.keepwarm.worker.policy;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.records.Outcome;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.records.RebuildResult;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.Size;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.Test;

class PolicyTest {
  private static final long NOW = 1_800_000_000_000L;

  private static Policy policy(long ttl) {
    return new Policy(Lifetime.of(ofMillis(ttl)), 1, 0);
  }

  @Property(seed = "1", tries = 500)
  void theLeadKeepsItsBounds(
      @ForAll @LongRange(min = 1_000, max = 2_592_000_000L) long ttl,
      @ForAll @LongRange(min = 1, max = 1_000) long loadMs,
      @ForAll @IntRange(min = 1, max = 10_000_000) int reads) {
    KeyState state = new KeyState();
    Policy policy = policy(ttl);
    policy.onEvent(
        state,
        new AccessEvent("c", "k", AccessEvent.Type.ACCESSED, reads, null, loadMs, null),
        NOW,
        NOW);
    long floor = 2 * loadMs + 500;
    assertThat(policy.lead(state, NOW))
        .isBetween(
            Math.max(floor, reads < 65 ? 0 : Math.min(ttl / 10, 30_000)), Math.max(floor, ttl / 2));
  }

  @Test
  void aRenewedKeyThatWasReadOnceIsAskedForEarlyEnoughToOutlastAStall() {
    assertThat(Stream.of(6, 60, 300).map(PolicyTest::leadOfARenewedKey))
        .containsExactly(1_500L, 15_000L, 30_000L);
  }

  private static long leadOfARenewedKey(int ttlSeconds) {
    Policy policy = new Policy(Lifetime.of(ofMillis(1_000L * ttlSeconds)), 1, 0, 3_600_000);
    KeyState state = new KeyState();
    policy.onEvent(
        state, new AccessEvent("c", "k", AccessEvent.Type.ACCESSED, 1, null, 1L, null), NOW, NOW);
    return policy.lead(state, NOW);
  }

  @Property(seed = "2", tries = 300)
  void theRateDoesNotDependOnTheOrderOfEvents(
      @ForAll @Size(min = 1, max = 30) List<@LongRange(max = 100_000) Long> ages) {
    Demand demand = policy(10_000).demand();
    KeyState state = new KeyState();
    ages.forEach(age -> demand.count(state, 3, NOW - age));
    assertThat(demand.rate(state, NOW))
        .isCloseTo(
            ages.stream().mapToDouble(age -> 3 * Math.exp(-age / 40_000.0)).sum() / 40_000,
            Percentage.withPercentage(0.01));
  }

  @Test
  void versionOneOfTheStateOpensWholeAndIsWrittenAsVersionTwo() {
    byte[] stored =
        HexFormat.of()
            .parseHex(
                "010a0306"
                    + "42c80000"
                    + "43480000"
                    + "000001a3185c5000"
                    + "000001a3185c7710"
                    + "000001a3185c7711"
                    + "000001a3185c4f00"
                    + "646f776e");
    KeyState state = new KeyState();
    assertThat(state.decode(stored)).isTrue();
    assertThat(
            List.of(
                state.reads,
                state.loadMs,
                state.lastReadAt,
                state.suspect,
                state.lastOutcome,
                KeyState.errorIn(stored)))
        .containsExactly(100f, 200f, NOW, true, Outcome.FAILED, "down");
    assertThat(HexFormat.of().formatHex(state.encode("down")))
        .isEqualTo("02" + HexFormat.of().formatHex(stored, 1, 44) + "00000000" + "646f776e");
    stored[0] = 99;
    assertThat(new KeyState().decode(stored)).isFalse();
  }

  @Test
  void anAnswerFromBeforeAnInvalidationIsVoid() {
    Policy policy = policy(600_000);
    KeyState state = new KeyState();
    policy.demand().count(state, 100, NOW);
    RebuildRequest request = policy.request(new KeyId("c", "k"), state, NOW);
    policy.onEvent(state, AccessEvent.invalidated("c", "k"), NOW + 20, NOW + 20);
    policy.onResult(
        state,
        RebuildResult.settled(request, Outcome.REBUILT, NOW + 10, 600_000, 5, 10L),
        NOW + 30);
    assertThat(policy.dueAt(state, NOW + 30, NOW + 30)).isLessThan(NOW + 1_000);
  }

  @Property(seed = "3", tries = 100)
  void aBurstOfInvalidationsCostsALoadEvery200MsAndOneAfterTheLast(
      @ForAll @IntRange(min = 1, max = 150) int gapMs,
      @ForAll @IntRange(min = 1, max = 100) int loadMs) {
    Policy policy = policy(600_000);
    KeyState state = new KeyState();
    policy.demand().count(state, 100, NOW);
    List<Long> loads = new ArrayList<>();
    RebuildRequest running = null;
    long lastInvalidation = 0;
    for (long now = NOW; now < NOW + 3_000; now++) {
      if (now < NOW + 2_000 && (now - NOW) % gapMs == 0) {
        policy.onEvent(state, AccessEvent.invalidated("c", "k"), now, now);
        lastInvalidation = now;
      }
      if (running != null && now == loads.get(loads.size() - 1) + loadMs) {
        Outcome outcome = lastInvalidation > now - loadMs ? Outcome.SUPERSEDED : Outcome.REBUILT;
        policy.onResult(
            state, RebuildResult.settled(running, outcome, now, 600_000, 5, (long) loadMs), now);
        running = null;
      }
      if (running == null && policy.dueAt(state, now, now) <= now) {
        running = policy.request(new KeyId("c", "k"), state, now);
        loads.add(now);
      }
    }
    assertThat(loads).hasSizeLessThanOrEqualTo(2_000 / 200 + 2);
    assertThat(loads.get(loads.size() - 1)).isGreaterThanOrEqualTo(lastInvalidation);
  }

  private static KeyState answeredAbsent(Policy policy, int reads) {
    KeyState state = new KeyState();
    policy.demand().count(state, reads, NOW);
    policy.onResult(
        state,
        RebuildResult.settled(
            policy.request(new KeyId("c", "k"), state, NOW), Outcome.ABSENT, NOW, 10_000, 5, 10L),
        NOW);
    return state;
  }

  @Test
  void aRowThatIsBackIsInDemandAgain() {
    Policy policy = policy(3_600_000);
    KeyState told = answeredAbsent(policy, 100);
    assertThat(policy.demand().holds(told, NOW)).isFalse();
    policy.onEvent(
        told,
        new AccessEvent("c", "k", AccessEvent.Type.ACCESSED, 1, 3_000_000L, null, null),
        NOW + 60_000,
        NOW + 60_000);
    assertThat(policy.demand().holds(told, NOW + 60_000)).isTrue();

    KeyState untold = answeredAbsent(policy, 100);
    policy.demand().count(untold, 1, NOW + 3_700_000);
    assertThat(policy.demand().holds(untold, NOW + 3_700_000)).isTrue();
  }

  @Test
  void aMissingRowIsDroppedThreeOfItsOwnLivesAfterItsLastRead() {
    Policy policy = policy(3_600_000);
    KeyState state = answeredAbsent(policy, 1_000_000);
    assertThat(
            List.of(
                policy.demand().holds(state, NOW + 30_000),
                policy.demand().holds(state, NOW + 30_001)))
        .containsExactly(true, false);
  }

  @Test
  void aSlowLoadsFailureCountsAfterALockedAnswer() {
    Policy policy = policy(60_000);
    KeyState state = new KeyState();
    RebuildRequest first = policy.request(new KeyId("c", "k"), state, NOW);
    policy.onResult(
        state,
        RebuildResult.unsettled(
            policy.request(first.id(), state, NOW + 3_000),
            Outcome.LOCKED,
            NOW + 3_000,
            null,
            null),
        NOW + 3_000);
    policy.onResult(
        state,
        RebuildResult.failed(first, NOW + 10_000, 10_000L, 0, true, "timed out"),
        NOW + 10_000);
    assertThat(policy.request(first.id(), state, NOW + 11_000).suspect()).isTrue();
  }

  @Test
  void aKeyIsPlannedByItsOwnLife() {
    Policy policy = new Policy(new Lifetime(3_600_000, 0, 0, 0, 10_000, 0, true), 1, 0);
    KeyState state = new KeyState();
    policy.demand().count(state, 50, NOW);
    RebuildRequest request = policy.request(new KeyId("c", "k"), state, NOW);
    policy.onResult(
        state, RebuildResult.settled(request, Outcome.REBUILT, NOW, 5_000, 5, 10L), NOW);

    assertThat(policy.dueAt(state, NOW, NOW) - NOW).isBetween(2_500L, 4_500L);
    assertThat(policy.dueAt(state, NOW + 16_000, NOW + 16_000)).isEqualTo(Policy.NEVER);
    KeyState restored = new KeyState();
    assertThat(restored.decode(state.encode("why"))).isTrue();
    assertThat(policy.demand().ttl(restored)).isEqualTo(5_000);
    assertThat(KeyState.errorIn(state.encode("why"))).isEqualTo("why");
  }

  @Test
  void aGracedKeyIsRebuiltOnceIfAnyoneHasReadItLately() {
    Policy policy = policy(60_000);
    KeyState state = new KeyState();
    policy.demand().count(state, 1, NOW);
    policy.onEvent(state, AccessEvent.invalidated("c", "k"), NOW, NOW);
    assertThat(policy.dueAt(state, NOW, NOW)).isEqualTo(Policy.NEVER);

    policy.onEvent(state, AccessEvent.graced("c", "k", 2_000), NOW, NOW);
    assertThat(policy.dueAt(state, NOW + 181_000, NOW + 181_000)).isEqualTo(Policy.NEVER);
    assertThat(policy.dueAt(state, NOW, NOW)).isLessThanOrEqualTo(NOW);
    policy.onResult(
        state,
        RebuildResult.settled(
            policy.request(new KeyId("c", "k"), state, NOW),
            Outcome.REBUILT,
            NOW + 9,
            60_000,
            5,
            9L),
        NOW + 9);
    assertThat(policy.dueAt(state, NOW + 9, NOW + 9)).isEqualTo(Policy.NEVER);
  }

  @Test
  void memoryGrowsOnlyBelowOneReadPerTtl() {
    assertThat(
            Stream.of(100.0, 1.0, 0.1, 0.02, 0.01)
                .map(
                    least ->
                        Math.round(
                            new Demand(Lifetime.of(ofSeconds(1)), least).memory() / 1_000.0)))
        .containsExactly(4L, 4L, 16L, 64L, 128L);
  }

  @Property(seed = "3", tries = 100)
  void aKeyReadAtTwiceTheLeastRateStaysInDemandAndLapsesOnceUnread(
      @ForAll @IntRange(min = 1, max = 100) int hundredths) {
    Demand demand = new Demand(Lifetime.of(ofSeconds(10)), hundredths / 100.0);
    KeyState state = new KeyState();
    long gap = 500_000L / hundredths;
    LongStream.range(0, 20).forEach(read -> demand.count(state, 1, NOW + read * gap));
    assertThat(demand.holds(state, state.lastReadAt + gap)).isTrue();
    assertThat(demand.holds(state, state.lastReadAt + demand.memory())).isFalse();
  }
}
