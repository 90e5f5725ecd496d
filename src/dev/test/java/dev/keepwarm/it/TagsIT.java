package dev.keepwarm.it;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.CacheBuilder;
import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.core.Futures;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.RecordingOrigin;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.it.support.TestEnvironment;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TagsIT extends EnvironmentTest {
  TagsIT() {
    env.ttl = ofMinutes(10);
  }

  private CacheBuilder<String> tagged(Keepwarm keepwarm) {
    return env.cache(keepwarm)
        .loader(origin::load)
        .tagsFrom((key, value) -> List.of("all", "of{" + key.charAt(0) + "}"));
  }

  private boolean exists(String key) {
    return env.redis().exists(env.prefix + key) == 1;
  }

  @Test
  void aTagReachesCachesThatTheCallerDoesNotKnow() {
    Keepwarm owner = env.client(false);
    tagged(owner).build().getAll(List.of("a1", "a2", "b1"));
    owner
        .cache("graced", Codec.text())
        .keyPrefix(env.prefix + "g:")
        .ttl(env.ttl)
        .invalidationGrace(ofSeconds(30))
        .tagsFrom((key, value) -> List.of(value))
        .build()
        .put("k", "of{a}");

    env.client(false).invalidateTag("of{a}");

    assertThat(Stream.of("a1", "a2", "b1").filter(this::exists)).containsExactly("b1");
    assertThat(env.redis().pttl(env.prefix + "g:k")).isBetween(1L, 30_000L);
  }

  @Test
  void aLoadIsNotStoredIfOneOfItsTagsWasInvalidatedMeanwhile() throws InterruptedException {
    WarmCache<String> cache = tagged(env.client(false)).lockLease(ofSeconds(1)).build();
    List<RecordingOrigin.Gate> gates = List.of(origin.hold("a"), origin.hold("b"));
    List<CompletableFuture<String>> reads = List.of(cache.getAsync("a"), cache.getAsync("b"));
    gates.forEach(RecordingOrigin.Gate::awaitCall);

    env.client(false).invalidateTag("of{a}");
    // The loads outlast their first lease, and so must the memory of the invalidation.
    Thread.sleep(1_500);
    gates.forEach(RecordingOrigin.Gate::open);
    reads.forEach(CompletableFuture::join);

    assertThat(Stream.of("a", "b").filter(this::exists)).containsExactly("b");
    cache.get("a");
    assertThat(exists("a")).isTrue();
  }

  @Test
  void noReadIsOlderThanItsTagsLastInvalidationOnACluster() {
    TestCluster cluster = env.own(new TestCluster(3, slot -> slot % 3));
    env.client = builder -> builder.redisCluster(cluster.nodes.get(0).url());
    origin.loadMs = key -> key.hashCode() % 5;
    List<Keepwarm> clients = List.of(env.client(false), env.client(false));
    List<WarmCache<String>> caches =
        clients.stream().map(client -> tagged(client).build()).toList();
    List<String> keys = List.of("a1", "a{2}", "a3", "a4");

    try (Steady unused =
        env.traffic(
            caches, 500, () -> keys.get(ThreadLocalRandom.current().nextInt(keys.size())))) {
      Futures.all(
              clients.stream()
                  .map(
                      client ->
                          async(
                              () -> {
                                for (int i = 0; i < 60; i++) {
                                  String key = keys.get(i % keys.size());
                                  origin.update(key, () -> client.invalidateTag("of{a}"));
                                  history.read(caches.get(i % 2), key);
                                }
                                return true;
                              }))
                  .toList())
          .join();
    }
    Guarantees.noStaleWrite(history);
    Guarantees.answered(history, ofSeconds(15));
  }

  @Test
  void aLargeTagGoesInPagesWithNoScanAndItsIndexExpires() {
    LocalRedis redis = env.own(new LocalRedis(Local.freePort()));
    env.redisUrl = redis.url();
    Keepwarm keepwarm = env.client(false);
    WarmCache<String> cache =
        env.cache(keepwarm)
            .bulkLoader(keys -> origin.call(keys, false))
            .tagsFrom((key, value) -> List.of(key.equals("short") ? "brief" : "all"))
            .ttlFrom((key, value) -> key.equals("short") ? ofMillis(100) : env.ttl)
            .lockLease(ofSeconds(3))
            .build();
    cache.getAll(TestEnvironment.keys(600));
    cache.put("short", "v");

    keepwarm.invalidateTag("all");

    assertThat(env.redis().info("commandstats")).doesNotContain("cmdstat_scan", "cmdstat_keys");
    await()
        .untilAsserted(
            () ->
                assertThat(env.redis().keys("*"))
                    .filteredOn(key -> !key.contains(":tag-ends:"))
                    .isEmpty());
  }

  @Test
  void aChangeInAFollowedTableReachesEveryPageThatShowsIt() throws Exception {
    String topic = env.namespace.name() + ".price";
    env.kafka().create(topic, 1);
    env.sql(
        "query",
        "select n as page, array['product:' || n, 'product:' || (n + 1)] as _shows from (select cast(:id as int) as n) p where n < 9");
    env.cacheSettings =
        "key: '{id}', tagsFrom: {column: _shows}, tags: ['page:{id}'], follow: [{topic: "
            + topic
            + ", tag: 'product:{id}', columns: {id: product}}]";
    env.worker();
    List<String> keys = List.of("1", "2", "3", "4", "5");
    // With no reads reported, nothing is rebuilt.
    assertThat(
            env.cli("warm", "item", env.file("keys", String.join("\n", keys) + "\n9").toString())
                .exit())
        .isZero();
    assertThat(env.redis().get(env.prefix + "1")).isEqualTo("{\"page\":1}");

    env.kafka()
        .send(
            topic, "{\"id\": 7}", "{\"op\": \"c\", \"after\": {\"id\": 7, \"product\": 2}}", null);
    env.kafka().send(env.namespace.invalidations(), "{\"tag\": \"page:3\"}");
    await()
        .untilAsserted(
            () -> assertThat(keys.stream().filter(this::exists)).containsExactly("4", "5"));

    assertThat(env.cli("invalidate", "--tag", "product:6", "--tag", "page:9").out())
        .contains("Invalidated 2 keys");
    assertThat(keys.stream().filter(this::exists)).containsExactly("4");
    assertThat(env.redis().exists("keepwarm:absent:" + env.prefix + "9")).isZero();
    assertThat(env.cli("check").out()).contains("it runs each one");
  }
}
