package dev.keepwarm.feed;

import dev.keepwarm.core.model.Clock;
import org.jspecify.annotations.Nullable;

/** A heartbeat: its position in the log, and when it was sent, in {@link Clock#nanos}. */
record Mark(long position, long nanos) {
  /** Before every heartbeat. */
  static final Mark NONE = new Mark(-1, 0);

  boolean isBefore(Mark other) {
    // Where a heartbeat is not written to the log, an idle one keeps its position.
    return position == other.position ? nanos - other.nanos < 0 : position < other.position;
  }

  Mark orEarlier(@Nullable Mark other) {
    return other != null && other.isBefore(this) ? other : this;
  }
}
