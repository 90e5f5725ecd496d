package dev.keepwarm.it.faults;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.CacheBuilder;
import dev.keepwarm.Keepwarm;
import dev.keepwarm.WarmCache;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalRedis;
import dev.keepwarm.dev.load.Zipf;
import dev.keepwarm.it.support.Guarantees;
import dev.keepwarm.it.support.History;
import dev.keepwarm.it.support.LockAlone;
import dev.keepwarm.it.support.RecordingOrigin;
import dev.keepwarm.it.support.Steady;
import dev.keepwarm.it.support.TestEnvironment;
import dev.keepwarm.it.support.TestServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.awaitility.Awaitility;

/**
 * Steady skewed traffic at a fleet of separate processes, while one key is updated and invalidated
 * again and again. Each fault is judged by every checker, and adds a row to {@code
 * target/faults.md}.
 */
final class FaultHarness implements AutoCloseable {
  static final boolean LONG = Boolean.getBoolean("keepwarm.faults.long");
  static final List<String> HOT = List.of("hot-a", "hot-b");
  static final Duration TTL = ofSeconds(4);
  private static final Duration READ_TIMEOUT = ofSeconds(15);
  private static final Duration HOT_LOAD = ofMillis(250);
  private static final int MAX_CONCURRENCY = 8;
  private static final Path REPORT = Local.home().resolve("target/faults.md");

  /**
   * Breaks something and mends it, and returns the {@link System#nanoTime} from which recovery is
   * timed.
   */
  interface Fault {
    long inject() throws Exception;
  }

  /** What a fault may cost, beyond which a checker fails. */
  enum Cost {
    NOTHING,
    WAITS,
    /** Redis forgot or could not be asked, so a key may be loaded twice. */
    LOCKS,
    /** A failover: an invalidation may be lost too. */
    WRITES
  }

  final TestEnvironment env = new TestEnvironment();
  final RecordingOrigin origin = env.origin;
  final History history = env.history;
  final List<ChildProcess> workers = new ArrayList<>();
  final List<WarmCache<String>> readers = new ArrayList<>();
  List<String> tail = TestEnvironment.keys(20);
  Duration staleIfError = Duration.ZERO;

  /** The second reader always has a near cache. With this, both do. */
  Duration serveWhileDown = Duration.ZERO;

  Duration grace = Duration.ZERO;

  /** With this, each value is tagged with its key, and a second key is invalidated by its tag. */
  boolean tagged;

  private final AtomicInteger probes = new AtomicInteger();
  private WarmCache<String> waiter;
  private LockAlone lock;

  FaultHarness() {
    Awaitility.setDefaultTimeout(ofSeconds(60));
    Awaitility.setDefaultPollInterval(ofMillis(25));
    env.ttl = TTL;
    env.rechecks = true;
    env.originSettings = "maxConcurrency: " + MAX_CONCURRENCY;
    origin.loadMs = key -> key.startsWith("hot") ? HOT_LOAD.toMillis() : 20;
  }

  ChildProcess addWorker(String settings) {
    ChildProcess worker = env.process(settings).awaitOutput("Ready");
    workers.add(worker);
    return worker;
  }

  void stop(ChildProcess worker) {
    workers.remove(worker);
    worker.signal("TERM");
    assertThat(worker.awaitExit(ofSeconds(40))).as(worker.output()).isZero();
  }

  void startTraffic() {
    readers.add(reader(!serveWhileDown.isZero()));
    readers.add(reader(true));
    waiter = withFeatures(env.waiter().readTimeout(ofMillis(1_500))).build();
    lock = env.own(new LockAlone(env));
    env.own(new Steady(300, turn -> lock.read(HOT.get(turn % HOT.size()))));
    Zipf ranks = new Zipf(tail.size(), 1.1);
    env.traffic(
        readers,
        400,
        () -> {
          RandomGenerator random = ThreadLocalRandom.current();
          return random.nextInt(4) > 0
              ? HOT.get(random.nextInt(HOT.size()))
              : tail.get(ranks.next(random));
        });
    env.own(
        new Steady(
            1.5, turn -> origin.update(tail.get(0), () -> readers.get(0).invalidate(tail.get(0)))));
    if (tagged) {
      Keepwarm writer = env.client(true);
      env.own(
          new Steady(
              1, turn -> origin.update(tail.get(1), () -> writer.invalidateTag(tail.get(1)))));
    }
  }

  private CacheBuilder<String> withFeatures(CacheBuilder<String> builder) {
    return (tagged ? builder.tagsFrom((key, value) -> List.of(key)) : builder)
        .staleIfError(staleIfError)
        .invalidationGrace(grace);
  }

  private WarmCache<String> reader(boolean near) {
    CacheBuilder<String> builder = withFeatures(env.reader());
    WarmCache<String> reader =
        (near ? builder.nearCache(1 << 20).serveWhileRedisIsDown(serveWhileDown) : builder).build();
    history.allowances.put(
        reader, grace.plus(near ? ofSeconds(1).plus(serveWhileDown) : Duration.ZERO));
    return reader;
  }

