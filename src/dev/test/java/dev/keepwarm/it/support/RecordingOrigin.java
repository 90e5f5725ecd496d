package dev.keepwarm.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.keepwarm.WriteUnconfirmedException;
import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.Local;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/**
 * An origin whose values carry a version, and which records every call: over HTTP from workers, and
 * directly from loaders.
 */
public final class RecordingOrigin implements AutoCloseable {
  public final History history = new History();
  public volatile ToLongFunction<String> loadMs = key -> 20;
  public final AtomicInteger running = new AtomicInteger();
  public volatile Predicate<String> failing = key -> false;
  public volatile Predicate<String> hanging = key -> false;

  /** Hangs as a socket read does, whoever interrupts it. */
  public volatile Predicate<String> deaf = key -> false;

  public volatile Predicate<String> absent = key -> false;
  public volatile String retryAfter;
  public volatile Map<String, String> headers = Map.of();
  public volatile Headers lastHeaders;
  public final Queue<String> paths = new ConcurrentLinkedQueue<>();

  private final Map<String, Long> versions = new ConcurrentHashMap<>();
  private final Map<String, Queue<Gate>> gates = new ConcurrentHashMap<>();
  private final Map<String, Integer> begun = new ConcurrentHashMap<>();
  private final AtomicLong calls = new AtomicLong();
  private final ExecutorService threads = Executors.newCachedThreadPool(Threads.factory("origin"));
  private final HttpServer server;

  /** Holds one call after it has read its row. */
  public static final class Gate {
    private final CompletableFuture<Long> entered = new CompletableFuture<>();
    private final CountDownLatch opened = new CountDownLatch(1);

    /** Returns the call's id. */
    public long awaitCall() {
      return entered.orTimeout(30, SECONDS).join();
    }

    public void open() {
      opened.countDown();
    }
  }

  static {
    System.setProperty("sun.net.httpserver.nodelay", "true");
  }

  public RecordingOrigin() {
    try {
      server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 1_000);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    server.setExecutor(threads);
    server.createContext("/items/", this::serve);
    server.start();
  }

  public String url() {
    return "http://" + Local.HOST + ":" + server.getAddress().getPort();
  }

  /** How many calls for this key have begun, whether or not they have ended. */
  public int begun(String key) {
    return begun.getOrDefault(key, 0);
  }

  public Gate hold(String key) {
    Gate gate = new Gate();
    gates.computeIfAbsent(key, unused -> new ConcurrentLinkedQueue<>()).add(gate);
    return gate;
  }

  /** Changes a row, and returns its new version. */
  public long update(String key) {
    return versions.merge(key, 1L, Long::sum);
  }

  /** Changes a row and then invalidates it, as an application does. */
  public void update(String key, Runnable invalidate) {
    long start = System.nanoTime();
    long version = update(key);
    try {
      invalidate.run();
      history.invalidations.add(new History.Invalidation(key, version, start, System.nanoTime()));
    } catch (WriteUnconfirmedException e) {
      history.invalidations.add(new History.Invalidation(key, 0, start, System.nanoTime()));
    }
  }

  /** A reader's loader. */
  public String load(String key) throws Exception {
    return call(List.of(key), false).get(key);
  }

  public Map<String, String> call(List<String> keys, boolean byFleet)
      throws InterruptedException, IOException {
    long id = calls.incrementAndGet();
    long start = System.nanoTime();
    Map<String, String> values = new HashMap<>();
    keys.stream()
        .filter(absent.negate())
        .forEach(
            key ->
                values.put(
                    key, new History.Value(versions.getOrDefault(key, 0L), id, key).toString()));
    keys.forEach(key -> begun.merge(key, 1, Integer::sum));
    boolean hung = keys.stream().anyMatch(hanging.or(deaf));
    boolean answered = false;
    running.incrementAndGet();
    try {
      Gate gate = gates.getOrDefault(keys.get(0), new ArrayDeque<>()).poll();
      if (gate != null) {
        gate.entered.complete(id);
        gate.opened.await();
      }
      while (keys.stream().anyMatch(deaf)) {
        Thread.interrupted();
        LockSupport.parkNanos(20_000_000);
      }
      while (keys.stream().anyMatch(hanging)) {
        Thread.sleep(20);
      }
      Thread.sleep(loadMs.applyAsLong(keys.get(0)));
      if (keys.stream().anyMatch(failing)) {
        throw new IOException("the origin is failing");
      }
      answered = true;
      return values;
    } finally {
      running.decrementAndGet();
      history.add(
          new History.Call(
              id,
              List.copyOf(keys),
              byFleet,
              start,
              System.nanoTime(),
              answered,
              hung,
              values.isEmpty()
                  ? List.of()
                  : keys.stream().filter(key -> !values.containsKey(key)).toList()));
    }
  }

  private void serve(HttpExchange exchange) throws IOException {
    lastHeaders = exchange.getRequestHeaders();
    paths.add(exchange.getRequestURI().getRawPath());
    String key = exchange.getRequestURI().getPath().substring("/items/".length());
    try (exchange) {
      String value;
      try {
        value = call(List.of(key), true).get(key);
      } catch (IOException | InterruptedException e) {
        if (retryAfter != null) {
          exchange.getResponseHeaders().set("Retry-After", retryAfter);
        }
        exchange.sendResponseHeaders(503, -1);
        return;
      }
      headers.forEach(exchange.getResponseHeaders()::set);
      exchange.sendResponseHeaders(
          value == null ? 404 : 200, value == null ? -1 : value.getBytes(UTF_8).length);
      if (value != null) {
        exchange.getResponseBody().write(value.getBytes(UTF_8));
      }
    }
  }

  @Override
  public void close() {
    deaf = key -> false;
    server.stop(0);
    threads.shutdownNow();
  }
}
