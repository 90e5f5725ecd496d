package dev.keepwarm.dev.demo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.keepwarm.CacheBuilder;
import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.core.Json;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalKafka;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.dev.load.HandWritten;
import dev.keepwarm.dev.load.Latencies;
import dev.keepwarm.dev.load.Traffic;
import dev.keepwarm.dev.load.Zipf;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.cli.Main;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.RedisClient;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.DoubleFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Starts everything, drives five caches with the same reads, and prints what was measured. */
@Command(
    name = "demo",
    description = "Compare plain cache-aside, a lock and Keepwarm, on local servers.")
public final class DemoCommand implements Main.Extension {
  private static final int PRODUCTS = 20;
  private static final int READS_PER_SECOND = 400;
  private static final int WARM_UP_SECONDS = 5;
  private static final Duration TTL = ofSeconds(8);
  private static final Duration WAIT = ofMillis(100);

  private static final int SECONDS_PER_CHANGE = 4;

  /**
   * {@code oldAnswers} counts the reads that got a price which had been raised before they began.
   */
  private record Contestant(
      String title,
      String cache,
      List<UnaryOperator<String>> clients,
      Latencies latencies,
      LongAdder oldAnswers) {
    Contestant(String title, String cache, Supplier<UnaryOperator<String>> client) {
      this(title, cache, List.of(client.get(), client.get()), new Latencies(), new LongAdder());
    }
  }

  private final Map<String, Integer> raisedPrices = new ConcurrentHashMap<>();

  @Spec private @Nullable CommandSpec spec;

  @Option(names = "--seconds", description = "How long to measure. Default: ${DEFAULT-VALUE}.")
  private int seconds = 35;

  @Override
  public Integer call() throws Exception {
    Limits.checkRange("--seconds", seconds, 1, 86_400);
    PrintWriter out = requireNonNull(spec).commandLine().getOut();
    try {
      out.println("Starting Redis, Kafka, PostgreSQL and two workers ...");
      LocalRedis redis = new LocalRedis(Local.freePort());
      LocalKafka kafka = new LocalKafka(Local.freePort());
      DemoDatabase database = AtExit.close(new DemoDatabase(PRODUCTS));
      List<Worker> workers =
          List.of(worker(kafka, redis, database), worker(kafka, redis, database));
      for (Worker worker : workers) {
        worker.awaitReady(ofMinutes(2));
      }
      out.println("Status page: http://" + Local.HOST + ":" + workers.get(0).adminPort() + "/");
      out.printf(
          Locale.ROOT,
          "%nEach cache gets the same %d reads a second, from two clients, over %d products (Zipf 1.1).%nThe TTL is %s and a query takes %s. One price changes every %d s. The first %d s fill the caches and are not counted.%n%n",
          READS_PER_SECOND,
          PRODUCTS,
          Text.of(TTL),
          Text.of(DemoDatabase.LOAD),
          SECONDS_PER_CHANGE,
          WARM_UP_SECONDS);
      List<Contestant> contestants = contestants(kafka, redis, database);
      drive(contestants, database, out);
      out.printf(
          "%n%s%n%nA read waited if it took over %s. The watched service runs the same code as the first, and reports nothing.%nRenewal follows both tables of the query, so it loads only what has changed, and an old price goes at once.%n",
          table(contestants, database), Text.of(WAIT));
      return contestants.stream().allMatch(contestant -> contestant.latencies().failures() == 0)
          ? 0
          : 1;
    } finally {
      AtExit.closeAll();
    }
  }

  private static Worker worker(LocalKafka kafka, LocalRedis redis, DemoDatabase database) {
    return AtExit.close(
        Worker.builder()
            .configText(
                """
        kafka: {bootstrapServers: "%s"}
        redis: {url: "%s"}
        admin: {port: 0}
        topics: {partitions: 4, replicationFactor: 1}
        origins:
          shop-db:
            jdbc: {url: "%s"}
            maxConcurrency: 8
        caches:
          product:
            origin: shop-db
            query: %s
            ttl: %s
          watched:
            origin: shop-db
            query: %s
            ttl: %s
            watch: true
            keyPattern: '[0-9]+'
          renewed:
            origin: shop-db
            query: %s
            ttl: %s
            follow: auto
            renewFor: 1h
        """
                    .formatted(
                        kafka.servers(),
                        redis.url(),
                        database.url,
                        DemoDatabase.query("product", ":key"),
                        Text.of(TTL),
                        DemoDatabase.query("watched", ":key"),
                        Text.of(TTL),
                        DemoDatabase.query("renewed", ":key"),
                        Text.of(TTL)))
            .start());
  }

