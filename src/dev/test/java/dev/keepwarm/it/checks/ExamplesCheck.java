package dev.keepwarm.it.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.it.support.EnvironmentTest;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The Node and Python services against a real worker. Like every check, it is run by {@code
 * .ci/run}, which installs what it needs.
 */
class ExamplesCheck extends EnvironmentTest {
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final int port = Local.freePort();

  private CompletableFuture<HttpResponse<String>> call(String method, String path) {
    return http.sendAsync(
        HttpRequest.newBuilder(URI.create("http://" + Local.HOST + ":" + port + path))
            .method(method, HttpRequest.BodyPublishers.noBody())
            .build(),
        HttpResponse.BodyHandlers.ofString());
  }

  private String product(int id) {
    return call("GET", "/products/" + id).join().body().replace(" ", "");
  }

  @ParameterizedTest
  @CsvSource({"node,node/server.js", "/usr/bin/python3,python/server.py"})
  void theServiceIsKeptWarm(String interpreter, String script) throws Exception {
    Path examples = Local.home().resolve("examples");
    LocalRedis redis = env.own(new LocalRedis(Local.freePort()));
    env.redisUrl = redis.url();
    Map<String, String> environment =
        Map.of(
            "KEEPWARM_NAMESPACE",
            env.namespace.name(),
            "KAFKA_SERVERS",
            env.kafkaServers(),
            "REDIS_URL",
            redis.url(),
            "ADMIN_PORT",
            "0",
            "KEEPWARM_TOKEN",
            "of this test",
            "PORT",
            "" + port,
            "TTL_SECONDS",
            "4");
    env.own(
            new ChildProcess(
                List.of(
                    Local.home().resolve("bin/keepwarm").toString(),
                    "worker",
                    "-c",
                    examples.resolve("keepwarm.yaml").toString()),
                environment,
                env.folder.resolve("worker.log")))
        .awaitOutput("Ready");
    ChildProcess service =
        env.own(
                new ChildProcess(
                    List.of(interpreter, examples.resolve(script).toString()),
                    environment,
                    env.folder.resolve("service.log")))
            .awaitOutput("listening");
    ToLongFunction<String> loads =
        text -> Pattern.compile(text).matcher(service.output()).results().count();

    assertThat(
            IntStream.range(0, 50).mapToObj(i -> async(() -> product(1))).toList().stream()
                .map(CompletableFuture::join))
        .containsOnly("{\"id\":1,\"price\":10}");
    await().until(() -> !product(1).isEmpty() && loads.applyAsLong("load 1 by worker") >= 3);
    assertThat(loads.applyAsLong("load 1 by reader")).isEqualTo(1);
    assertThat(env.kafka().valid(env.namespace.accessEvents(), "access-event"))
        .anyMatch(event -> event.path("count").asInt() > 1);

    assertThat(call("PUT", "/products/1?price=11").join().statusCode()).isEqualTo(204);
    await().until(() -> String.valueOf(env.redis().get("product:1")).contains("11"));
    await()
        .until(() -> env.kafka().valid(env.namespace.invalidations(), "invalidation").size() == 1);

    CompletableFuture<String> overtaken = async(() -> product(2));
    await().until(() -> loads.applyAsLong("load 2 by") == 1);
    call("PUT", "/products/2?price=12").join();
    overtaken.join();
    assertThat(product(2)).contains("\"price\":12");

    assertThat(Stream.of(1, 2).map(i -> call("GET", "/products/404").join().statusCode()))
        .containsOnly(404);
    assertThat(loads.applyAsLong("load 404 by")).isEqualTo(1);
    assertThat(call("GET", "/uncached/products/1").join().statusCode()).isEqualTo(403);

    redis.kill();
    assertThat(product(3)).contains("\"id\":3");
  }
}
