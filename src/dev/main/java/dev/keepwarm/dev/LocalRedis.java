package dev.keepwarm.dev;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A real {@code redis-server} that saves nothing. With {@code -Dkeepwarm.redis=valkey-server} it is
 * Valkey.
 */
public final class LocalRedis implements AutoCloseable {
  private static final String PROGRAM = System.getProperty("keepwarm.redis", "redis-server");

  private final int port;
  private final Path folder = Local.folder("redis");
  private final List<String> command = new ArrayList<>();
  private final boolean sentinel;
  private final @Nullable String image;
  private @Nullable ServerProcess process;

  /** Starts one, with further lines for its configuration file. */
  public LocalRedis(int port, String... settings) {
    this(
        ServerProcess.areContainers()
            ? (PROGRAM.startsWith("valkey") ? "valkey/valkey:8.1.1" : "redis:7.4.2")
            : null,
        ServerProcess.areContainers() ? Path.of(PROGRAM) : Local.tool(PROGRAM),
        port,
        settings);
  }

  /** The same with this program. */
  public LocalRedis(Path program, int port, String... settings) {
    this(null, program, port, settings);
  }

  private LocalRedis(@Nullable String image, Path program, int port, String... settings) {
    this.image = image;
    this.port = port;
    AtExit.close(this);
    Path file = folder.resolve("redis.conf");
    try {
      Files.writeString(
          file,
          "bind "
              + Local.HOST
              + "\nport "
              + port
              + "\nsave \"\"\n"
              + String.join("\n", settings)
              + "\n");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    command.addAll(List.of(program.toString(), file.toString()));
    sentinel = Stream.of(settings).anyMatch(line -> line.startsWith("sentinel "));
    if (sentinel) {
      command.add("--sentinel");
    }
    start();
  }

  public void start() {
    process =
        ServerProcess.start(
            image, command, folder, sentinel ? "+monitor" : "Ready to accept connections");
  }

  public void kill() {
    if (process != null) {
      process.close();
    }
  }

  public int port() {
    return port;
  }

  public String url() {
    return "redis://" + Local.HOST + ":" + port;
  }

  @Override
  public void close() {
    AtExit.forget(this);
    kill();
    Local.delete(folder);
  }
}
