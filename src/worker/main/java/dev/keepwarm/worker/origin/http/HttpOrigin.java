package dev.keepwarm.worker.origin.http;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.worker.ConfigException;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.config.OriginConfig;
import dev.keepwarm.worker.origin.LoadMemory;
import dev.keepwarm.worker.origin.Origin;
import dev.keepwarm.worker.origin.OriginException;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Loads keys with one request each, or one a batch. Redirects are not followed, so headers never
 * reach another host.
 */
final class HttpOrigin implements Origin {
  private final OriginConfig config;
  private final HttpSource http;
  private final Clock clock;
  private final HttpClient client;
  private final @Nullable OAuthTokens tokens;

  HttpOrigin(OriginConfig config, HttpSource http, Clock clock) {
    this.config = config;
    this.http = http;
    this.clock = clock;
    client =
        http.tls().caFile() == null && http.tls().certFile() == null
            ? Shared.CLIENT
            : builder().sslContext(tls(http.tls())).build();
    tokens =
        http.oauth() == null
            ? null
            : new OAuthTokens(http.oauth(), client, config.timeout(), clock);
  }

  /** A client has a thread, and cannot be closed, so all that can share one. */
  private static final class Shared {
    static final HttpClient CLIENT = builder().build();
  }

  /** Cancelling an HTTP/1.1 exchange closes its socket, which every server notices. */
  private static HttpClient.Builder builder() {
    return HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1);
  }

  private SSLContext tls(HttpSource.Tls files) {
    try {
      SslContextBuilder builder = SslContextBuilder.forClient().sslProvider(SslProvider.JDK);
      if (files.caFile() != null) {
        builder.trustManager(files.caFile().toFile());
      }
      if (files.certFile() != null) {
        builder.keyManager(files.certFile().toFile(), requireNonNull(files.keyFile()).toFile());
      }
      return ((JdkSslContext) builder.build()).context();
    } catch (SSLException | IllegalArgumentException e) {
      throw new ConfigException(
          "origin "
              + config.name()
              + ": its certificates must be PEM, and its key unencrypted PKCS #8 (BEGIN PRIVATE KEY): "
              + Text.of(e));
    }
  }

  @Override
  public Fetcher fetcher(CacheConfig cache) {
    HttpFetch fetch = (HttpFetch) cache.fetch();
    HttpAnswers answers = new HttpAnswers(cache, fetch, clock);
    BoundedSource source = (keys, room) -> requireNonNull(ask(cache, answers, keys, null, room));
    return new Fetcher(
        source,
        fetch.batch(),
        !cache.isRenewedByItsRequest()
            ? null
            : (keys, bases, room) -> {
              String basis = bases.get(keys.get(0));
              if (basis == null) {
                return new Changes(Set.of(), source);
              }
              Map<String, LoadedValue> answer = ask(cache, answers, keys, basis, room);
              AtomicBoolean unused = new AtomicBoolean(true);
              return answer == null
                  ? new Changes(Set.copyOf(keys), source)
                  : new Changes(
                      Set.of(),
                      (asked, same) ->
                          asked.equals(keys) && unused.getAndSet(false)
                              ? answer
                              : source.load(asked, same));
            });
  }

  /** With a basis the request is conditional, and null means that nothing has changed. */
  private @Nullable Map<String, LoadedValue> ask(
      CacheConfig cache,
      HttpAnswers answers,
      List<String> keys,
      @Nullable String basis,
      LoadMemory.Reservation room)
      throws Exception {
    HttpFetch fetch = (HttpFetch) cache.fetch();
    HttpRequest.Builder request = request(cache, fetch, keys);
    if (basis != null) {
      Validators.addTo(request, basis);
    }
    room.resize(LoadMemory.SMALL_ANSWER);
    try {
      ResponseStream response = send(request);
      if (response.status() == 401 && tokens != null) {
        response.close();
        tokens.refused(response.request());
        response = send(request);
      }
      try (ResponseStream open = response) {
        if (basis != null && open.status() == 304) {
          open.body().readNBytes(1);
          return Validators.confirm(open.response().headers(), fetch.labels(), basis)
              ? null
              : ask(cache, answers, keys, null, room);
        }
        Map<String, LoadedValue> values = answers.read(open, keys, room);
        if (cache.isRenewedByItsRequest()) {
          values.replaceAll(
              (key, value) ->
                  value.basedOn(Validators.of(open.response().headers(), fetch.labels())));
        }
        return values;
      }
    } catch (IOException e) {
      throw noAnswer(e);
    }
  }

  private HttpRequest.Builder request(CacheConfig cache, HttpFetch fetch, List<String> keys)
      throws OriginException {
    try {
      Map<String, String> parameters =
          fetch.batch() ? Map.of() : cache.keys().parameters(keys.get(0));
      HttpRequest.Builder request =
          HttpRequest.newBuilder(
              URI.create(http.baseUrl() + fetch.path().expand(parameters, keys)));
      BodyTemplate body = fetch.body();
      return body == null
          ? request
          : request
              .POST(HttpRequest.BodyPublishers.ofString(body.expand(parameters, keys)))
              .setHeader("Content-Type", body.type());
    } catch (IllegalArgumentException e) {
      throw OriginException.ofKey(Text.of(e));
    }
  }

  private ResponseStream send(HttpRequest.Builder request)
      throws IOException, InterruptedException, OriginException {
    request.setHeader("User-Agent", "keepwarm");
    for (Map.Entry<String, HttpSource.Header> header : http.headers().entrySet()) {
      String value = header.getValue().value();
      try {
        request.setHeader(header.getKey(), value);
      } catch (IllegalArgumentException e) {
        // The library's message would show the secret.
        throw OriginException.ofOrigin(
            "the file of header " + header.getKey() + " holds characters that HTTP forbids", 0);
      }
    }
    if (tokens != null) {
      request.setHeader("Authorization", tokens.header());
    }
    return ResponseStream.open(client, request.build(), config.timeout());
  }

  private OriginException noAnswer(IOException error) {
    return OriginException.ofOrigin(
        "no answer from "
            + http.baseUrl()
            + ": "
            + (error instanceof ConnectException
                ? "cannot connect"
                : Text.of(error).contains("PKIX")
                    ? "its certificate is not trusted; for a private CA, set caFile"
                    : Text.of(error)),
        0);
  }

  /**
   * Any answer to a {@code HEAD} of the base URL shows that the name, the port, TLS and OAuth work.
   */
  @Override
  public String check(CacheConfig cache) throws InterruptedException, OriginException {
    try {
      send(HttpRequest.newBuilder(URI.create(http.baseUrl() + "/"))
              .method("HEAD", HttpRequest.BodyPublishers.noBody()))
          .close();
      return "answers; only --key tries its path and headers";
    } catch (IOException e) {
      throw noAnswer(e);
    }
  }
}
