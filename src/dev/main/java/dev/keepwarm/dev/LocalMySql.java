package dev.keepwarm.dev;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A real MariaDB or MySQL with its binary log on in row format, and otherwise with its defaults. It
 * has an empty database "shop", and its user "root" needs no password.
 */
public final class LocalMySql implements AutoCloseable {
  private final int port = Local.freePort();
  private final Path folder = Local.folder("mysql");
  private final Path program;
  private final List<String> settings;
  private final @Nullable String image;
  private ServerProcess process;

  public static LocalMySql mariaDb(String... settings) {
    return new LocalMySql(
        ServerProcess.areContainers() ? Path.of("mariadbd") : Local.tool("mariadbd"), settings);
  }

  /**
   * Runs this {@code mariadbd} or {@code mysqld}, with further settings such as {@code
   * log-bin-compress}.
   */
  public LocalMySql(Path program, String... settings) {
    image =
        !ServerProcess.areContainers()
            ? null
            : program.endsWith("mysqld") ? "mysql:9.6" : "mariadb:10.11";
    this.program = image == null ? program : requireNonNull(program.getFileName());
    this.settings = List.of(settings);
    try {
      Files.createDirectory(folder.resolve("data"));
      Files.writeString(
          folder.resolve("start.sql"),
          "set sql_log_bin = 0;\ncreate database if not exists shop;\n");
      ServerProcess.run(
          image,
          isMariaDb() ? bootstrap() : command("initialize-insecure", "innodb-flush-method=nosync"),
          folder);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    process = launch();
    AtExit.close(this);
  }

  public boolean isMariaDb() {
    return !program.endsWith("mysqld");
  }

  private Path share() throws IOException {
    Path base = requireNonNull(requireNonNull(program.toRealPath().getParent()).getParent());
    try (Stream<Path> places =
        Stream.of("share/mysql", "share/mariadb", "usr/share/mysql", "usr/share/mariadb")
            .map(base::resolve)) {
      return places.filter(Files::isDirectory).findFirst().orElseThrow();
    }
  }

  /** What its installer does, which needs programs of other packages. */
  private List<String> bootstrap() throws IOException {
    Path share = image == null ? share() : Path.of("/usr/share/mysql");
    String script =
        "(printf '%s;\\n' 'create database mysql' 'use mysql' 'set @auth_root_socket = null'; cat \"$0\"/m*_system_tables.sql \"$0\"/m*_system_tables_data.sql) | \"$@\"";
    return Stream.concat(
            Stream.of("sh", "-c", script, share.toString()), command("bootstrap").stream())
        .toList();
  }

  private List<String> command(String... options) {
    return Stream.concat(
            Stream.of(program.toString()),
            Stream.concat(
                    Stream.of(
                        "no-defaults",
                        "user=" + System.getProperty("user.name"),
                        "datadir=" + folder.resolve("data"),

                        // A server that starts removes the temporary tables that it finds.
                        "tmpdir=" + folder,
                        "innodb-flush-log-at-trx-commit=0"),
                    Stream.of(options))
                .map(option -> "--" + option))
        .toList();
  }

  private ServerProcess launch() {
    Stream<String> own =
        Stream.of(
            "socket=" + folder.resolve("socket"),
            "bind-address=" + Local.HOST,
            "port=" + port,
            "server-id=" + port,
            "log-bin=binlog",
            "binlog-format=ROW",
            "loose-mysqlx=OFF",
            "init-file=" + folder.resolve("start.sql"));
    return ServerProcess.start(
        image,
        command(Stream.concat(own, settings.stream()).toArray(String[]::new)),
        folder,
        "ready for connections");
  }

  /** Starts a replica of this one, which must still have its whole log. */
  public LocalMySql replica(String... more) {
    LocalMySql replica = new LocalMySql(program, more);
    try (Connection connection = DriverManager.getConnection(replica.url());
        Statement statement = connection.createStatement()) {
      statement.execute(
          (isMariaDb()
                  ? "change master to master_host = '%s', master_port = %d, master_user = 'root', master_connect_retry = 1"
                  : "change replication source to source_host = '%s', source_port = %d, source_user = 'root', source_connect_retry = 1")
              .formatted(Local.HOST, port));
      statement.execute("start replica");
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
    return replica;
  }

  /** Kills it, and starts it again. */
  public void restart() {
    process.close();
    process = launch();
  }

  public int port() {
    return port;
  }

  public long pid() {
    return process.pid();
  }

  public String url() {
    return "jdbc:mariadb://" + Local.HOST + ":" + port + "/shop?user=root&allowMultiQueries=true";
  }

  @Override
  public void close() {
    AtExit.forget(this);
    process.close();
    Local.delete(folder);
  }
}
