package dev.keepwarm.bench;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.zaxxer.hikari.HikariDataSource;
import dev.keepwarm.core.Futures;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.load.Traffic;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.api.sync.RedisCommands;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/**
 * The loop in which a slow database keeps its own cache empty (Huang and others, "Metastable
 * Failures in the Wild", OSDI 2022).
 *
 * <p>Each contestant has a disk of its own in one PostgreSQL: a lock that each query queues for,
 * and holds while it sleeps. The contestants take turns, because one that has collapsed uses the
 * processor time that the others and the users need.
 */
final class OutageBench {
  private static final int KEYS = 600;
  private static final int DISK_MS = 25;
  private static final int INSTANCES = 4;
  private static final int CONNECTIONS = 20;
  private static final int HANDLERS = 200;
  private static final int ATTEMPTS = 3;
  private static final Duration TIMEOUT = ofSeconds(1);
  private static final Duration TTL = ofSeconds(30);

  /** In seconds. The keys come into use over the first TTL. */
  private static final int TRIGGER_AT = 50;

  private static final int SHOWN_BEFORE = 10;
  private static final int SHOWN_AFTER = 60;
  private static final int SLOW_FOR = 10;

  private record Instance(Client cache, Executor handlers) {}

  /** {@code good} counts the users who got an answer, by the second in which they came. */
  private record Service(String title, List<Instance> instances, AtomicLongArray good) {}

  private final Stage stage;
  private final Database database = new Database(KEYS, Duration.ZERO);
  private final List<Service> services = new ArrayList<>();

  private OutageBench(Stage stage) {
    this.stage = stage;
    database.addTable("item");
    database.ask(
        """
        create table disk as select %d as ms;
        create function read_disk(name text) returns int language plpgsql as 'begin
          perform pg_advisory_xact_lock(hashtext(name));
          perform pg_sleep((select ms from disk) / 1000.0);
          return 0;
        end'"""
            .formatted(DISK_MS));
  }

  static void afterAFlush(Stage stage) throws Exception {
    new OutageBench(stage).run(true);
  }

  static void afterASlowSpell(Stage stage) throws Exception {
    new OutageBench(stage).run(false);
  }

  private static String query(String disk, String key) {
    return "select body from item, read_disk('" + disk + "') where id = cast(" + key + " as int)";
  }

  /** The calls a second that one disk answers when it is never idle. */
  private double capacity() {
    long beganAt = System.nanoTime();
    Stream.generate(
            () ->
                Threads.start(
                    "probe",
                    () -> IntStream.range(0, 25).forEach(key -> database.ask(query("probe", "1")))))
        .limit(4)
        .toList()
        .forEach(thread -> Threads.join(thread, ofMinutes(1)));
    return 100e9 / (double) (System.nanoTime() - beganAt);
  }

  /**
   * A web server's pool, which starts a thread only when all are busy. Thousands of idle ones would
   * use up two cores in the kernel.
   */
  private static Executor handlers() {
    QueuedThreadPool handlers = new QueuedThreadPool(HANDLERS, 0, new ArrayBlockingQueue<>(10_000));
    handlers.setReservedThreads(0);
    handlers.setDaemon(true);
    LifeCycle.start(handlers);
    return handlers;
  }

  private void add(String title, String name, Function<Contestant.Setup, Client> client) {
    services.add(
        new Service(
            title,
            Stream.generate(
                    () -> {
                      HikariDataSource pool = AtExit.close(new HikariDataSource());
                      pool.setJdbcUrl(
                          database.url() + "&options=-c%20statement_timeout=" + TIMEOUT.toMillis());
                      pool.setMaximumPoolSize(CONNECTIONS);
                      pool.setConnectionTimeout(TIMEOUT.toMillis());
                      return new Instance(
                          client.apply(
                              new Contestant.Setup(
                                  stage,
                                  name,
                                  TTL,
                                  TIMEOUT,
                                  key -> Database.ask(pool, query(name, "?"), key))),
                          handlers());
                    })
                .limit(INSTANCES)
                .toList(),
            new AtomicLongArray(TRIGGER_AT + SHOWN_AFTER)));
  }

  private Client throughGateway(HttpClient http, int port) {
    RedisCommands<String, String> redis = stage.connect();
    return key ->
        requireNonNullElseGet(
            redis.get("gateway:" + key),
            () -> {
              try {
                HttpResponse<String> answer =
                    http.send(
                        HttpRequest.newBuilder(
                                URI.create(
                                    "http://"
                                        + Local.HOST
                                        + ":"
                                        + port
                                        + "/v1/caches/gateway/"
                                        + key))
                            .build(),
                        HttpResponse.BodyHandlers.ofString());
                if (answer.statusCode() != 200) {
                  throw new IOException(answer.body());
                }
                return answer.body();
              } catch (IOException | InterruptedException e) {
                throw new IllegalStateException(e);
              }
            });
  }

