package dev.keepwarm.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.keepwarm.dev.Local;
import io.lettuce.core.api.sync.RedisCommands;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.commons.io.IOUtils;

/**
 * Hits a second through the gateway, against a raw {@code GET}. Each of 32 threads has a socket of
 * its own, and waits for each answer. Contestants take turns.
 */
final class GatewayBench {
  private static final int CONNECTIONS = 32;
  private static final int WARM_UP_ROUNDS = 15;
  private static final int ROUNDS = 11;
  private static final Duration SLICE = Duration.ofSeconds(1);
  private static final int BATCH = 20;
  private static final String RAW = "A raw GET";

  private GatewayBench() {}

  /** Sends requests to a port. Each reads so many keys, and its answer's head gives its length. */
  private record Asker(int port, List<String> requests, int keys, String lengthLabel) {}

  static void run(Stage stage) throws Exception {
    Database database = new Database(1, Duration.ZERO);
    database.addTable("item");
    Map<String, Integer> gateways = new LinkedHashMap<>();
    for (Launcher launcher : Launcher.all()) {
      int port = Local.freePort();
      launcher.worker(
          Launcher.file(
              stage.config(
                      "gateway" + gateways.size(),
                      "jdbc: {url: '" + database.url() + "'}",
                      "item: {origin: db, ttl: 1h, query: 'select body from item where id = cast(:key as int)'}")
                  + "gateway: {port: "
                  + port
                  + "}\n"),
          Map.of());
      gateways.put(launcher.name(), port);
    }
    compare(stage, gateways, 1_000, 200, WARM_UP_ROUNDS);
    compare(stage, gateways, 10_000, 10_000, 2);
  }

  private static void compare(
      Stage stage, Map<String, Integer> gateways, int count, int bytes, int warmUp)
      throws IOException {
    RedisCommands<String, String> redis = stage.connect();
    List<String> keys = IntStream.range(0, count).mapToObj(Integer::toString).toList();
    keys.forEach(key -> redis.setex("item:" + key, 3_600, "x".repeat(bytes)));
    Map<String, Asker> askers = new LinkedHashMap<>();
    askers.put(
        RAW,
        new Asker(
            URI.create(stage.redis.url()).getPort(),
            keys.stream().map(key -> "GET item:" + key + "\r\n").toList(),
            1,
            "$"));
    String head = " HTTP/1.1\r\nHost: localhost\r\n";
    String length = "Content-Length: ";
    List<String> gets =
        keys.stream().map(key -> "GET /v1/caches/item/" + key + head + "\r\n").toList();
    gateways.forEach((name, port) -> askers.put(name, new Asker(port, gets, 1, length)));
    String newest = List.copyOf(gateways.keySet()).get(gateways.size() - 1);
    String batches = newest + ", " + BATCH + " keys a request";
    askers.put(
        batches,
        new Asker(
            requireNonNull(gateways.get(newest)),
            IntStream.range(0, count / BATCH)
                .mapToObj(i -> keys.subList(i * BATCH, (i + 1) * BATCH).toString())
                .map(
                    body ->
                        "POST /v1/caches/item" + head + length + body.length() + "\r\n\r\n" + body)
                .toList(),
            BATCH,
            length));

    Map<String, Samples> ratios =
        HitBench.takeTurns(
            "Gateway hits over " + count + " keys of " + bytes + " bytes",
            askers,
            GatewayBench::slice,
            RAW,
            "Against a raw GET",
            warmUp,
            ROUNDS);
    Stage.figure("gatewayVsRawGetAt" + bytes, requireNonNull(ratios.get(newest)).median());
    Stage.figure("gatewayBatchVsRawGetAt" + bytes, requireNonNull(ratios.get(batches)).median());
  }

  private static double slice(Asker asker) {
    AtomicReference<IOException> failure = new AtomicReference<>();
    double rate =
        HitBench.rate(
            CONNECTIONS,
            (hits, start) -> {
              try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), asker.port())) {
                socket.setTcpNoDelay(true);
                byte[] buffer = new byte[1 << 16];
                while (System.nanoTime() - start < SLICE.toNanos()) {
                  ask(asker, socket, buffer);
                  hits.add(asker.keys());
                }
              } catch (IOException e) {
                failure.set(e);
              }
            });
    if (failure.get() != null) {
      throw new UncheckedIOException(failure.get());
    }
    return rate;
  }

  private static void ask(Asker asker, Socket socket, byte[] buffer) throws IOException {
    socket
        .getOutputStream()
        .write(
            asker
                .requests()
                .get(ThreadLocalRandom.current().nextInt(asker.requests().size()))
                .getBytes(UTF_8));
    int read = socket.getInputStream().read(buffer);
    String head = new String(buffer, 0, Math.max(0, Math.min(read, 512)), UTF_8);
    boolean isHttp = head.startsWith("HTTP/1.1 200");
    if (!isHttp && (!head.startsWith("$") || head.startsWith("$-"))) {
      throw new IOException("not a hit: " + head);
    }
    int at = head.indexOf(asker.lengthLabel()) + asker.lengthLabel().length();
    int end = head.indexOf('\r', at);
    int left =
        (isHttp ? head.indexOf("\r\n\r\n") : end) + 4 + Integer.parseInt(head, at, end, 10) - read;
    for (; left > 0; left -= buffer.length) {
      IOUtils.readFully(socket.getInputStream(), buffer, 0, Math.min(left, buffer.length));
    }
  }
}
