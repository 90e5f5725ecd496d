package dev.keepwarm.spring;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonIgnore;
import dev.keepwarm.Codec;
import dev.keepwarm.WriteUnconfirmedException;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.spring.properties.BootVersions;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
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
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.ClassUtils;

/** What applications that were not written for Keepwarm do to the JSON format. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class JsonFormatIT {
  public static class Account {
    public String name = "ann";
    @JsonIgnore public boolean locked;
  }

  public static class Admin extends Account {}

  record Filter(String colour, String size) {}

  static class Service {
    static final AtomicInteger calls = new AtomicInteger();
    static volatile Object next;

    @Cacheable(cacheNames = "user", sync = true)
    public Account user(long id) {
      calls.incrementAndGet();
      return (Account) next;
    }

    @CacheEvict(
        cacheNames = {"user", "lock"},
        allEntries = true)
    public void clear() {}

    @Cacheable("any")
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public <T> T any(String id) {
      return (T) next;
    }

    @Cacheable("coded")
    public Account coded(String id) {
      calls.incrementAndGet();
      return (Account) next;
    }

    @Cacheable("time")
    public OffsetDateTime time() {
      calls.incrementAndGet();
      return (OffsetDateTime) next;
    }

    @Cacheable("parts")
    public int parts(String... parts) {
      return calls.incrementAndGet();
    }

    @Cacheable("group")
    public int group(Object key) {
      return calls.incrementAndGet();
    }

    @Cacheable("group:roles")
    public int roles(int id) {
      return calls.incrementAndGet();
    }

    @Cacheable("lock")
    public int lock(int id) {
      return calls.incrementAndGet();
    }

    @CacheEvict("group")
    public void evict(Object key) {}

    @CachePut("maybe")
    public Optional<String> forget(String id) {
      return Optional.empty();
    }

    @Cacheable(cacheNames = "future", sync = true)
    public CompletableFuture<String> synced(String id) {
      return completedFuture(Thread.currentThread().getName());
    }

    @Cacheable("future")
    public CompletableFuture<String> future(String id) {
      return completedFuture(Thread.currentThread().getName());
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Service.class)
  static class Application implements CachingConfigurer {
    static final List<RuntimeException> handled = new CopyOnWriteArrayList<>();

    @Override
    public CacheErrorHandler errorHandler() {
      return new SimpleCacheErrorHandler() {
        @Override
        public void handleCacheEvictError(RuntimeException error, Cache cache, Object key) {
          handled.add(error);
        }
      };
    }

    @Bean
    Codec<Account> accounts() {
      return new Codec<>() {
        @Override
        public byte[] encode(Account account) {
          return new byte[] {(byte) (account.locked ? 1 : 0)};
        }

        @Override
        public Account decode(byte[] bytes) {
          return account(bytes[0] == 1);
        }
      };
    }
  }

  private LocalRedis server;
  private ConfigurableApplicationContext context;
  private Service service;
  private StringRedisTemplate redis;

  private static Account account(boolean locked) {
    Account account = new Account();
    account.locked = locked;
    return account;
  }

  private static ConfigurableApplicationContext start(LocalRedis redis, String... more) {
    return Apps.start(
        Application.class,
        redis,
        Stream.concat(
                Stream.of("keepwarm.format=json", "keepwarm.caches.coded.codec=accounts"),
                Stream.of(more))
            .toArray(String[]::new));
  }

  @BeforeAll
  void startAll() {
    server = new LocalRedis(Local.freePort());
    context =
        start(server, "spring.cache.redis.time-to-live=300s", "keepwarm.caches.grouproles.ttl=20s");
    service = context.getBean(Service.class);
    redis = context.getBean(StringRedisTemplate.class);
  }

  @BeforeEach
  void reset() {
    redis.delete(redis.keys("*"));
    Service.calls.set(0);
  }

  @AfterAll
  void stopAll() {
    AtExit.closeAll();
  }

  @Test
  void clearingKeepsWhatTheCacheCannotHaveWritten() {
    Service.next = account(false);
    service.user(1);
    service.lock(1);
    redis.opsForValue().set("user:7", "42");
    redis.opsForValue().set("user:session:abc", "{}", ofMinutes(10));
    redis.opsForValue().set("user:8", "not JSON", ofMinutes(10));
    redis.opsForValue().set("lock:other:1", UUID.randomUUID().toString(), ofMinutes(10));
    assertThat(Apps.keys(redis)).contains("user:1", "lock:1");
    service.clear();
    assertThat(Apps.keys(redis))
        .containsOnly("user:7", "user:session:abc", "user:8", "lock:other:1");
  }

  @Test
  void aValueThatWouldChangeIsReturnedAndNotStored() {
    for (Account value : List.of(account(true), new Admin())) {
      Service.next = value;
      assertThat(List.of(service.user(2), service.user(2))).containsOnly(value);
    }
    assertThat(Apps.coverage(context, "user").why().toString())
        .contains("not cached", "verify-values");
    List<Object> cycle = new ArrayList<>();
    cycle.add(cycle);
    for (Object value :
        List.of(Map.of("n", 5L, "price", new BigDecimal("1.10")), new Filter("red", "M"), cycle)) {
      Service.next = value;
      assertThat(
              Stream.generate(() -> service.<Object>any("a"))
                  .limit(2)
                  .allMatch(result -> result == value))
          .isTrue();
    }
    assertThat(Apps.keys(redis)).isEmpty();
  }

  @Test
  void anOffsetAndWhatACodecWritesAreKept() {
    Service.next = OffsetDateTime.parse("2027-03-01T12:00+05:30");
    assertThat(List.of(service.time(), service.time())).allMatch(Service.next::equals);
    Service.next = account(true);
    assertThat(List.of(service.coded("a"), service.coded("a"))).allMatch(account -> account.locked);
    assertThat(Service.calls).hasValue(2);
  }

  @Test
  void valuesCachedByHandComeBackAsTheyWere() {
    Cache cache = context.getBean(CacheManager.class).getCache("by-hand");
    Cache elsewhere = start(server).getBean(CacheManager.class).getCache("by-hand");
    List<Filter> filters = List.of(new Filter("red", "M"));
    for (Cache each : List.of(cache, cache, elsewhere, elsewhere)) {
      assertThat(
              each.get(
                  "a",
                  () -> {
                    Service.calls.incrementAndGet();
                    return filters;
                  }))
          .isEqualTo(filters);
    }
    assertThat(Service.calls).hasValue(2);
    cache.put("n", 5L);
    assertThat(cache.get("n").get()).isEqualTo(5L);
    assertThat(List.of(cache.evictIfPresent("n"), cache.evictIfPresent("n")))
        .containsExactly(true, false);
  }

  @Test
  void differentCallsHaveDifferentKeys() {
    assertThat(
            List.of(
                service.parts("a:b"),
                service.parts("a", "b"),
                service.group("roles:7"),
                service.roles(7),
                service.group(new Filter(null, "M")),
                service.group(new Filter("null", "M"))))
        .containsExactly(1, 2, 3, 4, 5, 6);
    assertThatThrownBy(() -> start(server, "keepwarm.defaults.key-prefix=shop:"))
        .hasMessageContaining("the same key-prefix");
  }

  @Test
  void equalSetsAreOneKey() {
    service.group(new LinkedHashSet<>(List.of("a", "b")));
    service.evict(new LinkedHashSet<>(List.of("b", "a")));
    assertThat(Apps.keys(redis)).isEmpty();
  }

  @Test
  void theApplicationsTtlsApply() {
    service.group(1);
    service.roles(1);
    service.forget("a");
    assertThat(redis.getExpire("group:1")).isBetween(250L, 300L);
    assertThat(redis.getExpire("group:roles:1")).isBetween(1L, 20L);
    assertThat(redis.getExpire("keepwarm:absent:maybe:a")).isBetween(0L, 11L);
  }

  @Test
  void aCustomizersTtlApplies() {
    Class<?> type =
        ClassUtils.resolveClassName(
            "org.springframework.boot."
                + (BootVersions.isAtLeast(4, 0) ? "cache.autoconfigure" : "autoconfigure.cache")
                + ".RedisCacheManagerBuilderCustomizer",
            null);
    Object customizer =
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) ->
                method.getName().equals("customize")
                    ? ((RedisCacheManager.RedisCacheManagerBuilder) arguments[0])
                        .withCacheConfiguration(
                            "group",
                            RedisCacheConfiguration.defaultCacheConfig().entryTtl(ofSeconds(30)))
                    : method.invoke(this, arguments));
    Apps.start(
            Application.class,
            server,
            starting -> starting.getBeanFactory().registerSingleton("customizer", customizer),
            "keepwarm.format=json",
            Apps.NO_DATABASE)
        .getBean(Service.class)
        .group(1);
    assertThat(redis.getExpire("group:1")).isBetween(10L, 30L);
  }

  @Test
  void aFuturesMethodRunsOnItsCallersThread() {
    assertThat(List.of(service.future("a").join(), service.synced("b").join()))
        .containsOnly(Thread.currentThread().getName());
    assertThat(Apps.keys(redis)).containsOnly("future:a", "future:b");
  }

  @Test
  void anEvictionThatFailsAfterTheCommitGoesToTheErrorHandler() {
    LocalRedis doomed = new LocalRedis(Local.freePort());
    ConfigurableApplicationContext alone = start(doomed);
    doomed.kill();
    alone
        .getBean(TransactionTemplate.class)
        .executeWithoutResult(status -> alone.getBean(Service.class).evict(1));
    assertThat(Application.handled).singleElement().isInstanceOf(WriteUnconfirmedException.class);
  }

  @Test
  void closingSendsTheSecondInvalidationsAndLeavesMethodsWorking() {
    ConfigurableApplicationContext closing =
        start(server, "keepwarm.defaults.second-invalidation=30s", Apps.NO_DATABASE);
    Service own = closing.getBean(Service.class);
    own.evict(1);
    redis.opsForValue().set("group:1", "0", ofMinutes(1));
    closing.close();
    assertThat(Apps.keys(redis)).isEmpty();
    assertThat(own.group(1)).isEqualTo(1);
  }

  @Test
  void ofAListOfNodesTheMasterIsUsed() {
    LocalRedis replica =
        new LocalRedis(Local.freePort(), "replicaof " + Local.HOST + " " + server.port());
    RedisStaticMasterReplicaConfiguration nodes =
        new RedisStaticMasterReplicaConfiguration(Local.HOST, replica.port());
    nodes.addNode(Local.HOST, server.port());
    Apps.start(
            Application.class,
            server,
            starting ->
                starting.registerBean(
                    "redisConnectionFactory",
                    LettuceConnectionFactory.class,
                    () -> new LettuceConnectionFactory(nodes)),
            "keepwarm.format=json",
            Apps.NO_DATABASE)
        .getBean(Service.class)
        .group(1);
    assertThat(Apps.keys(redis)).containsOnly("group:1");
  }
}
