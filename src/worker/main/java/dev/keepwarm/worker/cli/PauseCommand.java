package dev.keepwarm.worker.cli;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.keepwarm.core.Json;
import dev.keepwarm.core.model.Clock;
import dev.keepwarm.worker.config.WorkerConfig;
import dev.keepwarm.worker.kafka.Pauses;
import dev.keepwarm.worker.records.Control;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Tells every worker, present and future, to stop or restart rebuilding. */
abstract class PauseCommand extends ConfigCommand {
  @Command(
      name = "pause",
      description =
          "Stop rebuilding a cache, or all of an origin's. Readers and invalidations go on.")
  static final class Pause extends PauseCommand {}

  @Command(name = "resume", description = "Undo a pause.")
  static final class Resume extends PauseCommand {}

  @Parameters(
      arity = "0..2",
      paramLabel = "[cache|origin] NAME",
      hideParamSyntax = true,
      description = "The kind is needed only if a cache and an origin share the name.")
  private List<String> words = new ArrayList<>();

  @Option(
      names = "--all",
      description =
          "Every cache, also one that is added later. With resume, it undoes every pause.")
  private boolean all;

  @Override
  protected int run(WorkerConfig config) throws Exception {
    if (all != words.isEmpty()) {
      throw new IllegalArgumentException("give either a name or --all");
    }
    String target = all ? Control.ALL : target(config);
    boolean pause = this instanceof Pause;
    try (Servers servers = new Servers(config)) {
      servers.admin();
      Set<String> paused = new TreeSet<>(Pauses.read(servers.kafka, config.namespace()));
      Set<String> targets = new TreeSet<>(all && !pause ? paused : Set.of());
      targets.add(target);
      try (Producer<String, byte[]> producer = servers.kafka.producer()) {
        for (String each : targets) {
          producer
              .send(
                  new ProducerRecord<>(
                      config.namespace().controls(),
                      each,
                      Json.write(new Control(1, each, pause, Clock.SYSTEM.millis()))))
              .get(15, SECONDS);
        }
      }
      out().println((pause ? "Paused " : "Resumed ") + target.replace(':', ' '));
      paused.removeAll(targets);
      paused.forEach(other -> out().println("Still paused: " + other.replace(':', ' ')));
    }
    return 0;
  }

  private String target(WorkerConfig config) {
    List<String> known =
        Stream.concat(
                config.caches().keySet().stream().map(Control::ofCache),
                config.origins().keySet().stream().map(Control::ofOrigin))
            .toList();
    String typed = String.join(":", words);
    List<String> found =
        known.stream()
            .filter(target -> target.equals(typed) || target.endsWith(":" + typed))
            .toList();
    if (found.size() != 1) {
      throw new IllegalArgumentException(
          "expected one of: "
              + String.join(", ", found.isEmpty() ? known : found).replace(':', ' '));
    }
    return found.get(0);
  }
}
