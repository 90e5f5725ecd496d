package dev.keepwarm.worker.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.Secret;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.http.PortAuth;
import dev.keepwarm.worker.http.Reply;
import dev.keepwarm.worker.kafka.Outbox;
import dev.keepwarm.worker.registry.CacheRuntime;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.net.URLDecoder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.Promise;
import org.jspecify.annotations.Nullable;

/**
 * Answers the gateway's requests. No step blocks, and only bodies are worth a thread of the pool.
 */
final class Routes extends Handler.Abstract.NonBlocking {
  private static final int MAX_BODY_BYTES = 1 << 20;
  private static final long MAX_BUFFERED_BYTES = 64L << 20;
  private static final Duration KAFKA_TIMEOUT = Duration.ofSeconds(10);
  private static final Pattern VALUE = Pattern.compile("/v1/caches/([^/]+)(?:/([^/]*))?");
  private static final PortAuth LOCAL = new PortAuth(null, true);

  private record Ending(String route, int status) {}

  private final Gateway.Context worker;
  private final ValueReader values;
  private final @Nullable Secret token;
  private final BooleanSupplier isLoopback;
  private final MeterRegistry meters;
  private final IntSupplier connections;
  private final int maxConnections;
  private final Budget waiters;
  private final Budget bodies =
      new Budget(MAX_BUFFERED_BYTES, "the gateway holds as many bytes of posted records as it may");
  private final Budget answers =
      new Budget(MAX_BUFFERED_BYTES, "the gateway is sending as many bytes of values as it may");

  private final Map<Ending, Timer> timers = new ConcurrentHashMap<>();
  private volatile boolean draining;

  Routes(
      Gateway.Context worker,
      WorkerConfig.Gateway config,
      ValueReader values,
      IntSupplier connections,
      BooleanSupplier isLoopback) {
    this.worker = worker;
    this.isLoopback = isLoopback;
    meters = worker.registry().meters;
    this.values = values;
    this.connections = connections;
    token = config.token();
    maxConnections = config.settings().get(WorkerSettings.MAX_CONNECTIONS);
    waiters =
        new Budget(
            config.settings().get(WorkerSettings.MAX_WAITERS),
            "as many requests are waiting as gateway.maxWaiters allows");
    meters.gauge("keepwarm.gateway.waiters", waiters, Budget::used);
    meters.gauge("keepwarm.gateway.connections", connections, IntSupplier::getAsInt);
  }

  /** From now on each connection ends with its next answer. */
  void drain() {
    draining = true;
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) {
    Clock clock = worker.registry().mainRedis().scheduler();
    long beganAt = clock.nanos();
    String path = requireNonNullElse(request.getHttpURI().getPath(), "");
    String route =
        path.startsWith("/v1/caches/")
            ? "caches"
            : path.matches("/v1/(events|invalidations)")
                ? path.substring("/v1/".length())
                : "other";
    // A wait has its own time limit.
    request.addIdleTimeoutListener(idle -> false);
    Futures.whenDone(
        CompletableFuture.completedFuture(true)
            .thenCompose(unused -> answer(request, response, path, route)),
        (reply, error) -> {
          if (draining) {
            response.getHeaders().put(HttpHeader.CONNECTION, "close");
          }
          int status =
              send(
                  reply == null ? RefusedException.replyTo(requireNonNull(error)) : reply,
                  response,
                  callback);
          timers
              .computeIfAbsent(
                  new Ending(route, status),
                  first ->
                      meters.timer(
                          "keepwarm.gateway.requests",
                          "route",
                          route,
                          "status",
                          Integer.toString(status)))
              .record(clock.nanos() - beganAt, NANOSECONDS);
        });
    return true;
  }

  private CompletableFuture<Reply> answer(
      Request request, Response response, String path, String route) {
    Matcher value = VALUE.matcher(path);
    Caller caller = admit(request, response, value.matches() ? value.group(1) : "", route);
    if (route.equals("other")
        || (route.equals("caches")
            && (!value.matches() || request.getHttpURI().getQuery() != null))) {
      throw new RefusedException(
          400,
          "expected /v1/caches/CACHE/KEY with the key as one percent-encoded segment, /v1/caches/CACHE, /v1/events or /v1/invalidations");
    }
    String method = route.equals("caches") && value.group(2) != null ? "GET" : "POST";
    if (!request.getMethod().equals(method)) {
      response.getHeaders().put(HttpHeader.ALLOW, method);
      throw new RefusedException(405, "this route takes " + method);
    }
    if (!route.equals("caches")) {
      Namespace namespace = caller.config().namespace();
      return withBody(
          request,
          body ->
              route.equals("events")
                  ? publish(namespace.accessEvents(), PostedRecords.events(caller, body))
                  : publish(namespace.invalidations(), invalidations(caller, body)));
    }
    CacheRuntime cache = refusingMistakes(() -> cacheOf(caller, value.group(1)));
    if (value.group(2) == null) {
      return withBody(request, body -> getAll(cache, BatchRead.keysIn(body)));
    }
    String key = refusingMistakes(() -> cache.config.checkLoadable(decode(value.group(2))));
    return holding(waiters.take(1), () -> values.get(cache, key));
  }

