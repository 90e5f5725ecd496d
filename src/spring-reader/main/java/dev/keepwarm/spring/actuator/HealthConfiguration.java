package dev.keepwarm.spring.actuator;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;

/** The health indicator, whose interface has one package in Boot 3 and another in Boot 4. */
final class HealthConfiguration {
  private static final String BOOT_4_HEALTH =
      "org.springframework.boot.health.contributor.HealthIndicator";

  static final String ASSEMBLY = "dev.keepwarm.spring.assembly.KeepwarmAutoConfiguration";

  /** An application that keeps Redis out of its health keeps Keepwarm out too. */
  private static final String IS_ENABLED =
      "${management.health.keepwarm.enabled:${management.health.redis.enabled:${management.health.defaults.enabled:true}}}";

  private HealthConfiguration() {}

  @AutoConfiguration(afterName = ASSEMBLY)
  @ConditionalOnBean(HealthDetails.class)
  @ConditionalOnClass(name = BOOT_4_HEALTH)
  @ConditionalOnExpression(IS_ENABLED)
  static class OnBoot4 {
    @Bean
    HealthIndicator keepwarmHealthIndicator(HealthDetails health) {
      return () -> Health.status(health.status()).withDetails(health.details()).build();
    }
  }

  @AutoConfiguration(afterName = ASSEMBLY)
  @ConditionalOnBean(HealthDetails.class)
  @ConditionalOnMissingClass(BOOT_4_HEALTH)
  @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
  @ConditionalOnExpression(IS_ENABLED)
  static class OnBoot3 {
    @Bean
    org.springframework.boot.actuate.health.HealthIndicator keepwarmHealthIndicator(
        HealthDetails health) {
      return () ->
          org.springframework.boot.actuate.health.Health.status(health.status())
              .withDetails(health.details())
              .build();
    }
  }
}
