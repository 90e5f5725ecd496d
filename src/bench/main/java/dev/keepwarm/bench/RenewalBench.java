package dev.keepwarm.bench;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.keepwarm.Codec;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.load.Latencies;
import dev.keepwarm.dev.load.Traffic;
import dev.keepwarm.worker.Worker;
import dev.keepwarm.worker.status.Table;
import io.lettuce.core.api.sync.RedisCommands;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * Replays a trace on rows that change, through renewal and its rivals, and then a part of it again
 * with the feed cut.
 */
@Command(
    name = "renewal",
    mixinStandardHelpOptions = true,
    description = "Replay a time,key trace, sped up, on a table that changes.")
final class RenewalBench implements Callable<Integer> {
  private static final String SPRING = "Renewal through @Cacheable";
  private static final String WATCHED = "Renewal, watched";
  private static final int KEPT_TTLS = 64;
  private static final int CUT_TTLS = 8;
  private static final int POPULAR_TIMES = 5;
  private static final int KEYS_PER_BRAND = 20;
  private static final int BRANDS_PER_MAKER = 5;
  private static final String JOINED_VERSION = "t.version + b.version + m.version";
  private static final long WARM_UP_MS = 15_000;

  @Parameters(paramLabel = "FILE")
  private Path file = Path.of("");

  @Option(names = "--speed", description = "How many times faster. Default: ${DEFAULT-VALUE}.")
  private int speed = 60;

  @Option(
      names = "--ttl",
      defaultValue = "300s",
      description = "In the trace's own time. Default: ${DEFAULT-VALUE}.")
  private Duration ttl = Duration.ZERO;

  @Option(
      names = "--last",
      defaultValue = "15h",
      description = "How much of its end to replay. Default: ${DEFAULT-VALUE}.")
  private Duration last = Duration.ZERO;

  @Option(
      names = "--changes",
      split = ",",
      defaultValue = "0.01,0.1",
      description = "Changes per key per TTL. Default: ${DEFAULT-VALUE}.")
  private List<Double> changeRates = List.of();

  @Option(
      names = "--loader",
      description = "Add renewal for readers that have a loader, at the first rate.")
  private boolean withLoader;

  @Option(names = "--mariadb", description = "Use MariaDB in place of PostgreSQL.")
  private boolean onMariaDb;

  @Option(
      names = "--spring",
      description = "Only the lock, and renewal through @Cacheable, at the first rate.")
  private boolean throughSpring;

  @Option(
      names = "--watched",
      description =
          "Only the lock, and a cache-aside service that a worker watches, at the first rate.")
  private boolean byWatching;

  /** Which rows change. */
  private enum Changes {
    EVENLY,
    /** Weighted by their reads, keys change five times as often as the mean. */
    POPULAR,
    /** A third of a value's changes each are of its own row, its brand and its brand's maker. */
    JOINED
  }

  /** One cache on a table of its own. */
  private static final class Entry {
    final String title;
    final double changeRate;
    final Changes changes;
    final String name;
    final Client client;
    final LongAdder waits = new LongAdder();
    final LongAdder waitedNanos = new LongAdder();
    final AtomicLong oldestMs = new AtomicLong();

    /** Where a value in Redis can be refuted: how often each key's load has begun or ended. */
    final Map<String, Integer> loadSteps;

    /** The keys whose first load has ended. */
    final Set<Integer> loaded = ConcurrentHashMap.newKeySet();

    /** When each key's each version was replaced. */
    final Map<String, Long> replacedAt = new ConcurrentHashMap<>();

    Entry(
        String title,
        double changeRate,
        Changes changes,
        String name,
        Client client,
        Map<String, Integer> loadSteps) {
      this.loadSteps = loadSteps;
      this.title = title;
      this.changeRate = changeRate;
      this.changes = changes;
      this.name = name;
      this.client = client;
    }
  }

  private record Event(long at, LongConsumer action) {}

  private final List<Entry> entries = new ArrayList<>();
  private final List<String> caches = new ArrayList<>();
  private List<Replay.Read> trace = List.of();

