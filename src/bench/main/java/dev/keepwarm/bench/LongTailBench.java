package dev.keepwarm.bench;

import static java.time.Duration.ofSeconds;

import dev.keepwarm.dev.load.Zipf;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Repeat waits against origin calls over a long tail, for a lock and for several settings of
 * Keepwarm and of JetCache.
 */
final class LongTailBench {
  private static final int KEYS = 10_000;
  private static final int PER_SECOND = 125;
  private static final int TTLS = 60;
  private static final Duration TTL = ofSeconds(20);

  private LongTailBench() {}

  static void run(Stage stage) throws IOException, InterruptedException {
    Zipf zipf = new Zipf(KEYS, 1.1);
    RandomGenerator random = new SplittableRandom(1);
    Replay replay =
        new Replay(
            stage,
            LongStream.range(0, TTLS * TTL.toSeconds() * PER_SECOND)
                .mapToObj(read -> new Replay.Read(read * 1_000 / PER_SECOND, zipf.next(random)))
                .toList(),
            TTL,
            Duration.ZERO);
    Replay.Entry lock = replay.lock(Database.Query.CHEAP);
    List<Replay.Entry> peers = Stream.of(0.3, 0.7, 3.0).map(replay::jetCache).toList();
    Replay.Entry plain = replay.keepwarm(1, false, Database.Query.CHEAP);
    Replay.Entry batched = replay.keepwarm(0.1, true, Database.Query.CHEAP);
    Replay.Entry lowest = replay.keepwarm(0.02, true, Database.Query.CHEAP);
    replay.lock(Database.Query.COSTLY);
    replay.keepwarm(0.1, true, Database.Query.COSTLY);
    replay.run("Zipf 1.1 over " + TTLS + " TTLs");

    Replay.figures("longTail", batched, lock);
    Stage.figure(
        "longTailWaitsVsJetCache",
        againstPeer(point(plain), peers.stream().map(LongTailBench::point).toList()));
    Map<String, List<Chart.Point>> series = new LinkedHashMap<>();
    for (List<Replay.Entry> entries :
        List.of(List.of(plain, batched, lowest), peers, List.of(lock))) {
      series.put(entries.get(0).series, entries.stream().map(LongTailBench::point).toList());
    }
    Files.writeString(Stage.OUTPUT.resolve("long-tail.svg"), new Chart(series).svg());
  }

  private static Chart.Point point(Replay.Entry entry) {
    return new Chart.Point(entry.setting, entry.total().use().calls(), entry.total().waits());
  }

  /** The peer's waits at the same calls are read off the line between its two nearest settings. */
  private static double againstPeer(Chart.Point point, List<Chart.Point> peer) {
    int upper =
        IntStream.range(1, peer.size())
            .filter(i -> peer.get(i).calls() >= point.calls())
            .findFirst()
            .orElse(peer.size() - 1);
    Chart.Point low = peer.get(upper - 1);
    Chart.Point high = peer.get(upper);
    return point.waits()
        / (low.waits()
            + (double) (high.waits() - low.waits())
                * (point.calls() - low.calls())
                / (high.calls() - low.calls()));
  }
}
