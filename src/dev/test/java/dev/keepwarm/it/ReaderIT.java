package dev.keepwarm.it;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.LoadFailedException;
import dev.keepwarm.WarmCache;
import dev.keepwarm.WarmCacheMetrics;
import dev.keepwarm.WriteUnconfirmedException;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.RealTime;
import dev.keepwarm.it.support.RecordingOrigin;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestEnvironment;
import io.lettuce.core.RedisClient;
import io.lettuce.core.SetArgs;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The client on real Redis, with no Kafka and no workers. */
class ReaderIT extends EnvironmentTest {
  record Product(long id, BigDecimal price, Instant updated) {}

  @BeforeEach
  void longTtl() {
    env.ttl = ofMinutes(1);
  }

  @Test
  void storesAPlainValueUnderTheApplicationsKey() {
    List<Product> products =
        List.of(new Product(1, new BigDecimal("19.90"), Instant.parse("2026-01-02T03:04:05Z")));
    WarmCache<List<Product>> cache =
        env.client(false)
            .cache("list", Codec.json(new TypeReference<List<Product>>() {}))
            .keyPrefix(env.prefix)
            .ttl(env.ttl)
            .loader(key -> products)
            .build();

    assertThat(cache.get("42")).isEqualTo(products);
    assertThat(cache.getAsync("42").join()).isEqualTo(products);
    assertThat(env.redis().get(env.prefix + "42"))
        .isEqualTo("[{\"id\":1,\"price\":19.90,\"updated\":\"2026-01-02T03:04:05Z\"}]");
    assertThat(env.redis().keys("*" + env.prefix + "*")).containsExactly(env.prefix + "42");
    assertThat(cache.stats().loads()).isEqualTo(1);
  }

  @Test
  void aHitIsOneGet() {
    LocalRedis redis = env.own(new LocalRedis(Local.freePort()));
    env.redisUrl = redis.url();
    WarmCache<String> cache = env.alone().build();
    cache.put("k", "v");
    env.redis().configResetstat();
    long start = System.nanoTime();

    IntStream.range(0, 1_000).forEach(i -> cache.get("k"));

    long windows = NANOSECONDS.toSeconds(System.nanoTime() - start) + 2;
    String stats = env.redis().info("commandstats");
    assertThat(stats).contains("cmdstat_get:calls=1000,").doesNotContain("eval");
    assertThat(Long.parseLong(stats.replaceAll("(?s).*cmdstat_pttl:calls=(\\d+).*", "$1")))
        .isLessThanOrEqualTo(windows);
  }

  @Test
  void fiveThousandSimultaneousReadsMakeOneLoad() {
    origin.loadMs = key -> 2_000;
    List<WarmCache<String>> clients = Stream.generate(() -> env.alone().build()).limit(4).toList();

    List<CompletableFuture<String>> reads =
        IntStream.range(0, 5_000)
            .mapToObj(
                i ->
                    i % 25 == 0
                        ? async(() -> clients.get(i % 4).get("k"))
                        : clients.get(i % 4).getAsync("k"))
            .toList();

    assertThat(reads.stream().map(CompletableFuture::join).distinct()).containsExactly("0|1|k");
    assertThat(history.calls).hasSize(1);
  }

  @Test
  void ttlsSpreadOverTheWholeJitter() {
    // On a busy machine, 10,000 locks at once take Redis longer than the usual timeout.
    env.client = builder -> builder.redisTimeout(ofSeconds(30));
    env.ttl = ofSeconds(1_000);
    origin.loadMs = key -> 0;
    WarmCache<String> cache =
        env.alone()
            .readTimeout(ofSeconds(90))
            .jitter(ofSeconds(1_000))
            .bulkLoader(keys -> origin.call(keys, false))
            .build();
    cache.getAll(TestEnvironment.keys(10_000));

    Map<Long, Long> perTenth =
        TestEnvironment.keys(10_000).stream()
            .map(key -> env.redis().pttl(env.prefix + key))
            .collect(groupingBy(ttl -> Math.max(0, ttl - 1_000_000) / 100_000, counting()));

    assertThat(perTenth)
        .containsOnlyKeys(LongStream.range(0, 10).boxed().toList())
        .allSatisfy((tenth, count) -> assertThat(count).isBetween(650L, 1_350L));
  }

