package dev.keepwarm.worker.origin.jdbc;

import dev.keepwarm.feed.postgres.DriverStream;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.stream.Stream;
import org.postgresql.PGStatement;

/**
 * Keeps one statement's result within a number of bytes, before the driver has it on the heap.
 *
 * <p>PostgreSQL runs a query in one process if the client sets a fetch size or a row limit. So its
 * rows are limited in SQL, and its bytes by the driver's own {@code maxResultBuffer}. Other
 * databases stream their rows, which are counted as they are read.
 */
record ResultLimit(SqlDialect dialect, long bytes) {
  static final int MAX_ROWS = 100_000;

  /** About what a driver needs for a row, beside its data. */
  private static final int BYTES_PER_ROW = 64;

  /** The result is larger. */
  static final class ExceededException extends Exception {
    private static final long serialVersionUID = 1;

    ExceededException() {
      super(null, null, false, false);
    }
  }

  int rows() {
    return (int) Math.min(MAX_ROWS, bytes / BYTES_PER_ROW);
  }

  PreparedStatement prepare(Connection connection, boolean isPlainSelect, String sql)
      throws SQLException {
    boolean limitInSql = dialect == SqlDialect.POSTGRESQL && isPlainSelect;
    PreparedStatement statement =
        connection.prepareStatement(
            limitInSql ? "select * from (" + sql + "\n) keepwarm limit " + (rows() + 1) : sql);
    if (!limitInSql) {
      statement.setMaxRows(rows() + 1);
    }
    if (dialect == SqlDialect.POSTGRESQL) {
      // From a statement's sixth run the driver would fetch in binary, and spell some types
      // otherwise.
      statement.unwrap(PGStatement.class).setPrepareThreshold(0);
      // The driver offers this limit only for a connection's whole life.
      DriverStream.of(connection).setMaxResultBuffer(Long.toString(bytes));
    } else {
      // MySQL's own driver reads a whole result first, at any other fetch size than this one.
      statement.setFetchSize(
          connection.getMetaData().getDriverName().startsWith("MySQL Connector")
              ? Integer.MIN_VALUE
              : dialect == SqlDialect.MARIADB ? 1 : 100);
    }
    return statement;
  }

  /** The driver's message is translated, so the method that threw is what tells. */
  static boolean isExceeded(SQLException error) {
    return Stream.of(error.getStackTrace())
        .anyMatch(frame -> frame.getMethodName().equals("increaseByteCounter"));
  }
}
