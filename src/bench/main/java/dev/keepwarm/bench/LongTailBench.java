package dev.keepwarm.bench;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.dev.load.Latencies;
import dev.keepwarm.dev.load.Traffic;
import dev.keepwarm.dev.load.Zipf;
import dev.keepwarm.internal.Text;
import dev.keepwarm.worker.cli.Table;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Repeat waits against origin loads over a long tail, for several settings of Keepwarm and of
 * JetCache, on the same reads.
 */
final class LongTailBench {
  private static final int KEYS = 10_000;
  private static final int PER_SECOND = 250;
  private static final int TTLS = 20;
  private static final Duration TTL = ofSeconds(10);
  private static final Duration LOAD = ofMillis(20);

  /**
   * Keepwarm's TTL with its mean jitter, and a refresh as close to the end as Keepwarm's least
   * lead.
   */
  private static final Duration PEER_TTL = ofMillis(10_500);

  private static final Duration PEER_REFRESH = ofMillis(9_950);
  private static final int PARTS = 4;

  /** One setting, with its totals at the end of each quarter of the run. */
  private record Entry(
      String series,
      String setting,
      SlowOrigin origin,
      Client client,
      AtomicLong waits,
      List<Chart.Point> totals) {
    Entry(String series, String setting, SlowOrigin origin, Client client) {
      this(
          series,
          setting,
          origin,
          client,
          new AtomicLong(),
          new ArrayList<>(List.of(new Chart.Point("", 0, 0))));
    }

    Chart.Point between(int from, int to) {
      return new Chart.Point(
          setting,
          totals.get(to).loads() - totals.get(from).loads(),
          totals.get(to).waits() - totals.get(from).waits());
    }
  }

  private LongTailBench() {}

  static void run(Stage stage) throws IOException, InterruptedException {
    List<Entry> entries = entries(stage);
    Zipf zipf = new Zipf(KEYS, 1.1);
    RandomGenerator random = new SplittableRandom(1);
    Latencies lateness = new Latencies();
    long readsPerPart = TTLS * TTL.toSeconds() * PER_SECOND / PARTS;
    try (Traffic traffic = new Traffic()) {
      for (long read = 1; read <= PARTS * readsPerPart; read++) {
        String key = Integer.toString(zipf.next(random));
        for (Entry entry : entries) {
          traffic.at(
              SECONDS.toNanos(read) / PER_SECOND,
              scheduled -> {
                lateness.time(scheduled, () -> {});
                long beganAt = System.nanoTime();
                entry
                    .waits()
                    .addAndGet(SlowOrigin.isRepeatWait(entry.client().read(key), beganAt) ? 1 : 0);
              });
          if (read % readsPerPart == 0) {
            entry
                .totals()
                .add(new Chart.Point("", entry.origin().loads.get(), entry.waits().get()));
          }
        }
      }
    }
    report(entries, lateness);
  }

  private static List<Entry> entries(Stage stage) throws InterruptedException {
    List<String> thresholds = List.of("1", "0.5");
    Map<String, SlowOrigin> origins =
        thresholds.stream()
            .collect(toMap(threshold -> "min" + threshold, threshold -> new SlowOrigin(LOAD)));
    stage.worker(
        32,
        thresholds.stream()
            .collect(
                toMap(
                    threshold -> "min" + threshold,
                    threshold -> "ttl: " + Text.of(TTL) + ", minReadsPerTtl: " + threshold)),
        cache -> requireNonNull(origins.get(cache))::load);
    List<Entry> entries = new ArrayList<>();
    for (String threshold : thresholds) {
      SlowOrigin origin = requireNonNull(origins.get("min" + threshold));
      entries.add(
          new Entry(
              "Keepwarm",
              "minReadsPerTtl " + threshold,
              origin,
              Contestant.KEEPWARM.client(
                  new Contestant.Setup(stage, "min" + threshold, TTL, LOAD, origin))));
    }
    for (Duration idleStop : List.of(ofMillis(500), ofSeconds(3), ofSeconds(7))) {
      SlowOrigin origin = new SlowOrigin(LOAD);
      entries.add(
          new Entry(
              "JetCache",
              "idle stop " + Text.of(idleStop),
              origin,
              Contestant.jetCache(
                  new Contestant.Setup(stage, "jet" + idleStop, PEER_TTL, LOAD, origin),
                  PEER_REFRESH,
                  idleStop)));
    }
    SlowOrigin origin = new SlowOrigin(LOAD);
    entries.add(
        new Entry(
            "Lock",
            "",
            origin,
            Contestant.LOCK.client(new Contestant.Setup(stage, "lock-only", TTL, LOAD, origin))));
    return entries;
  }

  private static void report(List<Entry> entries, Latencies lateness) throws IOException {
    Table table =
        new Table(
            "",
            "Setting",
            "Repeat waits",
            "Loads",
            "Against JetCache at equal loads",
            "By quarter");
    for (Entry entry : entries) {
      Chart.Point total = entry.between(0, PARTS);
      // Beyond JetCache's dearest setting there is nothing measured to compare with.
      boolean own =
          entry.series().equals("Keepwarm")
              && entries.stream()
                  .anyMatch(
                      peer ->
                          peer.series().equals("JetCache")
                              && peer.between(0, PARTS).loads() >= total.loads());
      table.row(
          entry.series(),
          entry.setting(),
          total.waits(),
          total.loads(),
          own ? Table.decimal(ratio(entries, entry, 0, PARTS), 3) : "",
          own
              ? IntStream.range(0, PARTS)
                  .mapToObj(part -> Table.decimal(ratio(entries, entry, part, part + 1), 2))
                  .collect(joining(" "))
              : "");
    }
    Stage.print(
        "Long tail over "
            + TTLS
            + " TTLs; reads began "
            + Table.decimal(lateness.millisAt(99), 1)
            + " ms late at p99",
        table);
    Stage.figure("longTailWaitsVsJetCache", ratio(entries, entries.get(0), 0, PARTS));
    Files.writeString(
        Stage.OUTPUT.resolve("long-tail.svg"),
        new Chart(
                entries.stream()
                    .collect(
                        groupingBy(
                            Entry::series,
                            LinkedHashMap::new,
                            Collectors.mapping(
                                entry -> entry.between(0, PARTS), Collectors.toList()))))
            .svg());
  }

  /** JetCache's waits at the same loads are read off the line between its two nearest settings. */
  private static double ratio(List<Entry> entries, Entry own, int from, int to) {
    Chart.Point point = own.between(from, to);
    List<Chart.Point> peer =
        entries.stream()
            .filter(entry -> entry.series().equals("JetCache"))
            .map(entry -> entry.between(from, to))
            .sorted(comparingLong(Chart.Point::loads))
            .toList();
    int upper =
        IntStream.range(1, peer.size())
            .filter(i -> peer.get(i).loads() >= point.loads())
            .findFirst()
            .orElse(peer.size() - 1);
    Chart.Point low = peer.get(upper - 1);
    Chart.Point high = peer.get(upper);
    return point.waits()
        / (low.waits()
            + (double) (high.waits() - low.waits())
                * (point.loads() - low.loads())
                / (high.loads() - low.loads()));
  }
}
