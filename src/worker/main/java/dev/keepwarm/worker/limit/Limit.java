package dev.keepwarm.worker.limit;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * An origin's limit in force, and why it is below its ceiling.
 *
 * @param cause null at the ceiling
 */
public record Limit(int slots, @Nullable Cause cause, String reason) {
  /** Why a limit fell. */
  public enum Cause {
    /** The first calls to an origin are let in by stages. */
    START,
    /** To see whether fewer calls at once do as much. */
    TRIAL,
    SLOW,
    FAILURES,
    TIMEOUTS;

    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  Limit at(int other) {
    return new Limit(other, cause, reason);
  }
}