  @Test
  void invalidatingDuringALoadLeavesNoOldValue() {
    WarmCache<String> cache = env.alone().build();
    RecordingOrigin.Gate gate = origin.hold("k");
    CompletableFuture<?> first = async(() -> history.read(cache, "k"));
    gate.awaitCall();

    origin.update("k", () -> env.alone().build().invalidate("k"));
    CompletableFuture<History.Read> later = async(() -> history.read(cache, "k"));
    await().until(() -> cache.stats().misses() == 2);
    gate.open();

    first.join();
    assertThat(later.join().value().version()).isEqualTo(1);
    assertThat(version(env.redis().get(env.prefix + "k"))).isEqualTo(1);
    Guarantees.noStaleWrite(history);
  }

  @Test
  void aPutOutlivesALoadInFlight() {
    WarmCache<String> cache = env.alone().build();
    RecordingOrigin.Gate gate = origin.hold("k");
    CompletableFuture<String> loading = cache.getAsync("k");
    gate.awaitCall();
    cache.put("k", "newer");
    gate.open();
    loading.join();
    assertThat(cache.get("k")).isEqualTo("newer");
  }

  @Test
  void aLoadersFailureReachesEveryWaiterFromOneCall() {
    origin.failing = key -> true;
    RecordingOrigin.Gate gate = origin.hold("k");
    List<WarmCache<String>> clients =
        Stream.generate(() -> env.alone().failureBackoff(ofSeconds(30)).build()).limit(3).toList();
    List<CompletableFuture<String>> reads =
        IntStream.range(0, 30).mapToObj(i -> clients.get(i % 3).getAsync("k")).toList();
    gate.awaitCall();
    gate.open();

    reads.forEach(
        read ->
            assertThatThrownBy(read::join)
                .hasCauseInstanceOf(LoadFailedException.class)
                .hasMessageContaining("the origin is failing"));
    assertThat(history.calls).hasSize(1);
    assertThat(env.redis().exists("lock:" + env.prefix + "k")).isZero();
  }

  @Test
  void aLoaderThatReadsItsOwnKeyFails() {
    AtomicReference<WarmCache<String>> cache = new AtomicReference<>();
    cache.set(env.alone().loader(key -> cache.get().get(key)).build());
    assertThatThrownBy(() -> cache.get().get("k"))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("which it is loading");
  }

  @Test
  void noSuchRowIsCachedForItsOwnTtl() {
    origin.absent = key -> true;
    WarmCache<String> cache = env.alone().absentTtl(ofSeconds(20)).build();
    assertThat(cache.get("k")).isNull();
    assertThat(env.alone().build().get("k")).isNull();
    assertThat(history.calls).hasSize(1);
    assertThat(env.redis().pttl("keepwarm:absent:" + env.prefix + "k")).isBetween(1L, 22_000L);

    origin.absent = key -> false;
    cache.invalidate("k");
    assertThat(cache.get("k")).isNotNull();
  }

  @Test
  void aStaleValueIsServedWhileItIsRebuilt() {
    WarmCache<String> cache = env.alone().staleWhileRevalidate(ofMinutes(1)).build();
    env.redis().psetex(env.prefix + "k", 50_000, "stale");
    RecordingOrigin.Gate gate = origin.hold("k");

    assertThat(cache.get("k")).isEqualTo("stale");
    gate.awaitCall();
    assertThat(cache.get("k")).isEqualTo("stale");
    gate.open();

    await().until(() -> cache.get("k").equals("0|1|k"));
    assertThat(env.redis().pttl(env.prefix + "k")).isGreaterThan(100_000);
  }

  @Test
  void staleIfErrorServesOnlyWhenTheLoadFails() {
    WarmCache<String> cache = env.alone().staleIfError(ofMinutes(1)).build();
    List.of("good", "bad").forEach(key -> env.redis().psetex(env.prefix + key, 50_000, "stale"));
    origin.failing = "bad"::equals;
    assertThat(cache.get("good")).isEqualTo("0|1|good");
    assertThat(cache.get("bad")).isEqualTo("stale");
  }

