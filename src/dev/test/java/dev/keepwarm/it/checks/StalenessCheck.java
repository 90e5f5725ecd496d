package dev.keepwarm.it.checks;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.cli.Main;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Ways in which a value could outlive its invalidation or its own TTL. */
class StalenessCheck extends EnvironmentTest {
  StalenessCheck() {
    env.ttl = ofMinutes(10);
  }

  private LocalRedis ownRedis(String... settings) {
    LocalRedis redis = env.own(new LocalRedis(Local.freePort(), settings));
    env.redisUrl = redis.url();
    return redis;
  }

  @Test
  void aGraceNeverMakesAValueMoreServable() {
    WarmCache<String> cache =
        env.alone().staleIfError(ofMinutes(60)).invalidationGrace(ofSeconds(30)).build();
    env.redis().psetex(env.prefix + "expired", ofMinutes(30).toMillis(), "old");
    env.redis().psetex(env.prefix + "nearly", ofMinutes(60).plusSeconds(5).toMillis(), "old");
    WarmCache<String> writer =
        env.cache(env.client(false))
            .staleIfError(ofMinutes(60))
            .invalidationGrace(ofSeconds(30))
            .build();
    writer.invalidateAll(List.of("expired", "nearly"));
    writer.invalidate("nearly");
    assertThat(env.redis().pttl(env.prefix + "nearly")).isBetween(1L, 5_000L);
    assertThat(cache.get("expired")).isNotEqualTo("old");
  }

  @Test
  void aClientSeesItsOwnWritesThroughEachOfItsCaches() {
    Keepwarm keepwarm = env.client(false);
    WarmCache<String> near = env.cache(keepwarm).nearCache(1 << 20).build();
    WarmCache<String> other =
        keepwarm.cache("other", Codec.text()).keyPrefix(env.prefix).ttl(env.ttl).build();
    for (int i = 0; i < 500; i++) {
      other.put("k", "v" + i);
      assertThat(Arrays.asList(near.getIfPresent("k"), near.getIfPresent("k")))
          .containsOnly("v" + i);
    }
    other.clear();
    assertThat(near.getIfPresent("k")).isNull();
    assertThat(near.stats().nearHits()).isPositive();
  }

  @Test
  void nearHitsKeepAKeyAliveInRedis() {
    WarmCache<String> cache = env.alone().nearCache(1 << 20).build();
    cache.getAll(List.of("hot", "idle"));
    await().until(() -> cache.get("hot") != null && cache.stats().nearHits() > 0);
    await()
        .until(
            () -> cache.get("hot") != null && env.redis().objectIdletime(env.prefix + "idle") >= 4);
    assertThat(env.redis().objectIdletime(env.prefix + "hot")).isLessThanOrEqualTo(2);
  }

  @Test
  void aTtlOfItsOwnCountsFromTheLoadHoweverLateTheWrite() {
    LocalRedis redis = ownRedis();
    env.client = builder -> builder.redisTimeout(ofSeconds(10));
    WarmCache<String> cache =
        env.cache(env.client(false))
            .jitter(Duration.ZERO)
            .loader(key -> "v")
            .ttlFrom(
                (key, value) -> {
                  TestServers.command(redis, "CLIENT", "PAUSE", 1_000, "WRITE");
                  return ofSeconds(60);
                })
            .build();
    cache.get("loaded");
    assertThat(env.redis().pttl(env.prefix + "loaded")).isBetween(1L, 59_500L);
    cache.put("put", "v");
    assertThat(env.redis().pttl(env.prefix + "put")).isBetween(1L, 59_500L);
  }

  @Test
  void aTagReachesItsValuesWhenItsIndexWasEvictedAndOtherwiseSparesTheRest() {
    ownRedis("maxmemory-policy allkeys-random");
    env.redis().set("junk", "v");
    env.redis().configSet("maxmemory", "1");
    env.redis().configSet("maxmemory", "0");
    Keepwarm keepwarm = env.client(false);
    WarmCache<String> cache =
        env.cache(keepwarm)
            .loader(origin::load)
            .tagsFrom((key, value) -> List.of(key.substring(0, 1)))
            .build();
    Supplier<List<String>> left =
        () ->
            Stream.of("a1", "a2", "b1")
                .filter(key -> env.redis().exists(env.prefix + key) == 1)
                .toList();
    String index = env.namespace.tagKey("tag", "{a}");
    for (String lost :
        List.of(
            "",
            index,
            "",
            index + " and made again",
            env.namespace.tagKey("tag-roll", "{all}"),
            "")) {
      boolean first = history.calls.isEmpty();
      cache.getAll(List.of("a1", "b1"));
      env.redis().del(lost.replace(" and made again", ""), lost.contains("roll") ? index : "");
      if (lost.endsWith("again")) {
        cache.get("a2");
      }
      keepwarm.invalidateTag("a");
      assertThat(left.get())
          .as(lost)
          .isEqualTo(lost.isEmpty() && !first ? List.of("b1") : List.of());
    }
    cache.get("a1");
    env.redis().del(index);
    env.client(false).invalidateTag("a");
    assertThat(left.get()).isEmpty();
  }

