package dev.keepwarm.bench;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.core.Text;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.worker.status.Table;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The processor time of workers that nobody reads from, all running at once. */
final class IdleBench {
  private static final Duration SETTLING =
      Duration.ofSeconds(Integer.getInteger("keepwarm.bench.settling", 180));
  private static final Duration MEASURED = Duration.ofSeconds(60);

  private IdleBench() {}

  private record Idle(Launcher launcher, int caches, ChildProcess worker) {}

  static void run(Stage stage) throws Exception {
    Database database = new Database(1, Duration.ZERO);
    database.addTable("item");
    List<Idle> all = new ArrayList<>();
    for (Launcher launcher : Launcher.all()) {
      for (int caches : new int[] {1, 100}) {
        String namespace = "idle" + all.size();
        Path file =
            Launcher.file(
                stage
                    .config(
                        namespace,
                        "jdbc: {url: '" + database.url() + "'}",
                        IntStream.range(0, caches)
                            .mapToObj(
                                i ->
                                    namespace
                                        + "-"
                                        + i
                                        + ": {origin: db, ttl: 10m, query: 'select body from item where id = cast(:key as int)'}")
                            .collect(joining(", ")))
                    .replace("topics: {partitions: 4}", "")
                    .replace("enabled: false", "port: 0"));
        all.add(new Idle(launcher, caches, launcher.worker(file, Map.of())));
      }
    }
    Thread.sleep(SETTLING.toMillis());
    List<Duration> before = all.stream().map(each -> Launcher.cpuOf(each.worker())).toList();
    Thread.sleep(MEASURED.toMillis());
    Table table = new Table("", "Caches", "% of a core");
    for (int i = 0; i < all.size(); i++) {
      Idle idle = all.get(i);
      double percent =
          100.0
              * Launcher.cpuOf(idle.worker()).minus(before.get(i)).toMillis()
              / MEASURED.toMillis();
      table.row(idle.launcher().name(), idle.caches(), Table.decimal(percent, 1));
      Stage.figure("idlePercentWith" + idle.caches(), percent);
    }
    Stage.print("An idle worker, " + Text.of(SETTLING) + " after its start", table);
  }
}