  @Test
  @RealTime
  void theBackstopKeepsAHotKeyWarmWithNoKafka() throws Exception {
    env.ttl = ofSeconds(3);
    origin.loadMs = key -> 250;
    List<WarmCache<String>> clients = List.of(env.alone().build(), env.alone().build());
    clients.forEach(client -> client.get("k"));
    long since = System.nanoTime();
    try (Steady unused = env.traffic(clients, 300, () -> "k")) {
      await().until(() -> history.calls.size() >= 3);
    }
    Guarantees.warm(history, List.of("k"), since);
    Guarantees.singleFlight(history, ofSeconds(1));
  }

  @Test
  void aHandWrittenLockIsRespected() {
    env.redis().set("lock:" + env.prefix + "k", "1", SetArgs.Builder.nx().ex(10));
    WarmCache<String> cache = env.alone().build();
    CompletableFuture<String> read = cache.getAsync("k");
    await().during(ofMillis(200)).until(() -> !read.isDone());
    env.redis().setex(env.prefix + "k", 60, "by hand");
    assertThat(read.join()).isEqualTo("by hand");
    assertThat(history.calls).isEmpty();
  }

  @Test
  void aValueThatCannotBeDecodedIsAMiss() {
    env.redis().setex(env.prefix + "k", 60, "not a number");
    assertThat(
            env.client(false)
                .cache("n", Codec.json(Integer.class))
                .keyPrefix(env.prefix)
                .ttl(env.ttl)
                .loader(key -> 7)
                .build()
                .get("k"))
        .isEqualTo(7);
    assertThat(env.redis().get(env.prefix + "k")).isEqualTo("7");
  }

  @Test
  void aValueWithNoTtlIsServedAndReplaced() {
    env.redis().set(env.prefix + "k", "for ever");
    assertThat(env.alone().build().get("k")).isEqualTo("for ever");
    await().until(() -> env.redis().pttl(env.prefix + "k") > 0);
  }

  @Test
  void aBorrowedClientStaysOpen() {
    RedisClient own = env.own(RedisClient.create(env.redisUrl()));
    try (Keepwarm keepwarm = Keepwarm.builder().redis(own).build()) {
      env.cache(keepwarm).build().put("k", "v");
    }
    assertThat(own.connect().sync().get(env.prefix + "k")).isEqualTo("v");
  }

  @Test
  void withRedisDownReadsAreCoalescedAndWritesThrow() {
    env.redisUrl = "redis://" + Local.HOST + ":" + Local.freePort();
    origin.loadMs = key -> 200;
    WarmCache<String> cache = env.alone().maxConcurrentLoads(3).build();

    List<CompletableFuture<String>> reads =
        IntStream.range(0, 600).mapToObj(i -> cache.getAsync("" + i % 6)).toList();

    assertThat(reads.stream().map(CompletableFuture::join)).doesNotContainNull();
    assertThat(history.calls.size()).isLessThan(30);
    assertThat(Guarantees.peakConcurrency(history.calls)).isLessThanOrEqualTo(3);
    assertThatThrownBy(() -> cache.invalidate("k")).isInstanceOf(WriteUnconfirmedException.class);
  }

  @Test
  void inputPastALimitIsRefusedWithItsCause() {
    WarmCache<String> cache = env.alone().maxValueSize(10).build();
    assertThatThrownBy(() -> cache.get("")).hasMessageContaining("empty");
    assertThatThrownBy(() -> cache.get("é".repeat(513)))
        .hasMessageContaining("1026 bytes long; the limit is 1024");
    assertThatThrownBy(() -> cache.put("k", "x".repeat(11))).hasMessageContaining("maxValueSize");
    assertThatThrownBy(() -> cache.getAll(TestEnvironment.keys(10_001)))
        .hasMessageContaining("10000");
  }

  @Test
  void countersReachMicrometer() {
    WarmCache<String> cache = env.alone().build();
    MeterRegistry registry = new SimpleMeterRegistry();
    new WarmCacheMetrics(cache).bindTo(registry);
    IntStream.range(0, 3).forEach(i -> cache.get("k"));
    assertThat(registry.get("keepwarm.client.hits").tag("cache", "item").functionCounter().count())
        .isEqualTo(2);
    assertThat(registry.get("keepwarm.client.waits").functionCounter().count()).isEqualTo(1);
  }
}
