package dev.keepwarm.worker.status;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * Turns one partition's lag into seconds, from when its end was seen to pass each offset. It trusts
 * no record's timestamp.
 */
final class LagClock {
  private static final int MAX_MARKS = 512;

  private record Mark(long end, long at) {}

  private final Deque<Mark> marks = new ArrayDeque<>();

  double seconds(long committed, long end, long now) {
    if (marks.size() == MAX_MARKS) {
      // Thinned, not cut short: each mark takes over the next one's records.
      List<Mark> all = List.copyOf(marks);
      marks.clear();
      for (int i = 0; i < all.size(); i += 2) {
        marks.add(new Mark(all.get(i + 1).end(), all.get(i).at()));
      }
    }
    if (marks.isEmpty() || end > marks.getLast().end()) {
      marks.add(new Mark(end, now));
    }
    marks.removeIf(mark -> mark.end() <= committed || mark.end() > end);
    return marks.isEmpty() ? 0 : (now - marks.getFirst().at()) / 1000.0;
  }
}
