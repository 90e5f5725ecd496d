package dev.keepwarm.spring.assembly;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toCollection;

import dev.keepwarm.spring.actuator.Coverage;
import dev.keepwarm.spring.follow.FollowedCaches;
import dev.keepwarm.spring.guard.CallInterceptor;
import dev.keepwarm.spring.json.JsonCacheManager;
import dev.keepwarm.spring.properties.CacheSetup;
import dev.keepwarm.spring.properties.KeepwarmProperties;
import dev.keepwarm.spring.rebuild.Rebuilders;
import dev.keepwarm.spring.stock.StockManagers;
import java.util.List;
import java.util.Objects;
import java.util.TreeSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.SimpleKeyGenerator;
import org.springframework.data.redis.cache.RedisCacheManager;

/**
 * Sets every known cache up once the application's beans exist, so that a mistake stops the start,
 * and says what each gets.
 */
record Startup(
    KeepwarmProperties properties,
    StockManagers stock,
    Coverage coverage,
    ListableBeanFactory beans)
    implements SmartInitializingSingleton {
  private static final Logger log = LoggerFactory.getLogger(Startup.class);

  /** Otherwise an eviction of one id would leave its entry for lists in place. */
  private void requireSharedKeys() {
    CallInterceptor interceptor = CallInterceptor.in(beans);
    if (interceptor == null
        || interceptor.getKeyGenerator().getClass() == SimpleKeyGenerator.class) {
      return;
    }
    beans
        .getBean(Rebuilders.class)
        .methods()
        .forEach(
            (cache, readers) -> {
              if (readers.stream().anyMatch(reader -> reader.each() != null)) {
                readers.stream()
                    .filter(
                        reader -> reader.each() == null && reader.operation().getKey().isEmpty())
                    .findFirst()
                    .ifPresent(
                        reader -> {
                          throw new IllegalArgumentException(
                              "@CacheableEach keys cache "
                                  + cache
                                  + " by id, but "
                                  + reader
                                  + " uses the application's KeyGenerator. Give that method, and its evictions, key = \"#id\"");
                        });
              }
            });
  }

  @Override
  public void afterSingletonsInstantiated() {
    JsonCacheManager json = beans.getBeanProvider(JsonCacheManager.class).getIfAvailable();
    if (properties.format() == KeepwarmProperties.Format.JSON
        && json == null
        && !beans.getBeansOfType(RedisCacheManager.class).isEmpty()) {
      throw new IllegalStateException(
          "keepwarm.format is json, but the application has a RedisCacheManager of its own. Remove one of them");
    }
    // A lazy manager is only seen when it is made.
    beans.getBeansOfType(CacheManager.class);
    FollowedCaches following = beans.getBean(FollowedCaches.class);
    following.requireKnownNames();
    requireSharedKeys();
    stock.start();
    List<Coverage.Entry> entries = coverage.entries();
    for (Coverage.Entry entry : entries) {
      if (Objects.equals(entry.lock(), false)
          && following.isWanted(new CacheSetup(entry.cache(), "", properties))) {
        throw new IllegalArgumentException(
            "keepwarm.caches."
                + entry.cache()
                + ": "
                + FollowedCaches.refusal(entry.method() + " has " + entry.why().get(0)));
      }
    }
    coverage.attachOthers();
    if (json != null) {
      json.warnOfStrangers();
    }
    entries.stream()
        .filter(entry -> Objects.equals(entry.lock(), false))
        .collect(
            groupingBy(
                entry -> entry.why().get(0),
                mapping(Coverage.Entry::method, toCollection(TreeSet::new))))
        .forEach((why, methods) -> log.warn("Keepwarm steps aside for {}, with {}", methods, why));
    log.info(
        "Of {} uses of a cache by a method, {} have the lock, {} are followed and {} are to be rebuilt if their calls earn trust. The Actuator endpoint keepwarm lists them, and what their calls show",
        entries.size(),
        entries.stream().filter(entry -> Objects.equals(entry.lock(), true)).count(),
        entries.stream().filter(entry -> entry.follow() != null).count(),
        entries.stream().filter(Coverage.Entry::rebuild).count());
  }
}