  @Override
  public Integer call() throws Exception {
    Limits.checkRange("--speed", speed, 1, 10_000);
    Duration life =
        Limits.checkRange(
            "--ttl divided by --speed", ttl.dividedBy(speed), ofSeconds(2), ofHours(1));
    List<Replay.Read> reads = TraceBench.readsOf(file, last, speed);
    Bench.measure(stage -> run(stage, reads, life));
    return 0;
  }

  private void run(Stage stage, List<Replay.Read> reads, Duration life) throws Exception {
    int keys = reads.stream().mapToInt(Replay.Read::key).max().orElseThrow();
    Database database = new Database(keys, Duration.ZERO, onMariaDb);
    String fleet = database.addFleet();
    Duration kept = life.multipliedBy(KEPT_TTLS);
    trace = reads;
    Entries list = new Entries(stage, database);
    if (throughSpring || byWatching) {
      list.add("Lock", changeRates.get(0), Changes.EVENLY, life, null, Contestant.LOCK::client);
    }
    if (throughSpring) {
      list.addSpring(changeRates.get(0), life, kept);
    }
    if (byWatching) {
      list.add(
          WATCHED,
          changeRates.get(0),
          Changes.EVENLY,
          life,
          ", watch: true, keyPattern: '[0-9]+', renewFor: " + Text.of(kept),
          Contestant.RAW::client);
      startWorker(
          stage.config("keepwarm", "jdbc: {url: '" + fleet + "'}", String.join(", ", caches)));
    }
    if (!throughSpring && !byWatching) {
      startFleet(stage, list, fleet, life, kept);
    }
    measure(stage, database, reads, keys, life);
  }

  private void startFleet(Stage stage, Entries list, String fleet, Duration life, Duration kept)
      throws InterruptedException {
    Duration mean = life.plus(life.dividedBy(20));
    String renewed = ", renewFor: " + Text.of(kept);
    Function<Contestant.Setup, Client> waiter =
        setup -> {
          WarmCache<String> cache =
              AtExit.close(
                      Keepwarm.builder()
                          .redis(stage.redis.url())
                          .kafka(stage.kafka.servers())
                          .build())
                  .cache(setup.name(), Codec.text())
                  .ttl(life)
                  .build();
          return key -> requireNonNull(cache.get(key));
        };
    for (double rate : changeRates) {
      list.add("Lock", rate, Changes.EVENLY, life, null, Contestant.LOCK::client);
      list.add(
          "JetCache, idle stop 3 TTLs",
          rate,
          Changes.EVENLY,
          mean,
          null,
          setup -> Contestant.jetCache(setup, mean.minusMillis(550), life.multipliedBy(3)));
      list.add("Lock, long TTL, followed", rate, Changes.EVENLY, kept, "", Contestant.LOCK::client);
      list.add("Renewal", rate, Changes.EVENLY, life, renewed, waiter);
    }
    double first = changeRates.get(0);
    list.add("Renewal, a join of three", first, Changes.JOINED, life, renewed, waiter);
    list.add(
        "Long TTL, popular keys change more",
        first,
        Changes.POPULAR,
        kept,
        "",
        Contestant.LOCK::client);
    list.add("Renewal, popular keys change more", first, Changes.POPULAR, life, renewed, waiter);
    if (withLoader) {
      list.add(
          "Renewal, readers with a loader",
          first,
          Changes.EVENLY,
          life,
          renewed,
          Contestant.KEEPWARM::client);
    }
    startWorker(
        stage.config("keepwarm", "jdbc: {url: '" + fleet + "'}", String.join(", ", caches)));
  }

  private static void startWorker(String config) throws InterruptedException {
    AtExit.close(Worker.builder().configText(config).start()).awaitReady(ofMinutes(2));
  }

