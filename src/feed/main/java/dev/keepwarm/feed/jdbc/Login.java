package dev.keepwarm.feed.jdbc;

import static java.util.Objects.requireNonNullElse;

import dev.keepwarm.feed.Connector;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * The address and the login behind a {@code DataSource}. JDBC has no way to ask for them, so they
 * are taken from the getters that pools, drivers and routing wrappers have in common.
 */
record Login(String url, Map<String, String> properties) implements Connector {
  private static final int MAX_DEPTH = 10;

  /** The last two lead through a proxy of Spring's. */
  private static final List<String> TARGETS =
      List.of(
          "getTargetDataSource",
          "getResolvedDefaultDataSource",
          "determineDataSource",
          "getRealDataSource",
          "getDataSource",
          "getDelegate",
          "getTargetSource",
          "getTarget");

  /** A {@code url} takes the place of the source's own. Null if there is neither. */
  static @Nullable Login of(DataSource source, @Nullable String url) {
    Object at = source;
    for (int depth = 0; depth < MAX_DEPTH && at != null; depth++) {
      String own = ask(at, String.class, List.of("getJdbcUrl", "getUrl", "getURL"));
      if (own != null) {
        return new Login(requireNonNullElse(url, own), propertiesOf(at));
      }
      at = ask(at, Object.class, TARGETS);
    }
    return url == null ? null : new Login(url, Map.of());
  }

  private static Map<String, String> propertiesOf(Object source) {
    Map<String, String> all = new HashMap<>();
    Optional.ofNullable(
            ask(
                source,
                Properties.class,
                List.of(
                    "getDataSourceProperties", "getConnectProperties", "getConnectionProperties")))
        .ifPresent(
            more -> more.forEach((name, value) -> all.put(name.toString(), value.toString())));
    Optional.ofNullable(ask(source, String.class, List.of("getUsername", "getUser")))
        .ifPresent(user -> all.put("user", user));
    Optional.ofNullable(ask(source, String.class, List.of("getPassword")))
        .ifPresent(password -> all.put("password", password));
    return all;
  }

  /** The first of these getters' answers that is of this type. */
  private static <T> @Nullable T ask(Object source, Class<T> type, List<String> getters) {
    for (String getter : getters) {
      Object answer;
      try {
        Method method = source.getClass().getMethod(getter);
        // Its class need not be public.
        method.trySetAccessible();
        answer = method.invoke(source);
      } catch (ReflectiveOperationException lacking) {
        continue;
      }
      if (type.isInstance(answer)) {
        return type.cast(answer);
      }
    }
    return null;
  }

  /** With another user or password, each if it is not null. */
  Login as(@Nullable String user, @Nullable String password) {
    return with("user", user).with("password", password);
  }

  /** One in the address would win. */
  private Login with(String name, @Nullable String value) {
    if (value == null) {
      return this;
    }
    Map<String, String> all = new HashMap<>(properties);
    all.put(name, value);
    return new Login(url.replaceAll("(?<=[?&])" + name + "=[^&]*&?", ""), all);
  }

  /** The last part of its address's path. */
  String database() {
    return url.replaceFirst("\\?.*", "").replaceFirst(".*/", "");
  }

  @Override
  public Connection connect(Map<String, String> more) throws SQLException {
    Properties all = new Properties();
    all.putAll(properties);
    all.putAll(more);
    return DriverManager.getConnection(url, all);
  }

  @Override
  public String toString() {
    return database();
  }
}
