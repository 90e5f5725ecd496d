package dev.keepwarm.bench;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Lifetime;
import dev.keepwarm.core.model.Namespace;
import dev.keepwarm.core.model.SettingValues;
import dev.keepwarm.core.model.Settings;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.load.Latencies;
import dev.keepwarm.dev.load.Traffic;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.config.WorkerSettings;
import dev.keepwarm.worker.kafka.Groups;
import dev.keepwarm.worker.simulate.Simulation;
import dev.keepwarm.worker.simulate.Trace;
import dev.keepwarm.worker.status.Table;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Gives several caches the same reads at the same moments, on the real stack: two workers, and
 * PostgreSQL as the origin.
 */
final class Replay {
  static final int WORKERS = 2;
  static final int BATCH = 100;
  static final int PARTS = 4;

  /** A read, so many milliseconds after the start. */
  record Read(long at, int key) {}

  /** One entry's counts up to some moment. */
  record Totals(long waits, Database.Use use) {}

  /** One cache. Only Keepwarm with reports has a {@code minReadsPerTtl}, and can be simulated. */
  static final class Entry {
    final String series;
    final String setting;
    final Database.Query query;
    final String name;
    final List<Totals> totals = new ArrayList<>(List.of(new Totals(0, new Database.Use(0, 0, 0))));
    final AtomicLong waits = new AtomicLong();
    final Map<Integer, Long> firstLoads = new ConcurrentHashMap<>();
    Simulation.@Nullable Result simulated;
    long redisBytes;

    Entry(String series, String setting, Database.Query query, int number) {
      this.series = series;
      this.setting = setting;
      this.query = query;
      name = "cache" + number;
    }

    double between(int from, int to, ToDoubleFunction<Totals> figure) {
      return figure.applyAsDouble(totals.get(to)) - figure.applyAsDouble(totals.get(from));
    }

    Totals total() {
      return totals.get(PARTS);
    }
  }

  private final Stage stage;
  private final List<Read> reads;
  private final Trace trace;
  private final Duration ttl;
  private final Duration load;
  private final Database database;
  private final Map<Entry, Client> clients = new LinkedHashMap<>();
  private final List<String> caches = new ArrayList<>();
  private final MeterRegistry meters = new SimpleMeterRegistry();

  /** Each call to the origin sleeps for the delay. */
  Replay(Stage stage, List<Read> reads, Duration ttl, Duration delay) {
    this.stage = stage;
    this.reads = reads;
    this.ttl = ttl;
    load = delay.plusMillis(1);
    database = new Database(reads.stream().mapToInt(Read::key).max().orElseThrow(), delay);
    database.addSales();
    trace =
        new Trace(
            reads.stream()
                .collect(
                    groupingBy(
                        read -> Integer.toString(read.key()),
                        Collectors.collectingAndThen(
                            Collectors.toList(),
                            own -> own.stream().mapToLong(Read::at).toArray()))),
            reads.size(),
            reads.get(reads.size() - 1).at(),
            List.of());
  }

  private Entry add(
      String series,
      String setting,
      Database.Query query,
      Duration life,
      Function<Contestant.Setup, Client> client) {
    Entry entry = new Entry(series, setting, query, clients.size());
    database.addTable(entry.name);
    clients.put(
        entry,
        client.apply(
            new Contestant.Setup(
                stage, entry.name, life, load, key -> database.load(entry.name, query, key))));
    return entry;
  }

  Entry lock(Database.Query query) {
    Entry entry = add("Lock", "", query, ttl, Contestant.LOCK::client);
    entry.simulated =
        Simulation.run(trace, Lifetime.of(ttl), load.toMillis(), null, Simulation.Batching.NONE);
    return entry;
  }

  /**
   * It gets Keepwarm's TTL with its mean jitter, and refreshes as close to the end as Keepwarm's
   * least lead.
   */
  Entry jetCache(double idleTtls) {
    Duration life = ttl.plus(ttl.dividedBy(20));
    return add(
        "JetCache",
        "idle stop " + Text.ofAmount(idleTtls) + " TTL",
        Database.Query.CHEAP,
        life,
        setup ->
            Contestant.jetCache(
                setup,
                life.minusMillis(550),
                ofMillis((long) (idleTtls * (double) ttl.toMillis()))));
  }

  Entry keepwarm(double minReadsPerTtl, boolean batched, Database.Query query) {
    Entry entry =
        add(
            "Keepwarm",
            Text.ofAmount(minReadsPerTtl) + (batched ? ", batches" : ""),
            query,
            ttl,
            Contestant.KEEPWARM::client);
    describe(entry, batched, "minReadsPerTtl: " + minReadsPerTtl);
    long waitMs =
        SettingValues.DEFAULTS
            .with(Settings.TTL, ttl)
            .with(Settings.MIN_READS_PER_TTL, minReadsPerTtl)
            .millis(WorkerSettings.BATCH_WAIT);
    entry.simulated =
        Simulation.run(
            trace,
            Lifetime.of(ttl),
            load.toMillis(),
            minReadsPerTtl,
            batched ? new Simulation.Batching(BATCH, waitMs, WORKERS) : Simulation.Batching.NONE);
    return entry;
  }

  /** Plain cache-aside that reports nothing. */
  Entry watched() {
    Entry entry =
        add("Cache-aside, watched", "1", Database.Query.CHEAP, ttl, Contestant.RAW::client);
    describe(entry, false, "watch: true, keyPattern: '[0-9]+'");
    return entry;
  }

