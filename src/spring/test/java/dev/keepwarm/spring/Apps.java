package dev.keepwarm.spring;

import static java.util.stream.Collectors.toSet;

import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.spring.actuator.Coverage;
import dev.keepwarm.spring.guard.Shelf;
import dev.keepwarm.spring.guard.Shelves;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.StringRedisTemplate;

/** Starts applications on real servers. Nothing here depends on the version of Spring Boot. */
final class Apps {
  static final String NO_DATABASE =
      "spring.autoconfigure.exclude=org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration,org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration";

  static final String NO_JPA =
      "spring.autoconfigure.exclude=org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration,org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration,org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration,org.springframework.boot.autoconfigure.data.jpa.JpaRepositoriesAutoConfiguration";

  private Apps() {}

  static ConfigurableApplicationContext start(
      Class<?> application, LocalRedis redis, String... properties) {
    return start(application, redis, beans -> {}, properties);
  }

  /** With further beans. */
  static ConfigurableApplicationContext start(
      Class<?> application,
      LocalRedis redis,
      ApplicationContextInitializer<GenericApplicationContext> beans,
      String... properties) {
    return AtExit.close(
        new SpringApplicationBuilder(application)
            .registerShutdownHook(false)
            .initializers(beans)
            .properties(
                "spring.main.banner-mode=off",
                "spring.datasource.generate-unique-name=true",
                "spring.data.redis.url=" + redis.url())
            .properties(properties)
            .run());
  }

  /** A broker's address. It has its own process, as Boot chooses this one's Kafka libraries. */
  static String kafka() throws IOException {
    int port = Local.freePort();
    Path built = Local.home().resolve("src/dev/target");
    AtExit.close(
            new ChildProcess(
                List.of(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-XX:TieredStopAtLevel=1",
                    "-cp",
                    built.resolve("classes")
                        + File.pathSeparator
                        + Files.readString(built.resolve("classpath")),
                    "dev.keepwarm.dev.LocalKafka",
                    "" + port),
                Map.of(),
                Local.folder("kafka").resolve("log")))
        .awaitOutput("Kafka is at");
    return Local.HOST + ":" + port;
  }

  static Map<Object, Object> health(ConfigurableApplicationContext context)
      throws ReflectiveOperationException {
    Object indicator = context.getBean("keepwarmHealthIndicator");
    Object health = indicator.getClass().getInterfaces()[0].getMethod("health").invoke(indicator);
    return new HashMap<>((Map<?, ?>) health.getClass().getMethod("getDetails").invoke(health));
  }

  static <T> List<T> atOnce(int callers, IntFunction<T> call) {
    return IntStream.range(0, callers)
        .mapToObj(i -> inBackground(() -> call.apply(i)))
        .toList()
        .stream()
        .map(CompletableFuture::join)
        .distinct()
        .toList();
  }

  static Shelf shelf(ConfigurableApplicationContext context, String name) {
    return context.getBean(Shelves.class).all().stream()
        .filter(shelf -> shelf.warm.name().equals(name))
        .findAny()
        .orElseThrow();
  }

  /** What the Actuator endpoint says of a method. */
  static Coverage.Entry coverage(ConfigurableApplicationContext context, String method) {
    return context.getBean(Coverage.class).entries().stream()
        .filter(entry -> entry.method().endsWith("." + method))
        .findAny()
        .orElseThrow();
  }

  /** All keys but the log of evictions, which stays for minutes. */
  static Set<String> keys(StringRedisTemplate redis) {
    return redis.keys("*").stream()
        .filter(key -> !key.startsWith("keepwarm:evictions:"))
        .collect(toSet());
  }

  /** How often Redis has run a command. */
  static long commands(StringRedisTemplate redis, String name) {
    Properties all =
        redis.execute(
            (RedisCallback<Properties>)
                connection -> connection.serverCommands().info("commandstats"));
    return Long.parseLong(
        all.getProperty("cmdstat_" + name, "calls=0").replaceAll("^calls=(\\d+).*", "$1"));
  }

  static <T> CompletableFuture<T> inBackground(Supplier<T> call) {
    return CompletableFuture.supplyAsync(call, task -> Threads.start("test", task));
  }

  /** Stays until the gate opens. */
  static void pass(CountDownLatch gate) {
    try {
      gate.await();
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }
}