  private void start() throws InterruptedException {
    Worker worker =
        AtExit.close(
                Worker.builder()
                    .configText(
                        """
        kafka: {bootstrapServers: "%s"}
        redis: {url: "%s"}
        admin: {enabled: false}
        gateway: {port: 0, drain: 0s}
        topics: {partitions: 4}
        origins: {a: {jdbc: {url: "%3$s"}}, b: {jdbc: {url: "%3$s"}}}
        caches:
          client: {origin: a, ttl: %4$s, result: column, query: "%5$s"}
          gateway: {origin: b, ttl: %4$s, result: column, query: "%6$s", watch: true, keyPattern: '[0-9]+'}
        """
                            .formatted(
                                stage.kafka.servers(),
                                stage.redis.url(),
                                database.url(),
                                Text.of(TTL),
                                query("client", ":key"),
                                query("gateway", ":key")))
                    .start())
            .awaitReady(ofMinutes(2));
    // It would log a stack trace for each refresh that fails.
    Contestant.silenceJetCache();
    HttpClient http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    add("Cache-aside", "plain", Contestant.RAW::client);
    add("Lock", "locked", Contestant.LOCK::client);
    add("JetCache", "jetcache", Contestant.JETCACHE::client);
    add("Keepwarm's client", "client", Contestant.KEEPWARM::client);
    add(
        "Keepwarm in Spring",
        "spring",
        setup ->
            SpringService.start(stage, setup.origin(), "spring.cache.redis.time-to-live=" + TTL));
    add("Keepwarm's gateway", "gateway", setup -> throughGateway(http, worker.gatewayPort()));
  }

  /** A handler is interrupted when its user gives up. */
  private static void request(Service service, int turn, String key, int second, int attempt) {
    Instance instance = service.instances().get((turn + attempt) % INSTANCES);
    CompletableFuture<String> answer =
        new CompletableFuture<String>().orTimeout(TIMEOUT.toMillis(), MILLISECONDS);
    FutureTask<Boolean> handler =
        new FutureTask<>(
            () -> {
              try {
                return answer.complete(instance.cache().read(key));
              } catch (RuntimeException e) {
                return answer.completeExceptionally(e);
              }
            });
    instance.handlers().execute(handler);
    Futures.whenDone(
        answer,
        (value, error) -> {
          if (error instanceof TimeoutException) {
            handler.cancel(true);
          }
          if (error == null) {
            service.good().incrementAndGet(second);
          } else if (attempt < ATTEMPTS) {
            request(service, turn, key, second, attempt + 1);
          }
        });
  }

  private void run(boolean flush) throws Exception {
    double capacity = capacity();
    int rate = (int) Math.round(3 * capacity);
    start();
    for (Service service : services) {
      play(service, flush, rate);
    }
    report(flush, rate, KEYS / capacity);
  }

  private void play(Service service, boolean flush, int rate) throws InterruptedException {
    RedisCommands<String, String> redis = stage.connect();
    RandomGenerator random = new SplittableRandom(1);
    try (Traffic traffic = new Traffic()) {
      for (int turn = 0; turn < rate * (TRIGGER_AT + SHOWN_AFTER); turn++) {
        long at = SECONDS.toNanos(turn) / rate;
        if (turn == rate * TRIGGER_AT) {
          traffic.at(
              at,
              scheduled -> {
                var unused =
                    flush ? redis.flushall() : database.ask("update disk set ms = " + 10 * DISK_MS);
              });
        } else if (turn == rate * (TRIGGER_AT + SLOW_FOR)) {
          traffic.at(at, scheduled -> database.ask("update disk set ms = " + DISK_MS));
        }
        int number = turn;
        String key =
            Integer.toString(random.nextInt((int) Math.min(KEYS, 1 + KEYS * at / TTL.toNanos())));
        traffic.at(at, scheduled -> request(service, number, key, number / rate, 1));
      }
    }
    Thread.sleep(ATTEMPTS * TIMEOUT.toMillis());
  }

  private void report(boolean flush, int rate, double leastSeconds) throws IOException {
    Table table =
        new Table(
            "",
            "Answered before, %",
            "Worst second, %",
            "Users with no answer",
            "Recovered after, s");
    Map<String, long[]> series = new LinkedHashMap<>();
    int mendedAt = SHOWN_BEFORE + (flush ? 0 : SLOW_FOR);
    for (Service service : services) {
      long[] good =
          IntStream.range(TRIGGER_AT - SHOWN_BEFORE, TRIGGER_AT + SHOWN_AFTER)
              .mapToLong(service.good()::get)
              .toArray();
      int recoveredAt =
          IntStream.range(mendedAt, good.length)
              .filter(second -> good[second] < 0.95 * rate)
              .map(second -> second + 1)
              .max()
              .orElse(mendedAt);
      series.put(service.title(), good);
      table.row(
          service.title(),
          100
              * LongStream.of(good).limit(SHOWN_BEFORE - ATTEMPTS).sum()
              / (SHOWN_BEFORE - ATTEMPTS)
              / rate,
          100 * LongStream.of(good).min().orElseThrow() / rate,
          LongStream.of(good).map(count -> rate - count).sum(),
          recoveredAt > good.length - 5
              ? "over " + (good.length - 5 - mendedAt)
              : recoveredAt - mendedAt);
      if (service.title().startsWith("Keepwarm")) {
        Stage.figure(
            (flush ? "outageFlush" : "outageSlow")
                + StringUtils.capitalize(StringUtils.substringAfterLast(service.title(), " "))
                + "Seconds",
            recoveredAt - mendedAt);
      }
    }
    String trigger =
        flush ? "Redis is flushed" : "the database is ten times as slow for " + SLOW_FOR + " s";
    Files.writeString(
        Stage.OUTPUT.resolve(flush ? "outage-flush.svg" : "outage-slow.svg"),
        new Timeline("Good answers a second, when " + trigger, -SHOWN_BEFORE, series).svg());
    Stage.print(
        rate
            + " users a second, when "
            + trigger
            + ". The database needs "
            + Table.decimal(leastSeconds, 1)
            + " s to load every key",
        table);
  }
}
