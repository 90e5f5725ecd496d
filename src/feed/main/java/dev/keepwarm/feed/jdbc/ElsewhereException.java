package dev.keepwarm.feed.jdbc;

import java.sql.SQLException;

/** A statement runs where no feed of this application follows it. */
final class ElsewhereException extends SQLException {
  private static final long serialVersionUID = 1;

  ElsewhereException() {
    super("it runs a statement on another database than the followed one, such as a replica");
  }
}
