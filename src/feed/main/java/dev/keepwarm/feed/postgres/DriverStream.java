package dev.keepwarm.feed.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.PGStream;
import org.postgresql.core.QueryExecutorBase;

/** The driver's own stream, which alone can bound what is read of a message or a result. */
public final class DriverStream {
  private DriverStream() {}

  public static PGStream of(Connection connection) throws SQLException {
    try {
      java.lang.reflect.Field field = QueryExecutorBase.class.getDeclaredField("pgStream");
      field.setAccessible(true);
      return (PGStream) field.get(connection.unwrap(BaseConnection.class).getQueryExecutor());
    } catch (ReflectiveOperationException | IllegalArgumentException e) {
      throw new SQLException("this version of the PostgreSQL driver cannot limit what it reads", e);
    }
  }
}