  @Test
  void aFollowedRowsChangeReachesEverySpellingOfItsKey() throws Exception {
    String topic = env.namespace.name() + ".users";
    env.kafka().create(topic, 1);
    env.cacheSettings = "follow: [{topic: " + topic + "}]";
    env.worker();
    List<String> byFleet = List.of("Alice", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "007");
    assertThat(
            env.cli(
                    "warm",
                    "item",
                    env.file("keys", String.join("\n", byFleet) + "\nAlicia").toString())
                .exit())
        .isZero();
    env.alone().build().get("ÁLICE ");
    for (String id : List.of("\"alice\"", "\"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11\"", "7")) {
      env.kafka()
          .send(
              topic,
              "{\"id\": " + id + "}",
              "{\"op\": \"u\", \"after\": {\"id\": " + id + "}}",
              null);
    }
    await()
        .untilAsserted(
            () ->
                assertThat(env.redis().keys(env.prefix + "*"))
                    .containsExactly(env.prefix + "Alicia"));
  }

  @Test
  void aRowsTextIsTheSameInEveryTimeZone() {
    env.sql(
        "query",
        "select to_json(p) as row, tstzrange(at, null) as range from (select timestamptz '2026-03-01 12:00Z' as at where :key <> '') p");
    BiFunction<String, String, String> textIn =
        (zone, setting) -> {
          List<String> command =
              new ArrayList<>(TestServers.java(System.getProperty("java.class.path"), env.folder));
          command.addAll(
              List.of(
                  "-Duser.timezone=" + zone,
                  Main.class.getName(),
                  "check",
                  "--key",
                  "item",
                  "1",
                  "-c",
                  env.file("zoned.yaml", env.yaml().replace("jdbc: {", "jdbc: {" + setting))
                      .toString()));
          return Local.run(command);
        };
    assertThat(textIn.apply("Asia/Tokyo", "")).contains("12:00:00+00:00", "12:00:00+00\\");
    assertThat(textIn.apply("Asia/Tokyo", "timeZone: Europe/Paris, ")).contains("13:00:00+01:00");
  }

  @Test
  void aReaderThatLacksTheWorkersTagsStoresOnlyBriefly() throws Exception {
    env.cacheSettings = "tags: ['of:{key}']";
    env.worker();
    WarmCache<String> cache = env.alone().build();
    cache.get("loaded");
    cache.put("put", "v");
    assertThat(Stream.of("loaded", "put"))
        .allMatch(key -> env.redis().pttl(env.prefix + key) <= 1_000);
  }

  @Test
  void theFleetKeepsToAStricterReader() throws Exception {
    env.cacheSettings = "staleIfError: 1h";
    AdminPort admin = new AdminPort(env.worker().adminPort());
    WarmCache<String> waiter = env.waiter().ttl(ofMinutes(1)).build();
    await().until(() -> admin.status().get("problems").toString().contains("shorter stale window"));
    waiter.get("k");
    assertThat(env.redis().pttl(env.prefix + "k")).isBetween(1L, 66_000L);

    env.alone().tagsFrom((key, value) -> List.of("all")).build();
    await()
        .until(() -> admin.status().get("problems").toString().contains("give their values tags"));
    assertThat(env.cli("warm", "item", env.file("keys", "ahead").toString()).exit()).isEqualTo(1);
    assertThat(env.redis().exists(env.prefix + "ahead")).isZero();
  }

  @Test
  void anAnswerThatMustBeRevalidatedGetsNoStaleWindowAndIsNotRebuiltForThat() throws Exception {
    env.cacheSettings = "staleIfError: 1h, ttlFrom: {header: Cache-Control}";
    origin.headers = Map.of("Cache-Control", "max-age=60, must-revalidate");
    env.worker();
    WarmCache<String> cache = env.waiter().staleIfError(ofMinutes(60)).build();
    String first = cache.get("k");
    assertThat(env.redis().pttl(env.prefix + "k")).isBetween(1L, 60_000L);
    IntStream.range(0, 50).forEach(i -> assertThat(cache.get("k")).isEqualTo(first));
    env.awaitExplanation("k", "in demand");
    assertThat(history.calls).hasSize(1);
  }

  @Test
  void aWorkerAppliesTheInvalidationsOfACacheThatOnlyAnotherHas() throws Exception {
    env.worker();
    env.otherCaches =
        "new: {origin: main, path: '/{key}', ttl: 1m, keyPrefix: '" + env.prefix + "new:'}";
    env.worker();
    await().until(() -> env.redis().hexists(env.namespace.settingsKey(), "new"));
    for (String key : TestEnvironment.keys(40)) {
      env.redis().setex(env.prefix + "new:" + key, 600, "old");
      env.kafka()
          .send(
              env.namespace.invalidations(),
              key,
              "{\"cache\": \"new\", \"key\": " + key + "}",
              null);
    }
    await().untilAsserted(() -> assertThat(env.redis().keys(env.prefix + "new:*")).isEmpty());
    assertThat(env.cli("dead-letters", "--json").out()).isEmpty();
  }
}
