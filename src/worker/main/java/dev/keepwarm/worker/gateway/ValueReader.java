package dev.keepwarm.worker.gateway;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.keepwarm.Codec;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.events.KafkaReporter;
import dev.keepwarm.core.events.Reporter;
import dev.keepwarm.core.load.ValueEncoder;
import dev.keepwarm.core.model.LoadedValue;
import dev.keepwarm.core.model.Scheduler;
import dev.keepwarm.internal.reader.ClientRuntime;
import dev.keepwarm.internal.reader.HostedCache;
import dev.keepwarm.internal.reader.HostedRead;
import dev.keepwarm.internal.reader.Loaders;
import dev.keepwarm.worker.config.CacheConfig;
import dev.keepwarm.worker.http.Reply;
import dev.keepwarm.worker.registry.CacheRuntime;
import dev.keepwarm.worker.registry.Registry;
import dev.keepwarm.worker.registry.Runtimes;
import dev.keepwarm.worker.registry.ServerRuntime;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Reads values as a client with no loader does: it reports each read, and waits for the fleet to
 * load a missing key.
 *
 * <p>If the fleet is away or slow, it also asks this worker's own rebuilder, so every load obeys
 * the same limit, breaker and pause.
 */
final class ValueReader implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofSeconds(2);
  private static final Duration RETRY = Duration.ofMillis(250);

  /** A flight's waiters share one array. */
  private static final Codec<LoadedValue> AS_STORED =
      new Codec<>() {
        @Override
        public byte[] encode(LoadedValue value) {
          return value.bytes();
        }

        @Override
        public LoadedValue decode(byte[] bytes) {
          return LoadedValue.of(bytes);
        }
      };

  private final Gateway.Context worker;
  private final Reporter reporter;
  private final Runtimes<ServerRuntime>.Part<ClientRuntime> clients;

  /** A cache that nobody reads here has none. */
  private final Runtimes<CacheRuntime>.Part<Reader> readers;

  private record Reader(CacheRuntime runtime, HostedCache<LoadedValue> cache) {}

  ValueReader(Gateway.Context worker) {
    this.worker = worker;
    Registry registry = worker.registry();
    reporter =
        new KafkaReporter(
            worker.kafka().forReports(), registry.config().namespace().accessEvents());

    // The view is closed with each client, and the reporter only with the gateway.
    clients =
        registry.servers.attach(
            server ->
                new ClientRuntime(
                    new WorkersBackend(server), reporter.onlyWhile(() -> true), () -> 1),
            ClientRuntime::close);
    Loaders<LoadedValue> none =
        new Loaders<>(AS_STORED, ValueEncoder.of(LoadedValue::bytes), null, null, Runnable::run);
    readers =
        registry.caches.onDemand(
            cache ->
                new Reader(
                    cache,
                    clients
                        .of(cache.server)
                        .replace(worker.guards().storeOf(cache).sharingReads(), none)),
            reader ->
                clients
                    .of(reader.runtime().server)
                    .retire(reader.cache(), reader.runtime().config.definition()));
  }

  /** Spares the first miss the wait for a connection. */
  void connect() {
    reporter.open();
  }

  CompletableFuture<Reply> get(CacheRuntime runtime, String key) {
    CacheConfig cache = runtime.config;
    if (cache.isObserved()) {
      throw new RefusedException(503, "cache " + cache.name() + " is in observe mode");
    }
    if (!runtime.redis().isUp()) {
      throw new RefusedException(503, cache.redis().title() + " is unreachable");
    }
    HostedCache<LoadedValue> reader = readers.of(runtime).cache();
    if (worker.paused().test(cache)) {
      return reader
          .getIfPresentAsync(key)
          .thenApply(
              value ->
                  value == null
                      ? Reply.error(
                          503, "the key is missing, and cache " + cache.name() + " is paused")
                      : reply(value));
    }
    return reader
        .lookUpInline(key)
        .thenCompose(
            read ->
                read.isHit() ? completedFuture(reply(read.value())) : await(runtime, key, read));
  }

  private CompletableFuture<Reply> await(
      CacheRuntime runtime, String key, HostedRead<LoadedValue> read) {
    CompletableFuture<Reply> answer = read.resolve(null, null).thenApply(ValueReader::reply);
    Scheduler.Alarm late =
        runtime
            .redis()
            .scheduler()
            .after(
                worker.fleetIsUp().getAsBoolean() ? PATIENCE : Duration.ZERO,
                () -> loadHere(runtime, key, answer));
    return answer.whenComplete((reply, error) -> late.cancel());
  }

  private void loadHere(CacheRuntime runtime, String key, CompletableFuture<Reply> answer) {
    if (runtime.isRetired()) {
      answer.complete(Reply.error(503, "cache " + runtime.name() + " is being changed; try again"));
    } else if (!answer.isDone()) {
      Futures.detach(
          worker
              .loadHere()
              .apply(runtime, key)
              .thenAccept(
                  obstacle ->
                      obstacle.ifPresentOrElse(
                          why ->
                              answer.complete(Reply.error(503, "the key cannot be loaded: " + why)),
                          () ->
                              runtime
                                  .redis()
                                  .scheduler()
                                  .after(RETRY, () -> loadHere(runtime, key, answer)))));
    }
  }

  private static Reply reply(@Nullable LoadedValue value) {
    return value == null
        ? Reply.error(404, "no such row")
        : new Reply(200, "application/octet-stream", value.bytes());
  }

  @Override
  public void close() {
    clients.all().forEach(ClientRuntime::close);
    reporter.close();
  }
}
