package dev.keepwarm.bench;

import static java.util.stream.Collectors.toMap;

import com.zaxxer.hikari.HikariDataSource;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.spring.CacheableEach;
import dev.keepwarm.worker.kafka.Groups;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.data.redis.cache.RedisCacheConfiguration;

/** A Spring Boot application with one cached method. */
final class SpringService {
  static final String CACHE = "product";

  static class Products {
    private final UnaryOperator<String> origin;

    Products(UnaryOperator<String> origin) {
      this.origin = origin;
    }

    @Cacheable(CACHE)
    public String find(String key) {
      return origin.apply(key);
    }

    @CacheableEach(CACHE)
    public Map<String, String> findAll(List<String> keys) {
      return keys.stream().collect(toMap(key -> key, origin));
    }
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  static class Application {}

  private SpringService() {}

  /** The first of a stage's instances is its worker too. */
  static Client withFleet(Contestant.Setup setup) {
    Stage stage = setup.stage();
    String group = new Namespace("spring").plannerGroup();
    Client client =
        start(
            stage,
            setup.origin(),
            "keepwarm.format=json",
            "keepwarm.defaults.rebuild=true",
            "keepwarm.defaults.ttl=" + setup.ttl(),
            "keepwarm.worker.enabled=" + Groups.members(stage.admin, group).isEmpty(),
            "keepwarm.worker.admin-port=-1",
            "keepwarm.worker.partitions=4");
    Stage.await("the application's worker", () -> !Groups.owners(stage.admin, group).isEmpty());
    return client;
  }

  static Client start(Stage stage, UnaryOperator<String> origin, String... properties) {
    return context(
                stage,
                beans -> beans.registerBean(Products.class, () -> new Products(origin)),
                properties)
            .getBean(Products.class)
        ::find;
  }

  /** One whose method runs this query on a pool of its own, and whose keys have this prefix. */
  static ConfigurableApplicationContext onDatabase(
      Stage stage,
      Database database,
      String prefix,
      Duration ttl,
      BiFunction<HikariDataSource, String, String> load,
      String... properties) {
    return context(
        stage,
        beans -> {
          beans.registerBean(
              HikariDataSource.class,
              () -> {
                HikariDataSource pool = new HikariDataSource();
                pool.setJdbcUrl(database.url());
                return pool;
              });
          beans.registerBean(
              RedisCacheConfiguration.class,
              () ->
                  RedisCacheConfiguration.defaultCacheConfig()
                      .entryTtl(ttl)
                      .computePrefixWith(name -> prefix));
          beans.registerBean(
              Products.class,
              () -> {
                HikariDataSource pool = beans.getBean(HikariDataSource.class);
                return new Products(key -> load.apply(pool, key));
              });
        },
        properties);
  }

  private static ConfigurableApplicationContext context(
      Stage stage,
      ApplicationContextInitializer<GenericApplicationContext> beans,
      String... properties) {
    System.setProperty(LoggingSystem.SYSTEM_PROPERTY, LoggingSystem.NONE);
    return AtExit.close(
        new SpringApplicationBuilder(Application.class)
            .registerShutdownHook(false)
            .initializers(beans)
            .properties(
                "spring.main.banner-mode=off",
                "spring.cache.type=redis",
                "spring.cache.redis.time-to-live=10m",
                "spring.data.redis.url=" + stage.redis.url(),
                "spring.kafka.bootstrap-servers=" + stage.kafka.servers(),
                "keepwarm.namespace=spring")
            .properties(properties)
            .run());
  }
}
