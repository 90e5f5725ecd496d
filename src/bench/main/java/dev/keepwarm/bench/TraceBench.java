package dev.keepwarm.bench;

import static java.util.Comparator.comparingLong;

import dev.keepwarm.core.Text;
import dev.keepwarm.core.model.Limits;
import dev.keepwarm.worker.simulate.Trace;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * Replays a trace on the real stack, through Keepwarm and through a lock alone, and sets the
 * simulator's figures beside both.
 */
@Command(
    name = "trace",
    mixinStandardHelpOptions = true,
    description = "Replay a time,key trace, sped up, with workers loading from PostgreSQL.")
final class TraceBench implements Callable<Integer> {

  @Parameters(paramLabel = "FILE")
  private Path file = Path.of("");

  @Option(names = "--speed", description = "How many times faster. Default: ${DEFAULT-VALUE}.")
  private int speed = 30;

  @Option(
      names = "--ttl",
      defaultValue = "300s",
      description = "In the trace's own time. Default: ${DEFAULT-VALUE}.")
  private Duration ttl = Duration.ZERO;

  @Option(
      names = "--load",
      defaultValue = "500ms",
      description = "In the trace's own time. Default: ${DEFAULT-VALUE}.")
  private Duration load = Duration.ZERO;

  @Option(
      names = "--last",
      defaultValue = "3h",
      description = "How much of its end to replay. Default: ${DEFAULT-VALUE}.")
  private Duration last = Duration.ZERO;

  @Override
  public Integer call() throws Exception {
    Limits.checkRange("--speed", speed, 1, 10_000);
    Limits.checkRange(
        "--ttl divided by --speed", ttl.dividedBy(speed), Limits.MIN_TTL, Limits.MAX_TTL);
    List<Replay.Read> reads = readsOf(file, last, speed);
    Bench.measure(
        stage -> compare(new Replay(stage, reads, ttl.dividedBy(speed), load.dividedBy(speed))));
    return 0;
  }

  /** Those of the trace's end, sped up. */
  static List<Replay.Read> readsOf(Path file, Duration last, int speed) {
    Trace whole = Trace.read(file, null, null);
    long from = Math.max(0, whole.spanMs() - last.toMillis());
    List<long[]> keys = List.copyOf(whole.reads().values());
    List<Replay.Read> reads =
        IntStream.range(0, keys.size())
            .boxed()
            .flatMap(
                key ->
                    LongStream.of(keys.get(key))
                        .filter(at -> at >= from)
                        .mapToObj(at -> new Replay.Read((at - from) / speed, key)))
            .sorted(comparingLong(Replay.Read::at))
            .toList();
    System.out.printf(
        Locale.ROOT,
        "Replaying %,d reads in %s%n",
        reads.size(),
        Text.ofMillis((whole.spanMs() - from) / speed));
    return reads;
  }

  private void compare(Replay replay) throws IOException, InterruptedException {
    Replay.Entry lock = replay.lock(Database.Query.CHEAP);
    Stream.of(0.7, 3.0).forEach(replay::jetCache);
    Replay.Entry plain = replay.keepwarm(1, false, Database.Query.CHEAP);
    Replay.Entry watched = ttl.dividedBy(speed).toSeconds() < 2 ? null : replay.watched();
    replay.keepwarm(0.1, true, Database.Query.CHEAP);
    Replay.Entry batched = replay.keepwarm(0.02, true, Database.Query.CHEAP);
    replay.run("The trace at " + speed + " times its speed");

    Replay.figures("trace", plain, lock);
    Stage.figure(
        "traceLoadsVsLock",
        (double) plain.total().use().rows() / (double) lock.total().use().rows());
    Replay.figures("traceBatched", batched, lock);
    if (watched != null) {
      Stage.figure(
          "traceProbesVsWaits",
          replay.probesOf(watched) / (double) Math.max(1, watched.total().waits()));
      Stage.figure(
          "traceWatchedWaitsVsReports",
          (double) watched.total().waits() / (double) Math.max(1, plain.total().waits()));
    }
  }
}
