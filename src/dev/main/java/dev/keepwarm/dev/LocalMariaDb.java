package dev.keepwarm.dev;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A real MariaDB with an empty database "shop", which any user may use. */
public final class LocalMariaDb implements AutoCloseable {
  private final int port = Local.freePort();
  private final Path folder = Local.folder("mariadb");
  private final ChildProcess process;

  public LocalMariaDb() {
    Path data = folder.resolve("data");
    try {
      Files.createDirectories(data.resolve("shop"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    process =
        new ChildProcess(
                List.of(
                    Local.tool("mariadbd").toString(),
                    "--no-defaults",
                    "--user=" + System.getProperty("user.name"),
                    "--datadir=" + data,
                    "--socket=" + data.resolve("socket"),
                    "--bind-address=" + Local.HOST,
                    "--port=" + port,
                    "--innodb-flush-log-at-trx-commit=0",
                    "--skip-grant-tables"),
                Map.of(),
                folder.resolve("log"))
            .awaitOutput("ready for connections");
    AtExit.close(this);
  }

  public String url() {
    return "jdbc:mariadb://" + Local.HOST + ":" + port + "/shop";
  }

  @Override
  public void close() {
    AtExit.forget(this);
    process.close();
    Local.delete(folder);
  }
}
