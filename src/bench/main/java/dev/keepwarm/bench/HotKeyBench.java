package dev.keepwarm.bench;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toMap;

import dev.keepwarm.dev.load.Latencies;
import dev.keepwarm.dev.load.Traffic;
import dev.keepwarm.internal.Threads;
import dev.keepwarm.worker.cli.Table;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** One key that every contestant is asked for at the same moments, from four clients each. */
final class HotKeyBench {
  private static final Duration TTL = ofSeconds(4);
  private static final Duration LOAD = ofMillis(500);
  private static final Duration WAIT = ofMillis(250);
  private static final int PER_SECOND = 500;
  private static final int LENGTH_SECONDS = 20;
  private static final int ROUNDS = 3;

  private record Entry(Team team, Samples waits, Samples loads, Samples slowest) {}

  private HotKeyBench() {}

  static void run(Stage stage) throws IOException, InterruptedException {
    List<Entry> entries =
        Team.all(stage, TTL, LOAD).stream()
            .map(team -> new Entry(team, new Samples(), new Samples(), new Samples()))
            .toList();
    drive(entries, "warm-up", 8);
    for (int round = 0; round < ROUNDS; round++) {
      String key = "round-" + round;
      Map<Entry, Latencies> latencies = drive(entries, key, LENGTH_SECONDS);
      latencies.forEach(
          (entry, seen) -> {
            entry.waits().add((double) (seen.slowerThan(WAIT) + seen.failures()));
            entry.loads().add(entry.team().origin().loadsOf(key) - 1);
            entry.slowest().add(seen.millisAt(99.9));
          });
    }
    Table table = new Table("", "Waits", "Loads", "p99.9 in ms");
    entries.forEach(
        entry ->
            table.row(
                entry.team().contestant().title,
                entry.waits().show(0),
                entry.loads().show(0),
                entry.slowest().show(0)));
    Stage.print(
        "One hot key, after its first load: median and range of " + ROUNDS + " rounds", table);
    Stage.figure("hotKeyWaits", entries.get(entries.size() - 1).waits().median());
    Stage.figure("hotKeyLoads", entries.get(entries.size() - 1).loads().median());
  }

  private static Map<Entry, Latencies> drive(List<Entry> entries, String key, int seconds) {
    entries.stream()
        .map(entry -> Threads.start("first", () -> entry.team().client(0).read(key)))
        .toList()
        .forEach(thread -> Threads.join(thread, ofMinutes(1)));
    Map<Entry, Latencies> latencies =
        entries.stream().collect(toMap(entry -> entry, entry -> new Latencies()));
    try (Traffic traffic = new Traffic()) {
      for (int read = 0; read < seconds * PER_SECOND; read++) {
        for (Entry entry : entries) {
          Client client = entry.team().client(read);
          traffic.at(
              SECONDS.toNanos(read) / PER_SECOND,
              scheduled ->
                  requireNonNull(latencies.get(entry)).time(scheduled, () -> client.read(key)));
        }
      }
    }
    return latencies;
  }
}
