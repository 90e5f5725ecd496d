package dev.keepwarm.it.support;

import dev.keepwarm.dev.Local;
import dev.keepwarm.dev.LocalKafka;
import dev.keepwarm.dev.LocalPostgres;
import dev.keepwarm.dev.LocalRedis;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.NestedMultiOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.stream.Stream;

/** The servers that tests share, each started on first use. */
public final class TestServers {

  private static final RedisClient CLIENT = RedisClient.create();
  private static String kafka;
  private static String redis;
  private static String postgres;

  private TestServers() {}

  public static synchronized String kafka() {
    kafka = kafka == null ? new LocalKafka(Local.freePort()).servers() : kafka;
    return kafka;
  }

  public static synchronized String redis() {
    redis = redis == null ? new LocalRedis(Local.freePort()).url() : redis;
    return redis;
  }

  /** A JDBC URL that holds its user. */
  public static synchronized String postgres() {
    postgres = postgres == null ? new LocalPostgres().url() : postgres;
    return postgres;
  }

  public static StatefulRedisConnection<String, String> connect(String url) {
    return CLIENT.connect(RedisURI.create(url));
  }

  /**
   * Sends any command to a local Redis, on a connection of its own, and returns the reply as text.
   */
  public static String command(LocalRedis server, Object... words) {
    try (StatefulRedisConnection<String, String> connection = connect(server.url())) {
      var arguments = new CommandArgs<>(StringCodec.UTF8);
      Stream.of(words).skip(1).forEach(word -> arguments.addValue(word.toString()));
      return connection
          .sync()
          .dispatch(
              CommandType.valueOf(words[0].toString()),
              new NestedMultiOutput<>(StringCodec.UTF8),
              arguments)
          .toString();
    }
  }

  /** Runs SQL, and returns the first column of its first row, if any. */
  public static String sql(String sql) {
    return sql(postgres(), sql);
  }

  public static String sql(String url, String sql) {
    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement()) {
      return statement.execute(sql) && statement.getResultSet().next()
          ? statement.getResultSet().getString(1)
          : null;
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** The command for a small JVM that starts quickly, up to its main class. */
  public static List<String> java(String classPath, Path temporaryFolder) {
    return List.of(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-Xmx512m",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-Djava.io.tmpdir=" + temporaryFolder,
        "-cp",
        classPath);
  }
}
