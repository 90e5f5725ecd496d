package dev.keepwarm.bench;

import static java.util.stream.Collectors.joining;

import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.worker.status.Table;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The processor time of the commands that ask a running fleet, with few caches and with many. */
final class CommandsBench {
  private static final int ROUNDS = 3;
  private static final List<String> COMMANDS =
      List.of(
          "status",
          "explain c0 7",
          "invalidate c0 8",
          "check",
          "topics --print",
          "pause c0",
          "resume c0");

  private CommandsBench() {}

  static void run(Stage stage) throws Exception {
    Database database = new Database(100, Duration.ZERO);
    database.addTable("item");
    List<Launcher> launchers = Launcher.all();
    for (int caches : new int[] {1, 100}) {
      Path file =
          Launcher.file(
              stage.config(
                  "commands" + caches,
                  "jdbc: {url: '" + database.url() + "'}",
                  IntStream.range(0, caches)
                      .mapToObj(
                          i ->
                              "c"
                                  + i
                                  + ": {origin: db, ttl: 10m, alwaysWarm: ['7'], query: 'select body from item where id = cast(:key as int)'}")
                      .collect(joining(", "))));
      ChildProcess worker = launchers.get(0).worker(file, Map.of());
      Table table =
          new Table(
              Stream.concat(Stream.of(""), launchers.stream().map(Launcher::name))
                  .toArray(String[]::new));
      for (String words : caches == 1 ? COMMANDS : COMMANDS.subList(0, 3)) {
        List<Samples> seconds = launchers.stream().map(each -> new Samples()).toList();
        // A command's first run has no archive of its classes.
        for (int round = -1; round < ROUNDS; round++) {
          for (int i = 0; i < launchers.size(); i++) {
            double used = cpuSeconds(launchers.get(i).command(file, words.split(" ")));
            if (round >= 0) {
              seconds.get(i).add(used);
            }
          }
          Stage.await(
              "the archive of classes",
              () ->
                  ProcessHandle.allProcesses()
                      .noneMatch(
                          each -> each.info().commandLine().orElse("").contains("-Xshare:dump")));
        }
        table.row(
            Stream.concat(Stream.of(words), seconds.stream().map(each -> each.show(2))).toArray());
      }
      Stage.print("Seconds of processor time, with caches: " + caches, table);
      worker.close();
    }
  }

  /** The shell counts the script's time and that of its children. */
  private static double cpuSeconds(List<String> command) {
    String[] times =
        Local.run(
                Stream.concat(
                        Stream.of(
                            "bash",
                            "-c",
                            "TIMEFORMAT='%U %S'; time said=$(\"$@\" 2>&1) || { echo \"$*: $said\"; exit 1; }",
                            "time"),
                        command.stream())
                    .toList())
            .strip()
            .split(" ", 2);
    return Double.parseDouble(times[0]) + Double.parseDouble(times[1]);
  }
}
