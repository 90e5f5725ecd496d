package dev.keepwarm.spring.assembly;

import dev.keepwarm.Keepwarm;
import dev.keepwarm.spring.actuator.Coverage;
import dev.keepwarm.spring.actuator.HealthDetails;
import dev.keepwarm.spring.connect.ApplicationRedis;
import dev.keepwarm.spring.connect.KafkaSettings;
import dev.keepwarm.spring.follow.DataSources;
import dev.keepwarm.spring.follow.FollowedCaches;
import dev.keepwarm.spring.guard.CallInterceptor;
import dev.keepwarm.spring.guard.EachAdvisor;
import dev.keepwarm.spring.guard.Shelves;
import dev.keepwarm.spring.guard.Transaction;
import dev.keepwarm.spring.json.JsonCacheManager;
import dev.keepwarm.spring.properties.JsonOnly;
import dev.keepwarm.spring.properties.KeepwarmProperties;
import dev.keepwarm.spring.rebuild.Rebuilders;
import dev.keepwarm.spring.stock.StockManagers;
import java.util.Map;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.cache.CacheManager;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;

/**
 * Guards the application's own {@code RedisCacheManager}, or with {@code keepwarm.format: json}
 * provides the {@link CacheManager}. It connects to nothing until there is a cache to guard.
 */
@AutoConfiguration(
    beforeName = {
      "org.springframework.boot.cache.autoconfigure.CacheAutoConfiguration",
      "org.springframework.boot.autoconfigure.cache.CacheAutoConfiguration"
    })
@ConditionalOnProperty(name = "keepwarm.enabled", matchIfMissing = true)
@ConditionalOnExpression("'${spring.cache.type:redis}'.equalsIgnoreCase('redis')")
@EnableConfigurationProperties(KeepwarmProperties.class)
public final class KeepwarmAutoConfiguration {
  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static CallInterceptor.Installer keepwarmInterceptorInstaller(BeanFactory beans) {
    return new CallInterceptor.Installer(beans);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static StockManagers keepwarmStockManagers(BeanFactory beans) {
    return new StockManagers(beans);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static Transaction.Installer keepwarmTransactions() {
    return new Transaction.Installer();
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static EachAdvisor keepwarmEachAdvisor(BeanFactory beans) {
    return new EachAdvisor(beans);
  }

  @Bean
  @Lazy
  ApplicationRedis keepwarmRedis(BeanFactory beans) {
    return new ApplicationRedis(beans);
  }

  @Bean
  @Lazy
  @ConditionalOnMissingBean
  Keepwarm keepwarm(
      KeepwarmProperties properties,
      ApplicationRedis redis,
      BeanFactory beans,
      Environment environment) {
    KafkaSettings kafka = new KafkaSettings(beans, environment);
    return Keepwarm.builder()
        .redis(redis)
        .redisTimeout(properties.redisTimeout())
        .redisHashTags(properties.redisHashTags())
        .namespace(properties.namespace())
        .kafkaProperties(kafka.areUsedBy(properties) ? kafka.get() : Map.of())
        .build();
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static DataSources keepwarmDataSources(Environment environment) {
    return new DataSources(environment);
  }

  @Bean
  FollowedCaches keepwarmFollowing(
      ConfigurableListableBeanFactory beans,
      KeepwarmProperties properties,
      Environment environment,
      DataSources sources) {
    return new FollowedCaches(beans, properties, environment, sources);
  }

  @Bean
  Shelves keepwarmMetrics(BeanFactory beans, FollowedCaches following) {
    return new Shelves(beans, following);
  }

  @Bean
  Rebuilders keepwarmRebuilders(
      ConfigurableListableBeanFactory beans, KeepwarmProperties properties) {
    JsonOnly.check(properties);
    return new Rebuilders(beans, properties);
  }

  @Bean
  @ConditionalOnProperty(name = "keepwarm.format", havingValue = "json")
  @ConditionalOnMissingBean(CacheManager.class)
  JsonCacheManager cacheManager(
      KeepwarmProperties properties,
      ConfigurableListableBeanFactory beans,
      Environment environment) {
    return new JsonCacheManager(properties, beans, environment);
  }

  @Bean
  Coverage keepwarmCoverage(BeanFactory beans, Rebuilders rebuilders, StockManagers stock) {
    return new Coverage(beans, rebuilders, stock);
  }

  @Bean
  Startup keepwarmStartup(
      KeepwarmProperties properties,
      StockManagers stock,
      Coverage coverage,
      ConfigurableListableBeanFactory beans) {
    return new Startup(properties, stock, coverage, beans);
  }

  @Bean
  HealthDetails keepwarmHealthDetails(Shelves shelves, BeanFactory beans) {
    return new HealthDetails(shelves, beans);
  }
}
