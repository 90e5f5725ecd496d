package dev.keepwarm.spring.worker;

import dev.keepwarm.spring.assembly.KeepwarmAutoConfiguration;
import dev.keepwarm.spring.guard.Shelves;
import dev.keepwarm.spring.properties.KeepwarmProperties;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;

/** Runs the application as a worker, if it asks to. */
@AutoConfiguration(after = KeepwarmAutoConfiguration.class)
@ConditionalOnBean(Shelves.class)
@ConditionalOnProperty(name = "keepwarm.worker.enabled", havingValue = "true")
final class KeepwarmWorkerAutoConfiguration {
  @Bean
  EmbeddedWorker keepwarmWorker(
      ApplicationContext context, KeepwarmProperties properties, Shelves caches) {
    return new EmbeddedWorker(context, properties, caches);
  }
}
