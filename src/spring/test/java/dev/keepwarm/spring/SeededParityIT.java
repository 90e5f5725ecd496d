package dev.keepwarm.spring;

import static java.time.Duration.ofMinutes;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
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
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.DefaultTransactionDefinition;

/**
 * Random calls give the same results, and leave the same values in Redis, with Keepwarm and
 * without. Keepwarm may only leave out or undo a write that was made in a transaction.
 */
@Timeout(120)
class SeededParityIT {
  private static final int SEEDS = 6;
  private static final int STEPS = 150;

  static class Rows {
    private int loads;

    public void reset() {
      loads = 0;
    }

    private String load(String id) {
      loads++;
      if (loads % 11 == 0) {
        throw new ArithmeticException("load " + loads);
      }
      return loads % 7 == 0 ? null : id + " from load " + loads;
    }

    @Cacheable("a")
    public String plain(String id) {
      return load(id);
    }

    @Cacheable(cacheNames = "a", sync = true)
    public String synced(String id) {
      return load(id);
    }

    @Cacheable(
        cacheNames = {"a", "b"},
        unless = "#result == null")
    public String both(String id) {
      return load(id);
    }

    @CachePut("a")
    public String save(String id) {
      return load(id);
    }

    @CacheEvict({"a", "b"})
    public String delete(String id) {
      return load(id);
    }

    @CacheEvict(cacheNames = "a", beforeInvocation = true)
    public String deleteFirst(String id) {
      return load(id);
    }

    @CacheEvict(cacheNames = "b", allEntries = true)
    public String deleteAll(String id) {
      return load(id);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Rows.class)
  static class Application {
    @Bean
    RedisCacheManager cacheManager(
        RedisConnectionFactory connections, @Value("${test.transaction-aware}") boolean aware) {
      RedisCacheWriter writer = RedisCacheWriter.nonLockingRedisCacheWriter(connections);
      // Spring Data 4 writes in the background, which would leave nothing fixed to compare with.
      DirectFieldAccessor fields = new DirectFieldAccessor(writer);
      if (fields.isWritableProperty("asynchronousWrites")) {
        fields.setPropertyValue("asynchronousWrites", false);
      }
      RedisCacheManager manager =
          RedisCacheManager.builder(writer)
              .withCacheConfiguration(
                  "a", RedisCacheConfiguration.defaultCacheConfig().entryTtl(ofMinutes(10)))
              .build();
      manager.setTransactionAware(aware);
      return manager;
    }

    @Bean
    PlatformTransactionManager transactionManager(DataSource database) {
      return new DataSourceTransactionManager(database);
    }
  }

  private record Step(String call, Map<String, String> stored, Map<String, byte[]> dumps) {}

  /** One seed's steps on one application. */
  private static final class Run {
    private final ConfigurableApplicationContext context;
    private final Random random;
    private final Rows rows;
    private final PlatformTransactionManager transactions;
    private TransactionStatus open;

    Run(ConfigurableApplicationContext context, int seed) {
      this.context = context;
      random = new Random(seed);
      rows = context.getBean(Rows.class);
      transactions = context.getBean(PlatformTransactionManager.class);
    }

