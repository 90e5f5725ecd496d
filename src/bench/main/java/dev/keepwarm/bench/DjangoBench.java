package dev.keepwarm.bench;

import static java.time.Duration.ofMinutes;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.joining;

import com.zaxxer.hikari.HikariDataSource;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalMySql;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.dev.load.Latencies;
import dev.keepwarm.dev.load.Traffic;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.random.RandomGenerator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * Replays a trace through {@code examples/django-mysql}, once as cache-aside and once with the
 * fleet.
 */
@Command(
    name = "django",
    mixinStandardHelpOptions = true,
    description =
        "Replay a time,key trace, at 60 times its speed, through a Django service on MySQL.")
final class DjangoBench implements Callable<Integer> {
  private static final int SPEED = 60;
  private static final int TTL_SECONDS = 5;
  private static final int KEPT_TTLS = 64;
  private static final double CHANGES_PER_TTL = 0.01;
  private static final Path EXAMPLE = Local.home().resolve("examples/django-mysql");

  @Parameters(paramLabel = "FILE")
  private Path file = Path.of("");

  @Option(
      names = "--last",
      defaultValue = "15h",
      description = "How much of its end to replay. Default: ${DEFAULT-VALUE}.")
  private Duration last = Duration.ZERO;

  @Option(
      names = "--server",
      description = "A mysqld or a mariadbd. Default: the one that .ci/install fetches.")
  private Path server = Local.home().resolve(".tools/mysql/bin/mysqld");

  @Option(
      names = "--python",
      description =
          "One with Django, redis and mysqlclient. Default: the one that .ci/install fetches.")
  private Path python = Local.home().resolve(".tools/django/bin/python");

  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  /** One process of the service, with a Redis of its own. */
  private final class Service {
    final int port = Local.freePort();
    final Map<String, String> environment;
    final RedisCommands<String, String> redis;
    final ChildProcess process;
    final Set<Integer> loaded = ConcurrentHashMap.newKeySet();
    final LongAdder waits = new LongAdder();
    final LongAdder failures = new LongAdder();

    Service(LocalMySql database, LocalRedis own, String gateway) {
      environment =
          new HashMap<>(
              Map.of(
                  "PORT",
                  "" + port,
                  "REDIS_URL",
                  own.url(),
                  "GATEWAY_URL",
                  gateway,
                  "TTL_SECONDS",
                  "" + TTL_SECONDS,
                  "KEEPWARM_TOKEN",
                  "bench",
                  "DB_URL",
                  "mysql://root@" + Local.HOST + ":" + database.port() + "/shop"));
      redis = AtExit.close(RedisClient.create(own.url())).connect().sync();
      process =
          new ChildProcess(
                  List.of(
                      python.toAbsolutePath().toString(),
                      "-u",
                      EXAMPLE.resolve("shop.py").toString()),
                  environment,
                  Local.folder("django").resolve("log"))
              .awaitOutput("Quit the server");
    }

    void read(int key) {
      if (loaded.contains(key) && redis.exists(":1:product:" + key) == 0) {
        waits.increment();
      }
      int status =
          client
              .sendAsync(
                  HttpRequest.newBuilder(
                          URI.create("http://" + Local.HOST + ":" + port + "/products/" + key))
                      .build(),
                  HttpResponse.BodyHandlers.discarding())
              .handle((answer, error) -> answer == null ? 0 : answer.statusCode())
              .join();
      failures.add(status == 200 ? 0 : 1);
      loaded.add(key);
    }

    /** Of the keys in each of its queries, whoever asked for them. */
    LongSummaryStatistics loads() {
      return Pattern.compile("load (\\d+)")
          .matcher(process.output())
          .results()
          .mapToLong(found -> Long.parseLong(found.group(1)))
          .summaryStatistics();
    }
  }

  @Override
  public Integer call() throws Exception {
    List<Replay.Read> reads = TraceBench.readsOf(file, last, SPEED);
    Bench.measure(stage -> run(stage, reads));
    return 0;
  }

  private void run(Stage stage, List<Replay.Read> reads) throws Exception {
    int keys = reads.stream().mapToInt(Replay.Read::key).max().orElseThrow() + 1;
    LocalMySql database = new LocalMySql(server.toAbsolutePath());
    HikariDataSource pool = AtExit.close(new HikariDataSource());
    pool.setJdbcUrl(database.url());
    Database.ask(pool, Files.readString(EXAMPLE.resolve("product.sql")));
    Database.ask(
        pool,
        IntStream.range(0, keys)
            .mapToObj(id -> "(" + id + ", 'Product', 10)")
            .collect(joining(", ", "replace into shop_product values ", "")));
    int gateway = Local.freePort();
    Service aside = new Service(database, new LocalRedis(Local.freePort()), "");
    Service renewed = new Service(database, stage.redis, "http://" + Local.HOST + ":" + gateway);
    renewed.environment.putAll(
        Map.of(
            "KAFKA_SERVERS",
            stage.kafka.servers(),
            "ADMIN_PORT",
            "0",
            "GATEWAY_PORT",
            "" + gateway,
            "JDBC_URL",
            database.url(),
            "RENEW_FOR",
            KEPT_TTLS * TTL_SECONDS + "s"));
    String yaml =
        Pattern.compile("\\$\\{(\\w+)(?::-([^}]*))?}")
            .matcher(Files.readString(EXAMPLE.resolve("keepwarm.yaml")))
            .replaceAll(
                found ->
                    Matcher.quoteReplacement(
                        renewed.environment.getOrDefault(found.group(1), found.group(2))));
    AtExit.close(Worker.builder().configText(yaml).start()).awaitReady(ofMinutes(2));
    Stage.await("the feed", () -> renewed.redis.exists("keepwarm:proofs") == 1);

    Latencies lateness = new Latencies();
    RandomGenerator random = new SplittableRandom(1);
    double gapMs = 1_000.0 * TTL_SECONDS / CHANGES_PER_TTL / keys;
    double changeAt = 0;
    try (Traffic traffic = new Traffic()) {
      for (Replay.Read read : reads) {
        for (; changeAt <= (double) read.at(); changeAt += gapMs * random.nextExponential()) {
          String update =
              "update shop_product set price = price + 1 where id = " + random.nextInt(keys);
          traffic.at(
              MILLISECONDS.toNanos((long) changeAt), scheduled -> Database.ask(pool, update));
        }
        for (Service service : List.of(aside, renewed)) {
          traffic.at(
              MILLISECONDS.toNanos(read.at()),
              scheduled -> {
                lateness.time(scheduled, () -> {});
                service.read(read.key());
              });
        }
      }
    }
    Table table = new Table("", "Repeat waits", "Keys loaded", "Queries", "Failed reads");
    for (Service service : List.of(aside, renewed)) {
      table.row(
          service.equals(aside) ? "Cache-aside" : "Renewal, with the gateway",
          service.waits.sum(),
          service.loads().getSum(),
          service.loads().getCount(),
          service.failures.sum());
    }
    Stage.print(
        "Django; reads began " + Table.decimal(lateness.millisAt(99), 1) + " ms late at p99",
        table);
    Stage.figure("djangoWaitsVsAside", renewed.waits.doubleValue() / aside.waits.doubleValue());
    Stage.figure(
        "djangoLoadsVsAside", (double) renewed.loads().getSum() / (double) aside.loads().getSum());
  }
}
