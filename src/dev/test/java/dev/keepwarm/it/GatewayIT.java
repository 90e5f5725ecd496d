package dev.keepwarm.it;

import static dev.keepwarm.it.support.GatewayPort.answer;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.store.ServerInfo;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.AdminPort;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.GatewayPort;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.RecordingOrigin;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.worker.Worker;
import java.io.ByteArrayInputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GatewayIT extends EnvironmentTest {
  private Worker worker;

  private GatewayPort start(String settings) throws InterruptedException {
    env.topSettings =
        "admin: {port: 0}\ntopics: {partitions: 3}\ngateway: {port: 0, drain: 0s, "
            + settings
            + "}";
    env.ttl = ofMinutes(1);
    worker = env.worker();
    return new GatewayPort(worker.gatewayPort());
  }

  private static void assertAnswer(HttpResponse<String> response, int status, String text) {
    assertThat(response.statusCode() + " " + response.body())
        .startsWith(status + " ")
        .contains(text);
  }

  @Test
  void eachRequestGetsItsValueOrItsReason() throws Exception {
    env.cacheSettings = "keyPattern: '(?s)[^!]+'";
    origin.absent = "gone"::equals;
    origin.failing = "bad"::equals;
    GatewayPort gateway = start("");
    for (String key : List.of("42", "a/b c+d;e?f#g%h", "../x", "é🙂\n", "back\\slash")) {
      HttpResponse<String> response = gateway.get(key);
      assertAnswer(response, 200, "|" + key);
      assertThat(env.redis().get(env.prefix + key)).isEqualTo(response.body());
    }
    assertThat(answer(gateway.ask("a+b"))).endsWith("|a+b");
    assertAnswer(gateway.get("gone"), 404, "no such row");
    assertAnswer(gateway.get("bad"), 502, "503");
    assertAnswer(gateway.get("no!"), 400, "keyPattern");
    assertAnswer(gateway.get(""), 400, "empty");
    assertThat(answer(gateway.ask("%2E%2E"))).contains("cannot be a path segment");
    assertAnswer(gateway.get("x".repeat(1_025)), 400, "1024");
    assertAnswer(gateway.get("42", "Origin", "https://page.example"), 403, "web pages");
    HttpRequest.BodyPublisher none = HttpRequest.BodyPublishers.noBody();
    assertAnswer(gateway.send("GET", "/v1/caches/itme/1", none), 400, "did you mean item?");
    assertAnswer(gateway.send("GET", "/v1/caches/item/%ff", none), 400, "UTF-8");
    for (String path : List.of("/", "/v1/caches/item/a/b", "/v1/caches/item/a?b")) {
      assertAnswer(gateway.send("GET", path, none), 400, "one percent-encoded segment");
    }
    assertAnswer(gateway.send("DELETE", "/v1/caches/item/42", none), 405, "GET");

    env.cli("pause", "item");
    await().until(() -> new AdminPort(worker.adminPort()).metric("keepwarm_paused") == 1);
    assertAnswer(gateway.get("42"), 200, "|42");
    assertAnswer(gateway.get("43"), 503, "paused");
    assertThat(env.kafka().valid(env.namespace.accessEvents(), "access-event"))
        .anyMatch(event -> event.get("key").asText().equals("42"));
  }

  @Test
  void aListOfKeysGetsEveryValueOrOneReason() throws Exception {
    env.cacheSettings = "keyPattern: '[^!]+'";
    origin.absent = "gone"::equals;
    origin.failing = "bad"::equals;
    GatewayPort gateway = start("");
    env.redis().psetex(env.prefix + "large", 60_000, "é".repeat(1 << 20));
    List<String> keys =
        Stream.concat(Stream.of("large", "a/\"b"), TestEnvironment.keys(300).stream()).toList();
    for (int round = 0; round < 2; round++) {
      JsonNode values =
          Json.MAPPER.readTree(
              gateway.post("caches/item", Json.MAPPER.writeValueAsString(keys)).body());
      assertThat(values.size()).isEqualTo(keys.size());
      for (String key : keys) {
        assertThat(new String(values.get(key).binaryValue(), UTF_8))
            .isEqualTo(env.redis().get(env.prefix + key));
      }
    }
    assertAnswer(
        gateway.post("caches/item", "\ufeff[\"gone\", 7, \"7\"]\r\n"),
        200,
        "{\"gone\":null,\"7\":\"");
    assertAnswer(gateway.post("caches/item", "[]"), 200, "{}");
    assertAnswer(gateway.post("caches/item", "[1, \"bad\"]"), 502, "503");
    assertAnswer(
        gateway.post("caches/item", "[1, \"no!\"]"), 400, "no!\\\": the key does not match");
    for (String body : List.of("", "{}", "[1", "[1.5]", "[null]", "[1] [2]")) {
      assertAnswer(gateway.post("caches/item", body), 400, "a JSON array of keys");
    }
    assertAnswer(
        gateway.post("caches/item", TestEnvironment.keys(1_001).toString()), 413, "1000 keys");
    TestEnvironment.keys(9).forEach(key -> env.redis().setrange(env.prefix + key, 2 << 20, "x"));
    assertAnswer(gateway.post("caches/item", TestEnvironment.keys(9).toString()), 413, "16 MiB");
    assertAnswer(
        gateway.send("GET", "/v1/caches/item", HttpRequest.BodyPublishers.noBody()), 405, "POST");

    try (Socket pipelined = new Socket(InetAddress.getLoopbackAddress(), gateway.port())) {
      pipelined.setSoTimeout(60_000);
      String request =
          "GET /v1/caches/item/%s HTTP/1.1\r\nHost: localhost\r\nConnection: %s\r\n\r\n";
      pipelined
          .getOutputStream()
          .write(
              (request.formatted("20", "keep-alive")
                      + request.formatted("new", "keep-alive")
                      + request.formatted("21", "close"))
                  .getBytes(UTF_8));
      assertThat(answer(pipelined)).containsSubsequence("|20", "|new", "|21");
    }
  }

  @Test
  void anObservedCacheIsNeitherServedNorInvalidated() throws Exception {
    env.cacheSettings = "mode: observe";
    GatewayPort gateway = start("");
    assertAnswer(gateway.get("42"), 503, "observe mode");
    assertAnswer(
        gateway.post("invalidations", "{\"cache\": \"item\", \"key\": \"k\"}"),
        400,
        "observe mode");
  }

  @Test
  void postedRecordsAreSentAllOrNotAtAll() throws Exception {
    GatewayPort gateway = start("");
    String good = "{\"cache\": \"item\", \"key\": \"k\", \"count\": 50}";
    assertAnswer(
        gateway.post("events", good + "\n{\"cache\": \"item\"}"), 400, "record 2: key is missing");
    assertAnswer(
        gateway.post("events", "[" + good + ", {\"cache\": \"other\", \"key\": 1}]"),
        400,
        "record 2: no cache is named");
    assertAnswer(gateway.post("events", "[" + good), 400, "record 2: not valid JSON");
    assertAnswer(gateway.post("events", "[" + good + "] " + good), 400, "more follows");
    assertAnswer(gateway.post("invalidations", " \n"), 400, "the body is empty");
    assertAnswer(gateway.post("events", (good + "\n").repeat(10_001)), 413, "10000 records");
    byte[] large = " ".repeat((1 << 20) + 1).getBytes(UTF_8);
    assertAnswer(
        gateway.send(
            "POST",
            "/v1/events",
            HttpRequest.BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(large))),
        413,
        "bytes");
    assertThat(env.kafka().records(env.namespace.accessEvents())).isEmpty();

    assertAnswer(gateway.post("events", "\ufeff" + good + "\r\n\r\n" + good + "\r\n"), 202, "2");
    assertThat(env.kafka().valid(env.namespace.accessEvents(), "access-event")).hasSize(2);
    await().until(() -> env.redis().exists(env.prefix + "k") == 1);
    origin.update("k");
    assertAnswer(
        gateway.post("invalidations", "[{\"cache\": \"item\", \"key\": \"k\"}, {\"tag\": \"t\"}]"),
        202,
        "2");
    await().until(() -> version(gateway.get("k").body()) == 1);
  }

  @Test
  void pastALimitARequestIsRefusedAtOnce() throws Exception {
    GatewayPort gateway = start("maxWaiters: 2, maxConnections: 4");
    AdminPort admin = new AdminPort(worker.adminPort());
    RecordingOrigin.Gate gate = origin.hold("slow");
    List<Socket> waiting = List.of(gateway.ask("slow"), gateway.ask("slow"));
    await().until(() -> admin.metric("keepwarm_gateway_waiters") == 2);
    assertThat(answer(gateway.ask("slow"))).startsWith("HTTP/1.1 503").contains("maxWaiters");
    env.own(new Socket(InetAddress.getLoopbackAddress(), gateway.port()));
    env.own(new Socket(InetAddress.getLoopbackAddress(), gateway.port()));
    await().until(() -> admin.metric("keepwarm_gateway_connections") == 4);
    assertThat(answer(gateway.ask("slow"))).startsWith("HTTP/1.1 503").contains("maxConnections");
    gate.open();
    for (Socket socket : waiting) {
      assertThat(answer(socket)).startsWith("HTTP/1.1 200");
    }
  }

  @Test
  void withKafkaDownItLoadsWithinTheLimitsAndWithRedisDownNotAtAll() throws Exception {
    LocalRedis redis = env.own(new LocalRedis(Local.freePort()));
    env.redisUrl = redis.url();
    env.kafkaServers = Local.HOST + ":" + Local.freePort();
    env.originSettings = "maxConcurrency: 2";
    env.topSettings = "admin: {port: 0}\ngateway: {port: 0, drain: 0s, token: secret}";
    GatewayPort gateway =
        new GatewayPort(env.own(Worker.builder().configText(env.yaml()).start()).gatewayPort());
    String[] token = {"Authorization", "Bearer secret"};
    assertAnswer(gateway.get("1"), 401, "gateway.token");
    TestEnvironment.keys(12).stream()
        .map(key -> async(() -> gateway.get(key, token)))
        .toList()
        .forEach(reply -> assertAnswer(reply.join(), 200, "|"));
    assertThat(Guarantees.peakConcurrency(history.calls)).isLessThanOrEqualTo(2);
    assertAnswer(
        gateway.send("POST", "/v1/events", HttpRequest.BodyPublishers.ofString("[]"), token),
        503,
        "Kafka");

    redis.kill();
    assertAnswer(gateway.get("down", token), 503, "Redis");
    assertThat(history.calls).hasSize(12);
  }

  private GatewayPort startWithNoKafka() {
    env.kafkaServers = Local.HOST + ":" + Local.freePort();
    env.topSettings = "admin: {port: 0}\ngateway: {port: 0, drain: 0s}";
    env.ttl = ofMinutes(1);
    worker = env.own(Worker.builder().configText(env.yaml()).start());
    return new GatewayPort(worker.gatewayPort());
  }

  @ParameterizedTest
  @CsvSource({"60, 1, asked for a pause", ", 5, circuit breaker"})
  void itsOwnLoadsObeyRetryAfterAndTheBreaker(String retryAfter, int calls, String reason) {
    env.originSettings = "breaker: {delay: 1m}";
    origin.failing = key -> true;
    origin.retryAfter = retryAfter;
    GatewayPort gateway = startWithNoKafka();
    TestEnvironment.keys(10).forEach(key -> assertAnswer(gateway.get(key), 502, ""));
    assertAnswer(gateway.get("last"), 502, reason);
    assertThat(new AdminPort(worker.adminPort()).metric("keepwarm_origin_breaker_open"))
        .isEqualTo(retryAfter == null ? 1 : 0);
    assertThat(history.calls).hasSize(calls);
  }

  @Test
  void largeValuesReadByManyAtOnceEvictNothing() throws Exception {
    env.redisUrl =
        env.own(new LocalRedis(Local.freePort(), "maxmemory 60mb", "maxmemory-policy allkeys-lru"))
            .url();
    GatewayPort gateway = startWithNoKafka();
    TestEnvironment.keys(20)
        .forEach(key -> env.redis().setex(env.prefix + key, 600, "x".repeat(1 << 20)));
    assertAnswer(gateway.get("0"), 200, "");
    env.redis().clientPause(500);
    List<Socket> sockets = new ArrayList<>();
    for (int i = 0; i < 400; i++) {
      sockets.add(gateway.ask(Integer.toString(i < 300 ? 0 : i % 20)));
    }
    List<CompletableFuture<Boolean>> whole =
        sockets.stream()
            .map(socket -> async(() -> assertDoesNotThrow(() -> answer(socket)).length() > 1 << 20))
            .toList();
    assertThat(whole.stream().map(CompletableFuture::join)).containsOnly(true);
    ServerInfo info = new ServerInfo(env.redis().info("stats"));
    assertThat(info.number("evicted_keys")).contains(0L);
    assertThat(info.number("total_net_output_bytes").orElseThrow()).isLessThan(200L << 20);
  }

  @Test
  void aSlowRequestCountsAsOneRead() throws Exception {
    origin.loadMs = key -> 3_000;
    assertAnswer(start("").get("slow"), 200, "|slow");
    worker.close();
    assertThat(
            env.kafka().valid(env.namespace.accessEvents(), "access-event").stream()
                .mapToInt(event -> event.path("count").asInt(1))
                .sum())
        .isEqualTo(1);
  }

  @Test
  void manySmallChunkedPostsAreAllTaken() throws Exception {
    GatewayPort gateway = start("");
    String record = "{\"cache\": \"item\", \"key\": \"k\"}";
    List<Socket> sockets = new ArrayList<>();
    for (int i = 0; i < 200; i++) {
      sockets.add(env.own(new Socket(InetAddress.getLoopbackAddress(), gateway.port())));
      sockets
          .get(i)
          .getOutputStream()
          .write(
              ("POST /v1/events HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n"
                      + Integer.toHexString(record.length())
                      + "\r\n"
                      + record
                      + "\r\n")
                  .getBytes(UTF_8));
    }
    await()
        .until(
            () -> new AdminPort(worker.adminPort()).metric("keepwarm_gateway_connections") == 200);
    for (Socket socket : sockets) {
      socket.getOutputStream().write("0\r\n\r\n".getBytes(UTF_8));
      assertThat(answer(socket)).startsWith("HTTP/1.1 202");
    }
  }
}
