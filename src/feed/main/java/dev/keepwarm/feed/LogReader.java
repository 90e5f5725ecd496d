package dev.keepwarm.feed;

import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/** Passes one log's changes on for as long as it lasts. One thread steps it, and any may ask. */
interface LogReader {
  void start(ChangeLog log) throws SQLException;

  /** It waits for the log, but never for long. */
  void step(ChangeLog log) throws SQLException;

  /** Whether the reader before it can stop. */
  boolean isCovering();

  boolean needsSuccessor();

  /** Its successor waits for it. */
  default void hurry() {}

  /** By cache, why its changes do not all arrive. */
  default Map<String, List<String>> faults() {
    return Map.of();
  }

  default void stop() {}
}