    /**
     * Each step with its result, and Redis after it. It leaves out what the other trace rightly
     * does.
     */
    List<Step> trace(List<Step> other) {
      StringRedisTemplate redis = context.getBean(StringRedisTemplate.class);
      redis.delete(redis.keys("*"));
      rows.reset();
      List<Step> trace = new ArrayList<>();
      Set<String> storedInTransaction = new HashSet<>();
      Set<String> putInTransaction = new HashSet<>();
      for (int i = 0; i < STEPS || open != null; i++) {
        int kind = random.nextInt(20);
        String id = "k" + random.nextInt(3);
        Object result;
        if (open == null) {
          storedInTransaction.clear();
          putInTransaction.clear();
        }
        boolean wasOpen = open != null;
        if (wasOpen && (kind == 7 || kind == 15)) {
          putInTransaction.add(id);
        }
        try {
          result =
              step(
                  kind,
                  id,
                  context.getBean(CacheManager.class).getCache(random.nextBoolean() ? "a" : "b"));
        } catch (ArithmeticException e) {
          result = e;
        }
        Map<String, String> stored = new TreeMap<>();
        redis
            .keys("?::*")
            .forEach(
                key ->
                    stored.put(
                        key,
                        redis.opsForValue().get(key)
                            + (redis.getExpire(key) < 0 ? " for good" : "")));
        Map<String, String> before = i == 0 ? Map.of() : trace.get(i - 1).stored();
        for (String key : List.copyOf(stored.keySet())) {
          if (wasOpen && !stored.get(key).equals(before.get(key))) {
            storedInTransaction.add(key);
          }
          if (!storedInTransaction.contains(key) || i >= other.size()) {
            continue;
          }
          String theirs = other.get(i).stored().get(key);
          if (theirs == null) {
            redis.delete(key);
            stored.remove(key);
          } else if (theirs.equals(before.get(key))
              || (open == null && putInTransaction.contains(key.substring(3)))) {
            redis.restore(
                key, other.get(i).dumps().get(key), key.startsWith("a") ? 600 : 0, SECONDS, true);
            stored.put(key, theirs);
          }
        }
        trace.add(
            new Step(
                "%d: step %d on %s%s gives %s"
                    .formatted(i, kind, id, open == null ? "" : " in a transaction", result),
                stored,
                stored.keySet().stream().collect(toMap(key -> key, redis::dump))));
      }
      return trace;
    }

    private Object step(int kind, String id, Cache cache) {
      return switch (kind) {
        case 0, 1, 2 -> rows.plain(id);
        case 3, 4 -> rows.synced(id);
        case 5, 6 -> rows.both(id);
        case 7 -> rows.save(id);
        case 8, 9 -> rows.delete(id);
        case 10 -> rows.deleteFirst(id);
        case 11 -> rows.deleteAll(id);
        case 12 -> cache.get(id, String.class);
        case 13 -> cache.get(id, () -> "by a callable");
        case 14 ->
            Optional.ofNullable(cache.putIfAbsent(id, "if absent"))
                .map(held -> "held " + held.get());
        case 15 -> {
          cache.put(id, random.nextBoolean() ? "by hand" : null);
          yield "put";
        }
        case 16 -> random.nextInt(3) == 0 ? cache.invalidate() : cache.evictIfPresent(id);
        default -> beginOrEnd();
      };
    }

    private String beginOrEnd() {
      TransactionStatus ending = open;
      boolean heads = random.nextInt(3) > 0;
      if (ending == null) {
        DefaultTransactionDefinition kind = new DefaultTransactionDefinition();
        kind.setReadOnly(!heads);
        open = transactions.getTransaction(kind);
        return heads ? "begin" : "begin to read";
      }
      open = null;
      if (heads) {
        transactions.commit(ending);
      } else {
        transactions.rollback(ending);
      }
      return heads ? "commit" : "rollback";
    }
  }

  @AfterEach
  void stop() {
    AtExit.closeAll();
  }

  private static ConfigurableApplicationContext start(
      boolean guarded, String driver, boolean aware) {
    return Apps.start(
        Application.class,
        new LocalRedis(Local.freePort()),
        Apps.NO_JPA,
        "keepwarm.enabled=" + guarded,
        // By default, time decides whether a value is recalled.
        "keepwarm.defaults.second-invalidation=0",
        "spring.data.redis.client-type=" + driver,
        "test.transaction-aware=" + aware);
  }

  @ParameterizedTest
  @CsvSource({"lettuce, false", "lettuce, true", "jedis, false", "jedis, true"})
  void theSameResultsAndTheSameValues(String driver, boolean transactionAware) {
    ConfigurableApplicationContext stock = start(false, driver, transactionAware);
    ConfigurableApplicationContext guarded = start(true, driver, transactionAware);
    assertThat(Apps.coverage(guarded, "plain").lock()).isTrue();
    for (int seed = 0; seed < Integer.getInteger("keepwarm.seeds", SEEDS); seed++) {
      List<Step> found = new Run(guarded, seed).trace(List.of());
      List<Step> expected = new Run(stock, seed).trace(found);
      for (int i = 0; i < expected.size(); i++) {
        assertThat(found.get(i).call() + " and leaves " + found.get(i).stored())
            .as(
                "seed %d, after %s",
                seed, expected.subList(Math.max(0, i - 12), i).stream().map(Step::call).toList())
            .isEqualTo(expected.get(i).call() + " and leaves " + expected.get(i).stored());
      }
    }
  }
}
