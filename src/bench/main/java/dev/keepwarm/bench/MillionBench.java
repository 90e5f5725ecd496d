package dev.keepwarm.bench;

import static java.time.Duration.ofMinutes;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.events.AccessEvent;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.store.ServerInfo;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.load.Traffic;
import dev.keepwarm.worker.kafka.Outbox;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.sync.RedisCommands;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One worker on a 512 MB heap renews a million keys that were each read once. */
final class MillionBench {
  private static final int KEYS = Integer.getInteger("keepwarm.bench.keys", 1_000_000);

  /** Fewer keys get a shorter one, and so are renewed at about the same rate. */
  private static final Duration TTL = ofMinutes(5).multipliedBy(KEYS).dividedBy(1_000_000);

  /** From one renewal to the next: the TTL, plus the mean jitter, less the lead. */
  private static final Duration CYCLE = TTL.multipliedBy(95).dividedBy(100);

  private static final int READS_AT_ONCE = 200;

  private MillionBench() {}

  static void run(Stage stage) throws Exception {
    Database database = new Database(KEYS, Duration.ZERO);
    database.addTable("item");
    Table table =
        new Table(
            "",
            "Still in Redis",
            "Loads",
            "Redis, % of a core",
            "Worker, % of a core",
            "Redis MB",
            "Against a long TTL");
    List<Launcher> launchers = Launcher.all();
    for (Launcher launcher : launchers) {
      measure(
          stage, database, launcher, new Namespace("million" + launchers.indexOf(launcher)), table);
    }
    Stage.print(KEYS + " keys with no reads, for 1.1 TTLs of " + Text.of(TTL), table);
  }

  private static void measure(
      Stage stage, Database database, Launcher launcher, Namespace namespace, Table table)
      throws Exception {
    RedisCommands<String, String> redis = stage.connect();
    long plain = memoryWithALongTtl(redis);
    long empty = memory(redis);
    ChildProcess worker =
        launcher.worker(
            Launcher.file(
                stage.config(
                    namespace.name(),
                    "jdbc: {url: '" + database.url() + "'}",
                    "item: {origin: db, ttl: %s, result: column, follow: {table: item}, renewFor: 6h, batchQuery: 'select id as _key, body from item t where id in (:keys)'}"
                        .formatted(Text.of(TTL)))),
            Map.of("JAVA_OPTS", "-Xmx512m"));
    Stage.await("a proof", () -> redis.exists(namespace.proofsKey()) == 1);
    Thread.sleep(1_000);
    Outbox outbox = AtExit.close(new Outbox(stage.clients, Clock.SYSTEM));
    try (Traffic traffic = new Traffic()) {
      for (int first = 0; first < KEYS; first += READS_AT_ONCE) {
        IntStream keys = IntStream.range(first, first + READS_AT_ONCE);
        traffic.at(CYCLE.toNanos() / KEYS * first, scheduled -> read(outbox, namespace, keys));
      }
    }
    // A reader who has waited in vain asks again.
    Stage.await(
        "every key",
        () -> {
          LockSupport.parkNanos(SECONDS.toNanos(3));
          int[] missing = missing(redis).toArray();
          read(outbox, namespace, IntStream.of(missing));
          return missing.length == 0;
        });
    long loadsBefore = database.useOf("item").rows();
    double redisBefore = cpuSeconds(redis);
    Duration workerBefore = Launcher.cpuOf(worker);
    Duration measured = TTL.plus(TTL.dividedBy(10));
    Thread.sleep(measured.toMillis());
    double redisShare = (cpuSeconds(redis) - redisBefore) * 1_000 / (double) measured.toMillis();
    double workerShare =
        (double) Launcher.cpuOf(worker).minus(workerBefore).toMillis()
            / (double) measured.toMillis();
    long loads = database.useOf("item").rows() - loadsBefore;

    long used = memory(redis) - empty;
    table.row(
        launcher.name(),
        KEYS - missing(redis).count(),
        loads,
        Table.decimal(100 * redisShare, 1),
        Table.decimal(100 * workerShare, 0),
        used >> 20,
        Table.decimal((double) used / (double) plain, 2));
    worker.close();
    Stage.figure("millionMemoryVsLongTtl", (double) used / (double) plain);
    Stage.figure("millionRedisCore", redisShare);
  }

  private static void read(Outbox outbox, Namespace namespace, IntStream keys) {
    keys.forEach(
        key ->
            Futures.detach(
                outbox.send(
                    namespace.accessEvents(),
                    null,
                    new AccessEvent(
                        "item",
                        Integer.toString(key),
                        AccessEvent.Type.MISSED,
                        1,
                        null,
                        null,
                        null))));
  }

  private static IntStream missing(RedisCommands<String, String> redis) {
    return IntStream.iterate(0, first -> first < KEYS, first -> first + READS_AT_ONCE)
        .filter(
            first ->
                redis.exists(
                        IntStream.range(first, first + READS_AT_ONCE)
                            .mapToObj(key -> "item:" + key)
                            .toArray(String[]::new))
                    < READS_AT_ONCE)
        .flatMap(
            first ->
                IntStream.range(first, first + READS_AT_ONCE)
                    .filter(key -> redis.exists("item:" + key) == 0));
  }

  private static double cpuSeconds(RedisCommands<String, String> redis) {
    ServerInfo info = new ServerInfo(redis.info("cpu"));
    return Stream.of("used_cpu_sys", "used_cpu_user")
        .mapToDouble(field -> Double.parseDouble(info.text(field).orElseThrow()))
        .sum();
  }

  /** The bytes that the same values take with nothing beside them. It leaves Redis empty. */
  private static long memoryWithALongTtl(RedisCommands<String, String> redis) {
    redis.flushall();
    long empty = memory(redis);
    for (int first = 0; first < KEYS; first += READS_AT_ONCE) {
      redis.eval(
          "for i = ARGV[1], ARGV[1] + ARGV[2] - 1 do redis.call('SET', 'item:' .. i, string.rep('x', 180), 'EX', 21600) end",
          ScriptOutputType.STATUS,
          new String[0],
          Integer.toString(first),
          Integer.toString(READS_AT_ONCE));
    }
    long used = memory(redis) - empty;
    redis.flushall();
    return used;
  }

  private static long memory(RedisCommands<String, String> redis) {
    return new ServerInfo(redis.info("memory")).number("used_memory").orElseThrow();
  }
}
