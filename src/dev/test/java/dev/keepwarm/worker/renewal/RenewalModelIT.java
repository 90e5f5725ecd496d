package dev.keepwarm.worker.renewal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.store.CacheStore;
import dev.keepwarm.core.store.Claim;
import dev.keepwarm.core.store.Due;
import dev.keepwarm.core.store.KnownValues;
import dev.keepwarm.core.store.RedisState;
import dev.keepwarm.feed.FeedProof;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.testing.ManualScheduler;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.guard.Guards;
import dev.keepwarm.worker.records.RebuildRequest;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Registry;
import io.lettuce.core.SetArgs;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Seeded interleavings of writes, their feed, loads and renewals, on real Redis. Each step is one
 * millisecond of a clock that is far behind Redis's, so a renewed value's expiry tells the step at
 * which it was held to be right.
 */
class RenewalModelIT extends EnvironmentTest {
  private static final long TTL_MS = 3_600_000;
  private static final String KEY = "k";

  private final long firstStep = System.currentTimeMillis() - TTL_MS / 2;
  private final ManualScheduler clock = new ManualScheduler();

  /** When each version of the row was replaced. The last is the current one. */
  private final List<Long> replacedAt = new ArrayList<>(List.of(Long.MAX_VALUE));

  private final Queue<Runnable> feed = new ArrayDeque<>();

  /** The next steps of the loads and renewals that are under way. */
  private final List<Runnable> pending = new ArrayList<>();

  private CacheStore store;
  private CacheRenewal renewal;
  private int epoch;
  private int renewals;

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void noValueIsRenewedAsOfATimeAtWhichItWasWrong(long seed) throws Exception {
    env.ttl = ofMillis(TTL_MS);
    env.originKind = "jdbc: {url: 'jdbc:postgresql://localhost:1/unused'}";
    env.fetch = "query: 'select :key'";
    env.cacheSettings = "jitter: 0s, follow: {table: item}, renewFor: 1d";
    Registry registry =
        env.own(
            new Registry(
                WorkerConfig.parse(env.yaml(), Map.of()),
                Map.of(),
                new SimpleMeterRegistry(),
                Clock.SYSTEM));
    registry.connect();
    CacheRuntime cache = registry.caches.named("item");
    store = new Guards(registry, "model").storeOf(cache);
    clock.pass(firstStep - clock.millis());
    renewal = new CacheRenewal(cache.config, store.known(), clock, new SimpleMeterRegistry());
    renewal.onRedis(new RedisState("", 0, 0));
    Random random = new Random(seed);
    for (int step = 0; step < 4_000; step++) {
      clock.pass(1);
      int choice = random.nextInt(100);
      if (choice < 4) {
        commit();
      } else if (choice < 16) {
        FeedProof heartbeat =
            new FeedProof("item", "epoch " + epoch, clock.millis(), null, List.of());
        feed.add(() -> renewal.onProof(heartbeat));
      } else if (choice < 36) {
        Optional.ofNullable(feed.poll()).ifPresent(Runnable::run);
      } else if (choice < 38) {
        feed.clear();
        epoch++;
      } else if (choice < 39) {
        env.redis().set(env.prefix + KEY, "0", SetArgs.Builder.xx().keepttl());

      } else if (choice < 58) {
        request(random.nextBoolean());
      } else if (!pending.isEmpty()) {
        pending.remove(random.nextInt(pending.size())).run();
      }
    }
    assertThat(renewals).isGreaterThan(100);
  }

  private void commit() {
    replacedAt.set(replacedAt.size() - 1, clock.millis());
    replacedAt.add(Long.MAX_VALUE);
    feed.add(() -> store.invalidate(KEY, 0).join());
  }

  private void request(boolean presumes) {
    long expiresAt = Math.max(0, env.redis().pexpiretime(env.prefix + KEY));
    RebuildRequest request =
        new RebuildRequest(1, "item", KEY, 0, 0, 1, expiresAt, 0, false, false, 0);
    CacheRenewal.Step presumed = presumes ? renewal.presume(request) : null;
    CacheRenewal.Step step = presumed == null ? renewal.stepFor(request, true).join() : presumed;
    pending.add(
        () -> {
          if (step instanceof CacheRenewal.Renew renew) {
            renewal.renew(renew.value(), renew.rightAt(), true).join().ifPresent(this::check);
          } else if (store.claim(KEY, new Due(Due.Role.REBUILDER, 0, expiresAt)).join()
              instanceof Claim.Acquired lock) {
            String basis = "epoch " + epoch;
            pending.add(() -> load(basis, lock));
          }
        });
  }

  private void load(String basis, Claim.Acquired lock) {
    LoadedValue value =
        LoadedValue.of(Integer.toString(replacedAt.size() - 1).getBytes(UTF_8)).basedOn(basis);
    pending.add(() -> store.write(lock, renewal.noted(value, true, true)).join());
  }

  private void check(KnownValues.Renewed renewed) {
    renewals++;
    assertThat(env.redis().pexpiretime(env.prefix + KEY) - TTL_MS)
        .as("when it is held to have been right, at step %d", clock.millis() - firstStep)
        .isEqualTo(renewed.expiresAt() - TTL_MS)
        .isLessThan(replacedAt.get(Integer.parseInt(env.redis().get(env.prefix + KEY))));
  }
}
