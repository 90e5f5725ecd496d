package dev.keepwarm.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMinutes;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.core.load.VetoException;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import io.micrometer.context.ThreadLocalAccessor;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.SerializationUtils;

/** Ways in which a caller could get a wrong value, with default settings. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class RightValuesIT {
  private static final ThreadLocal<String> REGION = new ThreadLocal<>();

  static class Pages {
    static final AtomicInteger version = new AtomicInteger();

    @Autowired @Lazy Pages self;

    @Cacheable(cacheNames = "page", key = "'orders of ' + #login")
    public String orders(String login) {
      Authentication user = SecurityContextHolder.getContext().getAuthentication();
      return user == null ? "none" : "those of " + user.getName();
    }

    @Cacheable(cacheNames = "page", key = "'prices'")
    public String prices() {
      return "in " + REGION.get();
    }

    @Cacheable(cacheNames = "page", key = "'greeting'")
    public String greeting() {
      return "in " + LocaleContextHolder.getLocale() + " " + version.get();
    }

    @Cacheable(cacheNames = "page", key = "'offers'")
    public String offers(String id) {
      return "offers " + self.currency();
    }

    @Cacheable("currency")
    public String currency() {
      return "of " + REGION.get();
    }

    @Cacheable("row")
    public String row(String id) {
      return id + " " + version.get();
    }

    @Cacheable(cacheNames = "row", sync = true)
    public String syncedRow(String id) {
      return row(id);
    }

    @CacheEvict("row")
    public void change(String id) {
      version.incrementAndGet();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Pages.class)
  static class Application {
    @Bean
    RedisCacheManager cacheManager(RedisConnectionFactory connections) {
      return RedisCacheManager.builder(connections)
          .cacheDefaults(RedisCacheConfiguration.defaultCacheConfig().entryTtl(ofMinutes(10)))
          .transactionAware()
          .build();
    }
  }

  private final ConfigurableApplicationContext app =
      Apps.start(
          Application.class,
          new LocalRedis(Local.freePort()),
          Apps.NO_JPA,
          "keepwarm.caches.page.rebuild=true");
  private final Pages pages = app.getBean(Pages.class);
  private final StringRedisTemplate redis = app.getBean(StringRedisTemplate.class);
  private final TransactionTemplate transaction = app.getBean(TransactionTemplate.class);

  @BeforeEach
  void reset() {
    Pages.version.set(0);
  }

  @AfterAll
  void stop() {
    AtExit.closeAll();
  }

  private void assertIsNotRebuilt(String method, String key, String reason) {
    await()
        .untilAsserted(
            () ->
                assertThat(Apps.coverage(app, method).why())
                    .singleElement()
                    .asString()
                    .contains(reason));
    assertThatThrownBy(() -> Apps.shelf(app, "page").loader.load(key))
        .isInstanceOf(VetoException.class);
  }

  @Test
  void aMethodThatReadsItsUserIsNotRebuilt() {
    Apps.inBackground(
            () -> {
              SecurityContextHolder.getContext()
                  .setAuthentication(new TestingAuthenticationToken("ann", ""));
              return pages.orders("ann");
            })
        .join();
    assertIsNotRebuilt("orders", "orders of ann", "Spring Security's context");
    assertThat(pages.orders("ann")).isEqualTo("those of ann");
  }

  static class UserAccessor implements ThreadLocalAccessor<String> {
    @Override
    public Object key() {
      return "user";
    }

    @Override
    public String getValue() {
      Authentication user = SecurityContextHolder.getContext().getAuthentication();
      return user == null ? null : user.getName();
    }

    @Override
    public void setValue(String name) {
      SecurityContextHolder.getContext()
          .setAuthentication(new TestingAuthenticationToken(name, ""));
    }

    @Override
    public void setValue() {
      SecurityContextHolder.clearContext();
    }
  }

  @Test
  void aBeanCarriesTheUserOrThatThereWasNone() throws Exception {
    try (var carrying =
        Apps.start(
            Application.class,
            new LocalRedis(Local.freePort()),
            beans -> beans.registerBean(UserAccessor.class, UserAccessor::new),
            Apps.NO_DATABASE,
            "keepwarm.caches.page.rebuild=true")) {
      Apps.inBackground(
              () -> {
                carrying.getBean(Pages.class).orders("nobody");
                new UserAccessor().setValue("bo");
                return carrying.getBean(Pages.class).orders("bo");
              })
          .join();
      for (Map.Entry<String, String> orders :
          Map.of("nobody", "none", "bo", "those of bo").entrySet()) {
        assertThat(Apps.shelf(carrying, "page").loader.load("orders of " + orders.getKey()).bytes())
            .isEqualTo(SerializationUtils.serialize(orders.getValue()));
      }
    }
  }

  @Test
  void aMethodWhoseRepeatDiffersIsNotRebuilt() {
    Apps.inBackground(
            () -> {
              REGION.set("north");
              pages.offers("all");
              return pages.prices();
            })
        .join();
    assertIsNotRebuilt("prices", "prices", "gave another value");
    assertThat(pages.prices()).isEqualTo("in north");
    assertIsNotRebuilt("offers", "offers", "gave another value");
    assertThat(pages.currency()).isEqualTo("of north");
  }

  @Test
  void theLocaleIsCarriedAndAProvenCallMayThenChange() throws Exception {
    Apps.inBackground(
            () -> {
              LocaleContextHolder.setLocale(Locale.CANADA_FRENCH);
              return pages.greeting();
            })
        .join();
    await()
        .until(
            () -> redis.opsForValue().get("keepwarm:call:page::greeting"),
            call -> call != null && call.contains("CALL"));
    Pages.version.set(1);
    assertThat(Apps.shelf(app, "page").loader.load("greeting").bytes())
        .isEqualTo(SerializationUtils.serialize("in fr_CA 1"));
  }

  @Test
  void aSlowTransactionStoresNothingFromBeforeAnEviction() {
    transaction.executeWithoutResult(
        status -> {
          pages.row("slow");
          await().until(() -> !redis.hasKey("lock:row::slow"));
          CompletableFuture.runAsync(() -> pages.change("slow")).join();
        });
    assertThat(pages.row("slow")).isEqualTo("slow 1");
  }

  @Test
  void aTransactionStoresItsMissUnlessItBeganBeforeAnEviction() {
    transaction.setReadOnly(true);
    try {
      transaction.executeWithoutResult(
          status -> {
            CompletableFuture.runAsync(() -> pages.change("evicted")).join();
            Stream.of("evicted", "other").forEach(pages::syncedRow);
          });
    } finally {
      transaction.setReadOnly(false);
    }
    assertThat(Stream.of("row::evicted", "row::other").map(redis::hasKey))
        .containsExactly(false, true);
  }

  @Test
  void whatALaggingReplicaGaveAfterAnEvictionIsGoneWithinSeconds() {
    pages.change("lagging");
    assertThat(pages.row("lagging")).isEqualTo("lagging 1");
    Pages.version.set(2);
    await().until(() -> pages.row("lagging").equals("lagging 2"));
  }

  @Test
  void jitterNeverLengthensATtl() {
    assertThat(
            IntStream.range(0, 50)
                .mapToObj(
                    id -> {
                      pages.row("token " + id);
                      return redis.getExpire("row::token " + id, MILLISECONDS);
                    }))
        .allMatch(ttl -> ttl <= 600_000)
        .anyMatch(ttl -> ttl < 580_000);
  }

  @Test
  void aValueOfAnotherClassIsAMiss() {
    byte[] unreadable = SerializationUtils.serialize(new ArrayList<>(List.of("old")));
    unreadable[12]++;
    for (byte[] old : List.of(unreadable, SerializationUtils.serialize(7L))) {
      for (UnaryOperator<String> read :
          List.<UnaryOperator<String>>of(pages::row, pages::syncedRow)) {
        Pages.version.set(0);
        redis.execute(
            (RedisCallback<Boolean>)
                connection -> connection.stringCommands().set("row::old".getBytes(UTF_8), old));
        assertThat(read.apply("old")).isEqualTo("old 0");
        Pages.version.set(1);
        assertThat(read.apply("old")).isEqualTo("old 0");
      }
    }
  }
}
