package dev.keepwarm.it;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Relay;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestEnvironment;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.KillArgs;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.protocol.ProtocolVersion;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NearCacheIT extends EnvironmentTest {
  private static final long SIZE = 1 << 20;

  NearCacheIT() {
    env.ttl = ofMinutes(10);
  }

  static void awaitHeld(WarmCache<?> cache, String key) {
    await()
        .until(
            () -> {
              long before = cache.stats().nearHits();
              cache.get(key);
              return cache.stats().nearHits() > before;
            });
  }

  @Test
  void itHearsOfEveryKindOfWriteFromAnotherLanguage() {
    LocalRedis redis = env.own(new LocalRedis(Local.freePort()));
    env.redisUrl = redis.url();
    Keepwarm keepwarm = env.client(false);
    WarmCache<String> cache = env.cache(keepwarm).loader(origin::load).nearCache(SIZE).build();
    // Redis would refuse this prefix beside the first.
    WarmCache<String> nested =
        keepwarm
            .cache("nested", Codec.text())
            .keyPrefix(env.prefix + "n:")
            .ttl(env.ttl)
            .loader(key -> "n")
            .nearCache(SIZE)
            .build();
    awaitHeld(nested, "k");
    String name = env.prefix + "é";
    List<Runnable> writes =
        List.of(
            () -> env.redis().del(name),
            () -> env.redis().psetex(name, 60_000, "set"),
            () -> env.redis().pexpire(name, 1),
            () -> env.redis().flushall(),
            () -> {
              env.redis().clientKill(KillArgs.Builder.typeNormal().skipme());
              env.redis().del(name);
            });
    for (Runnable write : writes) {
      awaitHeld(cache, "é");
      String old = cache.get("é");
      write.run();
      await().until(() -> !old.equals(cache.get("é")));
    }
  }

  @Test
  void aProcessSeesItsOwnWritesAtOnceThoughTheNewsIsSlow() throws IOException {
    Relay relay = env.own(new Relay(RedisURI.create(env.redisUrl()).getPort()));
    env.client = builder -> builder.redis("redis://" + Local.HOST + ":" + relay.port());
    Keepwarm keepwarm = env.client(false);
    WarmCache<String> cache =
        env.cache(keepwarm)
            .loader(origin::load)
            .tagsFrom((key, value) -> List.of("t"))
            .nearCache(SIZE)
            .build();
    List<Runnable> writes =
        List.of(
            () -> cache.invalidate("k"),
            () -> cache.put("k", "put"),
            cache::clear,
            () -> keepwarm.invalidateTag("t"));
    for (Runnable write : writes) {
      awaitHeld(cache, "k");
      String old = cache.get("k");
      write.run();
      assertThat(cache.get("k")).isNotEqualTo(old);
    }

    awaitHeld(cache, "k");
    relay.silent = true;
    await().until(() -> cache.getIfPresent("k") == null);
  }

  @Test
  void aChangeThatRacesAGetAlwaysWins() {
    WarmCache<String> cache = env.cache(env.client(false)).nearCache(SIZE).build();
    env.own(new Steady(5_000, turn -> cache.getIfPresent("k")));
    for (int version = 0; version < 200; version++) {
      // The second write lands while the GET that the first has caused is in flight.
      env.redis().psetex(env.prefix + "k", 60_000, "between");
      env.redis().psetex(env.prefix + "k", 60_000, "v" + version);
      String wanted = "v" + version;
      await()
          .pollDelay(Duration.ZERO)
          .pollInterval(ofMillis(1))
          .until(() -> wanted.equals(cache.getIfPresent("k")));
    }
    assertThat(cache.stats().nearHits()).isPositive();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void withoutTrackingEveryReadGoesToRedis(boolean forbidden) {
    LocalRedis redis =
        env.own(
            new LocalRedis(
                Local.freePort(),
                forbidden ? "user default on nopass ~* +@all -client|tracking" : ""));
    env.redisUrl = redis.url();
    RedisClient lettuce = env.own(RedisClient.create(redis.url()));
    lettuce.setOptions(
        ClientOptions.builder()
            .protocolVersion(forbidden ? ProtocolVersion.RESP3 : ProtocolVersion.RESP2)
            .build());
    env.client = builder -> builder.redis(lettuce);
    WarmCache<String> cache =
        env.alone().nearCache(SIZE).serveWhileRedisIsDown(ofMinutes(1)).build();

    for (int i = 0; i < 20; i++) {
      env.redis().psetex(env.prefix + "k", 60_000, "v" + i);
      assertThat(List.of(cache.get("k"), cache.get("k"))).containsOnly("v" + i);
    }
    assertThat(cache.stats().nearHits()).isZero();
  }

  @Test
  void theBoundCountsWhatAValueTakesOnceDecoded() {
    // A hundred bytes in Redis, and over 100 KB on the heap.
    WarmCache<int[]> cache =
        env.client(false)
            .cache("item", Codec.gzip(Codec.json(int[].class)))
            .keyPrefix(env.prefix)
            .ttl(env.ttl)
            .loader(key -> new int[25_000])
            .nearCache(4 * SIZE)
            .build();
    List<WeakReference<int[]>> values = new ArrayList<>();
    for (String key : TestEnvironment.keys(120)) {
      IntStream.range(0, 3).forEach(i -> cache.get(key));
      values.add(new WeakReference<>(cache.get(key)));
    }
    await()
        .untilAsserted(
            () -> {
              System.gc();
              assertThat(values.stream().filter(value -> value.get() != null).count() * 100_000)
                  .isBetween(1L, 4 * SIZE);
            });
    assertThat(cache.stats().nearHits()).isPositive();
  }
}
