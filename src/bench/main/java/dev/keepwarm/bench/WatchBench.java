package dev.keepwarm.bench;

import static java.time.Duration.ofSeconds;

import dev.keepwarm.dev.AtExit;
import io.lettuce.core.RedisClient;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.sync.RedisCommands;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** What sweeping a million keys costs Redis, at the default rate. */
final class WatchBench {
  private static final int KEYS = 1_000_000;
  private static final int CHUNK = 10_000;
  private static final Duration TIMED = ofSeconds(100);

  private WatchBench() {}

  static void run(Stage stage) throws IOException, InterruptedException {
    RedisCommands<String, String> redis =
        AtExit.close(RedisClient.create(stage.redis.url())).connect().sync();
    for (int from = 0; from < KEYS; from += CHUNK) {
      redis.eval(
          "for i = ARGV[1], ARGV[1] + ARGV[2] - 1 do redis.call('SET', 'item:' .. i, 'v', 'EX', 600) end",
          ScriptOutputType.VALUE,
          new String[0],
          "" + from,
          "" + CHUNK);
    }
    redis.configSet(Map.of("slowlog-log-slower-than", "100", "slowlog-max-len", "100000"));
    stage.worker(
        16, Map.of("item", "ttl: 10m, watch: true, keyPattern: '[0-9]+'"), cache -> key -> key);
    redis.slowlogReset();
    redis.configResetstat();
    double before = cpuSeconds(redis);
    Thread.sleep(TIMED.toMillis());
    Stage.figure(
        "watchPercentOfACore", 100 * (cpuSeconds(redis) - before) / (double) TIMED.toSeconds());
    Stage.figure(
        "watchKeysPerSecond",
        Math.rint(
            field(redis.info("commandstats"), "cmdstat_object.idletime:calls=")
                / (double) TIMED.toSeconds()));
    Samples millis = new Samples();
    redis.slowlogGet(100_000).stream()
        .map(entry -> (List<?>) entry)
        .forEach(entry -> millis.add((Long) entry.get(2) / 1e3));
    Stage.figure("watchCommandP99Ms", millis.percentile(99));
    Stage.figure("watchSlowestCommandMs", millis.percentile(100));
  }

  private static double cpuSeconds(RedisCommands<String, String> redis) {
    String info = redis.info("cpu");
    return field(info, "used_cpu_sys:") + field(info, "used_cpu_user:");
  }

  private static double field(String info, String name) {
    return Double.parseDouble(info.replaceFirst("(?s).*?" + name + "([\\d.]+).*", "$1"));
  }
}
