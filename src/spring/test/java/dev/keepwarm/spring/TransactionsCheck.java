package dev.keepwarm.spring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalMySql;
import dev.keepwarm.dev.LocalPostgres;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.support.TransactionTemplate;

/** Guarantee 3 on two instances, whose transactions miss and evict at random on a real database. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(180)
class TransactionsCheck {
  private static final int KEYS = 3;
  private static final int WRITES = 25;

  static class Rows {
    private final JdbcTemplate database;

    Rows(JdbcTemplate database) {
      this.database = database;
    }

    @Cacheable("row")
    public String read(int id) {
      return uncached(id);
    }

    @Cacheable(cacheNames = "row", sync = true)
    public String readSynced(int id) {
      return uncached(id);
    }

    public String uncached(int id) {
      return new History.Value(
              database.queryForObject("select version from counted where id = ?", Long.class, id),
              0,
              "" + id)
          .toString();
    }

    @CacheEvict("row")
    public String raise(int id) {
      database.update("update counted set version = version + 1 where id = ?", id);
      return uncached(id);
    }

    @CacheEvict(cacheNames = "row", allEntries = true)
    public String raiseAndClear(int id) {
      return raise(id);
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Rows.class)
  static class Application {
    @Bean
    @ConditionalOnProperty("test.transaction-aware")
    RedisCacheManager cacheManager(RedisConnectionFactory connections) {
      return RedisCacheManager.builder(connections).transactionAware().build();
    }
  }

  private final Map<String, String> urls =
      Map.of("PostgreSQL", new LocalPostgres().url(), "MariaDB", LocalMySql.mariaDb().url());
  private final LocalRedis server = new LocalRedis(Local.freePort());

  @AfterAll
  void stop() {
    AtExit.closeAll();
  }

  private ConfigurableApplicationContext start(String database, String setting) {
    return Apps.start(
        Application.class,
        server,
        Apps.NO_JPA,
        "spring.datasource.url=" + urls.get(database),
        setting);
  }

  private static void pause(int mostMs) {
    LockSupport.parkNanos(MILLISECONDS.toNanos(ThreadLocalRandom.current().nextInt(mostMs)));
  }

  private static void write(Rows rows, TransactionTemplate transaction, int id, History history) {
    long start = System.nanoTime();
    String value =
        transaction.execute(
            status -> {
              String raised =
                  ThreadLocalRandom.current().nextInt(4) == 0
                      ? rows.raiseAndClear(id)
                      : rows.raise(id);
              pause(20);
              return raised;
            });
    history.invalidations.add(
        new History.Invalidation(
            "" + id, History.Value.parse(value).version(), start, System.nanoTime()));
    pause(120);
  }

  /** Such a reader may rightly see its own snapshot, so only what it leaves behind is judged. */
  private static void readInTransaction(Rows rows, TransactionTemplate transaction, int id) {
    RandomGenerator random = ThreadLocalRandom.current();
    transaction.setReadOnly(random.nextBoolean());
    transaction.executeWithoutResult(
        status -> {
          rows.uncached(id);
          pause(40);
          assertThat(random.nextBoolean() ? rows.read(id) : rows.readSynced(id)).endsWith("|" + id);
          pause(random.nextInt(10) == 0 ? 900 : 20);
        });
  }

  private static History race(List<ConfigurableApplicationContext> apps, Isolation isolation) {
    JdbcTemplate database = apps.get(0).getBean(JdbcTemplate.class);
    database.execute("create table if not exists counted (id int primary key, version bigint)");
    database.execute("delete from counted");
    IntStream.range(0, KEYS)
        .forEach(id -> database.update("insert into counted values (?, 0)", id));
    StringRedisTemplate redis = apps.get(0).getBean(StringRedisTemplate.class);
    redis.delete(redis.keys("*"));

    History history = new History();
    Apps.atOnce(
        4 * KEYS,
        thread -> {
          ConfigurableApplicationContext app = apps.get(thread % apps.size());
          Rows rows = app.getBean(Rows.class);
          TransactionTemplate transaction =
              new TransactionTemplate(app.getBean(PlatformTransactionManager.class));
          transaction.setIsolationLevel(isolation.value());
          int id = thread % KEYS;
          while (history.invalidations.size() < KEYS * WRITES) {
            if (thread < KEYS) {
              write(rows, transaction, id, history);
            } else if (thread < 3 * KEYS) {
              readInTransaction(rows, transaction, id);
            } else {
              long start = System.nanoTime();
              History.Value value = History.Value.parse(rows.read(id));
              history.reads.add(
                  new History.Read("" + id, start, System.nanoTime(), value, null, false));
              pause(60);
            }
          }
          return true;
        });
    return history;
  }

  @ParameterizedTest
  @CsvSource({
    "PostgreSQL, test.transaction-aware=false", "PostgreSQL, test.transaction-aware=true",
        "PostgreSQL, keepwarm.format=json",
    "MariaDB, test.transaction-aware=false", "MariaDB, test.transaction-aware=true",
        "MariaDB, keepwarm.format=json"
  })
  void noReadAfterACommitHasAValueFromBeforeIt(String database, String setting) {
    try (var first = start(database, setting);
        var second = start(database, setting)) {
      for (Isolation isolation : List.of(Isolation.READ_COMMITTED, Isolation.REPEATABLE_READ)) {
        History history = race(List.of(first, second), isolation);
        assertThat(history.reads).hasSizeGreaterThan(KEYS);
        assertThatCode(() -> Guarantees.noStaleWrite(history))
            .as(isolation.name())
            .doesNotThrowAnyException();
      }
      assertThat(Apps.shelf(first, "row").warm.stats().hits()).isPositive();
    }
  }

  @Test
  void withoutKeepwarmTheSameRaceLeavesOldValues() {
    try (var alone = start("MariaDB", "keepwarm.enabled=false")) {
      History history = race(List.of(alone), Isolation.REPEATABLE_READ);
      assertThatThrownBy(() -> Guarantees.noStaleWrite(history)).hasMessageContaining("old value");
    }
  }
}