  /** Returns once the fleet has loaded new keys on, very probably, every partition. */
  void awaitFleet() {
    List<String> keys =
        Stream.generate(() -> "probe-" + probes.incrementAndGet()).limit(16).toList();
    await()
        .pollDelay(Duration.ZERO)
        .ignoreExceptions()
        .until(() -> waiter.getAll(keys).size() == keys.size());
  }

  /** Returns the time from which every reader has reached Redis. */
  private long awaitReaders() throws InterruptedException {
    LongSupplier errors =
        () -> readers.stream().mapToLong(reader -> reader.stats().redisErrors()).sum();
    while (true) {
      long since = System.nanoTime();
      long before = errors.getAsLong();
      Thread.sleep(200);
      if (errors.getAsLong() == before) {
        return since;
      }
    }
  }

  /** Returns once the fleet, and not a reader, has made the latest rebuild of each hot key. */
  void awaitRebuilds() {
    long since = System.nanoTime();
    await()
        .until(
            () ->
                HOT.stream()
                    .map(history::callsOf)
                    .allMatch(
                        calls ->
                            !calls.isEmpty()
                                && calls.get(calls.size() - 1).byFleet()
                                && calls.get(calls.size() - 1).answered()
                                && calls.get(calls.size() - 1).start() > since));
  }

  /**
   * Makes Redis refuse writes. It still serves what it holds, so the lock's values are made to
   * expire with Keepwarm's. Otherwise whichever happened to be stored last would win the
   * comparison.
   */
  void fillRedis(LocalRedis redis) {
    TestServers.command(redis, "CONFIG", "SET", "maxmemory", 1);
    HOT.forEach(lock::matchExpiry);
  }

  /** Empties Redis, and returns when it had done so. */
  long flushRedis(LocalRedis redis) {
    history.flushes.add(System.nanoTime());
    TestServers.command(redis, "FLUSHALL");
    return System.nanoTime();
  }

  /** Lets a fault last for so many TTLs; three times as many in the long form. */
  static void endure(double ttls) throws InterruptedException {
    Thread.sleep((long) (ttls * TTL.toMillis() * (LONG ? 3 : 1)));
  }

  /**
   * Returns how long it took until the fleet served every partition, and every reader reached
   * Redis.
   */
  Duration run(String name, Cost cost, Fault fault) throws Exception {
    awaitFleet();
    await().until(() -> HOT.stream().allMatch(key -> !history.callsOf(key).isEmpty()));
    Thread.sleep(100);
    history.clear();
    lock.history.clear();
    long start = System.nanoTime();
    long mendedAt = fault.inject();
    awaitFleet();
    long recoveredAt = awaitReaders();
    awaitRebuilds();
    if (cost.compareTo(Cost.LOCKS) >= 0) {
      history.lapses.add(new History.Lapse(start, recoveredAt + SECONDS.toNanos(1)));
    }
    if (cost == Cost.WRITES) {
      history.invalidations.removeIf(each -> each.end() < recoveredAt);
    }
    Duration recovery = Duration.ofNanos(recoveredAt - mendedAt);
    Guarantees.Cost own = Guarantees.Cost.of(history, HOT);
    Guarantees.Cost alone = Guarantees.Cost.of(lock.history, HOT);
    report(
        name,
        seen(),
        String.format(
            Locale.ROOT,
            "%.0f / %.0f | %,d / %,d",
            own.meanMs(),
            alone.meanMs(),
            own.loads(),
            alone.loads()),
        String.format(Locale.ROOT, "%.1f s", recovery.toMillis() / 1000.0));

    if (cost == Cost.NOTHING) {
      Guarantees.warm(history, HOT, start);
    }
    Guarantees.singleFlight(history, Duration.ZERO);
    Guarantees.noStaleWrite(history);
    Guarantees.boundedAge(history, TTL.plus(TTL.dividedBy(10)).plus(staleIfError));
    Guarantees.answered(history, READ_TIMEOUT);
    Guarantees.neverWorse(
        own, alone, HOT_LOAD, cost.compareTo(Cost.LOCKS) < 0 ? 0 : history.waitsOf(HOT));
    Guarantees.boundedCost(history, History.Call::byFleet, MAX_CONCURRENCY, 0, TTL);
    assertThat(workers).allMatch(ChildProcess::isAlive);
    long nearHits = readers.get(1).stats().nearHits();
    await("the near cache to be on again")
        .until(() -> readers.get(1).stats().nearHits() > nearHits);
    return recovery;
  }

  private String seen() {
    List<History.Read> hot =
        history.reads.stream().filter(read -> HOT.contains(read.key())).toList();
    return String.format(
        Locale.ROOT,
        "%,d of %,d hot reads waited; %d failed; slowest %,d ms",
        hot.stream().filter(History.Read::waited).count(),
        hot.size(),
        history.reads.stream().filter(read -> read.error() != null).count(),
        NANOSECONDS.toMillis(
            hot.stream().mapToLong(read -> read.end() - read.start()).max().orElse(0)));
  }

  static void report(String fault, String seen, String againstALock, String recovery)
      throws IOException {
    String row = "| " + fault + " | " + seen + " | " + againstALock + " | " + recovery + " |";
    System.out.println(row);
    Files.createDirectories(REPORT.getParent());
    Files.writeString(REPORT, row + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
  }

  @Override
  public void close() {
    env.close();
  }
}