  private Caller admit(Request request, Response response, String likelyCache, String route) {
    if (connections.getAsInt() > maxConnections) {
      response.getHeaders().put(HttpHeader.CONNECTION, "close");
      throw new RefusedException(
          503, "as many connections are open as gateway.maxConnections allows");
    }
    // Any web page can make a browser post to loopback, and the browser then names the page's
    // origin.
    boolean fromAPage = request.getHeaders().contains(HttpHeader.ORIGIN);
    boolean isOpen = token == null && isLoopback.getAsBoolean();
    WorkerConfig config = worker.registry().config();
    Caller caller =
        new Caller(
            config,
            token,
            request.getHeaders().get(HttpHeader.AUTHORIZATION),
            isOpen && !fromAPage && LOCAL.admits(null, request.getHeaders().get(HttpHeader.HOST)));
    if (route.equals("invalidations") && caller.mayBeUnrecognised(worker.peers().differ())) {
      throw new RefusedException(
          503,
          "this worker does not know the token, and may not have its team's file yet; try again");
    }
    if (caller.isKnown(config.caches().get(likelyCache))) {
      return caller;
    }
    if (isOpen) {
      throw new RefusedException(
          403,
          fromAPage
              ? "with no gateway.token, requests from web pages are refused"
              : "with no gateway.token, the Host must be localhost or a loopback address");
    }

    throw new RefusedException(
        401, "give gateway.token, or a team's gatewayToken, as a bearer token");
  }

  private CacheRuntime cacheOf(Caller caller, String segment) {
    CacheConfig opened = caller.cache(decode(segment));
    CacheRuntime cache = worker.registry().caches.named(opened.name());
    if (cache == null || !cache.config.stamp().equals(opened.stamp())) {
      throw new RefusedException(503, "cache " + opened.name() + " is being changed; try again");
    }
    return cache;
  }

  private static <T> T refusingMistakes(Supplier<T> step) {
    try {
      return step.get();
    } catch (IllegalArgumentException e) {
      throw new RefusedException(400, Text.of(e));
    }
  }

  private CompletableFuture<Reply> getAll(CacheRuntime cache, List<String> keys) {
    for (String key : keys) {
      try {
        cache.config.checkLoadable(key);
      } catch (IllegalArgumentException e) {
        throw new RefusedException(400, Text.quote(key) + ": " + Text.of(e));
      }
    }
    return holding(
        waiters.take(keys.size()),
        () -> {
          List<CompletableFuture<Reply>> replies =
              keys.stream().map(key -> values.get(cache, key)).toList();
          return Futures.all(replies)
              .thenApplyAsync(
                  done ->
                      BatchRead.join(keys, replies.stream().map(CompletableFuture::join).toList()),
                  getServer().getThreadPool());
        });
  }

  private static String decode(String segment) {
    if (segment.indexOf('%') < 0 && StringUtils.isAsciiPrintable(segment)) {
      return segment;
    }
    try {
      byte[] bytes =
          URLDecoder.decode(
                  new String(segment.getBytes(UTF_8), ISO_8859_1).replace("+", "%2B"), ISO_8859_1)
              .getBytes(ISO_8859_1);
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (IllegalArgumentException | CharacterCodingException e) {
      throw new IllegalArgumentException(Text.quote(segment) + " is not percent-encoded UTF-8");
    }
  }

  private CompletableFuture<Reply> withBody(
      Request request, Function<byte[], CompletableFuture<Reply>> work) {
    if (request.getLength() > MAX_BODY_BYTES) {
      throw tooLarge();
    }
    CountedBody counted = new CountedBody(request, bodies);
    return holding(
        counted::giveBack, () -> body(counted).thenComposeAsync(work, getServer().getThreadPool()));
  }

  /** A client would take a 403 as final, and drop its invalidation. */
  private List<JsonNode> invalidations(Caller caller, byte[] body) {
    try {
      return PostedRecords.invalidations(caller, worker.peers()::haveAnother, body);
    } catch (RefusedException e) {
      throw e.mayBeEarly && caller.files().anyMatch(worker.peers()::haveAnotherOf)
          ? new RefusedException(
              503, "this worker may not have the latest version of your file yet; try again")
          : e;
    }
  }

  private static CompletableFuture<byte[]> body(Request request) {
    CompletableFuture<byte[]> body = new CompletableFuture<>();
    Content.Source.asByteArrayAsync(request, MAX_BODY_BYTES, Promise.Invocable.toPromise(body));
    return body.exceptionally(
        error -> {
          throw Futures.unwrap(error) instanceof RefusedException refused
              ? refused
              : Request.getContentBytesRead(request) > MAX_BODY_BYTES
                  ? tooLarge()
                  : new RefusedException(400, "the body did not arrive whole: " + Text.of(error));
        });
  }

  private static RefusedException tooLarge() {
    return new RefusedException(413, "a body may have " + MAX_BODY_BYTES + " bytes");
  }

  private CompletableFuture<Reply> publish(String topic, List<JsonNode> records) {
    Outbox outbox = worker.outbox().get();
    if (outbox == null) {
      throw new RefusedException(503, "Kafka is unreachable. No record was sent");
    }
    return Futures.all(records.stream().map(record -> outbox.send(topic, null, record)).toList())
        .orTimeout(KAFKA_TIMEOUT.toMillis(), MILLISECONDS)
        .thenApply(sent -> Reply.json(202, Map.of("accepted", records.size())));
  }

  private static CompletableFuture<Reply> holding(
      Runnable giveBack, Supplier<CompletableFuture<Reply>> work) {
    return CompletableFuture.completedFuture(true)
        .thenCompose(unused -> work.get())
        .whenComplete((reply, error) -> giveBack.run());
  }

  /** Returns the status that was sent. */
  private int send(Reply reply, Response response, Callback callback) {
    if (reply.status() == 401) {
      response.getHeaders().put(HttpHeader.WWW_AUTHENTICATE, "Bearer");
    }
    try {
      reply.write(
          response,
          reply.status() == 200 ? Callback.from(answers.share(reply.body()), callback) : callback);
      return reply.status();
    } catch (RefusedException e) {
      return send(RefusedException.replyTo(e), response, callback);
    }
  }
}