  private static List<Contestant> contestants(
      LocalKafka kafka, LocalRedis redis, DemoDatabase database) {
    RedisClient lettuce = AtExit.close(RedisClient.create(redis.url()));
    Function<String, HandWritten> byHand =
        cache ->
            new HandWritten(
                lettuce.connect().sync(), cache + ":", TTL, key -> database.load(cache, key));
    Function<String, CacheBuilder<String>> client =
        cache ->
            AtExit.close(Keepwarm.builder().redis(lettuce).kafka(kafka.servers()).build())
                .cache(cache, Codec.text())
                .ttl(TTL);
    return List.of(
        new Contestant("cache-aside", "plain", () -> byHand.apply("plain")::cacheAside),
        new Contestant(
            "cache-aside, watched", "watched", () -> byHand.apply("watched")::cacheAside),
        new Contestant("lock only", "locked", () -> byHand.apply("locked")::locked),
        new Contestant(
            "Keepwarm",
            "product",
            () ->
                client.apply("product").loader(key -> database.load("product", key)).build()::get),
        new Contestant("Keepwarm, renewal", "renewed", () -> client.apply("renewed").build()::get));
  }

  private void drive(List<Contestant> contestants, DemoDatabase database, PrintWriter out) {
    Zipf products = new Zipf(PRODUCTS, 1.1);
    RandomGenerator random = new SplittableRandom(1);
    Latencies uncounted = new Latencies();
    long firstCounted = (long) WARM_UP_SECONDS * READS_PER_SECOND;
    try (Traffic traffic = new Traffic()) {
      for (long read = 0; read < firstCounted + (long) seconds * READS_PER_SECOND; read++) {
        if (read == firstCounted) {
          contestants.stream()
              .map(contestant -> database.meter(contestant.cache()))
              .forEach(
                  meter -> {
                    meter.loads.set(0);
                    meter.peak.set(0);
                  });
        } else if (read > firstCounted && read % (5 * READS_PER_SECOND) == 0) {
          out.printf(
              "%3d of %d s   %s%n",
              (read - firstCounted) / READS_PER_SECOND,
              seconds,
              contestants.stream().map(each -> progress(each, database)).collect(joining("   ")));
        }
        if (read > firstCounted && read % (SECONDS_PER_CHANGE * READS_PER_SECOND) == 0) {
          String changed = Integer.toString(random.nextInt(PRODUCTS));
          traffic.at(
              SECONDS.toNanos(read) / READS_PER_SECOND,
              scheduled -> raisedPrices.put(changed, database.raisePrice(changed)));
        }
        String key = Integer.toString(products.next(random));
        for (Contestant contestant : contestants) {
          UnaryOperator<String> client = contestant.clients().get((int) (read % 2));
          Latencies latencies = read < firstCounted ? uncounted : contestant.latencies();
          traffic.at(
              SECONDS.toNanos(read) / READS_PER_SECOND,
              scheduled ->
                  latencies.time(scheduled, () -> read(client, key, contestant.oldAnswers())));
        }
      }
    }
  }

  private void read(UnaryOperator<String> client, String key, LongAdder oldAnswers) {
    int price = raisedPrices.getOrDefault(key, 0);
    JsonNode product =
        requireNonNull(Json.readOrNull(client.apply(key).getBytes(UTF_8), JsonNode.class));
    oldAnswers.add(product.get("price").asInt() < price ? 1 : 0);
  }

  private static String progress(Contestant contestant, DemoDatabase database) {
    return "%s: %3d loads, %3d waits"
        .formatted(
            contestant.title(),
            database.meter(contestant.cache()).loads.get(),
            contestant.latencies().slowerThan(WAIT));
  }

  private static Table table(List<Contestant> contestants, DemoDatabase database) {
    Table table =
        new Table(
            "",
            "Reads",
            "Failed",
            "Origin loads",
            "Peak concurrent",
            "Reads that waited",
            "Old prices",
            "p50",
            "p99",
            "p99.9",
            "max");
    for (Contestant contestant : contestants) {
      Latencies latencies = contestant.latencies();
      DemoDatabase.Meter meter = database.meter(contestant.cache());
      DoubleFunction<String> at =
          percentile -> Table.decimal(latencies.millisAt(percentile), 1) + " ms";
      table.row(
          contestant.title(),
          latencies.count(),
          latencies.failures(),
          meter.loads.get(),
          meter.peak.get(),
          latencies.slowerThan(WAIT),
          contestant.oldAnswers().sum(),
          at.apply(50),
          at.apply(99),
          at.apply(99.9),
          at.apply(100));
    }
    return table;
  }
}
