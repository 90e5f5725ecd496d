package dev.keepwarm.feed.jdbc;

import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Asks a connection's driver whether the server has a transaction open on it, which every reply
 * tells the driver and JDBC does not pass on.
 */
record DriverState(Object driver, DriverState.Way way) {
  /** The getters that lead from a driver's connection to its answer. */
  record Way(Class<?> type, List<Method> getters) {}

  private static final List<Way> WAYS =
      Stream.of(
              wayOf("org.postgresql.core.BaseConnection", "getTransactionState"),
              wayOf(
                  "com.mysql.cj.jdbc.JdbcConnection",
                  "getSession",
                  "getServerSession",
                  "inTransactionOnServer"),
              wayOf("org.mariadb.jdbc.Connection", "getContext", "getServerStatus"))
          .flatMap(Optional::stream)
          .toList();

  private static Optional<Way> wayOf(String connection, String... names) {
    try {
      Class<?> type = Class.forName(connection);
      List<Method> getters = new ArrayList<>();
      for (String name : names) {
        getters.add(
            (getters.isEmpty() ? type : getters.get(getters.size() - 1).getReturnType())
                .getMethod(name));
      }
      return Optional.of(new Way(type, getters));
    } catch (ReflectiveOperationException absent) {
      return Optional.empty();
    }
  }

  /** Null for any other driver, and for a connection that is broken. */
  static @Nullable DriverState of(Connection connection) {
    try {
      for (Way way : WAYS) {
        if (connection.isWrapperFor(way.type())) {
          return new DriverState(connection.unwrap(way.type()), way);
        }
      }
      return null;
    } catch (SQLException broken) {
      return null;
    }
  }

  /** If it does not say, one is taken to be open. */
  boolean isInTransaction() {
    Object at = driver;
    try {
      for (Method getter : way.getters()) {
        at = getter.invoke(at);
      }
    } catch (ReflectiveOperationException | RuntimeException closed) {
      return true;
    }
    return at instanceof Integer status
        ? (status & 1) != 0
        : at instanceof Enum<?> state ? !state.name().equals("IDLE") : !Objects.equals(at, false);
  }
}
