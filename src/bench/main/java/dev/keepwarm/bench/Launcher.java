package dev.keepwarm.bench;

import dev.keepwarm.dev.AtExit;
import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A {@code bin/keepwarm} script, so that builds are compared as users start them. */
record Launcher(String name, Path script) {
  private static final String RELEASE = "71688cf";

  /**
   * The last release and this checkout, or the scripts that the property {@code keepwarm.launchers}
   * lists, with commas between them.
   */
  static List<Launcher> all() {
    String listed = System.getProperty("keepwarm.launchers");
    List<Launcher> all =
        listed == null
            ? List.of(
                released(), new Launcher("This checkout", Local.home().resolve("bin/keepwarm")))
            : Stream.of(listed.split(",")).map(path -> new Launcher(path, Path.of(path))).toList();
    // A checkout builds itself on its first run.
    all.forEach(each -> Local.run(List.of(each.script().toString(), "--version")));
    return all;
  }

  static Launcher newest() {
    List<Launcher> all = all();
    return all.get(all.size() - 1);
  }

  private static Launcher released() {
    Local.run(List.of(Local.home().resolve("bin/released").toString(), RELEASE));
    return new Launcher(
        "0.2.0", Local.home().resolve(".tools/released/" + RELEASE + "/bin/keepwarm"));
  }

  /** Writes a configuration into a folder of its own. */
  static Path file(String yaml) throws IOException {
    Path folder = Local.folder("launched");
    AtExit.<AutoCloseable>close(() -> Local.delete(folder));
    return Files.writeString(
        folder.resolve("keepwarm.yaml"), yaml + "stateDir: '" + folder.resolve("state") + "'\n");
  }

  ChildProcess worker(Path file, Map<String, String> environment) {
    return new ChildProcess(command(file, "worker"), environment, file.resolveSibling("worker.log"))
        .awaitOutput("Ready");
  }

  List<String> command(Path file, String... words) {
    return Stream.of(
            Stream.of(script.toString()), Stream.of(words), Stream.of("-c", file.toString()))
        .flatMap(part -> part)
        .toList();
  }

  static Duration cpuOf(ChildProcess worker) {
    return ProcessHandle.of(worker.pid())
        .flatMap(process -> process.info().totalCpuDuration())
        .orElseThrow(() -> new IllegalStateException("the worker has ended:\n" + worker.output()));
  }
}