  private void describe(Entry entry, boolean batched, String settings) {
    caches.add(
        "%s: {origin: db, result: column, ttl: %s, %s, %s: \"%s\"}"
            .formatted(
                entry.name,
                Text.of(ttl),
                settings,
                batched ? "batchQuery" : "query",
                batched
                    ? database.query(entry.name, entry.query, "id as _key, ", "id in (:keys)")
                    : database.query(entry.name, entry.query, "", "id = cast(:key as int)")));
  }

  /** Plays the reads, and prints what each entry made of them. */
  void run(String title) throws InterruptedException {
    // Time is sped up, and a sweep also visits every other entry's keys.
    String yaml =
        "watch: {keysPerSecond: 100000}\n"
            + stage.config(
                "keepwarm", "jdbc: {url: '" + database.url() + "'}", String.join(", ", caches));
    for (Worker worker :
        Stream.generate(
                () -> AtExit.close(Worker.builder().configText(yaml).meterRegistry(meters).start()))
            .limit(WORKERS)
            .toList()) {
      worker.awaitReady(ofMinutes(2));
    }
    Stage.await(
        "both workers' share",
        () ->
            Set.copyOf(Groups.owners(stage.admin, Namespace.DEFAULT.rebuilderGroup("db")).values())
                    .size()
                == WORKERS);
    Latencies lateness = new Latencies();
    try (Traffic traffic = new Traffic()) {
      for (int part = 0; part < PARTS; part++) {
        for (Read read :
            reads.subList(part * reads.size() / PARTS, (part + 1) * reads.size() / PARTS)) {
          clients.forEach(
              (entry, client) ->
                  traffic.at(
                      MILLISECONDS.toNanos(read.at()),
                      scheduled -> {
                        lateness.time(scheduled, () -> {});
                        read(entry, client, read.key());
                      }));
        }
        clients
            .keySet()
            .forEach(
                entry ->
                    entry.totals.add(new Totals(entry.waits.get(), database.useOf(entry.name))));
      }
    }
    measureRedis();
    Stage.print(
        title + "; reads began " + Table.decimal(lateness.millisAt(99), 1) + " ms late at p99",
        table());
    if (lateness.millisAt(99) > (double) ttl.toMillis() / 10) {
      throw new IllegalStateException(
          "this machine could not keep up with the reads, so the figures do not count");
    }
  }

  double probesOf(Entry entry) {
    return meters.get("keepwarm.check.probes").tag("cache", entry.name).counters().stream()
        .mapToDouble(Counter::count)
        .sum();
  }

  private static void read(Entry entry, Client client, int key) {
    long beganAt = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
    long loadedAt =
        Long.parseLong(StringUtils.substringBefore(client.read(Integer.toString(key)), '|'));
    if (entry.firstLoads.putIfAbsent(key, loadedAt) != null
        && loadedAt > beganAt
        && !Long.valueOf(loadedAt).equals(entry.firstLoads.get(key))) {
      entry.waits.incrementAndGet();
    }
  }

  private void measureRedis() {
    Iterator<Long> each =
        stage.memoryOf(clients.keySet().stream().map(entry -> entry.name)).iterator();
    clients.keySet().forEach(entry -> entry.redisBytes = each.next());
  }

  private Table table() {
    Table table =
        new Table(
            "",
            "Setting",
            "Query",
            "Repeat waits",
            "vs lock, by quarter",
            "Calls",
            "vs lock, by quarter",
            "Keys loaded",
            "Database ms",
            "Redis kB",
            "Simulated waits, calls, keys");
    for (Entry entry : clients.keySet()) {
      Entry lock =
          clients.keySet().stream()
              .filter(other -> other.series.equals("Lock") && other.query == entry.query)
              .findFirst()
              .orElseThrow();
      Database.Use use = entry.total().use();
      Simulation.Result simulated = entry.simulated;
      table.row(
          entry.series,
          entry.setting,
          entry.query.name().toLowerCase(Locale.ROOT),
          entry.total().waits(),
          against(entry, lock, totals -> (double) totals.waits()),
          use.calls(),
          against(entry, lock, totals -> (double) totals.use().calls()),
          use.rows(),
          Math.round(use.millis()),
          entry.redisBytes / 1_000,
          simulated == null
              ? ""
              : simulated.repeatWaits() + ", " + simulated.calls() + ", " + simulated.loads());
    }
    return table;
  }

  private static String against(Entry entry, Entry lock, ToDoubleFunction<Totals> figure) {
    return share(entry.between(0, PARTS, figure), lock.between(0, PARTS, figure))
        + IntStream.range(0, PARTS)
            .mapToObj(
                part ->
                    share(
                        entry.between(part, part + 1, figure),
                        lock.between(part, part + 1, figure)))
            .collect(joining(" ", " (", ")"));
  }

  private static String share(double part, double whole) {
    return whole == 0 ? "-" : Table.decimal(part / whole, 2);
  }

  /** Records an entry's waits and calls as shares of another's. */
  static void figures(String name, Entry entry, Entry lock) throws IOException {
    Stage.figure(
        name + "WaitsVsLock",
        (double) entry.total().waits() / (double) Math.max(1, lock.total().waits()));
    Stage.figure(
        name + "CallsVsLock",
        (double) entry.total().use().calls() / (double) lock.total().use().calls());
  }
}