  private void measure(
      Stage stage, Database database, List<Replay.Read> reads, int keys, Duration life)
      throws Exception {
    database.awaitFeed();
    RedisCommands<String, String> redis = stage.connect();
    // Changes before the first read alter no count, and let the JVM compile their path.
    play(changes(WARM_UP_MS, keys, life, database));
    double lateMs = replay(reads, keys, life, database, redis);
    List<List<Object>> rows = new ArrayList<>();
    Iterator<Long> memory =
        stage
            .memoryOf(
                entries.stream()
                    .flatMap(
                        entry ->
                            Stream.of(
                                entry.name, "{" + Text.stamp(entry.name, entry.name + ":") + "}")))
            .iterator();
    Entry lock = entries.get(0);
    Database.Use locks = database.useOf(lock.name);
    for (Entry entry : entries) {
      Database.Use use = database.useOf(entry.name);
      double waits = entry.waits.doubleValue() / lock.waits.doubleValue();
      double loads = (double) use.rows() / (double) locks.rows();
      Database.Use further = database.furtherUseOf(entry.name);
      long bytes = memory.next() + memory.next();
      rows.add(
          new ArrayList<>(
              List.of(
                  entry.title,
                  Text.ofAmount(entry.changeRate),
                  entry.waits.sum(),
                  Table.decimal(waits, 2),
                  Table.decimal(
                      entry.waitedNanos.doubleValue() / entry.waits.doubleValue() / 1e6, 1),
                  use.rows(),
                  Table.decimal(loads, 2),
                  further.calls(),
                  Math.round(use.millis() + further.millis()),
                  bytes / 1_000,
                  entry.oldestMs.getAndSet(0))));
      if (entry.title.equals(WATCHED) && entry.changeRate == 0.01) {
        Stage.figure("renewalWatchedWaitsVsLock", waits);
        Stage.figure("renewalWatchedLoadsVsLock", loads);
      }
      if (entry.title.equals(SPRING) && entry.changeRate == 0.01) {
        Stage.figure("renewalCacheableWaitsVsLock", waits);
        Stage.figure("renewalCacheableLoadsVsLock", loads);
      }
      if (entry.title.equals("Renewal") && entry.changeRate == 0.01) {
        Stage.figure("renewalWaitsVsLock" + database.sql("", "OnMariaDb"), waits);
        Stage.figure("renewalLoadsVsLock" + database.sql("", "OnMariaDb"), loads);
      }
    }
    database.cutFeed();
    long cutFrom = reads.get(reads.size() - 1).at() - CUT_TTLS * life.toMillis();
    replay(
        reads.stream()
            .filter(read -> read.at() >= cutFrom)
            .map(read -> new Replay.Read(read.at() - cutFrom, read.key()))
            .toList(),
        keys,
        life,
        database,
        redis);
    Table table =
        new Table(
            "",
            "Changes",
            "Repeat waits",
            "vs lock",
            "Mean ms",
            "Loads",
            "vs lock",
            "Further statements",
            "Database ms",
            "Redis kB",
            "Oldest ms",
            "With the feed cut");
    for (int i = 0; i < rows.size(); i++) {
      rows.get(i).add(entries.get(i).oldestMs.get());
      table.row(rows.get(i).toArray());
    }
    Stage.print(
        "The trace at "
            + speed
            + " times its speed; reads began "
            + Table.decimal(lateMs, 1)
            + " ms late at p99",
        table);
    if (lateMs > (double) life.toMillis() / 10) {
      throw new IllegalStateException(
          "this machine could not keep up with the reads, so the figures do not count");
    }
  }

  private final class Entries {
    private final Stage stage;
    private final Database database;

    Entries(Stage stage, Database database) {
      this.stage = stage;
      this.database = database;
    }

