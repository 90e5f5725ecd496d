package dev.keepwarm.worker.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.KeepwarmException;
import dev.keepwarm.core.Text;
import dev.keepwarm.worker.ConfigException;
import dev.keepwarm.worker.config.Units;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ServiceLoader;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.apache.kafka.common.KafkaException;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The command line. */
@Command(
    name = "keepwarm",
    description = "Rebuilds the Redis keys that people are reading before they expire.",
    mixinStandardHelpOptions = true,
    scope = CommandLine.ScopeType.INHERIT,
    versionProvider = Main.Version.class,
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {
      "0:done, or stopped by SIGTERM",
      "1:something is down, failed or differs",
      "2:a mistake in the arguments or in a file"
    },
    subcommands = {
      DiscoverCommand.class,
      WorkerCommand.class,
      CheckCommand.class,
      CompareCommand.class,
      StatusCommand.class,
      ExplainCommand.class,
      WarmCommand.class,
      InvalidateCommand.class,
      DeadLettersCommand.class,
      PauseCommand.Pause.class,
      PauseCommand.Resume.class,
      TopicsCommand.class,
      SimulateCommand.class,
      UninstallCommand.class,
      PrintCommand.Schema.class,
      PrintCommand.Completion.class
    })
public final class Main {
  /** A further command, found through {@link ServiceLoader}. */
  public interface Extension extends Callable<Integer> {}

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {
        "keepwarm "
            + requireNonNullElse(Main.class.getPackage().getImplementationVersion(), "(unpackaged)")
      };
    }
  }

  private Main() {}

  public static void main(String[] arguments) {
    String format = System.getenv().getOrDefault("KEEPWARM_LOG_FORMAT", "text");
    if (!format.matches("text|json")) {
      System.err.println(
          "keepwarm: KEEPWARM_LOG_FORMAT must be text or json, but is " + Text.quote(format));
      System.exit(2);
    }
    System.getProperties()
        .putIfAbsent("logback.configurationFile", "dev/keepwarm/worker/cli/logback.xml");

    System.exit(
        commandLine()
            .setOut(new PrintWriter(System.out, true, UTF_8))
            .setErr(new PrintWriter(System.err, true, UTF_8))
            .execute(arguments));
  }

  public static CommandLine commandLine() {
    CommandLine line = new CommandLine(new Main());
    ServiceLoader.load(Extension.class).forEach(line::addSubcommand);
    return withConventions(line);
  }

  /** Durations and patterns as people type them, and errors as one line. */
  public static CommandLine withConventions(CommandLine line) {
    // A key may start with @.
    return line.setExpandAtFiles(false)
        .registerConverter(
            Duration.class,
            text -> {
              try {
                return Units.duration(text);
              } catch (IllegalArgumentException e) {
                throw new CommandLine.TypeConversionException(Text.of(e));
              }
            })
        .registerConverter(
            Pattern.class,
            text -> {
              try {
                return Pattern.compile(text);
              } catch (PatternSyntaxException e) {
                throw new CommandLine.TypeConversionException(
                    e.getDescription() + " in " + Text.quote(text));
              }
            })
        .setExecutionExceptionHandler(Main::report);
  }

  private static int report(Exception error, CommandLine line, CommandLine.ParseResult parsed) {
    LoggerFactory.getLogger(Main.class).debug("The command failed", error);
    boolean mistake = error instanceof ConfigException || error instanceof IllegalArgumentException;
    line.getErr()
        .println(
            "keepwarm: "
                + (error instanceof KafkaException ? "Kafka: " : "")
                + (mistake || error instanceof KeepwarmException
                    ? String.valueOf(error.getMessage()).replace("\n", "\nkeepwarm: ")
                    : Text.of(error)));
    return mistake ? 2 : 1;
  }
}
