package dev.keepwarm.it.support;

/** A database of a test's own, whose table {@code item} the cache follows. */
public interface FollowedServer {
  String url();

  /** Returns the first column of the first row, if any. */
  default String sql(String sql) {
    return TestServers.sql(url(), sql);
  }

  /**
   * Waits until the log is sent by another of the server's senders than this one, and returns that.
   */
  String awaitReader(String former);
}
