package dev.keepwarm.feed.mysql;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Keeps track of the logged statements that may have changed a definition which a cache rests on.
 */
final class Staleness {
  private final Set<Name> watched = new HashSet<>();
  private final Map<Name, Long> replacements = new HashMap<>();

  /** The end of the last such statement; negative if the definitions have been read since. */
  private long position = -1;

  /** Returns whether it may have changed one. */
  boolean note(LoggedStatement statement) {
    watched.stream()
        .filter(statement.replaces())
        .forEach(name -> replacements.merge(name, 1L, Long::sum));
    return watched.stream().anyMatch(statement.mentions());
  }

  void setAt(long end) {
    position = end;
  }

  boolean isStale() {
    return position >= 0;
  }

  long position() {
    return position;
  }

  /** The loads' server must have reached {@link #position}. */
  Schema readAgain(Session loads, boolean logsWholeRows) {
    position = -1;
    return new Schema(loads, logsWholeRows, Map.copyOf(replacements), watched::add);
  }
}