    /** With settings, the fleet follows its tables. */
    void add(
        String title,
        double rate,
        Changes changes,
        Duration life,
        @Nullable String settings,
        Function<Contestant.Setup, Client> client) {
      String name = "cache" + entries.size();
      database.addTable(name);
      database.ask("alter table " + name + " add version int default 0");
      if (changes == Changes.JOINED) {
        database.ask(
"""
alter table %1$s add brand int; update %1$s set brand = floor(id / %2$d);
create table %1$s_brand as select distinct brand as id, cast(floor(brand / %3$d) as int) as maker, 0 as version from %1$s;
create table %1$s_maker as select distinct maker as id, 0 as version from %1$s_brand;
alter table %1$s_brand add primary key (id); alter table %1$s_maker add primary key (id); analyze %4$s %1$s, %1$s_brand, %1$s_maker"""
                .formatted(name, KEYS_PER_BRAND, BRANDS_PER_MAKER, database.sql("", "table")));
      }
      String query =
          "select concat(%s, '|', body) from %s where t.id = %s"
              .formatted(
                  changes == Changes.JOINED ? JOINED_VERSION : "version",
                  changes == Changes.JOINED ? joined(name) : name + " t",
                  database.key());
      if (settings != null) {
        caches.add(
            "%s: {origin: db, result: column, ttl: %s, follow: auto, query: \"%s\"%s}"
                .formatted(name, Text.of(life), query, settings));
      }
      Contestant.Setup setup =
          new Contestant.Setup(
              stage, name, life, ofMillis(1), key -> database.ask(query.replace(":key", "?"), key));
      entries.add(new Entry(title, rate, changes, name, client.apply(setup), Map.of()));
    }

    void addSpring(double rate, Duration life, Duration kept) {
      String name = "cache" + entries.size();
      database.addTable(name);
      database.ask("alter table " + name + " add version int default 0");
      Map<String, Integer> steps = new ConcurrentHashMap<>();
      SpringService.Products products =
          SpringService.onDatabase(
                  stage,
                  database,
                  name + ":",
                  life,
                  (pool, key) -> {
                    steps.merge(key, 1, Integer::sum);
                    try {
                      return Database.ask(
                          pool,
                          "select concat(version, '|', body) from %s t where t.id = %s"
                              .formatted(name, database.key().replace(":key", "?")),
                          key);
                    } finally {
                      steps.merge(key, 1, Integer::sum);
                    }
                  },
                  "keepwarm.defaults.follow=auto",
                  "keepwarm.defaults.rebuild=true",
                  "keepwarm.defaults.renew-for=" + kept,
                  "keepwarm.feed.user=fleet",
                  "keepwarm.reporting=false")
              .getBean(SpringService.Products.class);
      entries.add(new Entry(SPRING, rate, Changes.EVENLY, name, products::find, steps));
    }
  }

  private static String joined(String name) {
    return "%1$s t join %1$s_brand b on b.id = t.brand join %1$s_maker m on m.id = b.maker"
        .formatted(name);
  }

  /** Returns how late the reads began at p99. */
  private double replay(
      List<Replay.Read> reads,
      int keys,
      Duration life,
      Database database,
      RedisCommands<String, String> redis)
      throws InterruptedException {
    List<Event> events = new ArrayList<>();
    Latencies lateness = new Latencies();
    long end = reads.get(reads.size() - 1).at();
    for (Entry entry : entries) {
      reads.forEach(
          read ->
              events.add(
                  new Event(
                      read.at(),
                      scheduled -> {
                        lateness.time(scheduled, () -> {});
                        read(entry, read.key(), redis);
                      })));
    }
    events.addAll(changes(end, keys, life, database));
    play(events);
    return lateness.millisAt(99);
  }

  private static void play(List<Event> events) {
    try (Traffic traffic = new Traffic()) {
      events.stream()
          .sorted(comparingLong(Event::at))
          .forEach(event -> traffic.at(MILLISECONDS.toNanos(event.at()), event.action()));
    }
  }

