package dev.keepwarm.it.support;

import static java.time.Duration.ofSeconds;

import dev.keepwarm.core.model.Clock;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.node.Node;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A worker in this JVM with a folder of teams' files that is its own, so that a change can reach it
 * early or late.
 */
public final class TeamWorker {
  public final Node node;
  public final AdminPort admin;
  public final Path folder;
  public final Path config;

  public TeamWorker(TestEnvironment env, String name, Map<String, String> files)
      throws IOException, InterruptedException {
    folder = Files.createDirectories(env.folder.resolve(name));
    files.forEach(this::write);
    config =
        env.file(
            name + ".yaml",
            env.yaml()
                + "include: ["
                + name
                + "/*.yaml]\nteamSecrets: .\nstateDir: "
                + env.folder.resolve(name + "-state"));
    node = env.own(Node.start(WorkerConfig.read(config, Map.of()), Map.of(), null, Clock.SYSTEM));
    node.awaitReady(ofSeconds(60));
    admin = new AdminPort(node.adminPort());
  }

  /** With null, it removes the file. */
  public void write(String team, String text) {
    try {
      Path file = folder.resolve(team + ".yaml");
      if (text == null) {
        Files.delete(file);
      } else {
        Files.move(
            Files.writeString(folder.resolve(".next"), text), file, StandardCopyOption.ATOMIC_MOVE);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The same, with no wait for the worker's next look. */
  public void load(String team, String text) {
    write(team, text);
    node.reload();
    node.reload();
  }

  public Cli.Run cli(String... arguments) {
    return Cli.run(
        Stream.concat(Stream.of(arguments), Stream.of("-c", config.toString()))
            .toArray(String[]::new));
  }

  public List<String> problems() {
    return admin.status().get("problemDetails").findValuesAsText("cause");
  }
}
