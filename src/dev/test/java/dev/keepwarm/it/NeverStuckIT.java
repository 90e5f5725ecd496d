package dev.keepwarm.it;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.CacheBuilder;
import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.LoadFailedException;
import dev.keepwarm.WarmCache;
import dev.keepwarm.core.Futures;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.RecordingOrigin;
import dev.keepwarm.it.support.TestCluster;
import dev.keepwarm.it.support.TestEnvironment;
import io.lettuce.core.cluster.SlotHash;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** One slow or stuck thing holds up nothing else. */
class NeverStuckIT extends EnvironmentTest {
  @BeforeEach
  void longTtl() {
    env.ttl = ofMinutes(10);
  }

  private CacheBuilder<String> named(Keepwarm client, String name) {
    return client.cache(name, Codec.text()).keyPrefix(env.prefix + name + ":").ttl(env.ttl);
  }

  @Test
  void aWorkersLoaderThatIgnoresInterruptionHangsOnce() throws Exception {
    env.originKind = "java: {}";
    env.fetch = "loader: null";
    env.originSettings = "timeout: 1s, maxConcurrency: 1";
    origin.deaf = "stuck"::equals;
    AdminPort admin =
        new AdminPort(
            env.worker(builder -> builder.loader("item", Codec.text(), origin::load)).adminPort());
    WarmCache<String> cache = env.waiter().readTimeout(ofSeconds(10)).build();
    assertThatThrownBy(() -> cache.get("stuck")).hasMessageContaining("longer than 1s");
    await()
        .untilAsserted(
            () ->
                assertThatThrownBy(() -> cache.get("stuck")).hasMessageContaining("still running"));
    assertThat(cache.getAll(TestEnvironment.keys(5))).hasSize(5);
    assertThat(admin.metric("keepwarm_rebuilds_total", "failed")).isGreaterThanOrEqualTo(2);
    assertThat(origin.begun("stuck")).isEqualTo(1);
    origin.deaf = key -> false;
    await().ignoreExceptions().until(() -> cache.get("stuck") != null);
  }

  @Test
  void aBlockingReadWithALoaderDoesNotWaitBehindOneWithout() {
    WarmCache<String> cache = env.cache(env.client(false)).build();
    CompletableFuture<String> waiting = cache.getAsync("k");
    await().until(() -> cache.stats().misses() == 1);
    assertThat(cache.get("k", key -> "own")).isEqualTo("own");
    assertThat(waiting.join()).isEqualTo("own");
  }

  @Test
  void twoCachesWhoseLoadersReadEachOtherDoNotDeadlock() {
    Keepwarm client = env.client(false);
    CyclicBarrier allLoading = new CyclicBarrier(64);
    List<WarmCache<String>> caches = new ArrayList<>();
    for (int other : List.of(1, 0)) {
      caches.add(
          named(client, "c" + other)
              .loader(
                  key -> {
                    if (key.startsWith("leaf")) {
                      return key;
                    }
                    allLoading.await();
                    return caches.get(other).get("leaf-" + key);
                  })
              .build());
    }
    List<CompletableFuture<String>> reads =
        IntStream.range(0, 64).mapToObj(i -> caches.get(i % 2).getAsync("" + i)).toList();
    assertThat(reads.stream().map(CompletableFuture::join))
        .hasSize(64)
        .allMatch(value -> value.startsWith("leaf"));
  }

  @Test
  void aCacheThatOthersLoadersReadKeepsItsOwnLimit() {
    Keepwarm client = env.client(false);
    WarmCache<String> inner =
        named(client, "inner").maxConcurrentLoads(2).loader(origin::load).build();
    WarmCache<String> outer = named(client, "outer").loader(inner::get).build();
    Futures.all(
            IntStream.range(0, 40)
                .mapToObj(i -> (i % 2 == 0 ? inner : outer).getAsync("" + i))
                .toList())
        .join();
    assertThat(Guarantees.peakConcurrency(history.calls)).isEqualTo(2);
  }

  @Test
  void callbacksThatBlockHoldUpNoOtherRead() {
    WarmCache<String> cache = env.alone().build();
    RecordingOrigin.Gate gate = origin.hold("k");
    Semaphore blocked = new Semaphore(0);
    IntStream.range(0, 50)
        .forEach(i -> Futures.detach(cache.getAsync("k").thenRun(blocked::acquireUninterruptibly)));
    gate.open();
    try {
      await().until(blocked::getQueueLength, waiting -> waiting == 50);
      assertThat(cache.getAsync("k")).succeedsWithin(ofSeconds(30));
    } finally {
      blocked.release(50);
    }
  }

