package dev.keepwarm.dev;

import static java.time.Duration.ofSeconds;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A real PostgreSQL with logical decoding on, whose user "postgres" needs no password. The system
 * property {@code keepwarm.postgres} may name the {@code postgres} binary to run.
 */
public final class LocalPostgres implements AutoCloseable {
  private final int port = Local.freePort();
  private final Path folder = Local.folder("postgres");
  private final Path program;
  private final @Nullable String image;
  private ServerProcess process;

  /** Starts one, with further settings such as {@code work_mem=8MB}. */
  public LocalPostgres(String... settings) {
    this(null, List.of(settings));
  }

  /** Starts a streaming replica of this one. */
  public LocalPostgres replica() {
    return new LocalPostgres(this, List.of());
  }

  private LocalPostgres(@Nullable LocalPostgres primary, List<String> settings) {
    Path postgres;
    String named = System.getProperty("keepwarm.postgres", "");
    image = ServerProcess.areContainers() && named.isEmpty() ? "postgres:17.4" : null;
    try {
      postgres =
          image != null
              ? Path.of("/usr/lib/postgresql/17/bin/postgres")
              : (named.isEmpty() ? Local.tool("postgres") : Path.of(named)).toRealPath();
      Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    String data = folder.resolve("data").toString();
    ServerProcess.run(
        image,
        primary != null
            ? unprivileged(
                postgres.resolveSibling("pg_basebackup").toString(),
                "-D",
                data,
                "-h",
                Local.HOST,
                "-p",
                Integer.toString(primary.port),
                "-U",
                "postgres",
                "--write-recovery-conf",
                "--checkpoint=fast",
                "--no-sync")
            : unprivileged(
                postgres.resolveSibling("initdb").toString(),
                "-D",
                data,
                "-U",
                "postgres",
                "-A",
                "trust",
                "-E",
                "UTF8",
                "--locale=C",
                "--no-sync"),
        folder);
    try {
      Files.write(
          Path.of(data, "postgresql.conf"),
          Stream.concat(Stream.of("max_connections=200"), settings.stream()).toList(),
          StandardOpenOption.APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    program = postgres;
    process = launch();
    AtExit.close(this);
  }

  private ServerProcess launch() {
    return ServerProcess.start(
        image,
        unprivileged(
            program.toString(),
            "-D",
            folder.resolve("data").toString(),
            "-h",
            Local.HOST,
            "-p",
            Integer.toString(port),
            "-k",
            "",
            "-F",
            "-c",
            "wal_level=logical"),
        folder,
        "ready to accept");
  }

  /** Stops it as a crash would, and starts it again. */
  public void restart() {
    stop();
    process = launch();
  }

  /** PostgreSQL refuses to run as root. */
  private static List<String> unprivileged(String... command) {
    List<String> prefix =
        System.getProperty("user.name").equals("root")
            ? List.of("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
            : List.of();
    return Stream.concat(prefix.stream(), Stream.of(command)).toList();
  }

  public int port() {
    return port;
  }

  public String url() {
    return "jdbc:postgresql://" + Local.HOST + ":" + port + "/postgres?user=postgres";
  }

  @Override
  public void close() {
    AtExit.forget(this);
    stop();
    Local.delete(folder);
  }

  private void stop() {
    if (process.isAlive()) {
      // Unlike a kill, this frees its shared memory.
      process.signal("QUIT");
      process.awaitExit(ofSeconds(30));
    }
    process.close();
  }
}
