package dev.keepwarm.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.spring.Catalog.Item;
import dev.keepwarm.spring.rebuild.Rebuilders;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.slf4j.LoggerFactory;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.SerializationUtils;

/** Two reader applications and a worker application, on real Redis, Kafka and a SQL database. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class StarterIT {
  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @EnableAsync
  @Import(Catalog.class)
  static class Application {
    @Bean
    Remote remote() {
      return (Remote)
          Proxy.newProxyInstance(
              Remote.class.getClassLoader(),
              new Class<?>[] {Remote.class},
              (proxy, method, arguments) ->
                  method.getName().equals("all")
                      ? List.of(new Item("remote", 0))
                      : method.invoke(this, arguments));
    }

    @Bean
    KeepwarmLoader custom(Catalog catalog) {
      return new KeepwarmLoader(
          "custom", key -> catalog.custom(new Item(key.substring("sku-".length()), 0)));
    }
  }

  interface Remote {
    @Cacheable(cacheNames = "remote", sync = true)
    List<Item> all();
  }

  private final LocalRedis server = new LocalRedis(Local.freePort());
  private String kafka;
  private final ListAppender<ILoggingEvent> logged = new ListAppender<>();
  private ConfigurableApplicationContext first;
  private Catalog catalog;
  private Catalog other;
  private StringRedisTemplate redis;
  private TransactionTemplate transaction;

  private ConfigurableApplicationContext start(String... properties) {
    return AtExit.close(
        new SpringApplicationBuilder(Application.class)
            .registerShutdownHook(false)
            .properties(
                "spring.main.banner-mode=off",
                "spring.data.redis.url=" + server.url(),
                "spring.data.redis.database=0",
                "spring.kafka.bootstrap-servers=" + kafka,
                "keepwarm.format=json",
                "keepwarm.defaults.rebuild=true",
                // These tests count calls.
                "keepwarm.defaults.verify-rebuilds=false",
                "keepwarm.defaults.second-invalidation=0",
                "keepwarm.defaults.ttl=10m",
                "keepwarm.origins.narrow.max-concurrency=1",
                "keepwarm.origins.narrow.include-readers=true",
                "keepwarm.caches.fibonacci.origin=narrow",
                "keepwarm.caches.fibonacci.max-concurrent-loads=1",
                "keepwarm.caches.page.ttl=2s",
                "keepwarm.caches.future.ttl=2s",
                "keepwarm.caches.custom.ttl=2s",
                "keepwarm.caches.plain-future.ttl=3s",
                "keepwarm.caches.optional.key-prefix={name}::")
            .properties(properties)
            .run());
  }

  @BeforeAll
  void startAll() throws IOException {
    kafka = Apps.kafka();
    ConfigurableApplicationContext worker =
        start(
            "keepwarm.worker.enabled=true",
            "keepwarm.worker.admin-port=0",
            "keepwarm.worker.partitions=2");
    await().atMost(ofSeconds(60)).until(() -> "ready".equals(Apps.health(worker).get("worker")));
    logged.start();
    ((ch.qos.logback.classic.Logger) LoggerFactory.getLogger(Rebuilders.class)).addAppender(logged);
    first = start();
    catalog = first.getBean(Catalog.class);
    other = start().getBean(Catalog.class);
    redis = first.getBean(StringRedisTemplate.class);
    transaction = first.getBean(TransactionTemplate.class);
  }

  @BeforeEach
  void reset() {
    Catalog.calls.clear();
    Catalog.version.set(0);
    Catalog.during = () -> {};
  }

  @AfterAll
  void stopAll() {
    AtExit.closeAll();
  }

  private static List<String> calls(String start) {
    return Catalog.calls.stream().filter(call -> call.startsWith(start)).toList();
  }

  private <T> List<T> atOnce(int callers, Function<Catalog, T> call) {
    Catalog.during = () -> LockSupport.parkNanos(MILLISECONDS.toNanos(300));
    return IntStream.range(0, callers)
        .mapToObj(
            i ->
                CompletableFuture.supplyAsync(
                    () -> call.apply(i % 2 == 0 ? catalog : other),
                    task -> Threads.start("test", task)))
        .toList()
        .stream()
        .map(CompletableFuture::join)
        .distinct()
        .toList();
  }

  @Test
  void fourHundredColdReadsMakeOneCallWithOrWithoutSync() {
    assertThat(atOnce(400, each -> each.part("cold"))).containsExactly(new Item("cold", 0));
    assertThat(atOnce(400, each -> each.plain("cold"))).containsExactly(new Item("cold", 0));
    assertThat(atOnce(100, each -> each.plainFuture("cold").join()))
        .containsExactly(new Item("cold", 0));
    assertThat(List.of(calls("part cold"), calls("plain cold"), calls("plain-future cold")))
        .allSatisfy(calls -> assertThat(calls).hasSize(1));
  }

  @Test
  void valuesComeBackAsTheDeclaredTypeWithNoClassNames() {
    for (Catalog each : List.of(catalog, other)) {
      assertThat(each.page("a:b", Locale.UK, 1).get("a:b").get(0))
          .isEqualTo(new Item("a:b/en_GB/1", 0));
      assertThat(each.future("f").join()).containsExactly(new Item("f", 0));
      assertThat(each.optional("o")).contains(new Item("o", 0));
      assertThat(each.optional("none")).isEmpty();
      assertThat(each.all()).containsExactly(new Item("all", 0));
      assertThat(each.one("1")).isEqualTo(new Item("1", 0));
    }
    assertThat(redis.opsForValue().get("optional::o")).isEqualTo("{\"id\":\"o\",\"version\":0}");
    assertThat(redis.hasKey("page:a%3Ab:en_GB:1")).isTrue();
    assertThat(calls("optional")).hasSize(2);
    assertThat(calls("mixed")).hasSize(2);
  }

  @Test
  void aBinaryValueOfRedisCacheManagerIsAMiss() {
    redis.execute(
        (RedisCallback<Boolean>)
            connection ->
                connection
                    .stringCommands()
                    .set("optional::old".getBytes(UTF_8), SerializationUtils.serialize("old")));
    assertThat(catalog.optional("old")).contains(new Item("old", 0));
  }

  @Test
  void putsAndEvictionsBehaveAsSpringDocuments() {
    catalog.save(new Item("p", 7));
    assertThat(other.plain("p").version()).isEqualTo(7);
    catalog.evict("p");
    assertThat(other.plain("p").version()).isZero();
    catalog.part("kept");
    catalog.evictAll();
    assertThat(redis.hasKey("plain:p")).isFalse();
    assertThat(redis.hasKey("part:kept")).isTrue();
  }

  @Test
  void unlessAndExceptionsCacheNothingAndFreeTheLock() {
    for (int i = 0; i < 2; i++) {
      assertThat(catalog.plain("none")).isNull();
      assertThatThrownBy(() -> catalog.failing("x")).isExactlyInstanceOf(IOException.class);
      assertThatThrownBy(catalog.future("bad")::join).hasCauseExactlyInstanceOf(IOException.class);
    }
    assertThat(List.of(calls("plain none"), calls("failing")))
        .allSatisfy(calls -> assertThat(calls).hasSize(2));
    await().until(() -> redis.keys("*plain:none").isEmpty() && redis.keys("*failing:x").isEmpty());
  }

  @Test
  void anEvictionBetweenGetAndPutVoidsThePut() {
    // The worker may still be rebuilding other tests' keys, and its calls come here too.
    Thread caller = Thread.currentThread();
    Catalog.during =
        () -> {
          if (caller.equals(Thread.currentThread()) && Catalog.version.compareAndSet(0, 1)) {
            other.evict("raced");
          }
        };
    assertThat(catalog.plain("raced").version()).isZero();
    assertThat(catalog.plain("raced").version()).isEqualTo(1);
  }

  @Test
  void aMethodMayCallItself() {
    assertThat(catalog.fibonacci(45)).isEqualTo(1_134_903_170L);
    assertThat(calls("fibonacci")).hasSize(46);
  }

  @Test
  void writesWaitForTheCommit() {
    catalog.part("t");
    transaction.executeWithoutResult(
        status -> {
          Catalog.version.set(1);
          catalog.evict("t");
          catalog.save(new Item("u", 1));
          assertThat(catalog.part("t").version()).as("its own write").isEqualTo(1);
          assertThat(redis.opsForValue().get("part:t")).contains("\"version\":0");
          assertThat(redis.hasKey("plain:u")).isFalse();
        });
    assertThat(other.part("t").version()).isEqualTo(1);
    assertThat(redis.hasKey("plain:u")).isTrue();
  }

  @Test
  void aRollbackLeavesNoTrace() {
    catalog.part("r");
    transaction.executeWithoutResult(
        status -> {
          catalog.evict("r");
          catalog.save(new Item("s", 1));
          catalog.part("dirty");
          catalog.plain("dirty");
          status.setRollbackOnly();
        });
    assertThat(Stream.of("part:r", "plain:s", "part:dirty", "plain:dirty").map(redis::hasKey))
        .containsExactly(true, false, false, false);
  }

  @Test
  void theWorkerCallsTheRealMethodsAndBypassesOnlyTheirOwnCache() {
    catalog.part("shared");
    Catalog.calls.clear();
    await()
        .atMost(ofSeconds(40))
        .pollInterval(ofMillis(50))
        .until(
            () -> {
              catalog.page("x:y", Locale.GERMANY, 9);
              catalog.future("warm").join();
              catalog.plainFuture("warm").join();
              catalog.custom(new Item("warm", 0));
              return Stream.of("page x:y/de_DE/9", "future warm", "custom warm")
                      .allMatch(call -> calls(call + " on keepwarm-load-application").size() >= 2)
                  && calls("plain-future warm").size() >= 3;
            });
    assertThat(calls("part shared")).isEmpty();
  }

  @Test
  void startUpSaysWhatGetsLess() {
    assertThat(logged.list)
        .map(ILoggingEvent::getFormattedMessage)
        .anyMatch(
            line ->
                line.startsWith(
                    "Cache reactive cannot rebuild the values of Catalog.reactive: it is reactive"))
        .contains(
            "Cache orphan is rebuilt by calling Catalog.orphan without a caller",
            "Cache mixed:types is rebuilt by calling Catalog.one without a caller",
            "Cache mixed:types is rebuilt by calling Catalog.all without a caller");
  }

  @Test
  void metricsHealthAndMetadataAreThere() throws Exception {
    MeterRegistry registry = new SimpleMeterRegistry();
    first.getBean("keepwarmMetrics", MeterBinder.class).bindTo(registry);
    catalog.part("m");
    catalog.part("m");
    assertThat(registry.get("keepwarm.client.hits").tag("cache", "part").functionCounter().count())
        .isPositive();
    assertThat(Apps.health(first)).containsEntry("redis", "up");
    assertThat(
            Files.readString(
                Local.home()
                    .resolve(
                        "src/spring-reader/target/classes/META-INF/spring-configuration-metadata.json")))
        .contains("keepwarm.defaults.stale-if-error", "How long a value is fresh");
  }

  @Test
  void aMisspeltPropertyStopsTheStart() {
    assertThatThrownBy(() -> start("keepwarm.caches.page.tll=1s"))
        .hasStackTraceContaining("keepwarm.caches.page.tll");
  }

  @Test
  void itSurvivesARestartOfItsContext() {
    ConfigurableApplicationContext context = start("keepwarm.reporting=false");
    context.stop();
    context.start();
    await()
        .ignoreExceptions()
        .untilAsserted(() -> context.getBean(Catalog.class).save(new Item("again", 3)));
    assertThat(catalog.plain("again").version()).isEqualTo(3);
  }

  @Test
  void anInterfaceProxyKeepsItsGenerics() {
    assertThat(first.getBean(Remote.class).all()).containsExactly(new Item("remote", 0));
  }

  @Test
  void theCallAfterAFailureIsCached() {
    Catalog.during =
        () -> {
          throw new IllegalStateException();
        };
    assertThatThrownBy(() -> catalog.plain("recovers")).isInstanceOf(IllegalStateException.class);
    Catalog.during = () -> {};
    assertThat(catalog.plain("recovers")).isEqualTo(catalog.plain("recovers"));
    assertThat(calls("plain recovers")).hasSize(2);
  }

  @Test
  void aMethodThatWillEvictDoesNotPublishItsUncommittedRead() {
    transaction.executeWithoutResult(
        status -> {
          assertThat(catalog.change("mine").version()).isEqualTo(1);
          assertThat(redis.hasKey("plain:mine")).isFalse();
        });
  }

  @Test
  void futuresFillEveryCacheAndPublishersAreCached() {
    catalog.twice("t").join();
    catalog.reactive("r").blockLast();
    await()
        .until(
            () ->
                redis.hasKey("first:t") && redis.hasKey("second:t") && redis.hasKey("reactive:r"));
    assertThat(other.reactive("r").collectList().block()).containsExactly(new Item("r", 0));
    assertThat(calls("reactive")).hasSize(1);
  }

  @Test
  void aValueThatCannotBeReadBackIsOnlyNotCached() {
    assertThat(catalog.unreadable("u").get()).isEqualTo("u");
    assertThat(Apps.shelf(first, "unreadable").warm.stats().loads()).isLessThanOrEqualTo(2);
  }
}
