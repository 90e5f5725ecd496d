package dev.keepwarm.dev;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A running server. This is the one place that chooses between a program of this machine and, with
 * {@code -Pcontainers}, the same command in a container.
 */
interface ServerProcess extends AutoCloseable {
  static boolean areContainers() {
    return "containers".equals(System.getProperty("keepwarm.servers"));
  }

  /** Returns once it has printed the phrase. With no image, it is a program of this machine. */
  static ServerProcess start(
      @Nullable String image, List<String> command, Path folder, String phrase) {
    return image == null
        ? new ChildProcess(command, Map.of(), folder.resolve("log")).awaitOutput(phrase)
        : new ContainerProcess(image, command, folder, phrase);
  }

  /** Runs a command that prepares a server's files. */
  static void run(@Nullable String image, List<String> command, Path folder) {
    if (image == null) {
      Local.run(command);
    } else {
      new ContainerProcess(image, command, folder, null).close();
    }
  }

  long pid();

  boolean isAlive();

  /** Sends a signal such as TERM, STOP or CONT. */
  void signal(String name);

  int awaitExit(Duration limit);

  /** Kills it, with no warning. */
  @Override
  void close();
}
