package dev.keepwarm.spring;

import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.CachingConfigurer;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.interceptor.CacheErrorHandler;
import org.springframework.cache.interceptor.SimpleCacheErrorHandler;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.data.redis.cache.CacheStatistics;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

/**
 * Ordinary cache behaviour, which must be the same with the stock manager and with Keepwarm under
 * it.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
abstract class ParitySuite {
  static class Shop {
    static final AtomicInteger calls = new AtomicInteger();
    static volatile Runnable during;
    static volatile String padding;

    private static String load(String id) {
      int call = calls.incrementAndGet();
      during.run();
      return id.equals("none") ? null : id + " " + call + padding;
    }

    @Cacheable("plain")
    public String plain(String id) {
      return load(id);
    }

    @Cacheable(cacheNames = "synced", sync = true)
    public String synced(String id) {
      return load(id);
    }

    @Cacheable("forever")
    public String forever(String id) {
      return load(id);
    }

    @Cacheable("by-value")
    public String byValue(String id) {
      return load(id);
    }

    @Cacheable("idle")
    public String idle(String id) {
      return load(id);
    }

    @Cacheable(cacheNames = "plain", unless = "#result == null")
    public String several(String id, int page) {
      return load(id);
    }

    @Cacheable({"x", "y"})
    public String crossed(String id) {
      return load(id);
    }

    @Cacheable({"y", "x"})
    public String crossedBack(String id) {
      return load(id);
    }

    @Cacheable("future")
    public CompletableFuture<String> future(String id) {
      return completedFuture(load(id));
    }

    @Cacheable(cacheNames = "future", sync = true)
    public CompletableFuture<String> syncedFuture(String id) {
      return completedFuture(load(id));
    }

    @CachePut(cacheNames = "plain", key = "#p0")
    public String save(String id, String value) {
      return value;
    }

    @CacheEvict("plain")
    public void delete(String id) {}

    @CacheEvict(cacheNames = "plain", allEntries = true)
    public void deleteAll() {}
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Shop.class)
  static class Application implements CachingConfigurer {
    @Override
    public CacheErrorHandler errorHandler() {
      return new SimpleCacheErrorHandler() {
        @Override
        public void handleCacheGetError(RuntimeException error, Cache cache, Object key) {
          assertThat(key).isEqualTo("corrupt");
        }
      };
    }

    @Bean
    RedisCacheManager cacheManager(RedisConnectionFactory connections) {
      RedisCacheConfiguration usual =
          RedisCacheConfiguration.defaultCacheConfig()
              .prefixCacheNameWith("shop:")
              .entryTtl(ofSeconds(100));
      return RedisCacheManager.builder(connections)
          .cacheDefaults(usual)
          .enableStatistics()
          .withCacheConfiguration("forever", usual.entryTtl(Duration.ZERO))
          .withCacheConfiguration("idle", usual.enableTimeToIdle())
          .withCacheConfiguration(
              "by-value",
              usual.entryTtl((key, value) -> ofSeconds(value.toString().length() * 1_000L)))
          .build();
    }
  }

  final String mode;
  private LocalRedis server;
  Shop shop;
  CacheManager caches;
  StringRedisTemplate redis;

  ParitySuite(String mode) {
    this.mode = mode;
  }

  ConfigurableApplicationContext start(String... properties) {
    return Apps.start(
        Application.class,
        server,
        Stream.concat(Stream.of(properties), Stream.of(Apps.NO_DATABASE)).toArray(String[]::new));
  }

  @BeforeAll
  void startAll() {
    server = new LocalRedis(Local.freePort());
    ConfigurableApplicationContext context = start(mode);
    shop = context.getBean(Shop.class);
    caches = context.getBean(RedisCacheManager.class);
    redis = context.getBean(StringRedisTemplate.class);
  }

  @BeforeEach
  void reset() {
    redis.delete(redis.keys("*"));
    Shop.calls.set(0);
    Shop.during = () -> {};
    Shop.padding = "";
  }

  @AfterAll
  void stopAll() {
    AtExit.closeAll();
  }

  /** The stock writer of Boot 4 writes in the background. */
  private void awaitKeys(String... names) {
    await().untilAsserted(() -> assertThat(Apps.keys(redis)).containsExactlyInAnyOrder(names));
  }

  @Test
  void keysAndTtlsAreTheManagers() {
    shop.plain("a");
    shop.several("a", 2);
    shop.synced("a");
    shop.forever("a");
    shop.byValue("a");
    awaitKeys(
        "shop:plain::a",
        "shop:plain::SimpleKey [a, 2]",
        "shop:synced::a",
        "shop:forever::a",
        "shop:by-value::a");
    assertThat(redis.getExpire("shop:plain::a")).isBetween(70L, 100L);
    assertThat(redis.getExpire("shop:forever::a")).isEqualTo(-1);
    assertThat(redis.getExpire("shop:by-value::a")).isBetween(2_650L, 3_000L);
    assertThat(
            List.of(
                shop.plain("a"),
                shop.several("a", 2),
                shop.synced("a"),
                shop.forever("a"),
                shop.byValue("a")))
        .containsExactly("a 1", "a 2", "a 3", "a 4", "a 5");
  }

  @Test
  void nullsAreCachedUnlessVetoedAndExceptionsAreNot() {
    assertThat(shop.plain("none")).isNull();
    assertThat(shop.synced("none")).isNull();
    assertThat(shop.several("none", 1)).isNull();
    awaitKeys("shop:plain::none", "shop:synced::none");
    assertThat(shop.plain("none")).isNull();
    assertThat(Shop.calls).hasValue(3);
    Shop.during =
        () -> {
          throw new ArithmeticException();
        };
    assertThatThrownBy(() -> shop.plain("x")).isExactlyInstanceOf(ArithmeticException.class);
    assertThatThrownBy(() -> shop.synced("x")).isExactlyInstanceOf(ArithmeticException.class);
    awaitKeys("shop:plain::none", "shop:synced::none");
  }

  @Test
  void itSharesItsCacheWithAStockInstance() {
    Shop stock = start("keepwarm.enabled=false").getBean(Shop.class);
    stock.plain("a");
    awaitKeys("shop:plain::a");
    assertThat(shop.plain("a")).isEqualTo("a 1");
    stock.delete("a");
    awaitKeys();
    shop.save("a", "saved");
    awaitKeys("shop:plain::a");
    assertThat(stock.plain("a")).isEqualTo("saved");
    shop.delete("a");
    awaitKeys();
  }

  @Test
  void clearingTakesOddKeysAndLeavesTheApplications() {
    String huge = "k".repeat(5_000);
    redis.opsForValue().set("shop:plain:next-id", "7");
    Stream.of("", huge, "a").forEach(shop::plain);
    awaitKeys("shop:plain:next-id", "shop:plain::", "shop:plain::" + huge, "shop:plain::a");
    shop.deleteAll();
    awaitKeys("shop:plain:next-id");
  }

  @Test
  void itCanBeUsedByHand() {
    RedisCache cache = (RedisCache) caches.getCache("by hand");
    assertThat(cache.get("a", () -> 5L)).isEqualTo(5L);
    awaitKeys("shop:by hand::a");
    assertThat(cache.get("a", () -> 6L)).isEqualTo(5L);
    assertThat(cache.putIfAbsent("a", 7L).get()).isEqualTo(5L);
    cache.clearStatistics();
    assertThat(cache.get("a", Long.class)).isEqualTo(5L);
    assertThat(cache.get("b")).isNull();
    assertThat(cache.getStatistics())
        .extracting(CacheStatistics::getHits, CacheStatistics::getMisses)
        .containsExactly(1L, 1L);
    cache.evictIfPresent("a");
    awaitKeys();
  }

  @Test
  void aReadRestartsTheLifeOfAValueWithATimeToIdle() {
    shop.idle("a");
    awaitKeys("shop:idle::a");
    redis.expire("shop:idle::a", ofSeconds(50));
    assertThat(shop.idle("a")).isEqualTo("a 1");
    assertThat(redis.getExpire("shop:idle::a")).isGreaterThan(50);
  }

  @Test
  void futuresAreCached() {
    shop.future("a").join();
    shop.syncedFuture("b").join();
    awaitKeys("shop:future::a", "shop:future::b");
    assertThat(List.of(shop.future("a").join(), shop.syncedFuture("b").join()))
        .containsExactly("a 1", "b 2");
  }

  @Test
  void aSlowMethodWithALargeResultWorks() {
    Shop.padding = "x".repeat(9 << 20);
    Shop.during =
        () -> {
          try {
            Thread.sleep(10_500);
          } catch (InterruptedException e) {
            throw new IllegalStateException(e);
          }
        };
    assertThat(shop.synced("slow").length()).isGreaterThan(9 << 20);
    awaitKeys("shop:synced::slow");
  }

  @Test
  void aValueThatCannotBeDeserializedIsReplaced() {
    redis.opsForValue().set("shop:plain::corrupt", "?");
    assertThat(shop.plain("corrupt")).isEqualTo("corrupt 1");
    await().until(() -> !"?".equals(redis.opsForValue().get("shop:plain::corrupt")));
    assertThat(shop.plain("corrupt")).isEqualTo("corrupt 1");
  }

  /**
   * Each pair would stall for the longest wait, and together they would pass the class's timeout.
   */
  @Test
  void twoCachesInOppositeOrdersDoNotWaitForEachOther() {
    for (int round = 0; round < 20; round++) {
      String key = "k" + round;
      assertThat(Apps.atOnce(4, i -> i % 2 == 0 ? shop.crossed(key) : shop.crossedBack(key)))
          .allMatch(value -> value.startsWith(key));
    }
    // A write in the background must not land in the next test. This one comes after them all.
    shop.plain("last");
    await().until(() -> redis.hasKey("shop:plain::last"));
  }
}
