package dev.keepwarm.bench;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.core.Threads;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.load.Zipf;
import dev.keepwarm.worker.status.Table;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import java.util.function.ToDoubleFunction;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Hits a second from 16 threads. Contestants take turns in short slices, and each is compared with
 * the raw slice of its round.
 */
final class HitBench {
  private static final int KEYS = 10_000;
  private static final int THREADS = 16;
  private static final int WARM_UP_ROUNDS = 4;

  /** On a shared machine one slice can differ from the next by a third, so it takes many. */
  private static final int ROUNDS = 41;

  private static final Duration SLICE = ofSeconds(1);
  private static final String KAFKA_DOWN = "Keepwarm, Kafka down";

  private HitBench() {}

  static void run(Stage stage) throws IOException {
    stage.createTopics(stage.config("keepwarm", "java: {}", "keepwarm: {origin: db, ttl: 10m}"));
    SlowOrigin origin = new SlowOrigin(Duration.ZERO);
    Function<String, Contestant.Setup> setup =
        name -> new Contestant.Setup(stage, name, ofMinutes(10), ofMillis(1), origin::load);
    Map<String, Client> clients = new LinkedHashMap<>();
    Stream.of(Contestant.values())
        .forEach(each -> clients.put(each.title, each.client(setup.apply(each.cacheName()))));
    clients.put(
        KAFKA_DOWN,
        Contestant.keepwarm(setup.apply("unreported"), Local.HOST + ":" + Local.freePort()));
    Map<String, Samples> ratios =
        compare("Hits", clients, Contestant.RAW.title, "Against a raw GET");
    Stage.figure("hitVsRawGet", requireNonNull(ratios.get(Contestant.KEEPWARM.title)).median());
    Stage.figure("hitVsRawGetKafkaDown", requireNonNull(ratios.get(KAFKA_DOWN)).median());
  }

  /** Prints each client's rate, and returns its ratios to the baseline's. */
  static Map<String, Samples> compare(
      String title, Map<String, Client> clients, String baseline, String against) {
    List<String> keys = IntStream.range(0, KEYS).mapToObj(Integer::toString).toList();
    clients.values().forEach(client -> keys.parallelStream().forEach(client::read));
    Zipf zipf = new Zipf(KEYS, 1.1);
    RandomGenerator random = new SplittableRandom(1);
    List<String> order = Stream.generate(() -> keys.get(zipf.next(random))).limit(1 << 20).toList();

    return takeTurns(
        title, clients, client -> slice(client, order), baseline, against, WARM_UP_ROUNDS, ROUNDS);
  }

  static <C> Map<String, Samples> takeTurns(
      String title,
      Map<String, C> clients,
      ToDoubleFunction<C> slice,
      String baseline,
      String against,
      int warmUp,
      int rounds) {
    Map<String, Samples> rates = new LinkedHashMap<>();
    Map<String, Samples> ratios = new HashMap<>();
    for (int round = -warmUp; round < rounds; round++) {
      List<String> turns = new ArrayList<>(clients.keySet());
      Collections.shuffle(turns, new Random(round));
      Map<String, Double> measured =
          turns.stream()
              .collect(
                  toMap(
                      name -> name,
                      name -> slice.applyAsDouble(requireNonNull(clients.get(name)))));
      for (String name : round < 0 ? Set.<String>of() : clients.keySet()) {
        double rate = requireNonNull(measured.get(name));
        rates.computeIfAbsent(name, unused -> new Samples()).add(rate);
        ratios
            .computeIfAbsent(name, unused -> new Samples())
            .add(rate / requireNonNull(measured.get(baseline)));
      }
    }
    Table table = new Table("", "Hits a second", against);
    rates.forEach(
        (name, rate) -> table.row(name, rate.show(0), requireNonNull(ratios.get(name)).show(2)));
    Stage.print(title + ": median and range of " + rounds + " rounds", table);
    return ratios;
  }

  private static double slice(Client client, List<String> order) {
    return rate(
        THREADS,
        (hits, start) -> {
          for (int next = ThreadLocalRandom.current().nextInt(order.size());
              System.nanoTime() - start < SLICE.toNanos();
              next++) {
            hits.add(client.read(order.get(next % order.size())).isEmpty() ? 0 : 1);
          }
        });
  }

  /**
   * Hits a second from so many threads. Each gets the count to add to, and the time of the start.
   */
  static double rate(int threads, ObjLongConsumer<LongAdder> work) {
    LongAdder hits = new LongAdder();
    long start = System.nanoTime();
    IntStream.range(0, threads)
        .mapToObj(thread -> Threads.start("hit", () -> work.accept(hits, start)))
        .toList()
        .forEach(thread -> Threads.join(thread, ofMinutes(1)));
    return hits.sum() * 1e9 / (System.nanoTime() - start);
  }
}
