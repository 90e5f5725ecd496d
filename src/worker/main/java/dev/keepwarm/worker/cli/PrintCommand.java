package dev.keepwarm.worker.cli;

import static java.util.Objects.requireNonNull;

import dev.keepwarm.worker.config.WorkerConfig;
import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** Prints a file for another program to use. */
abstract class PrintCommand implements Runnable {
  @Command(name = "schema", description = "Print the configuration's JSON Schema, for editors.")
  static final class Schema extends PrintCommand {
    @Override
    String text(CommandLine root) {
      return WorkerConfig.schema();
    }
  }

  @Command(
      name = "completion",
      description =
          "Print a completion script for bash or zsh. Use it as: source <(keepwarm completion)")
  static final class Completion extends PrintCommand {
    @Override
    String text(CommandLine root) {
      return AutoComplete.bash(root.getCommandName(), root);
    }
  }

  @Spec private @Nullable CommandSpec spec;

  abstract String text(CommandLine root);

  @Override
  public void run() {
    requireNonNull(spec).commandLine().getOut().append(text(spec.root().commandLine())).flush();
  }
}
