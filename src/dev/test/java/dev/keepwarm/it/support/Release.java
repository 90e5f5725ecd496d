package dev.keepwarm.it.support;

import static java.time.Duration.ofSeconds;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.worker.cli.Main;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;

/** An earlier release, built from this repository's history, with today's libraries. */
public final class Release {
  private final TestEnvironment env;
  private final Path folder;

  public Release(String commit, TestEnvironment env) {
    this.env = env;
    Local.run(List.of(Local.home().resolve("bin/released").toString(), commit));
    folder = Local.home().resolve(".tools/released").resolve(commit);
  }

  public List<String> java(String... arguments) {
    String classPath =
        Stream.concat(
                FileUtils.listFiles(folder.resolve("src").toFile(), new String[] {"jar"}, true)
                    .stream()
                    .filter(
                        jar -> jar.getName().matches("keepwarm-(core|client|worker)-[\\d.]+jar"))
                    .map(File::toString),
                Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                    .filter(entry -> !entry.startsWith(Local.home().resolve("src").toString())))
            .collect(joining(File.pathSeparator));
    return Stream.concat(TestServers.java(classPath, env.folder).stream(), Stream.of(arguments))
        .toList();
  }

  public List<String> command(String... arguments) {
    return java(
        Stream.of(
                Stream.of(Main.class.getName()),
                Stream.of(arguments),
                Stream.of("-c", env.file("released.yaml", env.yaml()).toString()))
            .flatMap(words -> words)
            .toArray(String[]::new));
  }

  public ChildProcess worker() {
    return env.own(
            new ChildProcess(
                command("worker"), Map.of(), env.folder.resolve("released-" + UUID.randomUUID())))
        .awaitOutput("Ready");
  }

  public static void stop(ChildProcess worker) {
    worker.signal("TERM");
    assertThat(worker.awaitExit(ofSeconds(40))).as(worker.output()).isZero();
  }
}
