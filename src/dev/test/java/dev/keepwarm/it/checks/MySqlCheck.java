package dev.keepwarm.it.checks;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.keepwarm.dev.ChildProcess;
import dev.keepwarm.dev.Local;
import dev.keepwarm.it.support.EnvironmentTest;
import dev.keepwarm.it.support.TestServers;
import dev.keepwarm.worker.cli.Main;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A real MySQL, through the included driver and through Connector/J. */
class MySqlCheck extends EnvironmentTest {
  private final Path tools = Local.home().resolve(".tools/mysql");
  private final int port = Local.freePort();

  private String run(List<String> javaOptions, String... arguments) {
    List<String> command =
        new ArrayList<>(
            TestServers.java(
                System.getProperty("java.class.path")
                    + File.pathSeparator
                    + tools.resolve("mysql-connector-j.jar"),
                env.folder));
    command.addAll(javaOptions);
    command.add(Main.class.getName());
    command.addAll(List.of(arguments));
    command.addAll(List.of("-c", env.file("keepwarm.yaml", env.yaml()).toString()));
    ChildProcess child =
        env.own(new ChildProcess(command, Map.of(), env.folder.resolve("command")));
    child.awaitExit(ofSeconds(60));
    return child.output();
  }

  private void use(String driver, String properties) {
    env.originKind =
        "jdbc: {url: 'jdbc:"
            + driver
            + "://"
            + Local.HOST
            + ":"
            + port
            + "/shop', user: shop, password: secret, properties: {"
            + properties
            + "}}";
  }

  @Test
  void itsLoginItsResultsItsTimesAndItsFollowedColumns() throws Exception {
    List<String> server =
        List.of(
            tools.resolve("bin/mysqld").toString(),
            "--no-defaults",
            "--user=" + System.getProperty("user.name"),
            "--datadir=" + env.folder.resolve("data"));
    Local.run(Stream.concat(server.stream(), Stream.of("--initialize-insecure")).toList());
    Path setup =
        env.file(
            "setup.sql",
            """
  create database shop;
  create user shop identified by 'secret';
  grant all on shop.* to shop;
            grant replication slave, replication client, process on *.* to shop;
  create table shop.p (id bigint unsigned primary key, at datetime, seen timestamp, code varbinary(9));
  insert into shop.p values (1, '2026-03-29 02:30:00', '2026-03-29 02:30:00', 'a');
  """);
    env.own(
            new ChildProcess(
                Stream.concat(
                        server.stream(),
                        Stream.of(
                            "--socket=" + env.folder.resolve("socket"),
                            "--bind-address=" + Local.HOST,
                            "--port=" + port,
                            "--mysqlx=OFF",
                            "--default-time-zone=+02:00",
                            "--cte-max-recursion-depth=100000",
                            "--init-file=" + setup))
                    .toList(),
                Map.of(),
                env.folder.resolve("log")))
        .awaitOutput("ready for connections");
    env.fetch = "query: 'select at from p where id = :key'";
    use("mariadb", "");
    assertThat(env.cli("check").out())
        .contains("FAILED  origin main", "sslMode or serverRsaPublicKeyFile");

    for (String driver : List.of("mariadb", "mysql")) {
      use(driver, driver.equals("mysql") ? "" : "sslMode: trust");
      env.fetch = "query: 'select at from p where id = :key'";
      env.cacheSettings = "follow: auto";
      assertThat(run(List.of(), "check")).contains("a heartbeat has come through it");
      // Paris has no such time: its clocks skip that hour.
      env.cacheSettings = "result: column";
      assertThat(run(List.of("-Duser.timezone=Europe/Paris"), "check", "--key", "item", "1"))
          .contains("2026-03-29T02:30:00");
      env.fetch =
          "query: 'with recursive n(i) as (select 1 union all select i + 1 from n where i < 40000) select repeat(:key, 10000) from n'";
      env.cacheSettings = "result: rows, maxValueSize: 1MB";
      assertThat(run(List.of("-Xmx96m"), "check", "--key", "item", "x"))
          .contains("over maxValueSize")
          .doesNotContain("OutOfMemory");
    }

    use("mariadb", "sslMode: trust");
    env.fetch = "query: 'select at from p where id = :key'";
    String topic = env.namespace.name() + ".shop.p";
    env.kafka().create(topic, 1);
    for (String column : List.of("id", "seen", "code")) {
      env.cacheSettings = "follow: [{topic: " + topic + ", columns: {key: " + column + "}}]";
      assertThat(env.cli("check").out())
          .contains(
              column.equals("id")
                  ? "its changes give the old and the new key"
                  : "FAILED  cache item, following " + topic + ": column " + column);
    }
  }
}
