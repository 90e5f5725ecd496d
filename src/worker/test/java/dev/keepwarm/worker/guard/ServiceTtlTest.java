package dev.keepwarm.worker.guard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.model.Lifetime;
import java.time.Duration;
import java.util.Random;
import java.util.function.LongSupplier;
import org.junit.jupiter.api.Test;

class ServiceTtlTest {
  private final Lifetime own = Lifetime.of(Duration.ofSeconds(60));
  private final Random random = new Random(1);
  private ServiceTtl ttl = ServiceTtl.UNKNOWN;
  private long now = 1_000_000;

  /** Sweeps 15 s apart, each of which finds one value that was written since the last. */
  private void sweep(int times, LongSupplier life) {
    for (int i = 0; i < times; i++) {
      now += 15_000;
      long left = life.getAsLong() - random.nextInt(15_000);
      ttl = ttl.with(left, left + 15_000, own, now);
    }
  }

  @Test
  void theCapIsNeverAboveTheServicesTtlAndComesCloseToIt() {
    for (int i = 0; i < 50; i++) {
      sweep(1, () -> 20_000);
      assertThat(ttl.cap(own)).isLessThanOrEqualTo(20_000);
    }
    assertThat(ttl.cap(own)).isGreaterThan(19_000);
    assertThat(ttl.differsFrom(own)).isTrue();
  }

  @Test
  void aServicesOwnJitterIsNoDifference() {
    for (int i = 0; i < 2_000; i++) {
      sweep(1, () -> 54_000 + random.nextInt(12_000));
      assertThat(ttl.differsFrom(own)).isFalse();
    }
  }

  @Test
  void aServicesOwnJitterHidesNoDifference() {
    sweep(20, () -> 20_000);
    for (int i = 0; i < 200; i++) {
      long life = 18_500L + random.nextInt(3_000);
      now += 61_000;
      ttl = ttl.with(life, life + 100, own, now);
      assertThat(ttl.differsFrom(own)).isTrue();
    }
  }

  @Test
  void aDeployThatLowersTheTtlLowersTheCap() {
    sweep(20, () -> 60_000);
    sweep(6, () -> 20_000);
    assertThat(ttl.cap(own)).isLessThanOrEqualTo(20_000);
  }

  @Test
  void theFleetsOwnValuesDoNotRaiseItWhenTheirMarksAreLost() {
    sweep(100, () -> 20_000);
    sweep(200, () -> ttl.cap(own) - random.nextLong(ttl.cap(own) / 10));
    assertThat(ttl.cap(own)).isBetween(17_000L, 20_000L);
  }

  @Test
  void aValueThatWasThereAtTheStartSaysLittle() {
    ttl = ttl.with(9_000, ServiceTtl.UNBOUNDED, own, now);
    assertThat(ttl.isKnown(own)).isFalse();
    assertThat(ttl.differsFrom(own)).isFalse();
  }

  @Test
  void oneBriefValueDoesNotOverturnWhatTheFirstSweepFound() {
    ttl = ttl.with(55_000, ServiceTtl.UNBOUNDED, own, now);
    sweep(1, () -> 20_000);
    assertThat(ttl.cap(own)).isEqualTo(55_000);
  }

  @Test
  void oneWriteOverturnsAFirstSightingThatTheCachesTtlDoesNotBearOut() {
    ttl = ttl.with(86_400_000, ServiceTtl.UNBOUNDED, own, now);
    sweep(1, () -> 20_000);
    assertThat(ttl.cap(own)).isLessThanOrEqualTo(20_000);
  }

  @Test
  void oneKeySetByHandWithALongTtlIsNoDifference() {
    sweep(20, () -> 60_000);
    sweep(1, () -> 86_400_000);
    assertThat(ttl.differsFrom(own)).isFalse();
    ttl = ServiceTtl.UNKNOWN;
    sweep(1, () -> 86_400_000);
    for (int i = 0; i < 20; i++) {
      assertThat(ttl.differsFrom(own)).isFalse();
      sweep(1, () -> 60_000);
    }
  }

  @Test
  void notesOfFormatVersionThreeOpen() {
    String stored =
        """
        {"keys":"item: [0-9]+","forms":{"samples":[],"forgottenAt":0},"matched":true,
         "ttl":{"atLeast":20000,"atMost":21000,"writes":3,"since":5,"shorter":0,"confirmedAt":9,"seenAt":9,"configured":60000}}""";
    Keyspace.Notes notes = Json.readOrNull(stored.getBytes(UTF_8), Keyspace.Notes.class);
    assertThat(notes.ttl().cap(own)).isEqualTo(20_000);
    assertThat(notes.matched()).isTrue();
  }
}
