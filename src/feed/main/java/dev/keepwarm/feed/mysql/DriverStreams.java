package dev.keepwarm.feed.mysql;

import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Field;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A connection's own streams, inside its TLS. Neither driver can ask for the binary log. */
record DriverStreams(InputStream in, OutputStream out) {
  /** The fields on the way to them in MariaDB's driver, and in MySQL's. */
  private static final Set<String> WAY =
      Set.of(
          "client", "currentClient", "reader", "writer", "session", "protocol", "socketConnection");

  static DriverStreams of(Connection connection) throws SQLException {
    Object driver = connection.unwrap(Connection.class);
    return new DriverStreams(only(InputStream.class, driver), only(OutputStream.class, driver));
  }

  private static <T> T only(Class<T> type, Object driver) throws SQLException {
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    try {
      collect(driver, type, seen);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
    List<T> found = seen.stream().filter(type::isInstance).map(type::cast).toList();
    if (found.size() != 1) {
      throw new SQLException(
          "the binary log cannot be read through this driver, or with an address of this kind; give the feed a plain address (follow.origin, or keepwarm.feed.url)");
    }
    return found.get(0);
  }

  private static void collect(@Nullable Object owner, Class<?> wanted, Set<Object> seen)
      throws IllegalAccessException {
    if (owner == null || !seen.add(owner) || wanted.isInstance(owner)) {
      return;
    }
    for (Class<?> type = owner.getClass();
        type != null && !type.getName().startsWith("java.");
        type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (WAY.contains(field.getName()) || wanted.isAssignableFrom(field.getType())) {
          field.setAccessible(true);
          collect(field.get(owner), wanted, seen);
        }
      }
    }
  }
}
