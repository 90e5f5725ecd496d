package dev.keepwarm.worker.http;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.core.Text;
import dev.keepwarm.worker.config.Secret;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.records.KeyId;
import dev.keepwarm.worker.status.Explanation;
import dev.keepwarm.worker.status.FleetStatus;
import dev.keepwarm.worker.status.StatusPages;
import io.lettuce.core.RedisException;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.Fields;
import org.jspecify.annotations.Nullable;

/** Answers on the admin port. Every route only reads. */
public final class AdminRoutes extends Handler.Abstract {
  /** Where the answers come from. */
  public record Sources(
      Supplier<@Nullable String> breakdown,
      Supplier<List<String>> obstacles,
      Supplier<List<String>> gatewayObstacles,
      Supplier<String> metrics,
      Supplier<FleetStatus> status,
      Function<KeyId, Explanation> explanation) {}

  private final HttpPort port;
  private final @Nullable Secret token;
  private final Sources sources;

  /** Each explanation reads a partition of the planner's changelog. */
  private final Semaphore explanations = new Semaphore(2);

  private AdminRoutes(HttpPort port, @Nullable Secret token, Sources sources) {
    this.port = port;
    this.token = token;
    this.sources = sources;
  }

  public static HttpPort serve(WorkerConfig.Admin config, Sources sources) {
    HttpPort port = new HttpPort("admin", config.host(), config.port());
    return port.serve(new AdminRoutes(port, config.token(), sources));
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) throws IOException {
    response
        .getHeaders()
        .put(
            "Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'");
    Reply reply =
        request.getMethod().matches("GET|HEAD")
            ? route(request, response)
            : Reply.text(405, "only GET is served");
    reply.write(response, callback);
    return true;
  }

  private Reply route(Request request, Response response) throws IOException {
    String path = requireNonNullElse(request.getHttpURI().getPath(), "");
    if (Set.of("/", "/status.json", "/explain.json").contains(path)
        && !new PortAuth(token, port.isLoopback())
            .admits(
                request.getHeaders().get(HttpHeader.AUTHORIZATION),
                request.getHeaders().get(HttpHeader.HOST))) {
      if (token == null) {
        return Reply.text(
            403,
            "this page shows keys: set admin.token to see it from another address than loopback");
      }
      response
          .getHeaders()
          .put(HttpHeader.WWW_AUTHENTICATE, "Basic realm=\"Keepwarm\", charset=\"UTF-8\"");
      return Reply.text(401, "give admin.token as a bearer token, or as the password of any user");
    }
    return switch (path) {
      case "/healthz" -> {
        String breakdown = sources.breakdown().get();
        yield breakdown == null ? Reply.text(200, "ok") : Reply.text(503, breakdown);
      }
      case "/readyz", "/readyz/gateway" -> {
        List<String> obstacles =
            (path.equals("/readyz") ? sources.obstacles() : sources.gatewayObstacles()).get();
        yield obstacles.isEmpty()
            ? Reply.text(200, "ready")
            : Reply.text(503, String.join("\n", obstacles));
      }
      case "/metrics" -> Reply.of(200, "text/plain; version=0.0.4", sources.metrics().get());
      case "/status.json" -> Reply.json(200, sources.status().get());
      case "/explain.json" -> explain(request);

      case "/" -> Reply.of(200, "text/html", StatusPages.file("status.html"));
      case "/status.css" -> Reply.of(200, "text/css", StatusPages.file("status.css"));
      case "/status.js", "/dom.js", "/overview.js", "/cache.js", "/fleet.js", "/lookup.js" ->
          Reply.of(200, "text/javascript", StatusPages.file(path.substring(1)));
      default ->
          StatusPages.manual(path.equals("/runbook") ? "runbook.md" : path.replaceFirst("/", ""))
              .map(page -> Reply.of(200, "text/html", page))
              .orElseGet(
                  () ->
                      Reply.text(
                          404,
                          "try /, /status.json, /explain.json, /runbook, /healthz, /readyz or /metrics"));
    };
  }

  private Reply explain(Request request) {
    if (!explanations.tryAcquire()) {
      return Reply.text(503, "two other keys are being looked up; try again");
    }
    try {
      Fields query = Request.extractQueryParameters(request);
      return Reply.json(
          200,
          sources
              .explanation()
              .apply(
                  new KeyId(
                      requireNonNullElse(query.getValue("cache"), ""),
                      requireNonNullElse(query.getValue("key"), ""))));
    } catch (IllegalArgumentException | KafkaException | RedisException e) {
      return Reply.text(e instanceof IllegalArgumentException ? 400 : 503, Text.of(e));
    } finally {
      explanations.release();
    }
  }
}
