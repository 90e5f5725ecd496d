package dev.keepwarm.spring;

import io.lettuce.core.AbstractRedisClient;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.kafka.clients.CommonClientConfigs;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.kafka.core.KafkaAdmin;
import org.springframework.kafka.core.ProducerFactory;
import org.springframework.util.StringUtils;

/** Redis and Kafka as the application has set them up. */
record Connections(BeanFactory beans) {
  /** How to reach Kafka and log in, and nothing of how the application's own records are sent. */
  private static final Pattern SHARED =
      Pattern.compile(
          "bootstrap\\..*|security\\..*|ssl\\..*|sasl\\..*|client\\.dns\\.lookup|config\\.providers.*|.*\\.SslBundle");

  /** Asked for again on each reconnect, as Spring makes a new client when a context restarts. */
  Supplier<AbstractRedisClient> redis() {
    if (beans.getBean(RedisConnectionFactory.class) instanceof LettuceConnectionFactory lettuce) {
      return lettuce::getRequiredNativeClient;
    }
    throw new IllegalStateException(
        "Keepwarm needs Lettuce: set spring.data.redis.client-type=lettuce");
  }

  Map<String, Object> kafka() {
    ProducerFactory<?, ?> producers = beans.getBeanProvider(ProducerFactory.class).getIfUnique();
    Map<String, Object> settings =
        new HashMap<>(
            producers == null
                ? beans.getBean(KafkaAdmin.class).getConfigurationProperties()
                : producers.getConfigurationProperties());
    settings.keySet().removeIf(name -> !SHARED.matcher(name).matches());
    settings.computeIfPresent(
        CommonClientConfigs.BOOTSTRAP_SERVERS_CONFIG,
        (name, servers) ->
            servers instanceof Collection<?> list
                ? StringUtils.collectionToCommaDelimitedString(list)
                : servers);
    return settings;
  }
}
