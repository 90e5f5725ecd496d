package dev.keepwarm.spring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;

class GuardedParityIT extends ParitySuite {
  GuardedParityIT() {
    super("keepwarm.enabled=true");
  }

  @Test
  void fourHundredColdReadsOnFourInstancesMakeOneLoad() {
    List<Shop> shops = Stream.generate(() -> start(mode).getBean(Shop.class)).limit(4).toList();
    Shop.during = () -> LockSupport.parkNanos(MILLISECONDS.toNanos(500));
    assertThat(Apps.atOnce(400, i -> shops.get(i % 4).plain("cold"))).hasSize(1);
    assertThat(Apps.atOnce(400, i -> shops.get(i % 4).synced("cold"))).hasSize(1);
    assertThat(Apps.atOnce(400, i -> shops.get(i % 4).forever("cold"))).hasSize(1);
    assertThat(Apps.atOnce(40, i -> shops.get(i % 4).future("cold").join())).hasSize(1);
    assertThat(Shop.calls).hasValue(4);
  }

  @Test
  void anEvictionByHandVoidsALoadInFlight() {
    Shop.during =
        () -> CompletableFuture.runAsync(() -> caches.getCache("plain").evict("raced")).join();
    shop.plain("raced");
    assertThat(redis.hasKey("shop:plain::raced")).isFalse();
  }

  @Test
  void aClearInAnotherInstanceVoidsOnlyItsOwnCachesLoads() {
    Shop other = start(mode).getBean(Shop.class);
    Shop.during = () -> CompletableFuture.runAsync(other::deleteAll).join();
    shop.plain("raced");
    shop.synced("kept");
    assertThat(redis.keys("shop:*")).containsOnly("shop:synced::kept");
  }

  @Test
  void aFuturesMethodHasItsCallersContext() {
    Thread caller = Thread.currentThread();
    Shop.during = () -> assertThat(Thread.currentThread()).isSameAs(caller);
    assertThat(shop.future("context").join()).isEqualTo("context 1");
  }

  @Test
  void aValueOverTheLimitIsReturnedUncached() {
    Shop limited = start(mode, "keepwarm.defaults.max-value-size=1KB").getBean(Shop.class);
    Shop.padding = "x".repeat(2_000);
    assertThat(List.of(limited.plain("big"), limited.synced("big")))
        .allMatch(value -> value.length() > 2_000);
    assertThat(redis.keys("*")).isEmpty();
  }

  @Test
  void aSettingThatTheManagerDecidesIsRefused() {
    assertThatThrownBy(() -> start("keepwarm.format=spring", "keepwarm.caches.plain.ttl=1s"))
        .hasMessageContaining("ttl needs keepwarm.format: json");
  }

  @Test
  void methodsRunWithRedisDownAndAfterTheContextHasClosed() {
    LocalRedis doomed = new LocalRedis(Local.freePort());
    ConfigurableApplicationContext context =
        Apps.start(Application.class, doomed, mode, Apps.NO_DATABASE);
    Shop alone = context.getBean(Shop.class);
    doomed.kill();
    assertThat(List.of(alone.plain("a"), alone.synced("a"))).containsExactly("a 1", "a 2");
    context.close();
    assertThat(List.of(alone.plain("a"), alone.synced("a"))).containsExactly("a 3", "a 4");
  }
}
