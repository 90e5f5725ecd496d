package example.shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalKafka;
import dev.keepwarm.dev.LocalPostgres;
import dev.keepwarm.dev.LocalRedis;
import io.micrometer.core.instrument.MeterRegistry;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.web.client.RestClient;

/** Two readers and a worker, over HTTP, on real servers. */
class ShopTest {
  private record Instance(RestClient http, MeterRegistry meters) {
    BigDecimal price() {
      return http.get().uri("/north/de/products/1").retrieve().body(Pages.Page.class).price();
    }

    double loads() {
      return meters.get("shop.pages.assembled").counter().count();
    }

    double waits() {
      return meters.get("keepwarm.client.waits").tag("cache", "page").functionCounter().count();
    }
  }

  private final LocalRedis redis = new LocalRedis(Local.freePort());
  private final LocalKafka kafka = new LocalKafka(Local.freePort());
  private final LocalPostgres postgres = new LocalPostgres();

  private Instance start(boolean worker) {
    int port = Local.freePort();
    ConfigurableApplicationContext context =
        AtExit.close(
            new SpringApplicationBuilder(ShopApplication.class)
                .run(
                    "--server.port=" + port,
                    "--spring.datasource.url=" + postgres.url(),
                    "--spring.datasource.username=postgres",
                    "--spring.data.redis.url=" + redis.url(),
                    "--spring.kafka.bootstrap-servers=" + kafka.servers(),
                    "--keepwarm.caches.page.ttl=4s",
                    "--keepwarm.worker.enabled=" + worker,
                    "--keepwarm.worker.admin-port=0",
                    "--keepwarm.worker.partitions=2"));
    return new Instance(
        RestClient.create("http://" + Local.HOST + ":" + port),
        context.getBean(MeterRegistry.class));
  }

  @AfterEach
  void stop() {
    AtExit.closeAll();
  }

  @Test
  void loadsOnceStaysWarmAndNeverShowsAnOldPrice() throws SQLException {
    Instance worker = start(true);
    List<Instance> readers = List.of(start(false), start(false));
    await()
        .atMost(Duration.ofMinutes(1))
        .until(
            () ->
                worker
                    .http()
                    .get()
                    .uri("/actuator/health")
                    .retrieve()
                    .body(String.class)
                    .contains("\"worker\":\"ready\""));
    readers.forEach(
        reader -> reader.http().get().uri("/actuator/health").retrieve().toBodilessEntity());

    // The feed takes the tables on at their first read, here of another page.
    await()
        .atMost(Duration.ofMinutes(1))
        .until(
            () -> {
              worker.http().get().uri("/north/en/products/2").retrieve().toBodilessEntity();
              return worker
                  .http()
                  .get()
                  .uri("/actuator/keepwarm")
                  .retrieve()
                  .body(String.class)
                  .contains("\"follow\":{\"rung\":\"rows\"");
            });

    List<CompletableFuture<BigDecimal>> cold =
        IntStream.range(0, 100)
            .mapToObj(
                i ->
                    CompletableFuture.supplyAsync(
                        readers.get(i % 2)::price, task -> new Thread(task).start()))
            .toList();
    assertThat(cold.stream().map(CompletableFuture::join)).containsOnly(new BigDecimal("24.90"));
    await()
        .untilAsserted(
            () ->
                assertThat(readers.get(0).loads() + readers.get(1).loads())
                    .as("one load on a cold start, and its repeat that earns the rebuild trust")
                    .isEqualTo(2));

    double workersLoads = worker.loads();
    double waits = readers.get(0).waits() + readers.get(1).waits();
    await()
        .atMost(Duration.ofMinutes(1))
        .pollInterval(Duration.ofMillis(10))
        .until(
            () -> {
              readers.forEach(Instance::price);
              return worker.loads() >= workersLoads + 8;
            });
    assertThat(readers.get(0).waits() + readers.get(1).waits())
        .as("waits over several TTLs")
        .isEqualTo(waits);

    AtomicInteger committed = new AtomicInteger();
    CompletableFuture<Void> reading =
        CompletableFuture.runAsync(
            () -> {
              for (int least = 0; least < 150; least = committed.get()) {
                assertThat(readers.get(1).price().intValue()).isGreaterThanOrEqualTo(least);
              }
            });
    for (int price = 100; price <= 150; price++) {
      readers
          .get(0)
          .http()
          .put()
          .uri("/north/prices/1?amount=" + price)
          .retrieve()
          .toBodilessEntity();
      committed.set(price);
      assertThat(readers.get(price % 2).price().intValue()).isEqualTo(price);
    }
    reading.join();

    try (Connection outside = DriverManager.getConnection(postgres.url())) {
      outside.createStatement().execute("update catalog.price set amount = 7");
    }
    await().untilAsserted(() -> assertThat(readers.get(0).price().intValue()).isEqualTo(7));
  }
}
