package dev.keepwarm.worker.watch;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class AdoptionsTest {
  private static final long TTL = 10_000;

  /** Of 1,000 new keys in each of 100 TTLs, where one in so many that are kept is then read. */
  private static long adopted(int readOneIn) {
    Adoptions adoptions = new Adoptions(TTL);
    long taken = 0;
    for (long now = 0; now < 100 * TTL; now += TTL / 1_000) {
      if (adoptions.take(now) && ++taken % readOneIn == 0) {
        adoptions.onRead();
      }
    }
    return taken;
  }

  @Test
  void keysThatNobodyReadsCostABoundedNumberOfLoads() {
    assertThat(adopted(Integer.MAX_VALUE))
        .isBetween(1_000L, Adoptions.AT_FIRST + 100L * Adoptions.PER_TTL);
  }

  @Test
  void ifAnEighthAreReadAgainEveryKeyIsKept() {
    assertThat(adopted(8)).isEqualTo(100_000);
  }
}
