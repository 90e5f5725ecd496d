package dev.keepwarm.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.spring.actuator.Coverage;
import dev.keepwarm.spring.actuator.KeepwarmEndpoint;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.data.redis.core.StringRedisTemplate;

/** What an application has with only the dependency. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
class DefaultsIT {
  static class Books {
    @Cacheable("book")
    public String book(String id) {
      return id;
    }

    @Cacheable("near")
    public String near(String id) {
      return id;
    }

    @CacheEvict(cacheNames = "book", allEntries = true)
    public void clear() {}
  }

  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @EnableCaching
  @Import(Books.class)
  static class Application {
    @Bean
    SimpleMeterRegistry meters() {
      return new SimpleMeterRegistry();
    }
  }

  private final LocalRedis server = new LocalRedis(Local.freePort());

  @AfterAll
  void stop() {
    AtExit.closeAll();
  }

  private ConfigurableApplicationContext start(String... more) {
    return Apps.start(
        Application.class,
        server,
        Stream.concat(
                Stream.of(Apps.NO_DATABASE, "spring.cache.redis.time-to-live=10m"), Stream.of(more))
            .toArray(String[]::new));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"keepwarm.enabled=false", "keepwarm.enabled=true", "keepwarm.format=json"})
  void springsMetersCountAndAClearIsOneScan(String mode) {
    try (var app =
        start(
            mode,
            "spring.cache.cache-names=book,near",
            "spring.cache.redis.enable-statistics=true")) {
      Books books = app.getBean(Books.class);
      StringRedisTemplate redis = app.getBean(StringRedisTemplate.class);
      redis.delete(redis.keys("*"));
      books.book("a");
      await().until(() -> redis.keys("book:*").size() == 1);
      books.book("a");
      books.book("a");
      assertThat(
              Stream.of("hit", "miss")
                  .map(
                      result ->
                          app.getBean(MeterRegistry.class)
                              .get("cache.gets")
                              .tags("cache", "book", "result", result)
                              .functionCounter()
                              .count()))
          .containsExactly(2.0, 1.0);
      long scans = Apps.commands(redis, "scan") + Apps.commands(redis, "keys");
      books.clear();
      await().until(() -> !redis.hasKey("book::a") && !redis.hasKey("book:a"));
      assertThat(Apps.commands(redis, "scan") + Apps.commands(redis, "keys") - scans).isEqualTo(1);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"spring", "json"})
  void theApplicationsKafkaHearsNothingWhileThereIsNoWorker(String format) throws Exception {
    try (ServerSocket kafka = new ServerSocket(0, 10, InetAddress.getLoopbackAddress());
        var app =
            start(
                "keepwarm.format=" + format,
                "keepwarm.caches.book.rebuild=true",
                "spring.kafka.bootstrap-servers=" + Local.HOST + ":" + kafka.getLocalPort())) {
      Stream.of("secret", "secret").forEach(app.getBean(Books.class)::book);
      assertThat(Apps.health(app)).containsEntry("reporting", "off");
      kafka.setSoTimeout(1_500);
      assertThatThrownBy(kafka::accept).isInstanceOf(SocketTimeoutException.class);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"keepwarm.defaults.ttl=5m", "keepwarm.caches.book.stale-if-error=1m"})
  void aPropertyOfJsonWithoutThatFormatStopsTheStart(String property) {
    assertThatThrownBy(() -> start(property))
        .hasStackTraceContaining(
            property.substring(0, property.indexOf('=')) + " needs keepwarm.format: json");
  }

  @Test
  void theEndpointSaysWhatEachMethodGets() {
    try (var app =
        start("keepwarm.caches.near.near-cache=1MB", "keepwarm.caches.near.rebuild=true")) {
      assertThat(app.getBean(KeepwarmEndpoint.class).methods().get("methods"))
          .containsExactly(
              new Coverage.Entry(
                  "Books.book",
                  "book",
                  true,
                  false,
                  false,
                  List.of("no rebuild: its cache does not have rebuild: true"),
                  null),
              new Coverage.Entry("Books.near", "near", true, true, true, List.of(), null));
    }
  }
}
