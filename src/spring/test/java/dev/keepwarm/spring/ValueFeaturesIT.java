package dev.keepwarm.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.CacheStats;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import java.io.Serializable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.core.StringRedisTemplate;

/** The near cache, grace, tags and a TTL per value, through annotations and properties. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class ValueFeaturesIT {
  public record Page(String product, long life, int version) implements Serializable {}

  static class Pages {
    static final AtomicInteger calls = new AtomicInteger();

    @Cacheable("page")
    public Page page(String id) {
      return id.equals("none") ? null : new Page("p" + id.charAt(0), 100, calls.incrementAndGet());
    }

    @Cacheable("graced")
    public Page graced(String id) {
      return new Page(id, 100, calls.incrementAndGet());
    }

    @CacheEvict(cacheNames = "graced", allEntries = true)
    public void clear() {}
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Pages.class)
  static class Application {}

  private final LocalRedis redis = new LocalRedis(Local.freePort());

  @AfterAll
  void stopRedis() {
    redis.close();
  }

  private ConfigurableApplicationContext start(String format, String... more) {
    return Apps.start(
        Application.class,
        redis,
        Stream.concat(
                Stream.of(
                    Apps.NO_DATABASE,
                    "keepwarm.reporting=false",
                    "keepwarm.format=" + format,
                    "spring.cache.redis.time-to-live=10m",
                    "keepwarm.caches.page.near-cache=1MB"),
                Stream.of(more))
            .toArray(String[]::new));
  }

  private static void awaitHeld(ConfigurableApplicationContext app, String id) {
    CacheStats stats = Apps.shelf(app, "page").warm.stats();
    long before = stats.nearHits();
    await().until(() -> app.getBean(Pages.class).page(id) != null && stats.nearHits() > before);
  }

  @ParameterizedTest
  @ValueSource(strings = {"json", "spring"})
  void eachCallerGetsACopyAndTagsAndGraceApply(String format) {
    try (var app =
        start(
            format,
            "keepwarm.caches.page.tags-from={'product:' + #result.product, 'page:' + #key}",
            "keepwarm.caches.graced.invalidation-grace=1m",
            "keepwarm.caches.graced.rebuild=true",
            "keepwarm.caches.graced.verify-rebuilds=false")) {
      Pages pages = app.getBean(Pages.class);
      Page other = pages.page("b");
      assertThat(pages.page("none")).isNull();
      awaitHeld(app, "a");
      Page held = pages.page("a");
      assertThat(pages.page("a")).isEqualTo(held).isNotSameAs(held);

      app.getBean(Keepwarm.class).invalidateTag("product:pa");
      assertThat(pages.page("a")).isNotEqualTo(held);
      assertThat(pages.page("b")).isEqualTo(other);

      Page old = pages.graced("g");
      pages.clear();
      assertThat(
              app.getBean(StringRedisTemplate.class)
                  .hasKey(format.equals("json") ? "graced:g" : "graced::g"))
          .isTrue();
      await().until(() -> !pages.graced("g").equals(old));
    }
  }

  @Test
  void aCacheCanShareItsValuesAndTakeTheirTtls() {
    try (var app =
        start(
            "json",
            "keepwarm.caches.page.share-values=true",
            "keepwarm.caches.page.ttl-from=#result.life")) {
      app.getBean(Pages.class).page("s");
      awaitHeld(app, "s");

      assertThat(app.getBean(Pages.class).page("s")).isSameAs(app.getBean(Pages.class).page("s"));
      assertThat(app.getBean(StringRedisTemplate.class).getExpire("page:s")).isBetween(60L, 100L);
    }
  }

  @Test
  void whatCannotBeAppliedIsRefused() {
    assertThatThrownBy(() -> start("spring", "keepwarm.caches.page.share-values=true"))
        .hasStackTraceContaining("share-values needs keepwarm.format: json");
    assertThatThrownBy(() -> start("json", "keepwarm.caches.page.tags-from=product:{id}"))
        .hasStackTraceContaining("keepwarm.caches.page: tags-from is not valid SpEL");
  }

  @Test
  void aClearByPatternReachesTheNearCacheBeforeItReturns() {
    try (var app = start("spring")) {
      RedisCache cache = (RedisCache) app.getBean(CacheManager.class).getCache("page");
      for (int i = 0; i < 30; i++) {
        awaitHeld(app, "c");
        Page held = app.getBean(Pages.class).page("c");
        cache.clear("c*");
        assertThat(app.getBean(Pages.class).page("c")).isNotEqualTo(held);
      }
    }
  }
}
