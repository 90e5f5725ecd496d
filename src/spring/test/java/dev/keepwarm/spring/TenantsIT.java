package dev.keepwarm.spring;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import io.micrometer.context.ThreadLocalAccessor;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.Cache;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

/** Applications whose keys or results depend on the caller's thread. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class TenantsIT {
  private static final ThreadLocal<String> TENANT = new ThreadLocal<>();

  static class Reports {
    /** Each call's tenant and thread. */
    static final Queue<String> calls = new ConcurrentLinkedQueue<>();

    @Cacheable("report")
    public String report(String id) {
      calls.add(TENANT.get() + " on " + Thread.currentThread().getName());
      LockSupport.parkNanos(MILLISECONDS.toNanos(150));
      return id + " of " + TENANT.get();
    }
  }

  static class TenantAccessor implements ThreadLocalAccessor<String> {
    @Override
    public Object key() {
      return "tenant";
    }

    @Override
    public String getValue() {
      return TENANT.get();
    }

    @Override
    public void setValue(String tenant) {
      TENANT.set(tenant);
    }

    @Override
    public void setValue() {
      TENANT.remove();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Reports.class)
  static class Application {
    @Bean
    RedisCacheManager cacheManager(
        RedisConnectionFactory connections,
        @Value("${test.tenant-in}") String place,
        @Value("${test.ttl-seconds:1}") int ttlSeconds) {
      RedisCacheConfiguration usual =
          RedisCacheConfiguration.defaultCacheConfig().entryTtl(ofSeconds(ttlSeconds));
      return new RedisCacheManager(
          RedisCacheWriter.nonLockingRedisCacheWriter(connections),
          place.equals("prefix")
              ? usual.computePrefixWith(
                  name -> name + ":" + Objects.requireNonNull(TENANT.get()) + "::")
              : usual) {
        @Override
        public Cache getCache(String name) {
          return super.getCache(
              place.equals("name") && TENANT.get() != null ? name + ":" + TENANT.get() : name);
        }
      };
    }
  }

  private final LocalRedis server = new LocalRedis(Local.freePort());

  @BeforeEach
  void reset() {
    Reports.calls.clear();
  }

  @AfterAll
  void stop() {
    AtExit.closeAll();
  }

  private static String read(ConfigurableApplicationContext app, String tenant, String id) {
    TENANT.set(tenant);
    try {
      return app.getBean(Reports.class).report(id);
    } finally {
      TENANT.remove();
    }
  }

  private static List<String> callsWithoutCaller() {
    return Reports.calls.stream().filter(call -> call.contains("keepwarm-rebuild")).toList();
  }

  /** Reads for two tenants, until each has had its value computed so often. */
  private static void readUntilLoads(ConfigurableApplicationContext app, String id, int loads) {
    await()
        .pollInterval(ofMillis(10))
        .until(
            () -> {
              Stream.of("ann", "bo")
                  .forEach(
                      tenant -> assertThat(read(app, tenant, id)).isEqualTo(id + " of " + tenant));
              return Reports.calls.size() >= 2 * loads;
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {"prefix", "name"})
  void eachTenantKeepsItsKeysAndHasOneLoad(String place) {
    try (var app =
        Apps.start(
            Application.class,
            server,
            Apps.NO_DATABASE,
            "test.tenant-in=" + place,
            "test.ttl-seconds=600")) {
      StringRedisTemplate redis = app.getBean(StringRedisTemplate.class);
      redis.delete(redis.keys("report*"));
      Apps.atOnce(
          40,
          i ->
              assertThat(read(app, "t" + i % 2, place)).isEqualTo(place + " of t" + i % 2) != null);
      assertThat(Reports.calls).hasSize(2);
      assertThat(redis.keys("report*")).containsOnly("report:t0::" + place, "report:t1::" + place);
      assertThat(Apps.coverage(app, "report").lock()).isTrue();
    }
  }

  @Test
  void noMethodRunsWithoutACallerUnlessAsked() {
    try (var app =
        Apps.start(Application.class, server, Apps.NO_DATABASE, "test.tenant-in=nowhere")) {
      await()
          .pollInterval(ofMillis(10))
          .until(
              () -> {
                assertThat(read(app, "ann", "only")).isEqualTo("only of ann");
                return Reports.calls.size() >= 3;
              });
      assertThat(callsWithoutCaller()).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"prefix", "name"})
  void aVaryingPrefixIsNotRebuiltWithoutAContextBean(String place) {
    try (var app =
        Apps.start(
            Application.class,
            server,
            Apps.NO_DATABASE,
            "test.tenant-in=" + place,
            "keepwarm.defaults.rebuild=true")) {
      read(app, "ann", "first " + place);
      await().until(() -> !Apps.coverage(app, "report").rebuild());
      readUntilLoads(app, "bare " + place, 2);
      assertThat(callsWithoutCaller()).isEmpty();
      assertThat(Apps.coverage(app, "report").why())
          .singleElement()
          .asString()
          .contains("ThreadLocalAccessor");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"prefix", "name"})
  void aContextBeanCarriesTheTenantToTheRebuild(String place) {
    try (var app =
        Apps.start(
            Application.class,
            server,
            beans -> beans.registerBean(TenantAccessor.class, TenantAccessor::new),
            Apps.NO_DATABASE,
            "test.tenant-in=" + place,
            "keepwarm.defaults.rebuild=true")) {
      await()
          .pollInSameThread()
          .atMost(ofSeconds(30))
          .untilAsserted(
              () -> {
                readUntilLoads(app, "carried " + place, Reports.calls.size() / 2 + 1);
                assertThat(callsWithoutCaller().stream().map(call -> call.split(" ", -1)[0]))
                    .containsOnly("ann", "bo");
              });
      assertThat(Apps.coverage(app, "report").rebuild()).isTrue();
    }
  }
}
