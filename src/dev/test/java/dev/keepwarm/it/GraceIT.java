package dev.keepwarm.it;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.WarmCache;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Steady;
import java.time.Duration;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GraceIT extends EnvironmentTest {
  private static final Duration GRACE = ofSeconds(30);

  GraceIT() {
    env.ttl = ofMinutes(10);
  }

  private long ttl() {
    return env.redis().pttl(env.prefix + "k");
  }

  @Test
  void anInvalidationVoidsTheLoadAndNeverLengthensTheLife() {
    WarmCache<String> cache = env.cache(env.client(false)).invalidationGrace(GRACE).build();
    cache.put("k", "old");
    env.redis().set("lock:" + env.prefix + "k", "a load");
    cache.invalidate("k");
    long expiry = env.redis().pexpiretime(env.prefix + "k");

    assertThat(ttl()).isBetween(1L, GRACE.toMillis());
    assertThat(env.redis().exists("lock:" + env.prefix + "k")).isZero();
    await().until(() -> ttl() < GRACE.toMillis() - 20);
    cache.invalidate("k");
    cache.clear();
    assertThat(env.redis().pexpiretime(env.prefix + "k")).isEqualTo(expiry);
    assertThat(cache.get("k")).isEqualTo("old");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 600})
  void withNoFleetAReaderRebuildsItWithoutWaiting(int staleIfErrorSeconds) {
    Supplier<WarmCache<String>> client =
        () ->
            env.alone()
                .invalidationGrace(GRACE)
                .staleIfError(ofSeconds(staleIfErrorSeconds))
                .build();
    WarmCache<String> reader = client.get();
    reader.get("k");
    origin.update("k", () -> client.get().invalidate("k"));

    await().atMost(GRACE.dividedBy(2)).until(() -> version(reader.get("k")) == 1);
    assertThat(reader.stats().waits()).isOne();
    assertThat(ttl()).isGreaterThan(GRACE.toMillis());
  }

  @Test
  void aHotKeyThatIsWrittenToNeverMissesEvenForAPlainGet() throws Exception {
    env.cacheSettings = "invalidationGrace: 30s";
    env.worker();
    WarmCache<String> reader = env.waiter().invalidationGrace(GRACE).nearCache(1 << 20).build();
    reader.get("k");
    env.own(new Steady(200, turn -> reader.get("k")));

    for (int write = 0; write < 3; write++) {
      long wanted = origin.update("k");
      env.kafka().send(env.namespace.invalidations(), "{\"cache\": \"item\", \"key\": \"k\"}");
      await()
          .atMost(GRACE.dividedBy(2))
          .pollInterval(ofMillis(1))
          .until(
              () ->
                  version(env.redis().get(env.prefix + "k")) == wanted
                      && version(reader.get("k")) == wanted);
    }
    assertThat(reader.stats().misses()).isOne();
  }
}
