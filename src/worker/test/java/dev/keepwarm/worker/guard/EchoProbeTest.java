package dev.keepwarm.worker.guard;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Probes among readers who come at random, and fill what they miss. */
class EchoProbeTest {
  private static final long TTL_MS = GuardModel.TTL_MS;
  private static final int KEYS = 8;

  /** What came of some TTLs of rebuilds whose answers repeat the old values. */
  private record Run(int provenAtTtl, int removals) {}

  /** The first key's row changes at {@code changeAtTtl}. A cache hit is no quicker than a miss. */
  private static Run run(
      long seed, boolean readsCache, double readsPerLoad, int changeAtTtl, int ttls) {
    SplittableRandom random = new SplittableRandom(seed);
    GuardModel model = new GuardModel(KEYS, "path: '/{key}', watch: true, keyPattern: '[0-9]+'");
    EchoProbe probe = new EchoProbe(model.cache, model.clock);
    long nanos = MILLISECONDS.toNanos(50);
    int removals = 0;
    for (int ttl = 0; ttl < ttls; ttl++) {
      for (int key = KEYS - 1; key >= 0; key--) {
        model.clock.pass(TTL_MS / KEYS);
        int answer = key == 0 && ttl >= changeAtTtl ? 2 : 1;
        for (EchoProbe.Round round = probe.after("" + key, 1, () -> 1, false, nanos);
            round != null;
            removals++) {
          boolean refilled =
              random.nextDouble()
                  > Math.exp(
                      -readsPerLoad * (double) round.pause(random).toNanos() / (double) nanos);
          boolean appeared =
              refilled || readsCache || random.nextDouble() > Math.exp(-readsPerLoad);
          round = probe.after(round, new EchoProbe.Sighting(refilled, appeared, nanos, answer));
        }
        if (probe.isProven()) {
          return new Run(ttl, removals);
        }
      }
    }
    return new Run(-1, removals);
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.01, 0.1, 0.3, 1, 10})
  void oneChangedRowShowsAnOriginThatReadsTheCacheWithinFourTtls(double readsPerLoad) {
    for (int seed = 0; seed < 100; seed++) {
      assertThat(run(seed, true, readsPerLoad, 1, 5).provenAtTtl())
          .as("seed " + seed)
          .isBetween(0, 4);
    }
  }

  @Test
  void aSuspectsKeysAreProbedOnceEachThoughRebuiltTwiceInATtl() {
    GuardModel model = new GuardModel(KEYS, "path: '/{key}', watch: true, keyPattern: '[0-9]+'");
    EchoProbe probe = new EchoProbe(model.cache, model.clock);
    long nanos = MILLISECONDS.toNanos(50);
    List<Integer> probed = new ArrayList<>();
    for (int rebuild = 0; rebuild < 8 * KEYS; rebuild++) {
      model.clock.pass(TTL_MS * 3 / 4 / KEYS);
      // All these keys have the same hashCode.
      String key =
          Integer.toBinaryString(1024 + rebuild % KEYS).replace("0", "Aa").replace("1", "BB");
      EchoProbe.Round round = probe.after(key, 1, () -> 1, false, nanos);
      if (round != null && rebuild > 0) {
        probed.add(rebuild % KEYS);
      }
      while (round != null) {
        round = probe.after(round, new EchoProbe.Sighting(round.number() > 1, true, nanos, 1));
      }
    }
    assertThat(probed).hasSize(KEYS).doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.01, 0.1})
  void whereKeysAreReadLessOftenNoRowNeedChange(double readsPerLoad) {
    for (int seed = 0; seed < 100; seed++) {
      assertThat(run(seed, true, readsPerLoad, Integer.MAX_VALUE, 11).provenAtTtl())
          .as("seed " + seed)
          .isNotNegative();
    }
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.01, 0.1, 0.3, 1, 10})
  void anHonestOriginIsNeverAccusedAndItsKeysAreSeldomRemoved(double readsPerLoad) {
    for (int seed = 0; seed < 100; seed++) {
      Run run = run(seed, false, readsPerLoad, Integer.MAX_VALUE, 200);
      assertThat(run.provenAtTtl()).as("seed " + seed).isNegative();
      assertThat(run.removals()).as("seed " + seed).isLessThan(200 * KEYS / 10);
    }
  }
}