  @Test
  void aClusterClientsFirstCommandOnAnyNodeWorks() throws Exception {
    TestCluster cluster = env.own(new TestCluster(3, slot -> slot % 3));
    env.redisUrl = cluster.nodes.get(0).url();
    env.client = builder -> builder.redisCluster(env.redisUrl);
    WarmCache<String> cache = env.alone().build();
    TestEnvironment.keys(20).forEach(key -> cache.put(key, "v"));
    assertThat(env.alone().build().getAll(TestEnvironment.keys(20)).values())
        .hasSize(20)
        .containsOnly("v");

    LocalRedis joined = cluster.add();
    cluster.awaitAgreement();
    int slot = SlotHash.getSlot(env.prefix + "0");
    cluster.move(slot, cluster.nodes.get(slot % 3), joined, () -> true);
    assertThat(cache.get("0")).isEqualTo("v");
    cache.invalidate("0");
    assertThat(history.calls).isEmpty();
  }

  @Test
  void closingWhileCachesLoadLeavesNothingBehind() throws Exception {
    ThreadGroup group = new ThreadGroup("client");
    FutureTask<Keepwarm> building = new FutureTask<>(() -> env.client(true));
    new Thread(group, building).start();
    Keepwarm client = building.get();
    origin.hanging = key -> true;
    List<CompletableFuture<String>> reads = new ArrayList<>();
    IntStream.range(0, 8)
        .forEach(
            i ->
                reads.add(
                    named(client, "c" + i)
                        .loadTimeout(ofMinutes(5))
                        .loader(origin::load)
                        .build()
                        .getAsync("k")));
    reads.add(named(client, "waiting").readTimeout(ofMinutes(5)).build().getAsync("k"));
    await().until(() -> origin.begun("k") == 8);
    client.close();
    assertThat(reads)
        .allSatisfy(
            read ->
                assertThat(read)
                    .failsWithin(ofSeconds(5))
                    .withThrowableThat()
                    .withMessageContaining("closed"));
    await().until(() -> env.redis().keys("lock:" + env.prefix + "*").isEmpty());
    await()
        .untilAsserted(
            () ->
                assertThat(Thread.getAllStackTraces().keySet())
                    .filteredOn(thread -> thread.getThreadGroup() == group)
                    .extracting(Thread::getName)
                    .noneMatch(name -> name.matches("(keepwarm|lettuce|kafka)-.*")));
  }

  @Test
  void aLoadersCallbackIsStillAPartOfItsLoad() {
    AtomicReference<WarmCache<String>> cache = new AtomicReference<>();
    cache.set(
        env.alone()
            .maxConcurrentLoads(1)
            .loader(
                key ->
                    key.equals("root")
                        ? cache
                            .get()
                            .getAsync("a")
                            .thenCompose(first -> cache.get().getAsync("b"))
                            .get()
                        : key)
            .build());
    assertThat(cache.get().get("root")).isEqualTo("b");
  }

  @Test
  void aLoadersOwnReadsTakeTurnsInItsSlot() throws Exception {
    env.originSettings = "maxConcurrency: 2, includeReaders: true";
    env.worker();
    WarmCache<String> cache = env.alone().build();
    assertThat(
            cache.get("page", key -> "" + cache.getAllAsync(TestEnvironment.keys(8)).get().size()))
        .isEqualTo("8");
    assertThat(Guarantees.peakConcurrency(history.calls)).isEqualTo(1);
  }

  @Test
  void aBatchsBadKeyDoesNotFailAGoodKeyReadAlone() {
    origin.failing = "bad"::equals;
    WarmCache<String> cache =
        env.alone()
            .failureBackoff(ofMinutes(1))
            .bulkLoader(keys -> origin.call(keys, false))
            .build();
    IntStream.range(0, 2)
        .forEach(
            i ->
                assertThatThrownBy(() -> cache.getAll(List.of("good", "bad")))
                    .isInstanceOf(LoadFailedException.class));
    assertThat(history.calls).hasSize(1);
    assertThat(cache.get("good")).endsWith("|good");
  }
}