  private List<Event> changes(long endMs, int keys, Duration life, Database database) {
    List<Event> events = new ArrayList<>();
    double popular = popularShare(keys);
    for (List<Entry> alike :
        entries.stream()
            .collect(groupingBy(entry -> List.of(entry.changeRate, entry.changes)))
            .values()) {
      Entry first = alike.get(0);
      RandomGenerator random = new SplittableRandom(endMs);
      double gapMs = (double) life.toMillis() / first.changeRate / (keys + 1);
      for (double at = 0; at < (double) endMs; at += gapMs * random.nextExponential()) {
        int key =
            first.changes == Changes.POPULAR && random.nextDouble() < popular
                ? trace.get(random.nextInt(trace.size())).key()
                : random.nextInt(keys + 1);
        String update =
            first.changes == Changes.JOINED ? ofAJoin(first.name, key, random) : ofRows(alike, key);
        if (update != null) {
          events.add(new Event((long) at, scheduled -> replaced(alike, database.ask(update))));
        }
      }
    }
    return events;
  }

  private static void replaced(List<Entry> alike, String versions) {
    long now = Clock.SYSTEM.nanos();
    for (String version : StringUtils.split(versions, ',')) {
      alike.forEach(entry -> entry.replacedAt.put(version, now));
    }
  }

  /** The share of changes that must follow the reads, the rest being even. */
  private double popularShare(int keys) {
    double ifAllDid =
        trace.stream().collect(groupingBy(Replay.Read::key)).values().stream()
                .mapToDouble(own -> Math.pow((double) own.size() / trace.size(), 2))
                .sum()
            * (keys + 1);
    return (POPULAR_TIMES - 1) / (ifAllDid - 1);
  }

  /** One statement changes a row in the tables of all these, and gives its key and old version. */
  private String ofRows(List<Entry> alike, int key) {
    if (onMariaDb) {
      return alike.stream()
          .map(
              entry ->
                  "update %s set version = version + 1 where id = %d; ".formatted(entry.name, key))
          .collect(
              joining(
                  "",
                  "select concat(id, ' ', version) from %s where id = %d; begin; "
                      .formatted(alike.get(0).name, key),
                  "commit"));
    }
    return alike.stream()
        .map(
            entry ->
                "of_%s as (update %<s set version = version + 1 where id = %d returning id, version)"
                    .formatted(entry.name, key))
        .collect(
            joining(
                ", ", "with ", " select id || ' ' || version - 1 from of_" + alike.get(0).name));
  }

  /**
   * A row that many values read changes as much less often, so this is null for most draws of it.
   */
  private @Nullable String ofAJoin(String name, int key, RandomGenerator random) {
    int level = random.nextInt(3);
    int values = List.of(1, KEYS_PER_BRAND, KEYS_PER_BRAND * BRANDS_PER_MAKER).get(level);
    return random.nextInt(values) > 0
        ? null
        : (onMariaDb
                ? "select group_concat(t.id, ' ', %3$s) from %4$s where %5$s.id = %2$d; update %1$s set version = version + 1 where id = %2$d"
                : "with changed as (update %s set version = version + 1 where id = %d) select string_agg(t.id || ' ' || %s, ',') from %s where %s.id = %2$d")
            .formatted(
                name + List.of("", "_brand", "_maker").get(level),
                key / values,
                JOINED_VERSION,
                joined(name),
                List.of("t", "b", "m").get(level));
  }

  private static void read(Entry entry, int key, RedisCommands<String, String> redis) {
    long askedAt = Clock.SYSTEM.nanos();
    boolean repeats = entry.loaded.contains(key);
    int steps = entry.loadSteps.getOrDefault(Integer.toString(key), 0);
    boolean lacks = repeats && redis.exists(entry.name + ":" + key) == 0;
    Long replacedAt =
        entry.replacedAt.get(
            key + " " + StringUtils.substringBefore(entry.client.read(Integer.toString(key)), '|'));
    // A read that overlaps a load of its key counts too, as it may have found a refuted value.
    if (lacks
        || (repeats
            && (steps % 2 == 1
                || entry.loadSteps.getOrDefault(Integer.toString(key), 0) != steps))) {
      entry.waits.increment();
      entry.waitedNanos.add(Clock.SYSTEM.nanos() - askedAt);
    }
    entry.loaded.add(key);
    entry.oldestMs.accumulateAndGet(
        replacedAt == null ? 0 : NANOSECONDS.toMillis(askedAt - replacedAt), Math::max);
  }
}
