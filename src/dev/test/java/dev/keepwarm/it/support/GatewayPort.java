package dev.keepwarm.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.networknt.schema.InputFormat;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.keepwarm.core.Json;
import dev.keepwarm.dev.Local;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;

/** Asks a gateway, and fails on any answer that the OpenAPI file does not describe. */
public record GatewayPort(int port) {
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private static final JsonNode API = api();

  private static JsonNode api() {
    try {
      return Json.MAPPER.valueToTree(
          new Load(LoadSettings.builder().build())
              .loadFromString(
                  Files.readString(Local.home().resolve("topics/gateway.openapi.yaml"))));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public HttpResponse<String> get(String key, String... headers) {
    return send(
        "GET",
        "/v1/caches/item/" + URLEncoder.encode(key, UTF_8).replace("+", "%20"),
        HttpRequest.BodyPublishers.noBody(),
        headers);
  }

  /** Sends a request on a socket of its own, and does not wait for the answer. */
  public Socket ask(String key) throws IOException {
    Socket socket = new Socket(InetAddress.getLoopbackAddress(), port);
    socket.setSoTimeout(60_000);
    socket
        .getOutputStream()
        .write(
            ("GET /v1/caches/item/"
                    + key
                    + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
                .getBytes(UTF_8));
    return socket;
  }

  public static String answer(Socket socket) throws IOException {
    try (socket) {
      return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }
  }

  public HttpResponse<String> post(String route, String body) {
    return send("POST", "/v1/" + route, HttpRequest.BodyPublishers.ofString(body));
  }

  public HttpResponse<String> send(
      String method, String path, HttpRequest.BodyPublisher body, String... headers) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create("http://" + Local.HOST + ":" + port + path))
            .method(method, body);
    HttpResponse<String> response =
        CLIENT
            .sendAsync(
                (headers.length == 0 ? request : request.headers(headers)).build(),
                HttpResponse.BodyHandlers.ofString())
            .join();
    JsonNode paths = API.get("paths");
    JsonNode operation =
        (paths.has(path)
                ? paths.get(path)
                : paths.get(
                    path.matches("/v1/caches/[^/]+")
                        ? "/v1/caches/{cache}"
                        : "/v1/caches/{cache}/{key}"))
            .iterator()
            .next();
    JsonNode content =
        resolve(operation.at("/responses/" + response.statusCode()))
            .path("content")
            .path(response.headers().firstValue("Content-Type").orElseThrow());
    assertThat(content.isObject()).as("%s is described: %s", response, response.body()).isTrue();
    if (content.has("schema")) {
      assertThat(
              SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12)
                  .getSchema(resolve(content.get("schema")).toString())
                  .validate(response.body(), InputFormat.JSON))
          .isEmpty();
    }
    return response;
  }

  private static JsonNode resolve(JsonNode node) {
    return node.has("$ref") ? API.at(node.get("$ref").asText().substring(1)) : node;
  }
}
