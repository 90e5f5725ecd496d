package dev.keepwarm.feed.mysql;

import java.util.Locale;

/** A place in the binary log as one number: the file's above the offset's 32 bits. */
final class Position {
  private static final long OFFSETS = 1L << Integer.SIZE;

  private Position() {}

  /** Only a file's last transactions can end past 4 GiB, and they count as ending with it. */
  static long of(String file, long offset) {
    return Long.parseLong(file.substring(file.lastIndexOf('.') + 1)) * OFFSETS
        + Math.min(offset, OFFSETS);
  }

  static long offsetOf(long position) {
    return position % OFFSETS;
  }

  /** {@code sibling} is any file of the same log. */
  static String fileOf(long position, String sibling) {
    return sibling.substring(0, sibling.lastIndexOf('.') + 1)
        + String.format(Locale.ROOT, "%06d", position / OFFSETS);
  }

  /** The end of the event after one that ended here. Its own offset wraps around. */
  static long next(long position, long offset) {
    long start = position - offsetOf(position);
    return start + (offset < offsetOf(position) ? OFFSETS - 1 : offset);
  }

  /** One that is sure not to be before the true end of an event. */
  static long atOrAfter(long position) {
    return offsetOf(position) == OFFSETS - 1 ? position + 1 : position;
  }
}
