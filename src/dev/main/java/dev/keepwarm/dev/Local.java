package dev.keepwarm.dev;

import static java.time.Duration.ofMinutes;

import dev.keepwarm.KeepwarmException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;

/** What every local server needs: a port, a folder and a program. */
public final class Local {
  public static final String HOST = "127.0.0.1";

  /**
   * Below the range that the system gives to outgoing connections, so a stopped server's port stays
   * free.
   */
  private static final int FIRST_PORT = 12_000;

  private static final int PORTS = 20_000;
  private static final AtomicInteger NEXT_PORT = new AtomicInteger(new Random().nextInt(PORTS));

  private Local() {}

  public static int freePort() {
    return IntStream.generate(() -> FIRST_PORT + NEXT_PORT.getAndIncrement() % PORTS)
        .limit(PORTS)
        .filter(Local::isFree)
        .findFirst()
        .orElseThrow();
  }

  public static boolean isFree(int port) {
    try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getAllByName(HOST)[0])) {
      return socket.isBound();
    } catch (IOException e) {
      return false;
    }
  }

  public static Path home() {
    return Path.of(System.getProperty("keepwarm.home", ".")).toAbsolutePath().normalize();
  }

  public static Path folder(String name) {
    try {
      return Files.createTempDirectory("keepwarm-" + name + "-");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static void delete(Path folder) {
    FileUtils.deleteQuietly(folder.toFile());
  }

  /**
   * Finds or fetches a program with {@code bin/tool}. If it cannot, the failure says what to run.
   */
  public static Path tool(String program) {
    return Path.of(
        run(List.of(home().resolve("bin/tool").toString(), program))
            .strip()
            .lines()
            .reduce("", (earlier, last) -> last));
  }

  /** Runs a command to its end, and returns its output or throws it. */
  public static String run(List<String> command) {
    Path folder = folder("run");
    try (ChildProcess child = new ChildProcess(command, Map.of(), folder.resolve("log"))) {
      if (child.awaitExit(ofMinutes(15)) != 0) {
        throw new KeepwarmException(child.output().strip(), null);
      }
      return child.output();
    } finally {
      delete(folder);
    }
  }
}
