package dev.keepwarm.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.worker.Worker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;

/**
 * A watched cache-aside service that stores JSON, and an HTTP origin whose answers a test decides.
 */
public abstract class ServiceScenario extends EnvironmentTest {
  protected static final List<String> HOT = List.of("1", "2", "3", "4");

  /** An HTTP answer. */
  public record Answer(int status, String body) {

    public static Answer of(String body) {
      return new Answer(body == null ? 404 : 200, body == null ? "" : body);
    }
  }

  protected final Map<String, Integer> prices = new ConcurrentHashMap<>();

  /** Every value that the service has found in Redis. */
  protected final Set<String> served = ConcurrentHashMap.newKeySet();

  protected final AtomicLong misses = new AtomicLong();
  protected final Queue<String> asked = new ConcurrentLinkedQueue<>();
  protected volatile Function<String, Answer> answers = key -> Answer.of(row(key));
  protected volatile Duration servicesTtl = ofSeconds(3);
  protected AdminPort admin;

  @BeforeEach
  void describe() throws IOException {
    env.redisUrl = env.own(new LocalRedis(Local.freePort())).url();
    env.ttl = servicesTtl;
    env.cacheSettings = "watch: true, keyPattern: '[0-9]+'";
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 100);
    ExecutorService threads = Executors.newCachedThreadPool(Threads.factory("origin"));
    server.setExecutor(threads);
    server.createContext(
        "/items/",
        exchange -> {
          String key = exchange.getRequestURI().getPath().substring("/items/".length());
          asked.add(key);
          Answer answer = answers.apply(key);
          try (exchange) {
            exchange.sendResponseHeaders(answer.status(), answer.body().isEmpty() ? -1 : 0);
            exchange.getResponseBody().write(answer.body().getBytes(UTF_8));
          }
        });
    server.start();
    env.own(
        () -> {
          server.stop(0);
          threads.shutdownNow();
        });
    env.originKind =
        "http: {baseUrl: 'http://" + Local.HOST + ":" + server.getAddress().getPort() + "'}";
  }

  /** A negative price stands for a deleted row. */
  protected String row(String key) {
    int price = prices.getOrDefault(key, 10);
    return price < 0 ? null : "{\"id\":" + key + ",\"name\":\"Tea\",\"price\":" + price + "}";
  }

  protected Worker start() throws InterruptedException {
    Worker worker = env.worker();
    admin = new AdminPort(worker.adminPort());
    return worker;
  }

  /** The service's own read. */
  protected String read(String key) {
    String value = env.redis().get(env.prefix + key);
    if (value != null) {
      served.add(value);
      return value;
    }
    misses.incrementAndGet();
    value = row(key);
    if (value != null) {
      env.redis().psetex(env.prefix + key, servicesTtl.toMillis(), value);
    }
    return value;
  }

  protected Steady serve() {
    return env.own(new Steady(20.0 * HOT.size(), turn -> read(HOT.get(turn % HOT.size()))));
  }

  protected double rebuilt() {
    return admin.metric("keepwarm_rebuilds_total", "outcome=\"rebuilt\"");
  }

  protected double probes() {
    return admin.metric("keepwarm_check_probes_total");
  }

  /** Waits until, for longer than its TTL, the service has missed only what probes took from it. */
  protected void awaitWarm() {
    await()
        .atMost(ofSeconds(60))
        .pollInSameThread()
        .until(
            () -> {
              double before = (double) misses.get() - probes();
              double rebuilds = rebuilt();
              Thread.sleep(servicesTtl.toMillis() * 5 / 4);
              return (double) misses.get() - probes() <= before
                  && rebuilt() >= rebuilds + HOT.size();
            });
  }

  protected JsonNode awaitProblem(String kind) {
    JsonNode problem =
        await()
            .atMost(ofSeconds(45))
            .until(
                () ->
                    admin
                        .status()
                        .get("problemDetails")
                        .valueStream()
                        .filter(each -> each.get("kind").asText().equals(kind))
                        .findAny(),
                Optional::isPresent)
            .orElseThrow();
    assertThat(admin.metric("keepwarm_problems", "kind=\"" + kind + "\"")).isPositive();
    assertThat(admin.get("/runbook").body()).contains(problem.get("runbook").asText());
    return problem.get("cause");
  }

  protected void awaitHealthy() {
    await()
        .atMost(ofSeconds(45))
        .untilAsserted(() -> assertThat(admin.status().get("problems")).isEmpty());
  }
}
