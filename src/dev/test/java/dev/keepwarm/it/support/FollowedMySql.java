package dev.keepwarm.it.support;

import static java.time.Duration.ofSeconds;
import static org.awaitility.Awaitility.await;

import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalMySql;
import java.nio.file.Path;

/**
 * A MariaDB or a MySQL of a test's own, which the fleet reads with the least rights that it needs.
 */
public final class FollowedMySql implements FollowedServer {
  public static final String MARIADB = "mariadb";
  public static final String MYSQL = "mysql";

  public final LocalMySql server;

  /** {@code kind} is one of the two names, or the path of another server's program. */
  public FollowedMySql(TestEnvironment env, String kind, String... settings) {
    server = env.own(new LocalMySql(programOf(kind), settings));
    sql(
        "create table item (id bigint primary key, slug varchar(40), name varchar(200)); insert into item values (1, 'slug1', 'old'), (2, 'slug2', 'old'), (3, 'slug3', 'old');"
            + " create user fleet@'127.0.0.1'; grant select, show view on shop.* to fleet@'127.0.0.1'; grant replication slave, replication client, "
            + (server.isMariaDb() ? "slave monitor" : "process")
            + " on *.* to fleet@'127.0.0.1'");
    env.originKind = originAt(server.port());
    env.fetch = "query: 'select name from item where id = :key', result: column";
    env.cacheSettings = "follow: auto";
  }

  public static Path programOf(String kind) {
    return switch (kind) {
      case MARIADB -> Local.tool("mariadbd");
      case MYSQL -> Local.home().resolve(".tools/mysql/bin/mysqld");
      default -> Path.of(kind);
    };
  }

  public static String originAt(int port) {
    return "jdbc: {url: 'jdbc:mysql://" + Local.HOST + ":" + port + "/shop', user: fleet}";
  }

  /** Returns once it has all that this one has. */
  public LocalMySql replica(TestEnvironment env) {
    LocalMySql replica = env.own(server.replica());
    sql("create table copied (id int)");
    await()
        .ignoreExceptions()
        .until(() -> TestServers.sql(replica.url(), "select count(*) from copied"), "0"::equals);
    return replica;
  }

  @Override
  public String url() {
    return server.url();
  }

  @Override
  public String awaitReader(String former) {
    return await("a reader of the feed")
        .atMost(ofSeconds(60))
        .until(
            () ->
                sql(
                    "select max(id) from information_schema.processlist where command = 'Binlog Dump' and user = 'fleet'"),
            id -> id != null && !id.equals(former));
  }
}
