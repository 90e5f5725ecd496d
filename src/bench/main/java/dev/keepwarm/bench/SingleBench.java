package dev.keepwarm.bench;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.dev.ChildProcess;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.sync.RedisCommands;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;

/**
 * A worker with no Kafka, as {@code bin/keepwarm} starts it: its start, its memory and its disk.
 */
final class SingleBench {
  private static final int KEYS = 100_000;
  private static final Duration TTL = ofSeconds(60);
  private static final int PAGE = 500;
  private static final int ROUNDS = 12;

  private SingleBench() {}

  static void run(Stage stage) throws Exception {
    Database database = new Database(KEYS, Duration.ZERO);
    database.addTable("product");
    Path file =
        Launcher.file(
            """
        redis: {url: "%s"}
        admin: {port: 0}
        watch: {keysPerSecond: 15000}
        origins: {db: {jdbc: {url: "%s"}}}
        caches:
          product: {origin: db, result: column, ttl: %s, keyPattern: '[0-9]+', watch: true, follow: auto, renewFor: 6h,
            batchQuery: "select id as _key, body from product where id in (:keys)"}
        """
                .formatted(stage.redis.url(), database.url(), Text.of(TTL)));
    Launcher launcher = Launcher.newest();
    long start = System.nanoTime();
    ChildProcess worker = launcher.worker(file, Map.of());
    Stage.figure("singleReadySeconds", (double) (System.nanoTime() - start) / 1e9);

    RedisCommands<String, String> redis = stage.connect();
    for (int round = 0; round < ROUNDS; round++) {
      long began = System.nanoTime();
      readAll(redis);
      NANOSECONDS.sleep(TTL.toNanos() / 4 - (System.nanoTime() - began));
    }
    Stage.figure("singleKeysInDemand", inDemand(launcher, file));
    String peak =
        Files.readAllLines(Path.of("/proc/" + worker.pid() + "/status")).stream()
            .filter(line -> line.startsWith("VmHWM"))
            .findAny()
            .orElseThrow();
    Stage.figure(
        "singlePeakMiB", Math.rint(Double.parseDouble(peak.replaceAll("\\D", "")) / 1_024));
    Stage.figure(
        "singleDiskMiB",
        Math.rint(
            (double) FileUtils.sizeOfDirectory(file.resolveSibling("state").toFile()) / (1 << 20)));

    worker.close();
    start = System.nanoTime();
    launcher.worker(file, Map.of());
    Stage.figure("singleReadyAfterAKillSeconds", (double) (System.nanoTime() - start) / 1e9);
    Thread.sleep(5_000);
    Stage.figure("singleKeysInDemandAfterAKill", inDemand(launcher, file));
  }

  /** As a cache-aside service would. */
  private static void readAll(RedisCommands<String, String> redis) {
    for (int from = 0; from < KEYS; from += PAGE) {
      redis.eval(
          "for _, key in ipairs(KEYS) do if not redis.call('GET', key) then redis.call('SET', key, ARGV[1], 'PX', ARGV[2]) end end",
          ScriptOutputType.STATUS,
          IntStream.range(from, from + PAGE).mapToObj(id -> "product:" + id).toArray(String[]::new),
          "x".repeat(180),
          Long.toString(TTL.toMillis()));
    }
  }

  private static double inDemand(Launcher launcher, Path file) throws IOException {
    ChildProcess status =
        new ChildProcess(
            launcher.command(file, "status", "--json"),
            Map.of(),
            file.resolveSibling("status.log"));
    status.awaitExit(ofMinutes(1));
    return Json.MAPPER.readTree(status.output()).at("/caches/0/inDemand").asDouble();
  }
}
